//! What the Node kit, `run_agent.mjs`, left in a repository.

use anyhow::Result;
use serde_json::Value;

use super::checkout::Checkout;
use super::dev_checks::Check;
use super::plan::{AGENT, ModelUpdate};
use super::workflows;
use crate::config::{
    AGENT_PATH, BUILT_IN_PROVIDERS, Document, ProviderKind, RETIRED_MODELS, Settings,
};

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
        for path in checkout.files.iter().filter(|path| is_workflow(path)) {
            let text = checkout.text(path);
            if workflows::uses_skflow(&text) {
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

fn is_workflow(path: &str) -> bool {
    let name = path.strip_prefix(".github/workflows/");
    name.is_some_and(|name| {
        !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
    })
}

fn checks_in(workflow: &Value) -> Vec<Check> {
    let mut checks = Vec::new();
    for job in workflow["jobs"]
        .as_object()
        .into_iter()
        .flat_map(|jobs| jobs.values())
    {
        for step in job["steps"].as_array().into_iter().flatten() {
            let places = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
            let folder = places
                .into_iter()
                .find_map(|place| place["working-directory"].as_str());
            checks.extend(checks_in_script(
                step["run"].as_str().unwrap_or_default(),
                folder,
            ));
        }
    }
    checks
}

/// Each check starts at the root, so it repeats the changes of folder that came before it.
fn checks_in_script(script: &str, folder: Option<&str>) -> Vec<Check> {
    let mut way = folder
        .map(|folder| format!("cd \"{folder}\" && "))
        .unwrap_or_default();
    let mut checks = Vec::new();
    for line in script.replace("\\\n", "").lines().map(str::trim) {
        if matches!(
            line.split_whitespace().next(),
            Some("cd" | "pushd" | "popd")
        ) {
            way += &format!(
                "{} && ",
                line.split([';', '&', '|', '#', '>'])
                    .next()
                    .unwrap_or(line)
                    .trim_end()
            );
        } else if let Some((name, command)) = call_in(line) {
            // A login shell may reset the PATH that the set-up steps made.
            checks.push(Check::new(
                name,
                format!(
                    "{way}{}",
                    command.trim().replacen("bash -lc ", "bash -c ", 1)
                ),
            ));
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
    let settings = Settings::parse(
        Some(&Document {
            name: AGENT_PATH.into(),
            text: probed.into(),
        }),
        None,
    )?;
    let found = settings
        .agent
        .providers
        .into_iter()
        .find(|(_, provider)| provider.model.as_deref() == Some(PROBE));
    Ok(found.and_then(|(name, provider)| {
        let is_its_vendor = |(built_in, kind, _): &(&str, ProviderKind, _)| {
            provider.kind.map_or(*built_in == name, |own| own == *kind)
                && *kind != ProviderKind::Offline
        };
        let model = BUILT_IN_PROVIDERS.into_iter().find(is_its_vendor)?.2?;
        Some((name, model))
    }))
}
