//! The rules that waves add to a graph, and faults reported by task and line.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use serde_saphyr::Spanned;

use super::dependencies::FAULT_LIMIT;
use super::wave::all_tasks;
use super::{Fault, Node, Task, Wave, levels};
use crate::config::Document;
use crate::error::invalid;
use crate::text::cut;

/// A task may have any number of faults, and each repeats its id, so a long id is cut.
const ID_SHOWN: usize = 100;

/// Each names its task by the index among all tasks.
pub(super) fn faults(waves: &[Wave]) -> Vec<Fault> {
    let nodes: Vec<Node<'_>> = all_tasks(waves)
        .map(|task| Node {
            id: &task.id,
            depends_on: &task.depends_on,
        })
        .collect();
    let mut faults = levels(&nodes).err().unwrap_or_default();
    if waves.is_empty() {
        faults.push(Fault::of_whole("there are no waves"));
    }
    for (wave, number) in waves.iter().zip(1..) {
        if wave.tasks.is_empty() {
            faults.push(Fault::of_whole(format!("wave {number} has no tasks")));
        }
    }
    add_misplaced_dependencies(waves, &mut faults);
    faults.sort_by_key(|fault| fault.node);
    faults
}

/// A dependency must come before its dependent, and not run beside it in a parallel wave.
fn add_misplaced_dependencies(waves: &[Wave], faults: &mut Vec<Fault>) {
    let mut wave_of = Vec::new();
    let mut first_with_id = HashMap::new();
    for (wave_index, wave) in waves.iter().enumerate() {
        for task in &wave.tasks {
            first_with_id
                .entry(task.id.as_str())
                .or_insert(wave_of.len());
            wave_of.push(wave_index);
        }
    }
    for (index, task) in all_tasks(waves).enumerate() {
        for dependency in task.depends_on.iter() {
            if faults.len() >= FAULT_LIMIT {
                return;
            }
            // `levels` has reported an unknown dependency, and a task that depends on itself.
            let other = match first_with_id.get(dependency) {
                Some(&other) if other != index => other,
                _ => continue,
            };
            if wave_of[other] == wave_of[index] && waves[wave_of[index]].parallel {
                let message = format!(
                    "it depends on `{dependency}` in the same parallel wave; move one of them, or \
                     set `parallel: false`"
                );
                faults.push(Fault::at(index, message));
            } else if other > index {
                let message = format!("forward dependency: `{dependency}` comes later");
                faults.push(Fault::at(index, message));
            }
        }
    }
}

pub(super) fn describe(fault: &Fault, tasks: &[&Task]) -> String {
    let message = &fault.message;
    match fault.node {
        Some(index) => format!("task `{}`: {message}", cut(&tasks[index].id, ID_SHOWN)),
        None => message.clone(),
    }
}

/// Where a file's entries stand. The file is parsed into this only when there is a fault to point
/// at.
#[derive(Deserialize)]
struct FileSpans {
    name: Option<Spanned<String>>,
    waves: Vec<WaveSpans>,
}

#[derive(Deserialize)]
struct WaveSpans {
    tasks: Vec<TaskSpans>,
}

#[derive(Deserialize)]
struct TaskSpans {
    id: Spanned<String>,
}

/// Fails with every fault of the `waves` that were read from `document`. A recipe's `name_fault` is
/// listed with them.
pub(super) fn check_file(
    document: &Document,
    waves: &[Wave],
    name_fault: Option<String>,
) -> Result<()> {
    let faults = faults(waves);
    if faults.is_empty() && name_fault.is_none() {
        return Ok(());
    }
    let spans: FileSpans = document.yaml()?;
    let task_spans: Vec<&TaskSpans> = spans.waves.iter().flat_map(|wave| &wave.tasks).collect();
    let tasks: Vec<&Task> = all_tasks(waves).collect();
    let file = &document.name;

    let mut lines = Vec::new();
    if let Some(fault) = name_fault {
        let line = spans.name.as_ref().map_or(1, |name| name.referenced.line());
        lines.push(format!("{file}: line {line}: {fault}"));
    }
    for fault in faults {
        let described = describe(&fault, &tasks);
        match fault.node.and_then(|index| task_spans.get(index)) {
            Some(task) => {
                let line = task.id.referenced.line();
                lines.push(format!("{file}: line {line}: {described}"));
            }
            None => lines.push(format!("{file}: {described}")),
        }
    }
    Err(invalid!("{}", lines.join("\n")))
}
