//! The work as people write it down, in `bundle.yaml` or in a ticket. Doc comments here become
//! schema descriptions.

use anyhow::Result;
use serde::Deserialize;

use super::order::{Step, levels, too_large};
use crate::config::{Document, FILE_LIMIT, list, or_default};
use crate::graph::{Ids, Status};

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
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    depends_on: Ids,
    /// A bash command that must pass in the project's folder.
    verify: Option<String>,
}

/// Decides which key says where a step runs: `project` on one machine, and `repo` in a ticket.
#[derive(Clone, Copy)]
pub enum Driver {
    Local,
    Remote,
}

impl Bundle {
    pub const KEY: &str = "downstream_bundles";

    pub fn parse(document: &Document) -> Result<Self> {
        // An empty file is a YAML null.
        let bundle: Option<Self> = document.shared_yaml(&[Self::KEY])?;
        Ok(bundle.unwrap_or_default())
    }

    /// The checked steps, in dependency order.
    pub fn steps(&self, document: &Document, driver: Driver) -> Result<Vec<Step>> {
        if self.downstream_bundles.is_empty() {
            return Err(document.error(format!(
                "there is nothing to dispatch: list the steps under `{}`",
                Self::KEY
            )));
        }
        // Each step gets a copy of the goal, so a small file could otherwise fill the memory.
        if self.goal.trim().len() * self.downstream_bundles.len() > FILE_LIMIT {
            return Err(document.error(too_large()));
        }
        let mut steps = Vec::new();
        for (entry, number) in self.downstream_bundles.iter().zip(1..) {
            match entry.step(driver, self.goal.trim()) {
                Ok(step) => steps.push(step),
                Err(fault) => return Err(document.error(format!("entry {number}: {fault}"))),
            }
        }
        let mut in_order = Vec::new();
        for index in levels(&document.name, &steps)?.into_iter().flatten() {
            in_order.push(std::mem::take(&mut steps[index]));
        }
        Ok(in_order)
    }
}

impl Entry {
    fn step(&self, driver: Driver, overall_goal: &str) -> Result<Step, &'static str> {
        let project = self.project_or_repo(driver)?;
        let bundle = non_blank(&self.bundle);
        let prompt = if let Some(goal) = non_blank(&self.goal) {
            goal
        } else if let Some(bundle) = &bundle {
            format!("Carry out the bundle {bundle}")
        } else if !overall_goal.is_empty() {
            overall_goal.to_owned()
        } else {
            return Err("expected a `goal` that says what to do");
        };
        Ok(Step {
            id: non_blank(&self.id).unwrap_or_else(|| project.clone()),
            project,
            bundle,
            prompt,
            depends_on: self.depends_on.iter().map(str::trim).collect(),
            verify: non_blank(&self.verify),
            status: Status::Pending,
        })
    }

    fn project_or_repo(&self, driver: Driver) -> Result<String, &'static str> {
        match (driver, non_blank(&self.project), non_blank(&self.repo)) {
            (Driver::Local, Some(project), None) => Ok(project),
            (Driver::Local, ..) => {
                Err("expected `project: FOLDER`, and no `repo`, which is for tickets")
            }
            (Driver::Remote, None, Some(repo)) => Ok(repo),
            (Driver::Remote, ..) => {
                Err("expected `repo: OWNER/NAME`, and no `project`, which is for one machine")
            }
        }
    }
}

fn non_blank(text: &Option<String>) -> Option<String> {
    match text.as_deref()?.trim() {
        "" => None,
        text => Some(text.to_owned()),
    }
}
