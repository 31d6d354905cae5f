//! `dispatch-order.yaml`, and the steps that both drivers run. Doc comments here become schema
//! descriptions.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::config::{Document, FILE_LIMIT, Version1, list, or_default};
use crate::error::invalid;
use crate::graph::{self, Fault, Ids, Node, Status, Task, Wave};
use crate::text::{cut, fingerprint, one_line};

/// Steps in dependency order, and how far they are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Order<Steps = Vec<Step>> {
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(default)]
    pub schema_version: Version1,
    /// The bundle that this order was made from.
    #[serde(default, deserialize_with = "or_default")]
    pub upstream_bundle: String,
    /// The bundle that this order follows. Remove it to run the order as it stands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub made_from: Option<MadeFrom>,
    /// The folder that holds the projects. A relative path starts at this file's folder.
    pub workspace_root: String,
    pub steps: Steps,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct MadeFrom {
    /// The bundle's file, in this file's folder.
    pub file: String,
    /// Of the bundle's steps when they were last read. It tells which of the two files was edited.
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// Unique in the order.
    pub id: String,
    /// Where the work is done: a folder in the workspace.
    pub project: String,
    /// That project's own bundle for this work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bundle: Option<String>,
    /// What to do. The coder is also told what the earlier steps reported, and how to end.
    pub prompt: String,
    /// The ids of the steps that must be done first.
    #[serde(default, deserialize_with = "list")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub depends_on: Ids,
    /// A bash command that must pass in the project's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub status: Status,
}

impl Order {
    pub fn parse(document: &Document) -> Result<Self> {
        let order: Self = document.yaml()?;
        if order.steps.is_empty() {
            return Err(document.error("there are no steps"));
        }
        levels(&document.name, &order.steps)?;
        Ok(order)
    }

    /// Whether the document is meant as an order rather than as a DAG.
    pub fn is_in(document: &Document) -> Result<bool> {
        let keys = document.top_level_keys()?;
        Ok(keys.contains_key("steps") && !keys.contains_key("waves"))
    }

    /// This order with `steps` in place of its own. Fails if that could not be read back.
    pub fn to_yaml(&self, steps: &[Step]) -> Result<String> {
        let yaml = serde_saphyr::to_string(&Order {
            schema: self.schema.clone(),
            schema_version: self.schema_version,
            upstream_bundle: self.upstream_bundle.clone(),
            made_from: self.made_from.clone(),
            workspace_root: self.workspace_root.clone(),
            steps,
        })?;
        if yaml.len() > FILE_LIMIT {
            return Err(too_large());
        }
        Ok(yaml)
    }
}

pub fn too_large() -> anyhow::Error {
    let limit = FILE_LIMIT >> 20;
    invalid!("written out, the order would be larger than the limit of {limit} MB")
}

impl Step {
    /// The first line of what to do.
    pub fn headline(&self, limit: usize) -> String {
        let first = self.prompt.trim().lines().next().unwrap_or_default();
        // The line may be megabytes long, and `limit` words are always enough.
        let words: Vec<&str> = first.split_whitespace().take(limit).collect();
        let line = one_line(&words.join(" "));
        match line.char_indices().nth(limit) {
            Some((end, _)) => format!("{}…", line[..end].trim_end()),
            None => line,
        }
    }

    /// Whether it is running or done, so that there may be work to keep or to take back.
    pub fn was_begun(&self) -> bool {
        matches!(self.status, Status::Running | Status::Done)
    }

    /// The prompt, followed by what all the steps achieve together. Local orders store this text,
    /// so another wording would make their steps run again.
    pub fn prompt_within(&self, overall_goal: &str) -> String {
        let prompt = &self.prompt;
        if overall_goal.is_empty() || prompt == overall_goal {
            return prompt.clone();
        }
        format!("{prompt}\n\nThis is one part of a larger change: {overall_goal}")
    }

    /// Identifies what the step asks for, whatever its status. Orders store it, so it must not
    /// change from one release to the next.
    pub fn fingerprint(&self) -> String {
        let asked = serde_json::json!([
            self.id,
            self.project,
            self.bundle,
            self.prompt,
            self.depends_on,
            self.verify
        ]);
        fingerprint(&asked.to_string())
    }

    fn fault(&self) -> Option<&'static str> {
        if self.id.starts_with('-') || self.id.contains(char::is_control) {
            Some("an id is one line and does not start with a dash; give the step another `id`")
        } else if self.project.trim().is_empty() {
            Some("its project is empty")
        } else if self.prompt.trim().is_empty() {
            Some("its prompt is empty")
        } else if self.holds_nul() {
            Some("it holds a NUL character, which no command can take")
        } else {
            None
        }
    }

    fn holds_nul(&self) -> bool {
        let bundle = self.bundle.as_deref().unwrap_or_default();
        let verify = self.verify.as_deref().unwrap_or_default();
        let texts = [&self.project, &self.prompt, bundle, verify];
        texts.iter().any(|text| text.contains('\0'))
    }
}

fn nodes(steps: &[Step]) -> Vec<Node<'_>> {
    steps
        .iter()
        .map(|step| Node {
            id: &step.id,
            depends_on: &step.depends_on,
        })
        .collect()
}

/// The steps' indices by level, or an error that lists every fault as one in `source`.
pub fn levels(source: &str, steps: &[Step]) -> Result<Vec<Vec<usize>>> {
    let mut faults = Vec::new();
    for (index, step) in steps.iter().enumerate() {
        if let Some(message) = step.fault() {
            faults.push(Fault::at(index, message));
        }
    }
    match graph::levels(&nodes(steps)) {
        Ok(levels) if faults.is_empty() => return Ok(levels),
        Ok(_) => {}
        Err(more) => faults.extend(more),
    }
    let mut lines = Vec::new();
    for Fault { node, message } in faults {
        lines.push(match node {
            Some(index) => {
                let id = cut(&steps[index].id, 100);
                format!("{source}: step `{id}`: {message}")
            }
            None => format!("{source}: {message}"),
        });
    }
    Err(invalid!("{}", lines.join("\n")))
}

/// Checked steps as waves, for drawing.
pub fn waves(steps: &[Step]) -> Vec<Wave> {
    let mut waves = Vec::new();
    for level in graph::levels(&nodes(steps)).unwrap_or_default() {
        waves.push(Wave {
            name: String::new(),
            parallel: true,
            tasks: level.iter().map(|&index| as_task(&steps[index])).collect(),
        });
    }
    waves
}

fn as_task(step: &Step) -> Task {
    Task {
        id: step.id.clone(),
        name: step.headline(60),
        agent_type: step.project.clone(),
        depends_on: step.depends_on.clone(),
        status: step.status,
        ..Task::default()
    }
}
