//! The commands in a workflow, and in the repository's own workflows and actions that it uses.

use std::collections::HashSet;

use serde_json::Value;

use super::found::Role;
use super::scanner::{Scanner, Shell};
use crate::init::ci::{self, Ci};
use crate::init::folder::Folder;
use crate::init::known_linters;
use crate::init::values::string;

/// Actions with one of these in their names prepare or publish, so nobody expects a check of them.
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

pub fn scan<'a>(scanner: &mut Scanner<'a>, ci: &Ci, root: Folder<'a>) {
    let mut walk = Walk {
        scanner,
        root,
        visited: HashSet::new(),
    };
    for workflow in &ci.workflows {
        walk.workflow(&workflow.path, &workflow.content);
    }
}

struct Walk<'a, 'r> {
    scanner: &'r mut Scanner<'a>,
    root: Folder<'a>,
    /// The files that `uses` has led to.
    visited: HashSet<String>,
}

impl<'a> Walk<'a, '_> {
    fn workflow(&mut self, path: &str, workflow: &Value) {
        for (_, job) in ci::jobs(workflow) {
            let runner = string(&job["runs-on"]).to_lowercase();
            if runner.starts_with("windows") || runner.starts_with("macos") || may_fail(job) {
                continue;
            }
            let mut shell = Shell::new(path, self.root, Role::Required);
            self.uses(job, &mut shell);
            for step in ci::steps(job) {
                let folder = ci::working_directory(workflow, job, step);
                self.step(step, folder, &mut shell);
            }
        }
    }

    fn step(&mut self, step: &Value, folder: Option<&str>, shell: &mut Shell<'a>) {
        if may_fail(step) {
            return;
        }
        shell.folder = Some(self.root);
        self.uses(step, shell);
        let program = step["shell"].as_str().unwrap_or("bash");
        if let Some(script) = step["run"].as_str()
            && (program.starts_with("bash") || program.starts_with("sh"))
        {
            shell.folder = self.root.enter(folder.unwrap_or("."));
            self.scanner.script(&without_expressions(script), shell);
        }
    }

    /// Follows the key `uses` of a step, or of a job that calls another workflow.
    fn uses(&mut self, step: &Value, shell: &mut Shell<'a>) {
        let Some(uses) = step["uses"].as_str() else {
            return;
        };
        if let Some(path) = uses.strip_prefix("./") {
            self.own_file(path.trim_end_matches('/'), shell);
            return;
        }
        let (action, version) = uses.split_once('@').unwrap_or((uses, ""));
        let toolchain = step["with"]["toolchain"].as_str().unwrap_or(version);
        shell.has_nightly_rust |= toolchain.starts_with("nightly");
        if let Some(command) = known_linters::stand_in_for(action) {
            let mut shell = shell.clone();
            shell.gets_more_arguments = true;
            self.scanner.script(command, &mut shell);
        } else if !NO_CHECKS.iter().any(|word| action.contains(word)) {
            self.scanner.found.pass_over(&shell.file, action);
        }
    }

    /// A workflow or a composite action of this repository. It is read as both, since a workflow
    /// has only `jobs` and an action only `runs`.
    fn own_file(&mut self, path: &str, shell: &mut Shell<'a>) {
        let names = ["", "/action.yml", "/action.yaml"].map(|name| format!("{path}{name}"));
        let Some(path) = names.iter().find(|path| self.root.has(path)) else {
            return;
        };
        if !self.visited.insert(path.clone()) {
            return;
        }
        let content = self.root.checkout.yaml(path).unwrap_or_default();
        self.workflow(path, &content);
        for step in ci::steps(&content["runs"]) {
            self.step(step, step["working-directory"].as_str(), shell);
        }
    }
}

/// For a job or a step.
fn may_fail(part: &Value) -> bool {
    part["continue-on-error"] == true
}

/// The runner fills in each `${{ … }}` first, so it is as unknown as a variable.
fn without_expressions(script: &str) -> String {
    let mut pieces = script.split("${{");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        result += "${…}";
        if let Some((_, after)) = piece.split_once("}}") {
            result += after;
        }
    }
    result
}
