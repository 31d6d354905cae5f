//! The set-up steps and checks of the dev workflow, while they are gathered.

use std::collections::{HashMap, HashSet};

pub struct Check {
    pub name: String,
    pub command: String,
}

impl Check {
    pub fn new(name: &str, command: impl Into<String>) -> Self {
        // A colon ends a check's name, and a bar ends it in results.txt.
        Self {
            name: crate::text::one_line(&name.replace([':', '|'], "-")),
            command: command.into(),
        }
    }
}

pub enum Step {
    Uses(&'static str, Vec<(&'static str, String)>),
    Run(&'static str),
}

impl Step {
    fn tool(&self) -> &'static str {
        let (Self::Uses(tool, _) | Self::Run(tool)) = self;
        tool
    }
}

#[derive(Default)]
pub struct DevChecks {
    pub steps: Vec<Step>,
    /// They run as checks too, so that a failed install is reported with its log.
    pub installs: Vec<Check>,
    pub checks: Vec<Check>,
    /// Which manifests were passed over, and why.
    pub notes: Vec<String>,
    /// The version that each tool's step sets up, where subprojects name one.
    versions: HashMap<&'static str, Vec<u32>>,
}

impl DevChecks {
    /// A job has one version of each tool, so the first subproject to need it decides.
    pub fn need(&mut self, step: Step) {
        if !self
            .steps
            .iter()
            .any(|earlier| earlier.tool() == step.tool())
        {
            self.steps.push(step);
        }
    }

    /// For a tool that builds what older versions built, but refuses what needs a newer one.
    pub fn need_at_least(&mut self, version: Vec<u32>, step: Step) {
        let newest = self.versions.entry(step.tool()).or_default();
        match self
            .steps
            .iter_mut()
            .find(|earlier| earlier.tool() == step.tool())
        {
            Some(_) if version <= *newest => return,
            Some(earlier) => *earlier = step,
            None => self.steps.push(step),
        }
        *newest = version;
    }

    /// `skflow checks` refuses two checks of one name.
    pub fn number_namesakes(&mut self) {
        let mut taken = HashSet::new();
        for check in self.installs.iter_mut().chain(&mut self.checks) {
            let name = check.name.clone();
            let mut number = 1;
            while !taken.insert(check.name.clone()) {
                number += 1;
                check.name = format!("{name} {number}");
            }
        }
    }
}
