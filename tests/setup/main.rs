//! Adopting skflow: `init`, completions, and the action around the binary.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod build_tools;
mod init;
#[cfg(unix)]
mod launcher;
mod migrate;
#[cfg(target_os = "linux")]
mod output;

use serde_json::Value;
use skflow::internals::Document;
use support::World;

const AGENT: &str = ".github/workflows/ai-agent.yml";
const DEV: &str = ".github/workflows/ai-agent-dev.yml";

fn yaml(text: String) -> Value {
    Document {
        name: "the workflow".into(),
        text: text.into(),
    }
    .yaml()
    .unwrap()
}

/// The paths that differ from the last commit.
fn changed(world: &World) -> Vec<String> {
    let status = support::git(
        &world.workspace,
        &["status", "--porcelain", "--untracked-files=all"],
    );
    let mut paths: Vec<_> = status
        .lines()
        .map(|line| line.rsplit(' ').next().unwrap().to_owned())
        .collect();
    paths.sort();
    paths
}

fn dev_steps(world: &World) -> Vec<Value> {
    yaml(world.read(DEV))["jobs"]["checks"]["steps"]
        .as_array()
        .unwrap()
        .clone()
}

/// The lines of the dev workflow's input `checks`.
fn dev_checks(world: &World) -> Vec<String> {
    let steps = dev_steps(world);
    steps
        .iter()
        .find_map(|step| step["with"]["checks"].as_str())
        .unwrap()
        .lines()
        .map(String::from)
        .collect()
}
