//! All that `init` finds out about a repository.

use super::checkout::Checkout;
use super::ci::Ci;
use super::commands::Commands;
use super::workflows::examples;
use super::{calls, linters, projects, wording};

pub struct Survey {
    pub ci: Ci,
    pub commands: Commands,
    /// A note on what the project runs and the sandbox will not.
    pub passed_over: Option<String>,
}

impl Survey {
    /// `replaced` are the workflows that are about to go.
    pub fn of(checkout: &Checkout, replaced: &[String]) -> Self {
        let mut workflows = Vec::new();
        for path in checkout.workflows() {
            if !replaced.contains(path) && !examples::uses_skflow(&checkout.text(path)) {
                workflows.push(path);
            }
        }
        let ci = Ci::read(checkout, &workflows);
        let mut commands = projects::find(checkout);
        let found = calls::find(checkout, &ci);
        linters::add(&mut commands.sandbox, &found.calls);
        for &package in &found.built_before_tests {
            projects::node::build_before_tests(&mut commands.sandbox, package);
        }
        for cause in ci.unreadable.iter().chain(&found.unreadable) {
            commands.notes.push(wording::unreadable_file(cause));
        }
        Self {
            passed_over: wording::passed_over(&found.passed_over_by_file()),
            ci,
            commands,
        }
    }
}
