//! The driver for one machine: a dispatcher that runs a coder in each project's folder, and `chain` to report to it.

mod attempt;
mod chain;
mod coder;
mod dispatcher;
mod folder_lock;
mod log;
mod prompt;
mod setup;
mod store;
mod view;

use std::collections::HashSet;
use std::path::PathBuf;
use std::pin::pin;

use anyhow::{Result, anyhow, bail};
use serde_json::json;

pub use chain::chain;
use dispatcher::{Dispatcher, Run};
use setup::{Setup, Target};
pub use store::Report;
use store::Store;

use super::order::Step;
use super::schedule::Schedule;
use crate::github::runner::Outcome;
use crate::graph::Status;
use crate::{console, process};

pub struct Request {
    /// A bundle's folder or file, or an order file.
    pub target: PathBuf,
    pub workspace_root: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub dry_run: bool,
    pub json: bool,
    /// Started by `chain`: it keeps the last dispatcher's settings, and retries nothing.
    pub detached: bool,
}

pub async fn dispatch(request: &Request) -> Result<Outcome> {
    let target = Target::find(&request.target)?;
    let store = Store::beside(&target.order_path);
    let mut setup = Setup::read(&target, &store, request)?;
    if request.dry_run {
        return Ok(rehearse(&setup, &store, request.json));
    }
    // What fails under another dispatcher while this one waits is news, and is not retried unasked.
    let has_failed =
        |step: &Step| step.status == Status::Failed || store.is_reported_failed(&step.id);
    let failed = setup
        .order
        .steps
        .iter()
        .filter(|step| !request.detached && has_failed(step));
    let retries: HashSet<String> = failed.map(|step| step.id.clone()).collect();

    let mut interruption = pin!(process::interruption()?);
    let lock = match store.try_lock()? {
        Some(lock) => lock,
        None if request.detached => return Ok(Outcome::skipped("another dispatcher is at work")),
        None => {
            tracing::info!("another dispatcher is at work on this order; waiting for it");
            tokio::select! {
                lock = store.lock() => lock?,
                signal = &mut interruption => {
                    // A dispatcher in the background belongs to no terminal.
                    if signal == process::HANGUP {
                        bail!("interrupted by {signal}; the other dispatcher goes on");
                    }
                    store.ask_detached_to_stop()?;
                    bail!("interrupted by {signal}; a dispatcher that `chain` started ends its coders too");
                }
            }
        }
    };
    if !store.is_unchanged(setup.order_text.as_deref()) {
        setup = Setup::read(&target, &store, request)?;
    }
    let run = Dispatcher::new(&setup, &store, request.detached, &retries)?
        .run(interruption)
        .await?;
    drop(lock);
    // A report that came during the last moments found the lock taken, and relies on this look.
    if run.interrupted_by.is_none() && run.has_unread_reports(&store) {
        chain::ensure_dispatcher(&store)?;
    }
    Ok(conclude(&run, &store, request.json))
}

fn rehearse(setup: &Setup, store: &Store, json: bool) -> Outcome {
    let schedule = Schedule::new(setup.order.steps.clone());
    let due: Vec<usize> = (0..schedule.steps().len())
        .filter(|&at| schedule.steps()[at].status != Status::Done)
        .collect();
    if json {
        print_json(store, due.len());
    } else {
        due.iter()
            .for_each(|&index| console::print(&view::rehearsal(setup, store, &schedule, index)));
    }
    view::with_diagram(
        Outcome::done(format!("dry run: {} would run", view::count(due.len()))),
        schedule.steps(),
    )
}

fn conclude(run: &Run, store: &Store, json: bool) -> Outcome {
    let table = view::table(run, store);
    if json {
        tracing::info!("\n{table}");
        print_json(store, run.dispatched);
    } else {
        console::print(&table);
    }
    let steps = run.schedule.steps();
    let failed: Vec<&str> = run
        .schedule
        .with_status(Status::Failed)
        .map(|index| &*steps[index].id)
        .collect();
    let progress = format!(
        "{} of {} done",
        run.schedule.with_status(Status::Done).count(),
        view::count(steps.len())
    );
    let resume = format!(
        "resume with: skflow dispatch {}",
        prompt::quote_path(&store.order_path)
    );
    let outcome = match run.interrupted_by {
        _ if run.schedule.is_finished() => {
            Outcome::done(format!("{progress}; see {}", store.done_path().display()))
        }
        Some(cause) => Outcome::failed(&anyhow!(
            "interrupted by {cause}, with {progress}; {resume}"
        )),
        None if failed.is_empty() => Outcome::failed(&anyhow!("{progress}; {resume}")),
        None => Outcome::failed(&anyhow!(
            "{} failed, with {progress}; {resume}",
            failed.join(", ")
        )),
    };
    view::with_diagram(outcome, steps).summary(view::summary(&table))
}

fn print_json(store: &Store, dispatched: usize) {
    let order = store.order_path.to_string_lossy();
    console::print(&json!({ "dispatch_order": order, "steps_dispatched": dispatched }).to_string());
}
