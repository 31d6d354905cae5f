//! All that `init` finds out about a repository.

use super::checkout::Checkout;
use super::ci::Ci;
use super::commands::Commands;
use super::workflows::examples;
use super::{linters, projects, runs, words};

pub struct Survey {
    pub ci: Ci,
    pub commands: Commands,
    /// What the project runs and the sandbox will not.
    pub passed_over: Option<String>,
}

impl Survey {
    /// `replaced` are the workflows that are about to go.
    pub fn of(checkout: &Checkout, replaced: &[String]) -> Self {
        let mut ci = Ci::read(checkout, |path| {
            replaced.iter().any(|old| old == path) || examples::uses_skflow(&checkout.text(path))
        });
        let mut commands = projects::find(checkout);
        let mut runs = runs::find(checkout, &ci);
        linters::add(&mut commands.sandbox, &runs.known);
        for &package in &runs.built_before_tests {
            projects::node::build_before_tests(&mut commands.sandbox, package);
        }
        commands.notes.append(&mut ci.notes);
        commands.notes.append(&mut runs.notes);
        Self {
            passed_over: words::passed_over(&runs.passed_over),
            ci,
            commands,
        }
    }
}
