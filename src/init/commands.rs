//! What `init` has found to run, for the dev checks and for the agent's sandbox.

use std::collections::HashSet;

use super::ci::without_version;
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
pub enum SetupStep {
    Uses {
        action: &'static str,
        inputs: Vec<(&'static str, String)>,
    },
    Run(String),
}

impl SetupStep {
    pub fn uses(action: &'static str, inputs: &[(&'static str, &str)]) -> Self {
        let inputs = inputs.iter().map(|&(name, value)| (name, value.to_owned()));
        Self::Uses {
            action,
            inputs: inputs.collect(),
        }
    }

    /// The action without its version, or the command. Two steps for one toolchain share it.
    pub fn name(&self) -> &str {
        match self {
            Self::Uses { action, .. } => without_version(action),
            Self::Run(command) => command,
        }
    }
}

/// The set-up steps of one job, which has one version of each toolchain.
#[derive(Default)]
pub struct Toolchains(Vec<Toolchain>);

struct Toolchain {
    /// Such as `[1, 24]`. Empty where versions are not compared.
    version: Vec<u32>,
    step: SetupStep,
}

impl Toolchains {
    /// The first subproject to need a toolchain decides its version.
    pub fn need(&mut self, step: SetupStep) {
        self.need_at_least(Vec::new(), step);
    }

    /// The newest version wins. This is for toolchains that also build older projects.
    pub fn need_at_least(&mut self, version: Vec<u32>, step: SetupStep) {
        let needed = Toolchain { version, step };
        for present in &mut self.0 {
            if present.step.name() == needed.step.name() {
                if needed.version > present.version {
                    *present = needed;
                }
                return;
            }
        }
        self.0.push(needed);
    }

    pub fn steps(&self) -> impl Iterator<Item = &SetupStep> {
        self.0.iter().map(|toolchain| &toolchain.step)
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
pub struct SandboxCommands {
    pub toolchains: Toolchains,
    pub setup: Vec<String>,
    pub format: Vec<String>,
    pub checks: Vec<Check>,
}

impl SandboxCommands {
    pub fn add_setup(&mut self, command: String) {
        if !self.setup.contains(&command) {
            self.setup.push(command);
        }
    }

    /// Whether there is nothing that a sandbox would be set up for.
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty() && self.format.is_empty()
    }
}

#[derive(Default)]
pub struct Commands {
    pub dev: DevChecks,
    pub sandbox: SandboxCommands,
    /// Which manifests were passed over, and why.
    pub notes: Vec<String>,
}

impl Commands {
    /// For a check that is the same with the network and without it.
    pub fn add_check(&mut self, check: Check) {
        self.dev.checks.push(check.clone());
        self.sandbox.checks.push(check);
    }
}
