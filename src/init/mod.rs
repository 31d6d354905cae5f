//! `skflow init`: reads the repository, decides on a list of changes, and only then makes them.
//!
//! ```text
//! Checkout ─► Survey ─► decide ─► Plan ─► apply
//!                    └► Update, a patch to print
//! ```
//!
//! The survey has three parts: `ci` finds the pull request workflows, `projects` the installs and
//! tests, and `calls` the linters. `workflows` writes the YAML, and `wording` all that is said.

mod apply;
pub mod calls;
mod checkout;
mod ci;
mod commands;
mod decide;
mod folder;
mod known_linters;
mod labels;
mod linters;
mod login;
mod migrate;
mod paths;
mod plan;
mod projects;
mod quoting;
mod settings_file;
mod survey;
mod update;
mod values;
mod wording;
pub mod workflows;

use anyhow::Result;

use crate::github::runner::Outcome;
use crate::{console, process};
use checkout::Checkout;
pub use login::Login;
pub use plan::Options;
use update::Update;

/// The files are written without a pause, so a cancel comes before the first or after the last.
pub async fn run(options: Options) -> Result<Outcome> {
    process::until_interrupted("no file was changed", set_up(options)).await
}

/// Only the patch goes to standard output, so that it can be piped to `git apply`.
pub async fn print_update(app: bool, login: Option<Login>) -> Result<Outcome> {
    let work = process::in_background(move || Update::of(&Checkout::find()?, app, login.as_ref()));
    let update = process::until_interrupted("no patch was made", work).await?;
    if !update.patch.is_empty() {
        console::print(&update.patch);
    }
    for note in &update.notes {
        tracing::info!("{note}");
    }
    if update.patch.is_empty() {
        return Ok(Outcome::skipped(wording::UP_TO_DATE));
    }
    Ok(Outcome::done(""))
}

async fn set_up(options: Options) -> Result<Outcome> {
    let (checkout, settings, plan, options) = process::in_background(move || {
        let checkout = Checkout::find()?;
        let settings = checkout.settings()?;
        let plan = decide::decide(&checkout, &settings, &options)?;
        Ok((checkout, settings, plan, options))
    })
    .await?;
    // GitHub is the likelier to refuse. Going there first means that the same command can simply
    // be run again.
    let created = if options.labels {
        labels::create_missing(&checkout, &settings, options.dry_run).await?
    } else {
        0
    };
    if plan.changes.is_empty() && created == 0 {
        return Ok(Outcome::skipped(wording::NOTHING_TO_DO));
    }
    if !options.dry_run {
        apply::apply(&checkout.root, &plan.changes)?;
    }
    if !plan.changes.is_empty() {
        console::print(&wording::report(&plan, &settings, &options));
    }
    Ok(Outcome::done(""))
}
