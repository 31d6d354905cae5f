//! The driver for one machine: a dispatcher that runs a coder in each project's folder, and `chain`
//! to report to it.

mod attempt;
mod chain;
mod coder;
mod dispatcher;
mod failure;
mod folder_lock;
mod log;
mod prompt;
mod resume;
mod run;
mod setup;
mod store;
mod target;
mod view;
mod watchdog;

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde_json::json;

pub use chain::chain;
use dispatcher::Dispatcher;
use run::Run;
pub use setup::Request;
use setup::Setup;
pub use store::Report;
use store::Store;
use target::Target;

use super::schedule::Schedule;
use crate::github::runner::Outcome;
use crate::graph::Status;
use crate::{console, process};

pub async fn dispatch(request: &Request) -> Result<Outcome> {
    let target = Target::find(&request.target)?;
    let store = Store::beside(&target.order_path);
    let mut setup = Setup::read(&target, &store, request)?;
    if request.dry_run {
        return Ok(rehearse(setup, &store, request.json));
    }
    // What fails under another dispatcher while this one waits is news, and is not retried unasked.
    let mut retries = HashSet::new();
    for step in &setup.order.steps {
        let has_failed = step.status == Status::Failed || store.is_reported_failed(&step.id);
        if has_failed && !request.detached {
            retries.insert(step.id.clone());
        }
    }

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
                    bail!(
                        "interrupted by {signal}; a dispatcher that `chain` started ends its \
                         coders too"
                    );
                }
            }
        }
    };
    let lock = Arc::new(lock);
    watchdog::start(store.clone(), Arc::downgrade(&lock))?;
    if store.order_file() != setup.order_file || store.has_attempts() {
        setup = Setup::read(&target, &store, request)?;
    }
    view::tell_news(&setup);
    let run = Dispatcher::new(&setup, &store, request.detached, &retries)?
        .run(interruption)
        .await?;
    drop(lock);
    drop(setup);
    // A report that came during the last moments found the lock taken, and relies on this look.
    if !run.was_cut_short() && run.has_unread_reports(&store) {
        chain::ensure_dispatcher(&store)?;
    }
    Ok(conclude(&run, &store, request.json))
}

fn rehearse(mut setup: Setup, store: &Store, json: bool) -> Outcome {
    view::tell_news(&setup);
    let schedule = Schedule::new(std::mem::take(&mut setup.order.steps));
    let due: Vec<usize> = (0..schedule.steps().len())
        .filter(|&at| schedule.steps()[at].status != Status::Done)
        .collect();
    if json {
        print_json(store, due.len());
    } else {
        for &index in &due {
            console::print(&view::rehearsal(&setup, store, &schedule, index));
        }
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
    let outcome = if run.was_edited {
        Outcome::failed(&anyhow!(
            "the order was edited or deleted while it ran; {resume}"
        ))
    } else if let Some(error) = &run.notify_error {
        Outcome::failed(&anyhow!(
            "{progress}, but `claude` did not take the summary in {}: {error:#}",
            store.done_path().display()
        ))
    } else if run.schedule.is_finished() {
        Outcome::done(format!("{progress}; see {}", store.done_path().display()))
    } else if let Some(cause) = run.interrupted_by {
        Outcome::failed(&anyhow!(
            "interrupted by {cause}, with {progress}; {resume}"
        ))
    } else if failed.is_empty() {
        Outcome::failed(&anyhow!("{progress}; {resume}"))
    } else {
        let failed = failed.join(", ");
        Outcome::failed(&anyhow!("{failed} failed, with {progress}; {resume}"))
    };
    view::with_diagram(outcome, steps).summary(view::summary(&table))
}

fn print_json(store: &Store, dispatched: usize) {
    let order = store.order_path.to_string_lossy();
    console::print(&json!({ "dispatch_order": order, "steps_dispatched": dispatched }).to_string());
}
