//! What the Node kit, `run_agent.mjs`, left in a repository.

use anyhow::Result;
use serde_json::Value;

use super::checkout::Checkout;
use super::ci;
use super::commands::Check;
use super::plan::{AGENT, ModelUpdate};
use super::workflows::examples;
use crate::config::{AGENT_PATH, Document, FILE_LIMIT, RETIRED_MODELS, Settings};

#[derive(Default)]
pub struct Kit {
    /// The workflows that skflow's replace, under whatever name.
    pub workflows: Vec<String>,
    /// The commands that its dev workflow ran.
    pub checks: Vec<Check>,
    /// Workflows of the repository's own that call the script.
    pub other_callers: Vec<String>,
}

impl Kit {
    pub fn find(checkout: &Checkout) -> Self {
        let mut kit = Self::default();
        for path in checkout.workflows() {
            let text = checkout.text(path);
            if examples::uses_skflow(&text) {
                continue;
            }
            let calls_script = text.contains("run_agent.mjs");
            if text.contains("artifacts/agent-dev") && text.contains("results.txt") {
                let workflow = checkout.document(path).and_then(|document| document.yaml());
                kit.checks.extend(checks_in(&workflow.unwrap_or_default()));
                kit.workflows.push(path.clone());
            } else if calls_script && (text.contains("issue_comment") || path == AGENT) {
                kit.workflows.push(path.clone());
            } else if calls_script {
                kit.other_callers.push(path.clone());
            }
        }
        kit
    }
}

fn checks_in(workflow: &Value) -> Vec<Check> {
    let mut checks = Vec::new();
    for (_, job) in ci::jobs(workflow) {
        for step in ci::steps(job) {
            let script = step["run"].as_str().unwrap_or_default();
            let folder = ci::working_directory(workflow, job, step);
            checks.extend(checks_in_script(script, folder));
        }
    }
    checks
}

/// Each check starts at the root, so it repeats the changes of folder that came before it.
fn checks_in_script(script: &str, folder: Option<&str>) -> Vec<Check> {
    let mut way = match folder {
        Some(folder) => format!("cd \"{folder}\" && "),
        None => String::new(),
    };
    let mut checks = Vec::new();
    for line in script.replace("\\\n", "").lines().map(str::trim) {
        let program = line.split_whitespace().next();
        if matches!(program, Some("cd" | "pushd" | "popd")) {
            let end = line.find([';', '&', '|', '#', '>']).unwrap_or(line.len());
            way += &format!("{} && ", line[..end].trim_end());
        } else if let Some((name, command)) = call_in(line) {
            // A login shell may reset the PATH that the set-up steps made.
            let command = command.trim().replacen("bash -lc ", "bash -c ", 1);
            checks.push(Check::new(name, format!("{way}{command}")));
        }
    }
    checks
}

/// The kit runs each check as `run_cmd "NAME" COMMAND`.
fn call_in(line: &str) -> Option<(&str, &str)> {
    let call = line.strip_prefix("run_cmd ")?.trim_start();
    match call.chars().next()? {
        // The function's definition.
        '(' => None,
        quote @ ('"' | '\'') => call[1..].split_once(quote),
        _ => call.split_once(' '),
    }
}

/// The configuration with each retired model replaced by its vendor's default, and otherwise as it
/// was typed.
pub fn update_models(config: &str) -> Result<(String, Vec<ModelUpdate>)> {
    let mut config = config.to_owned();
    let mut updates = Vec::new();
    for from in RETIRED_MODELS {
        let places: Vec<usize> = config
            .rmatch_indices(&format!("\"{from}\""))
            .map(|(at, _)| at + 1)
            .collect();
        for place in places.into_iter().map(|at| at..at + from.len()) {
            let Some((provider, to)) = successor(&config, place.clone())? else {
                continue;
            };
            config.replace_range(place, to);
            updates.push(ModelUpdate { provider, from, to });
        }
    }
    Ok((config, updates))
}

/// The provider whose model stands at `place`, and its vendor's default. A compatible server may
/// still serve the name.
fn successor(
    config: &str,
    place: std::ops::Range<usize>,
) -> Result<Option<(String, &'static str)>> {
    const PROBE: &str = "the-model-in-question";
    let mut probed = config.to_owned();
    probed.replace_range(place, PROBE);
    let document = Document::decode(AGENT_PATH.into(), probed.as_bytes(), FILE_LIMIT)?;
    for (name, provider) in Settings::parse(Some(&document), None)?.agent.providers {
        if provider.model.as_deref() == Some(PROBE)
            && let Some(kind) = provider.kind_for(&name)
            && kind.is_vendor()
            && let Some(model) = kind.default_model()
        {
            return Ok(Some((name, model)));
        }
    }
    Ok(None)
}
