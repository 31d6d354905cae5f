//! A plan as a model proposes it: the schema of its answer, and the rules that it must keep.

use serde::Deserialize;
use serde_json::{Value, json};

use super::validate::{describe, faults};
use super::wave::all_tasks;
use super::{Fault, Task, Wave};

const WIDEST_WAVE: usize = 6;

/// The waves of a model's `{waves}`, or what it has to repair. Unlike a person's file, it must
/// verify every task and keep its parallel waves narrow.
pub fn check_proposal(proposal: &Value) -> Result<Vec<Wave>, Vec<String>> {
    let waves: Vec<Wave> = match Vec::deserialize(&proposal["waves"]) {
        Ok(waves) => waves,
        Err(error) => return Err(vec![error.to_string()]),
    };
    let tasks: Vec<&Task> = all_tasks(&waves).collect();
    let mut faults = faults(&waves);
    for (index, task) in tasks.iter().enumerate() {
        if task.verification.trim().is_empty() {
            faults.push(Fault::at(index, "it has no verification"));
        }
    }
    for (wave, number) in waves.iter().zip(1..) {
        if wave.parallel && wave.tasks.len() > WIDEST_WAVE {
            let message = format!("wave {number} has more than {WIDEST_WAVE} parallel tasks");
            faults.push(Fault::of_whole(message));
        }
    }
    if faults.is_empty() {
        return Ok(waves);
    }
    Err(faults.iter().map(|fault| describe(fault, &tasks)).collect())
}

/// The JSON Schema of `{waves}` as a model should propose it.
pub fn proposal_schema() -> Value {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let texts = |description: &str| {
        json!({
            "type": "array",
            "items": { "type": "string" },
            "description": description,
        })
    };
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
            "agent_type": text(
                "explore, librarian, oracle, build, quick, deep, visual-engineering or ultrabrain"
            ),
            "description": text("What to do, and in which files"),
            "depends_on": texts(
                "Ids of tasks in earlier waves, or earlier in this wave if it is not parallel"
            ),
            "verification": text("A command or an observation that shows the task is done"),
            "skills": texts("Named skills that the task needs, if any"),
            "status": { "type": "string", "enum": ["pending"] },
        }),
    );
    let wave = object(
        &["name", "parallel", "tasks"],
        json!({
            "name": text("What this wave achieves"),
            "parallel": {
                "type": "boolean",
                "description": "True if its tasks are independent; then it has 6 at most",
            },
            "tasks": { "type": "array", "items": task },
        }),
    );
    object(
        &["waves"],
        json!({ "waves": { "type": "array", "items": wave } }),
    )
}

fn object(required: &[&str], properties: Value) -> Value {
    json!({
        "type": "object",
        "additionalProperties": false,
        "required": required,
        "properties": properties,
    })
}
