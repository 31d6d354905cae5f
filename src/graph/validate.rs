//! The rules that waves add to a graph, and faults reported by task and line.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::dependencies::FAULT_LIMIT;
use super::{Fault, Node, Task, Wave, levels};
use crate::config::Document;
use crate::error::invalid;
use crate::text::cut;

const WIDEST_PROPOSED_WAVE: usize = 6;
/// A task may have any number of faults, and each repeats its id.
const ID_SHOWN: usize = 100;

fn tasks(waves: &[Wave]) -> Vec<&Task> {
    waves.iter().flat_map(|wave| &wave.tasks).collect()
}

fn faults(waves: &[Wave]) -> Vec<Fault> {
    let tasks = tasks(waves);
    let nodes: Vec<Node<'_>> = tasks
        .iter()
        .map(|task| Node {
            id: &task.id,
            depends_on: &task.depends_on,
        })
        .collect();
    let mut faults = levels(&nodes).err().unwrap_or_default();
    let mut general = |message| {
        faults.push(Fault {
            node: None,
            message,
        })
    };
    if waves.is_empty() {
        general("there are no waves".into());
    }
    waves
        .iter()
        .zip(1..)
        .filter(|(wave, _)| wave.tasks.is_empty())
        .for_each(|(_, number)| general(format!("wave {number} has no tasks")));

    let wave_of: Vec<usize> = waves
        .iter()
        .enumerate()
        .flat_map(|(index, wave)| wave.tasks.iter().map(move |_| index))
        .collect();
    let first_with_id: HashMap<&str, usize> = nodes
        .iter()
        .enumerate()
        .rev()
        .map(|(index, node)| (node.id, index))
        .collect();
    for (index, node) in nodes.iter().enumerate() {
        for dependency in node.depends_on {
            if faults.len() >= FAULT_LIMIT {
                break;
            }
            let message = match first_with_id.get(dependency.as_str()) {
                Some(&other)
                    if other != index
                        && wave_of[other] == wave_of[index]
                        && waves[wave_of[index]].parallel =>
                {
                    format!(
                        "it depends on `{dependency}` in the same parallel wave; move one of them, or set `parallel: false`"
                    )
                }
                Some(&other) if other > index => {
                    format!("forward dependency: `{dependency}` comes later")
                }
                _ => continue,
            };
            faults.push(Fault {
                node: Some(index),
                message,
            });
        }
    }
    faults.sort_by_key(|fault| fault.node);
    faults
}

/// Only the places of a file's entries. They are read when there is a fault to point at.
#[derive(Default, Deserialize)]
struct Places {
    name: Option<Spanned<String>>,
    waves: Vec<WavePlaces>,
}

#[derive(Deserialize)]
struct WavePlaces {
    tasks: Vec<TaskPlace>,
}

#[derive(Deserialize)]
struct TaskPlace {
    id: Spanned<String>,
}

pub(super) fn check_file(
    document: &Document,
    waves: &[Wave],
    name_fault: Option<String>,
) -> Result<()> {
    let faults = faults(waves);
    if faults.is_empty() && name_fault.is_none() {
        return Ok(());
    }
    let places: Places = document.yaml()?;
    let ids: Vec<&Spanned<String>> = places
        .waves
        .iter()
        .flat_map(|wave| &wave.tasks)
        .map(|task| &task.id)
        .collect();
    let file = &document.name;
    let name_line = places.name.map_or(1, |name| name.referenced.line());
    let describe = |Fault { node, message }: Fault| match node.and_then(|index| ids.get(index)) {
        Some(id) => format!(
            "{file}: line {}: task `{}`: {message}",
            id.referenced.line(),
            cut(&id.value, ID_SHOWN)
        ),
        None => format!("{file}: {message}"),
    };
    let name_fault = name_fault.map(|fault| format!("{file}: line {name_line}: {fault}"));
    Err(invalid!(
        "{}",
        name_fault
            .into_iter()
            .chain(faults.into_iter().map(describe))
            .collect::<Vec<_>>()
            .join("\n")
    ))
}

/// The waves of a model's `{waves}`, or what it has to repair. A model is held to more than a person's file.
pub fn check_proposal(proposal: &Value) -> Result<Vec<Wave>, Vec<String>> {
    let waves =
        Vec::<Wave>::deserialize(&proposal["waves"]).map_err(|error| vec![error.to_string()])?;
    let tasks = tasks(&waves);
    let describe = |Fault { node, message }: Fault| {
        node.map(|index| format!("task `{}`: {message}", cut(&tasks[index].id, ID_SHOWN)))
            .unwrap_or(message)
    };
    let mut faults: Vec<String> = faults(&waves).into_iter().map(describe).collect();
    let unverified = tasks
        .iter()
        .filter(|task| task.verification.trim().is_empty());
    faults.extend(unverified.map(|task| format!("task `{}`: it has no verification", task.id)));
    let too_wide = waves
        .iter()
        .zip(1..)
        .filter(|(wave, _)| wave.parallel && wave.tasks.len() > WIDEST_PROPOSED_WAVE);
    faults.extend(too_wide.map(|(_, number)| {
        format!("wave {number} has more than {WIDEST_PROPOSED_WAVE} parallel tasks")
    }));
    if faults.is_empty() {
        Ok(waves)
    } else {
        Err(faults)
    }
}
