//! `dispatch-order.yaml`, and the steps that both drivers run. Doc comments here become schema descriptions.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::config::{Document, Version1, list, or_default};
use crate::error::invalid;
use crate::graph::{self, Fault, Node, Status, Task, Wave};
use crate::text::{cut, one_line};

/// Steps in dependency order, and how far they are. Only a dispatcher writes it; edit it while none is running.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Order {
    #[serde(default, rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(default)]
    pub schema_version: Version1,
    /// The bundle that this order was made from.
    #[serde(default, deserialize_with = "or_default")]
    pub upstream_bundle: String,
    /// The folder that holds the projects. A relative path starts at this file's folder.
    pub workspace_root: String,
    pub steps: Vec<Step>,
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
    pub depends_on: Vec<String>,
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
        levels(document, &order.steps)?;
        Ok(order)
    }

    pub fn is_in(document: &Document) -> bool {
        has_key(document, "steps") && !has_key(document, "waves")
    }

    pub fn to_yaml(&self) -> Result<String> {
        Ok(serde_saphyr::to_string(self)?)
    }
}

pub fn has_key(document: &Document, key: &str) -> bool {
    document
        .yaml::<BTreeMap<String, IgnoredAny>>()
        .is_ok_and(|keys| keys.contains_key(key))
}

impl Step {
    /// The first line of what to do.
    pub fn headline(&self, limit: usize) -> String {
        let line = one_line(self.prompt.trim().lines().next().unwrap_or_default());
        match line.char_indices().nth(limit) {
            Some((end, _)) => format!("{}…", line[..end].trim_end()),
            None => line,
        }
    }

    fn fault(&self) -> Option<&'static str> {
        if self.id.starts_with('-') || self.id.contains(char::is_control) {
            Some("an id is one line and does not start with a dash; give the step another `id`")
        } else if self.project.trim().is_empty() {
            Some("its project is empty")
        } else if self.prompt.trim().is_empty() {
            Some("its prompt is empty")
        } else {
            let mut texts = [&self.project, &self.prompt]
                .into_iter()
                .chain(&self.bundle)
                .chain(&self.verify);
            texts
                .any(|text| text.contains('\0'))
                .then_some("it holds a NUL character, which no command can take")
        }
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

/// The steps' indices by level, or an error that lists every fault.
pub fn levels(document: &Document, steps: &[Step]) -> Result<Vec<Vec<usize>>> {
    let own_fault = |(index, step): (usize, &Step)| {
        Some(Fault {
            node: Some(index),
            message: step.fault()?.into(),
        })
    };
    let mut faults: Vec<Fault> = steps.iter().enumerate().filter_map(own_fault).collect();
    match graph::levels(&nodes(steps)) {
        Ok(levels) if faults.is_empty() => return Ok(levels),
        levels => faults.extend(levels.err().into_iter().flatten()),
    }
    let describe = |Fault { node, message }: Fault| match node {
        Some(index) => format!(
            "{}: step `{}`: {message}",
            document.name,
            cut(&steps[index].id, 100)
        ),
        None => format!("{}: {message}", document.name),
    };
    Err(invalid!(
        "{}",
        faults
            .into_iter()
            .map(describe)
            .collect::<Vec<_>>()
            .join("\n")
    ))
}

/// Checked steps as waves, for drawing.
pub fn waves(steps: &[Step]) -> Vec<Wave> {
    let task = |index: usize| {
        let step = &steps[index];
        Task {
            id: step.id.clone(),
            name: step.headline(60),
            agent_type: step.project.clone(),
            depends_on: step.depends_on.clone(),
            status: step.status,
            ..Task::default()
        }
    };
    let wave = |level: Vec<usize>| Wave {
        name: String::new(),
        parallel: true,
        tasks: level.into_iter().map(task).collect(),
    };
    graph::levels(&nodes(steps))
        .unwrap_or_default()
        .into_iter()
        .map(wave)
        .collect()
}
