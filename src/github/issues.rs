//! An issue, its labels, and who may act on it.

use anyhow::Result;
use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::{GitHub, Issue, IssueRef, LabelChange, Login, RepoName, Repository, User, segment};
use crate::console;

const LOOKUPS_AT_ONCE: usize = 30;
const WRITERS_LISTED: usize = 100;

/// A repository's writers, as far as one request tells.
#[derive(Clone, Debug, Default)]
pub struct WriterList {
    pub logins: Vec<Login>,
    pub is_complete: bool,
}

impl GitHub {
    pub async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.get(&format!("/repos/{repo}")).await
    }

    pub async fn issue(&self, issue: &IssueRef) -> Result<Issue> {
        self.get(&issue.route()).await
    }

    /// A payload's `author_association` says nothing about access, so the permission API decides.
    pub async fn can_write(&self, repo: &RepoName, login: &Login) -> Result<bool> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let route = format!(
            "/repos/{repo}/collaborators/{}/permission",
            segment(login.as_str())
        );
        let Some(access) = self.find::<Access>(&route).await? else {
            return Ok(false);
        };
        Ok(matches!(
            access.permission.as_str(),
            "admin" | "maintain" | "write" | "push"
        ))
    }

    pub async fn listed_writers(&self, repo: &RepoName) -> Result<WriterList> {
        let route =
            format!("/repos/{repo}/collaborators?permission=push&per_page={WRITERS_LISTED}");
        let users: Vec<User> = self.get(&route).await?;
        Ok(WriterList {
            is_complete: users.len() < WRITERS_LISTED,
            logins: users.into_iter().map(|user| user.login).collect(),
        })
    }

    /// The people among `logins` who can write. Each is asked about once, and a bot never.
    pub async fn writers_among<'a>(
        &self,
        repo: &RepoName,
        logins: impl IntoIterator<Item = &'a Login>,
    ) -> Result<Vec<Login>> {
        let mut people = Vec::new();
        for login in logins {
            if !login.is_bot() && !people.contains(&login) {
                people.push(login);
            }
        }
        let answers: Vec<bool> = stream::iter(&people)
            .map(|login| self.can_write(repo, login))
            .buffered(LOOKUPS_AT_ONCE)
            .try_collect()
            .await?;
        let mut writers = Vec::new();
        for (login, can_write) in people.into_iter().zip(answers) {
            if can_write {
                writers.push(login.clone());
            }
        }
        Ok(writers)
    }

    /// All requests go out together, and each runs to its end even if another fails.
    pub async fn change_labels(&self, issue: &IssueRef, change: &LabelChange) -> Result<()> {
        let added = change.added();
        let removed = change.removed();
        if self.is_dry_run() {
            for label in added {
                console::print(&format!("Would add the label {label} to {issue}"));
            }
            for label in removed {
                console::print(&format!("Would remove the label {label} from {issue}"));
            }
            return Ok(());
        }
        let route = format!("{}/labels", issue.route());
        let add = async {
            if !added.is_empty() {
                self.post::<IgnoredAny>(&route, &json!({ "labels": added }))
                    .await?;
            }
            Ok(())
        };
        let remove = removed
            .iter()
            .map(async |label| self.delete(&format!("{route}/{}", segment(label))).await);
        let (adding, removals) = tokio::join!(add, join_all(remove));
        for removal in removals {
            removal?;
        }
        adding
    }
}
