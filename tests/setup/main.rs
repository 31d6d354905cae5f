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
mod sandbox;
mod update;

use serde_json::Value;
use skflow::internals::Document;
use support::World;

const AGENT: &str = ".github/workflows/ai-agent.yml";
const DEV: &str = ".github/workflows/ai-agent-dev.yml";
const REPORT: &str = ".github/workflows/ai-agent-dev-report.yml";
const DISPATCH: &str = ".github/workflows/ai-dispatch.yml";
const SCHEDULE: &str = ".github/workflows/ai-dispatch-schedule.yml";
const CI: &str = ".github/workflows/ci.yml";
const CONFIG: &str = ".github/ai/agent.config.json";

fn yaml(text: String) -> Value {
    Document {
        name: "the workflow".into(),
        text: text.into(),
    }
    .yaml()
    .unwrap()
}

fn config(world: &World) -> Value {
    serde_json::from_str(&world.read(CONFIG)).unwrap()
}

/// Each step before skflow's, as its action's name or its command, and its inputs.
fn toolchains(steps: &[Value]) -> Value {
    let mut found = serde_json::Map::new();
    for step in steps {
        let name = step["uses"].as_str().or(step["run"].as_str()).unwrap();
        let name = name.split('@').next().unwrap();
        if name == "org/skflow-action" {
            break;
        }
        found.insert(name.to_owned(), step["with"].clone());
    }
    found.into()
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
