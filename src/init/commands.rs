//! What `init` has found to run, for the dev checks and for the agent's sandbox.

use std::collections::HashSet;

use crate::text;

#[derive(Clone, PartialEq)]
pub struct Check {
    pub name: String,
    pub command: String,
}

impl Check {
    pub fn new(name: &str, command: impl Into<String>) -> Self {
        // A colon ends a check's name, and a bar ends it in results.txt.
        Self {
            name: text::one_line(&name.replace([':', '|'], "-")),
            command: command.into(),
        }
    }
}

/// Each check as `NAME: COMMAND`. Two checks may not share a name, so later ones get a number.
pub fn check_lines<'a>(checks: impl IntoIterator<Item = &'a Check>) -> Vec<String> {
    let mut taken = HashSet::new();
    let mut lines = Vec::new();
    for check in checks {
        let mut name = check.name.clone();
        let mut number = 1;
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{} {number}", check.name);
        }
        lines.push(format!("{name}: {}", check.command));
    }
    lines
}

/// A workflow's step that sets up a toolchain.
#[derive(Clone)]
pub enum Step {
    Uses(&'static str, Vec<(&'static str, String)>),
    Run(String),
}

impl Step {
    /// The action without its version, or the command.
    pub fn tool(&self) -> &str {
        match self {
            Self::Uses(action, _) => action.split('@').next().unwrap_or(action),
            Self::Run(command) => command,
        }
    }
}

/// The steps of one job, which has one version of each tool.
#[derive(Default)]
pub struct Toolchains {
    steps: Vec<(Vec<u32>, Step)>,
}

impl Toolchains {
    /// The first subproject to need a tool decides its version.
    pub fn need(&mut self, step: Step) {
        self.need_at_least(Vec::new(), step);
    }

    /// For a tool that builds what older versions built, but refuses what needs a newer one.
    pub fn need_at_least(&mut self, version: Vec<u32>, step: Step) {
        for (earlier_version, earlier) in &mut self.steps {
            if earlier.tool() == step.tool() {
                if version > *earlier_version {
                    *earlier_version = version;
                    *earlier = step;
                }
                return;
            }
        }
        self.steps.push((version, step));
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().map(|(_, step)| step)
    }
}

/// For a job that has checked out a pull request, and has the network.
#[derive(Default)]
pub struct DevChecks {
    pub toolchains: Toolchains,
    /// They run as checks too, so that a failed install is reported with its log.
    pub installs: Vec<Check>,
    pub checks: Vec<Check>,
}

/// For the agent. Its job checks nothing out, so these toolchains name their versions, and only
/// `setup` has the network.
#[derive(Default)]
pub struct Sandbox {
    pub toolchains: Toolchains,
    pub setup: Vec<String>,
    pub format: Vec<String>,
    pub checks: Vec<Check>,
}

impl Sandbox {
    pub fn set_up(&mut self, command: String) {
        if !self.setup.contains(&command) {
            self.setup.push(command);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.format.is_empty()
    }
}

#[derive(Default)]
pub struct Commands {
    pub dev: DevChecks,
    pub sandbox: Sandbox,
    /// Which manifests were passed over, and why.
    pub notes: Vec<String>,
}

impl Commands {
    /// For a check that is the same with the network and without it.
    pub fn check(&mut self, check: Check) {
        self.dev.checks.push(check.clone());
        self.sandbox.checks.push(check);
    }
}
