//! What became of each ticket, as the outcome of the run.

use anyhow::{Error, Result};

use super::errors::{check_all, needs_a_person};
use crate::github::runner::Outcome;
use crate::markdown::Safe;

/// What became of one ticket.
pub struct Update {
    pub comment_url: String,
    /// The order's table and diagram, for the job's summary.
    pub visible: Safe,
    pub mermaid: String,
    /// Such as `1 of 4 done, 2 running`.
    pub progress: String,
    pub needs_human: bool,
    /// What held up single steps.
    pub errors: Vec<Error>,
}

/// Each result comes with its ticket's number.
pub fn conclude(results: Vec<(u64, Result<Update>)>) -> Outcome {
    let mut updates = Vec::new();
    let mut progress = Vec::new();
    let mut errors = Vec::new();
    for (number, result) in results {
        let on_ticket = |error: Error| error.context(format!("ticket #{number}"));
        match result {
            Ok(mut update) => {
                errors.extend(update.errors.drain(..).map(on_ticket));
                progress.push(format!("ticket #{number}: {}", update.progress));
                updates.push(update);
            }
            Err(error) => errors.push(on_ticket(error)),
        }
    }
    let needs_human =
        errors.iter().any(needs_a_person) || updates.iter().any(|update| update.needs_human);
    let mut outcome = match check_all(errors.into_iter().map(Err)) {
        Ok(()) if updates.is_empty() => return Outcome::skipped("no ticket has an open order"),
        Ok(()) => Outcome::done(progress.join("; ")),
        Err(error) => Outcome::failed(&error),
    };
    if let Some(first) = updates.first() {
        outcome = outcome
            .output("comment_url", &first.comment_url)
            .output("mermaid", &first.mermaid);
    }
    outcome = outcome.output("needs_human", needs_human.to_string());
    for update in updates {
        outcome = outcome.summary(update.visible);
    }
    outcome
}
