//! `skflow agent`, as the stories of issues.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod answers;
mod approval;
mod coding;
mod cody;
mod context;
mod conversation;
mod delivery;
mod dry_run;
mod edits;
mod files;
mod follow_ups;
mod long_turns;
mod meanwhile;
mod once_each;
mod plans;
mod prompts;
mod records;
mod refusals;
mod released;
mod repository;
mod requests;
mod review;
mod sandbox;
mod sequences;
mod strangers;
mod thread_comment;
mod tools;
mod toughness;
mod triggers;
mod unfinished;
mod writes;

use coding::BRANCH;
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

    fn add_writer(&self, login: &str) {
        let mut state = self.github.state();
        let permissions = &mut state.repo(REPO).permissions;
        permissions.insert(login.into(), "write".into());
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

    /// Issue 1 with its pull request 2, whose one commit adds `a.txt`.
    fn coded(self) -> Self {
        let world = self.planned();
        world.model.will([write("a.txt", "a"), coded("Added a.")]);
        world.ask("/agent code").done();
        world
    }

    /// The maintainer comments on pull request 2, and skflow handles that.
    fn follow_up(&self, comment: &str) -> Run {
        self.handle(&self.repo.comment(2, MAINTAINER, comment))
    }

    /// `skflow report` tells pull request 2 the result of its one check.
    fn report_checks(&self, result: &str) {
        self.write("logs/results.txt", format!("Tests|{result}|Tests.log\n"));
        self.write("logs/Tests.log", "NameError: prize\n");
        let checked = self
            .repo
            .event_about("pull_request_target", "synchronize", 2, BOT);
        let arguments = ["report", "--results", "logs", "--job-result", result];
        self.step(&checked, &arguments).run().done();
    }

    fn thread_id(&self) -> u64 {
        self.repo.bot_comments(1)[0].id
    }

    /// The files that the branch has changed.
    fn changed_files(&self) -> String {
        git(&self.origin(), &["diff", "--name-only", "main", BRANCH])
    }

    fn has_branch(&self) -> bool {
        !git(&self.origin(), &["branch", "--list", BRANCH]).is_empty()
    }
}

/// The answer that ends a coding turn.
fn coded(summary: &str) -> Say {
    answer(summary, "READY_TO_CODE")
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
