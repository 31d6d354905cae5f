//! Waves of tasks, as recipes, DAG files and models write them. Doc comments here become schema descriptions.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::validate;
use crate::config::{Document, Version1, list, or_default};

/// A plan for one goal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Dag {
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(default)]
    pub schema_version: Version1,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub id: String,
    #[serde(default, deserialize_with = "or_default")]
    pub goal: String,
    #[serde(default, deserialize_with = "or_default")]
    pub created_at: String,
    pub waves: Vec<Wave>,
}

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
    pub depends_on: Vec<String>,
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

impl Dag {
    pub fn parse(document: &Document) -> Result<Self> {
        let dag: Self = document.yaml()?;
        validate::check_file(document, &dag.waves, None)?;
        Ok(dag)
    }
}

impl Wave {
    /// `Wave N: description`, whether or not the name already has such a prefix.
    pub fn title(&self, number: usize) -> String {
        let name = self.name.trim();
        let numbered = name
            .get(..4)
            .filter(|word| word.eq_ignore_ascii_case("wave"))
            .map(|_| name[4..].trim_start());
        let after_number = numbered.filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let description = after_number
            .map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()))
            .filter(|rest| !rest.starts_with(char::is_alphanumeric))
            .map_or(name, |rest| {
                rest.trim_start_matches([' ', ':', '：', '-', '–', '—', '.', ')'])
            });
        if description.is_empty() {
            format!("Wave {number}")
        } else {
            format!("Wave {number}: {description}")
        }
    }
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

/// The JSON Schema of `{waves}` as a model should propose it.
pub fn proposal_schema() -> Value {
    let object = |required: &[&str], properties: Value| json!({ "type": "object", "additionalProperties": false, "required": required, "properties": properties });
    let text = |description: &str| json!({ "type": "string", "description": description });
    let texts = |description: &str| json!({ "type": "array", "items": { "type": "string" }, "description": description });
    let task = object(
        &[
            "id",
            "name",
            "agent_type",
            "description",
            "depends_on",
            "verification",
        ],
        json!({
            "id": text("Unique, in kebab-case"),
            "name": text("A few words"),
            "agent_type": text("explore, librarian, oracle, build, quick, deep, visual-engineering or ultrabrain"),
            "description": text("What to do, and in which files"),
            "depends_on": texts("Ids of tasks in earlier waves, or earlier in this wave if it is not parallel"),
            "verification": text("A command or an observation that shows the task is done"),
            "skills": texts("Named skills that the task needs, if any"),
            "status": { "type": "string", "enum": ["pending"] },
        }),
    );
    let wave = object(
        &["name", "parallel", "tasks"],
        json!({
            "name": text("What this wave achieves"),
            "parallel": { "type": "boolean", "description": "True if its tasks are independent; then it has 6 at most" },
            "tasks": { "type": "array", "items": task },
        }),
    );
    object(
        &["waves"],
        json!({ "waves": { "type": "array", "items": wave } }),
    )
}
