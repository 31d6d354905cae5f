//! What the Node kit, `run_agent.mjs`, left in a repository.

use anyhow::Result;
use serde_json::Value;

use super::checkout::Checkout;
use super::commands::Check;
use super::paths::AGENT;
use super::plan::ModelUpdate;
use super::values::string;
use super::workflows::examples;
use super::{ci, settings_file};
use crate::config::{RETIRED_MODELS, Settings};

/// No real model has this name.
const MARK: &str = "the-model-in-question";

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
            let runs_checks = text.contains("artifacts/agent-dev") && text.contains("results.txt");
            let answers_comments = text.contains("issue_comment") || path == AGENT;
            if runs_checks {
                let workflow = checkout.yaml(path).unwrap_or_default();
                kit.checks.extend(checks_in(&workflow));
                kit.workflows.push(path.clone());
            } else if calls_script && answers_comments {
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
            let script = string(&step["run"]);
            let folder = ci::working_directory(workflow, job, step);
            checks.extend(checks_in_script(script, folder));
        }
    }
    checks
}

/// Each check starts at the root, so it repeats the changes of folder that came before it.
fn checks_in_script(script: &str, folder: Option<&str>) -> Vec<Check> {
    let mut folder_changes = match folder {
        Some(folder) => format!("cd \"{folder}\" && "),
        None => String::new(),
    };
    let mut checks = Vec::new();
    for line in script.replace("\\\n", "").lines().map(str::trim) {
        let program = line.split_whitespace().next();
        if matches!(program, Some("cd" | "pushd" | "popd")) {
            let end = line.find([';', '&', '|', '#', '>']).unwrap_or(line.len());
            folder_changes += &format!("{} && ", line[..end].trim_end());
        } else if let Some((name, command)) = call_in(line) {
            // A login shell may reset the PATH that the set-up steps made.
            let command = command.trim().replacen("bash -lc ", "bash -c ", 1);
            checks.push(Check::new(name, format!("{folder_changes}{command}")));
        }
    }
    checks
}

/// The kit runs each check as `run_cmd "NAME" COMMAND`. Gives the name and the command.
fn call_in(line: &str) -> Option<(&str, &str)> {
    let call = line.strip_prefix("run_cmd ")?.trim_start();
    match call.chars().next()? {
        // The function's definition.
        '(' => None,
        quote @ ('"' | '\'') => call[1..].split_once(quote),
        _ => call.split_once(' '),
    }
}

/// Replaces each retired model in the text of `agent.config.json` by its vendor's default. All else
/// stays as it was typed.
pub fn replace_retired_models(file: &mut String) -> Result<Vec<ModelUpdate>> {
    let mut updates = Vec::new();
    for retired in RETIRED_MODELS {
        let in_quotes = format!("\"{retired}\"");
        // From the end, so that a replacement moves none of those still to come.
        let quotes: Vec<usize> = file.rmatch_indices(&in_quotes).map(|(at, _)| at).collect();
        for quote in quotes {
            let name = quote + 1..quote + 1 + retired.len();
            // The name may also be a title or a label. Only the parser can tell whose model stands
            // at one place in the text, so it gets a copy with a mark there.
            let mut marked = file.clone();
            marked.replace_range(name.clone(), MARK);
            if let Some(update) = update_for_mark(&marked, retired)? {
                file.replace_range(name, update.to);
                updates.push(update);
            }
        }
    }
    Ok(updates)
}

/// `None` unless the mark is a vendor's model: a compatible server may still serve the old name.
fn update_for_mark(marked: &str, from: &'static str) -> Result<Option<ModelUpdate>> {
    let settings = Settings::parse(Some(&settings_file::document(marked)?), None)?;
    for (provider, config) in settings.agent.providers {
        if config.model.as_deref() == Some(MARK)
            && let Some(kind) = config.kind_for(&provider)
            && kind.is_vendor()
            && let Some(to) = kind.default_model()
        {
            return Ok(Some(ModelUpdate { provider, from, to }));
        }
    }
    Ok(None)
}
