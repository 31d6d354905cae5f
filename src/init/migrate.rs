//! What the Node kit, `run_agent.mjs`, left in a repository.

use anyhow::Result;

use super::checkout::Checkout;
use super::tools::Check;
use super::workflows;
use crate::config::{AGENT_PATH, BUILT_IN_PROVIDERS, Document, ProviderKind, RETIRED_MODELS, Settings};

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
                kit.checks.extend(checks_in(&text));
                kit.workflows.push(path.clone());
            } else if calls_script && (text.contains("issue_comment") || path == super::changes::AGENT) {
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
    name.is_some_and(|name| !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml")))
}

/// The kit runs each check as `run_cmd "NAME" COMMAND`.
fn checks_in(workflow: &str) -> Vec<Check> {
    let check = |line: &str| {
        let call = line.trim().strip_prefix("run_cmd ")?.trim_start();
        let (name, command) = match call.chars().next()? {
            quote @ ('"' | '\'') => call[1..].split_once(quote)?,
            _ => call.split_once(' ')?,
        };
        // A login shell may reset the PATH that the set-up steps made.
        Some(Check::new(name, command.trim().replacen("bash -lc ", "bash -c ", 1)))
    };
    workflow.replace("\\\n", "").lines().filter_map(check).collect()
}

pub struct ModelUpdate {
    pub provider: String,
    pub from: &'static str,
    pub to: &'static str,
}

/// The configuration with each retired model replaced by its vendor's default, and otherwise as it was typed.
pub fn update_models(config: &str) -> Result<(String, Vec<ModelUpdate>)> {
    let (mut config, mut updates) = (config.to_owned(), Vec::new());
    for from in RETIRED_MODELS {
        let places: Vec<usize> = config.rmatch_indices(&format!("\"{from}\"")).map(|(at, _)| at + 1).collect();
        for place in places.into_iter().map(|at| at..at + from.len()) {
            let Some((provider, to)) = successor(&config, place.clone())? else { continue };
            config.replace_range(place, to);
            updates.push(ModelUpdate { provider, from, to });
        }
    }
    Ok((config, updates))
}

/// The provider whose model stands at `place`, and its vendor's default. A compatible server may still serve the name.
fn successor(config: &str, place: std::ops::Range<usize>) -> Result<Option<(String, &'static str)>> {
    const PROBE: &str = "the-model-in-question";
    let mut probed = config.to_owned();
    probed.replace_range(place, PROBE);
    let settings = Settings::parse(Some(&Document { name: AGENT_PATH.into(), text: probed.into() }), None)?;
    let found = settings.agent.providers.into_iter().find(|(_, provider)| provider.model.as_deref() == Some(PROBE));
    Ok(found.and_then(|(name, provider)| {
        let is_its_vendor = |(built_in, kind, _): &(&str, ProviderKind, _)| {
            provider.kind.map_or(*built_in == name, |own| own == *kind) && *kind != ProviderKind::Offline
        };
        let model = BUILT_IN_PROVIDERS.into_iter().find(is_its_vendor)?.2?;
        Some((name, model))
    }))
}
