//! `skflow agent`, as the stories of issues.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod approval;
mod coding;
mod cody;
mod edits;
mod files;
mod long_turns;
mod once_each;
mod prompts;
mod repository;
mod sequences;
mod thread_comment;
mod tools;
mod toughness;
mod triggers;
mod writes;

use serde_json::{Value, json};
use support::*;

const CONFIG: &str = ".github/ai/agent.config.json";
const CODY: &str = ".github/ai/cody.json";
const TITLE: &str = "Totals are off by a cent";

impl World {
    /// Issue 1, with these labels.
    fn with_issue(self, labels: &[&str]) -> Self {
        self.repo
            .open_issue(TITLE, "Three items at 0.10 come to 0.31.", labels);
        self
    }

    /// The maintainer comments on issue 1, and skflow handles that.
    fn ask(&self, comment: &str) -> Run {
        self.handle(&self.repo.comment(1, MAINTAINER, comment))
    }

    /// The maintainer labels issue 1, and skflow handles that.
    fn press(&self, label: &str) -> Run {
        self.handle(&self.repo.label(1, MAINTAINER, label))
    }

    fn thread(&self) -> String {
        self.repo.only_comment(1)
    }

    fn labels(&self) -> Vec<String> {
        self.repo.labels(1)
    }

    /// Issue 1, with a plan on record.
    fn planned(self) -> Self {
        let world = self.with_issue(&["agent:on", "agent:PLANNING"]);
        world
            .model
            .will([answer("Round once, at the end.", "READY_TO_CODE").with("plan", plan())]);
        world.ask("/agent").done();
        world
    }
}

/// A repository whose issue 1 has the agent switched on.
fn switched_on() -> World {
    World::new().with_issue(&["agent:on"])
}

fn plan() -> Value {
    json!({ "waves": [{ "name": "Fix", "parallel": false, "tasks": [{
        "id": "round", "name": "Round the sum", "agent_type": "build", "description": "In `src/cart.py`",
        "depends_on": [], "verification": "pytest passes",
    }] }] })
}

fn write(path: &str, content: &str) -> Say {
    Say::tool("write_file", json!({ "path": path, "content": content }))
}

/// What the model was told of its last round of tool calls.
fn tool_results(world: &World) -> Vec<String> {
    let input = world.model.requests().last().unwrap().json()["input"]
        .as_array()
        .unwrap()
        .clone();
    let mut results: Vec<String> = input
        .iter()
        .rev()
        .map_while(|item| Some(item["output"].as_str()?.to_owned()))
        .collect();
    results.reverse();
    results
}
