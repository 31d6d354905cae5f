//! When things happened to an issue.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

use super::labels::Label;
use super::{GitHub, IssueRef, Login, Timestamp, User};
use crate::config::{or_default, same_name};

/// Who changed which label, and when.
#[derive(Clone, Debug, Default)]
pub struct IssueHistory {
    pub added: Vec<Labelling>,
    pub removed: Vec<Labelling>,
}

#[derive(Clone, Debug)]
pub struct Labelling {
    pub label: String,
    pub by: User,
    pub at: Timestamp,
}

impl IssueHistory {
    /// The latest adding of this label, by the given person or else by anybody.
    pub fn last_added(&self, label: &str, by: Option<&Login>) -> Option<&Labelling> {
        let addings = self.added.iter().filter(|it| same_name(&it.label, label));
        addings
            .filter(|it| by.is_none_or(|login| *login == it.by.login))
            .max_by_key(|it| it.at)
    }

    pub fn last_added_at(&self, label: &str) -> Option<Timestamp> {
        self.last_added(label, None).map(|labelling| labelling.at)
    }

    pub fn last_removed_at(&self, label: &str) -> Option<Timestamp> {
        let removals = self.removed.iter().filter(|it| same_name(&it.label, label));
        removals.map(|it| it.at).max()
    }
}

#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    label: Option<Label>,
    #[serde(default, deserialize_with = "or_default")]
    actor: User,
    created_at: Timestamp,
}

impl GitHub {
    async fn events(&self, issue: &IssueRef) -> Result<Vec<IssueEvent>> {
        self.list(&format!("{}/events", issue.route())).await
    }

    pub async fn history(&self, issue: &IssueRef) -> Result<IssueHistory> {
        let mut history = IssueHistory::default();
        for event in self.events(issue).await? {
            let list = match event.event.as_str() {
                "labeled" => &mut history.added,
                "unlabeled" => &mut history.removed,
                _ => continue,
            };
            if let Some(label) = event.label {
                list.push(Labelling {
                    label: label.name(),
                    by: event.actor,
                    at: event.created_at,
                });
            }
        }
        Ok(history)
    }

    /// When the title was last changed, if ever.
    pub async fn title_edited_at(&self, issue: &IssueRef) -> Result<Option<Timestamp>> {
        let events = self.events(issue).await?;
        let renamings = events.iter().filter(|event| event.event == "renamed");
        Ok(renamings.map(|event| event.created_at).max())
    }

    /// When the body was last edited, if ever. REST's `updated_at` also moves with each comment
    /// and label, so only GraphQL can tell.
    pub async fn body_edited_at(&self, issue: &IssueRef) -> Result<Option<Timestamp>> {
        const QUERY: &str = "query($owner: String!, $name: String!, $number: Int!) { \
            repository(owner: $owner, name: $name) { issueOrPullRequest(number: $number) { \
            ... on Comment { lastEditedAt } } } }";
        #[derive(Deserialize)]
        struct Data {
            repository: Found,
        }
        #[derive(Deserialize)]
        struct Found {
            #[serde(rename = "issueOrPullRequest")]
            issue: Edited,
        }
        #[derive(Deserialize)]
        struct Edited {
            #[serde(rename = "lastEditedAt")]
            at: Option<Timestamp>,
        }
        let variables = json!({
            "owner": issue.repo.owner(),
            "name": issue.repo.name(),
            "number": issue.number,
        });
        let data: Data = self.query(QUERY, variables).await?;
        Ok(data.repository.issue.at)
    }
}
