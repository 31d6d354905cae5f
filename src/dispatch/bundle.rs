//! The work as people write it down, in `bundle.yaml` or in a ticket. Doc comments here become
//! schema descriptions.

use anyhow::Result;
use serde::Deserialize;

use super::order::{Step, levels, too_large};
use crate::config::{Document, FILE_LIMIT, list, or_default};
use crate::graph::Status;

/// One change that spans several projects. Other tools may keep their own top-level keys here.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Bundle {
    /// What the steps achieve together.
    #[serde(default, deserialize_with = "or_default")]
    pub goal: String,
    /// The steps, in any order.
    #[serde(default, deserialize_with = "or_default")]
    downstream_bundles: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Entry {
    /// What `depends_on` calls this step. By default, its project or repository.
    id: Option<String>,
    /// On one machine: the project's folder, from the workspace root.
    project: Option<String>,
    /// In a ticket: the repository, as OWNER/NAME.
    repo: Option<String>,
    /// That project's own bundle for this work.
    bundle: Option<String>,
    /// What to do there.
    goal: Option<String>,
    /// The ids of the steps that must be done first.
    #[serde(default, deserialize_with = "list")]
    depends_on: Vec<String>,
    /// A bash command that must pass in the project's folder.
    verify: Option<String>,
}

/// Which key says where a step runs.
#[derive(Clone, Copy)]
pub enum Place {
    Project,
    Repo,
}

impl Bundle {
    pub const KEY: &str = "downstream_bundles";

    pub fn parse(document: &Document) -> Result<Self> {
        Ok(document
            .shared_yaml::<Option<_>>(&[Self::KEY])?
            .unwrap_or_default())
    }

    /// The checked steps, in dependency order.
    pub fn steps(&self, document: &Document, place: Place) -> Result<Vec<Step>> {
        if self.downstream_bundles.is_empty() {
            return Err(document.error(format!(
                "there is nothing to dispatch: list the steps under `{}`",
                Self::KEY
            )));
        }
        // Each step gets a copy of the goal.
        if self.goal.trim().len() * self.downstream_bundles.len() > FILE_LIMIT {
            return Err(document.error(too_large()));
        }
        let mut steps = Vec::new();
        for (entry, number) in self.downstream_bundles.iter().zip(1..) {
            match entry.step(place, &self.goal) {
                Ok(step) => steps.push(step),
                Err(fault) => return Err(document.error(format!("entry {number}: {fault}"))),
            }
        }
        let in_order = levels(document, &steps)?.into_iter().flatten();
        Ok(in_order
            .map(|index| std::mem::take(&mut steps[index]))
            .collect())
    }
}

impl Entry {
    fn step(&self, place: Place, whole_goal: &str) -> Result<Step, &'static str> {
        let project = match (place, given(&self.project), given(&self.repo)) {
            (Place::Project, Some(project), None) | (Place::Repo, None, Some(project)) => project,
            (Place::Project, ..) => {
                return Err("expected `project: FOLDER`, and no `repo`, which is for tickets");
            }
            (Place::Repo, ..) => {
                return Err(
                    "expected `repo: OWNER/NAME`, and no `project`, which is for one machine",
                );
            }
        };
        let bundle = given(&self.bundle);
        let prompt = match (given(&self.goal), &bundle, whole_goal.trim()) {
            (Some(goal), ..) => goal,
            (None, Some(bundle), _) => format!("Carry out the bundle {bundle}"),
            (None, None, "") => return Err("expected a `goal` that says what to do"),
            (None, None, whole_goal) => whole_goal.to_owned(),
        };
        Ok(Step {
            id: given(&self.id).unwrap_or_else(|| project.clone()),
            project,
            bundle,
            prompt,
            depends_on: self
                .depends_on
                .iter()
                .map(|id| id.trim().to_owned())
                .collect(),
            verify: given(&self.verify),
            status: Status::Pending,
        })
    }
}

fn given(text: &Option<String>) -> Option<String> {
    text.as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}
