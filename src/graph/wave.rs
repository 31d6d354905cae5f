//! Waves of tasks, as recipes, DAG files and models write them. Doc comments here become schema
//! descriptions.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::Ids;
use crate::config::{list, or_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Wave {
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    /// Whether its tasks can run at once. If not, a task may depend on an earlier one of this wave.
    #[serde(default)]
    pub parallel: bool,
    pub tasks: Vec<Task>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// Unique in the whole graph.
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub name: String,
    /// Who should do it: usually explore, librarian, oracle, build, quick, deep, visual-engineering or ultrabrain.
    #[serde(default, deserialize_with = "or_default")]
    pub agent_type: String,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// The ids of the tasks that must be done first.
    #[serde(default, deserialize_with = "list")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub depends_on: Ids,
    /// How to tell that it is done.
    #[serde(default, deserialize_with = "or_default")]
    pub verification: String,
    #[serde(default, deserialize_with = "list")]
    pub skills: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub status: Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Pending,
    Running,
    Done,
    Failed,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Done => "done",
            Self::Failed => "failed",
        }
    }
}

pub(super) fn all_tasks(waves: &[Wave]) -> impl Iterator<Item = &Task> {
    waves.iter().flat_map(|wave| &wave.tasks)
}

/// The ids that any of these tasks depends on.
pub(super) fn awaited_ids<'a>(tasks: impl Iterator<Item = &'a Task>) -> HashSet<&'a str> {
    tasks.flat_map(|task| task.depends_on.iter()).collect()
}

impl Wave {
    /// `Wave N: description`, whether or not the name already has such a prefix.
    pub fn title(&self, number: usize) -> String {
        let name = self.name.trim();
        let description = after_wave_number(name).unwrap_or(name);
        if description.is_empty() {
            format!("Wave {number}")
        } else {
            format!("Wave {number}: {description}")
        }
    }
}

/// `Build`, for `Wave 7: Build`. `Waveform` and `Wave 3D` have no such prefix.
fn after_wave_number(name: &str) -> Option<&str> {
    let (word, rest) = name.split_at_checked(4)?;
    let numbered = rest.trim_start();
    let rest = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = rest.len() < numbered.len() && !rest.starts_with(char::is_alphanumeric);
    if !word.eq_ignore_ascii_case("wave") || !has_number {
        return None;
    }
    Some(rest.trim_start_matches([' ', ':', '：', '-', '–', '—', '.', ')']))
}

impl Task {
    pub fn label(&self) -> &str {
        if self.name.trim().is_empty() {
            &self.id
        } else {
            &self.name
        }
    }
}
