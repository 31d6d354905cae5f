//! An issue's labels, and changing them one by one so that nobody else's change is lost.

use anyhow::Result;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitHub, IssueRef, Timestamp, segment};
use crate::config::{is_label_name, same_name};
use crate::console;

/// Label names as GitHub spells them, compared without case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<Named>")]
pub struct Labels(Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a label, or its name")]
enum Named {
    Object { name: String },
    Name(String),
}

impl From<Vec<Named>> for Labels {
    fn from(labels: Vec<Named>) -> Self {
        labels
            .into_iter()
            .map(|(Named::Object { name } | Named::Name(name))| name)
            .collect()
    }
}

impl<Name: Into<String>> FromIterator<Name> for Labels {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl Labels {
    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|label| same_name(label, name))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Starts a change to these labels.
    pub fn change(&self) -> LabelChange {
        LabelChange {
            before: self.clone(),
            after: self.clone(),
        }
    }
}

/// The difference between the labels that are present and those that are wanted. Only the difference is written.
#[derive(Clone, Debug)]
pub struct LabelChange {
    before: Labels,
    after: Labels,
}

impl LabelChange {
    /// Says whether a label should be present. A name that GitHub could not store or address is left alone.
    pub fn set(&mut self, name: &str, wanted: bool) -> &mut Self {
        if is_label_name(name) && wanted != self.after.has(name) {
            self.after.0.retain(|label| !same_name(label, name));
            self.after.0.extend(wanted.then(|| name.to_owned()));
        }
        self
    }

    pub fn after(&self) -> &Labels {
        &self.after
    }

    pub fn added(&self) -> Vec<&str> {
        self.after
            .iter()
            .filter(|label| !self.before.has(label))
            .collect()
    }

    pub fn removed(&self) -> Vec<&str> {
        self.before
            .iter()
            .filter(|label| !self.after.has(label))
            .collect()
    }
}

#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    label: Option<Named>,
    created_at: Timestamp,
}

/// When each label was added.
pub struct LabelHistory(Vec<IssueEvent>);

impl LabelHistory {
    pub fn last_added(&self, label: &str) -> Option<Timestamp> {
        let is_it = |event: &&IssueEvent| matches!(&event.label, Some(Named::Object { name }) if same_name(name, label));
        self.0
            .iter()
            .filter(|event| event.event == "labeled")
            .filter(is_it)
            .map(|event| event.created_at)
            .max()
    }
}

impl GitHub {
    /// It only settles doubts, so a history that cannot be read is an empty one.
    pub async fn label_history(&self, issue: &IssueRef) -> LabelHistory {
        let events = self.list(&format!("{}/events", issue.route())).await;
        LabelHistory(
            events
                .inspect_err(|error| tracing::warn!("the labels' history is unknown: {error:#}"))
                .unwrap_or_default(),
        )
    }

    /// All requests go out together, and each runs to its end even if another fails.
    pub async fn change_labels(&self, issue: &IssueRef, change: &LabelChange) -> Result<()> {
        let (added, removed) = (change.added(), change.removed());
        if self.is_dry_run() {
            added.iter().for_each(|label| {
                console::print(&format!("Would add the label {label} to {issue}"))
            });
            removed.iter().for_each(|label| {
                console::print(&format!("Would remove the label {label} from {issue}"))
            });
            return Ok(());
        }
        let route = format!("{}/labels", issue.route());
        let add = async {
            if !added.is_empty() {
                self.post::<Value>(&route, &json!({ "labels": added }))
                    .await?;
            }
            Ok(())
        };
        let remove = removed
            .iter()
            .map(async |label| self.delete(&format!("{route}/{}", segment(label))).await);
        let (added, removed) = tokio::join!(add, join_all(remove));
        removed.into_iter().chain([added]).collect()
    }
}
