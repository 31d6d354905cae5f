//! The commands in a workflow, and in the repository's own workflows and actions that it uses.

use std::collections::HashSet;

use serde_json::Value;

use super::found::Role;
use super::scripts::{Place, Reader};
use crate::init::ci::{self, Ci};
use crate::init::known_tools;
use crate::init::subproject::Subproject;

/// Actions with one of these in their names prepare or publish, so they are not missed as checks.
const NO_CHECKS: [&str; 11] = [
    "actions/",
    "cache",
    "codecov",
    "coveralls",
    "harden-runner",
    "install",
    "paths-filter",
    "pre-commit",
    "prek",
    "setup",
    "toolchain",
];

pub fn read<'a>(reader: &mut Reader<'a>, ci: &Ci, root: Subproject<'a>) {
    let mut walk = Walk {
        reader,
        root,
        seen: HashSet::new(),
    };
    for workflow in &ci.workflows {
        walk.workflow(&workflow.path, &workflow.content);
    }
}

struct Walk<'a, 'r> {
    reader: &'r mut Reader<'a>,
    root: Subproject<'a>,
    /// The files that `uses` has led to.
    seen: HashSet<String>,
}

impl<'a> Walk<'a, '_> {
    fn workflow(&mut self, path: &str, workflow: &Value) {
        for (_, job) in ci::jobs(workflow) {
            let runner = job["runs-on"].as_str().unwrap_or_default().to_lowercase();
            if runner.starts_with("windows") || runner.starts_with("macos") {
                continue;
            }
            let mut place = Place::new(path, self.root, Role::Gate);
            self.uses(job, &mut place);
            for step in ci::steps(job) {
                let folder = ci::working_directory(workflow, job, step);
                self.step(step, folder, &mut place);
            }
        }
    }

    fn step(&mut self, step: &Value, folder: Option<&str>, place: &mut Place<'a>) {
        place.folder = Some(self.root);
        self.uses(step, place);
        let shell = step["shell"].as_str().unwrap_or("bash");
        if let Some(script) = step["run"].as_str()
            && (shell.starts_with("bash") || shell.starts_with("sh"))
            && step["continue-on-error"] != true
        {
            place.folder = self.root.enter(folder.unwrap_or("."));
            self.reader.script(&without_expressions(script), place);
        }
    }

    /// For a step, or for a job that is another workflow.
    fn uses(&mut self, user: &Value, place: &mut Place<'a>) {
        let Some(uses) = user["uses"].as_str() else {
            return;
        };
        if let Some(path) = uses.strip_prefix("./") {
            self.own_file(path.trim_end_matches('/'), place);
            return;
        }
        let (action, version) = uses.split_once('@').unwrap_or((uses, ""));
        let toolchain = user["with"]["toolchain"].as_str().unwrap_or(version);
        place.has_nightly_rust |= toolchain.starts_with("nightly");
        if let Some(command) = known_tools::stand_in_for(action) {
            let mut place = place.clone();
            place.gets_files = true;
            self.reader.script(command, &mut place);
        } else if !NO_CHECKS.iter().any(|word| action.contains(word)) {
            self.reader.runs.pass_over(&place.file, action);
        }
    }

    fn own_file(&mut self, path: &str, place: &mut Place<'a>) {
        let names = ["", "/action.yml", "/action.yaml"].map(|name| format!("{path}{name}"));
        let Some(path) = names.iter().find(|path| self.root.has(path)) else {
            return;
        };
        if !self.seen.insert(path.clone()) {
            return;
        }
        let document = self.root.checkout.document(path);
        let content: Value = document.and_then(|it| it.yaml()).unwrap_or_default();
        self.workflow(path, &content);
        for step in ci::steps(&content["runs"]) {
            self.step(step, step["working-directory"].as_str(), place);
        }
    }
}

/// The runner fills in each `${{ … }}` first, so it is as unknown as a variable.
fn without_expressions(script: &str) -> String {
    let mut pieces = script.split("${{");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        result += "${…}";
        result += piece.split_once("}}").unwrap_or_default().1;
    }
    result
}
