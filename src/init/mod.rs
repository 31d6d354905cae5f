//! `skflow init`: reads the repository, decides on a list of changes, and only then makes them.

mod changes;
mod checkout;
mod labels;
mod migrate;
mod node;
mod python;
mod tools;
mod words;
mod workflows;

use anyhow::Result;

use crate::config::{Folder, Settings};
use crate::console;
use crate::github::runner::Outcome;
use checkout::Checkout;

#[derive(Clone, Copy)]
pub struct Options {
    pub migrate: bool,
    pub labels: bool,
    pub dispatch: bool,
    pub dry_run: bool,
}

pub async fn run(options: Options) -> Result<Outcome> {
    let checkout = Checkout::find()?;
    let settings = Settings::load(&Folder(checkout.root.clone()))?;
    let plan = changes::decide(&checkout, &settings, options)?;
    // GitHub is the likelier to refuse. Going there first means that the same command can simply be run again.
    let created = if options.labels {
        labels::create_missing(&checkout, &settings, options.dry_run).await?
    } else {
        0
    };
    if plan.changes.is_empty() && created == 0 {
        return Ok(Outcome::skipped(words::NOTHING_TO_DO));
    }
    if !options.dry_run {
        checkout.apply(&plan.changes)?;
    }
    if !plan.changes.is_empty() {
        console::print(&words::report(&plan, &settings, options));
    }
    Ok(Outcome::done(""))
}
