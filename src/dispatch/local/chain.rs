//! `skflow chain ORDER STEP`: leaves a report for the dispatcher, and starts one if none is alive.

use std::path::Path;

use anyhow::{Context, Result};

use super::setup::{Target, canonical};
use super::store::{Report, Store};
use super::{coder, log};
use crate::config::{Document, FILE_LIMIT};
use crate::dispatch::order::Order;
use crate::dispatch::schedule::Schedule;
use crate::error::{did_you_mean, invalid};
use crate::github::runner::Outcome;
use crate::graph::Status;
use crate::{console, env, process, text};

const REPORT_LIMIT: usize = 4_000;

pub fn chain(order: &Path, id: &str, report: Report, dry_run: bool) -> Result<Outcome> {
    let store = Store::beside(&Target::find(order)?.order_path);
    refuse_for_another_step(&store, id)?;
    // A running step is known to be in the order, so the usual call reads none of it.
    if dry_run
        || store
            .attempt(id)
            .is_none_or(|attempt| attempt.status != Status::Running)
    {
        let (schedule, index) = read_step(&store, id)?;
        match (schedule.steps()[index].status, &report) {
            (status @ Status::Done, _) | (status @ Status::Failed, Report::Failed { .. }) => {
                return Ok(Outcome::skipped(format!(
                    "step `{id}` is already recorded as {}",
                    status.name()
                )));
            }
            _ if dry_run => return Ok(rehearse(&store, schedule, index, &report)),
            _ => {}
        }
    }
    if matches!(
        (store.report(id), &report),
        (Some(Report::Failed { .. }), Report::Done { .. })
    ) {
        ensure_dispatcher(&store)?;
        return Ok(Outcome::skipped(format!(
            "step `{id}` is already recorded as failed"
        )));
    }
    let tidy = |words: &str| text::cut(&console::inert(words.trim()), REPORT_LIMIT).into_owned();
    let (status, report) = match report {
        Report::Done { summary } => (
            Status::Done,
            Report::Done {
                summary: tidy(&summary),
            },
        ),
        Report::Failed { reason } => (
            Status::Failed,
            Report::Failed {
                reason: tidy(&reason),
            },
        ),
    };
    let is_new = store.add_report(id, &report)?;
    ensure_dispatcher(&store)?;
    Ok(match is_new {
        true => Outcome::done(format!(
            "step `{id}` is recorded as {}; the dispatcher takes it from here",
            status.name()
        )),
        false => Outcome::skipped(format!(
            "step `{id}` is already recorded as {}",
            status.name()
        )),
    })
}

/// A coder that mistypes its command must not finish somebody else's step.
fn refuse_for_another_step(store: &Store, id: &str) -> Result<()> {
    let own_order =
        env::var(coder::ORDER_VARIABLE).and_then(|path| canonical(Path::new(&path)).ok());
    match env::var(coder::STEP_VARIABLE) {
        Some(own) if own != id.trim() && own_order.as_ref() == Some(&store.order_path) => Err(
            invalid!("this coder was started for the step `{own}`, and cannot report for `{id}`"),
        ),
        _ => Ok(()),
    }
}

fn read_step(store: &Store, id: &str) -> Result<(Schedule, usize)> {
    // The attempt goes only after the file has its status, so it is read first.
    let attempt = store.attempt(id);
    let document = Document::open(&store.order_path, FILE_LIMIT)?;
    let mut steps = Order::parse(&document)?.steps;
    store.catch_up(&mut steps);
    let Some(index) = steps.iter().position(|step| step.id == id) else {
        let hint = did_you_mean(id, steps.iter().map(|step| step.id.as_str()));
        return Err(document.error(format!("there is no step `{id}`{hint}")));
    };
    attempt.inspect(|attempt| steps[index].status = attempt.status);
    Ok((Schedule::new(steps), index))
}

fn rehearse(store: &Store, mut schedule: Schedule, index: usize, report: &Report) -> Outcome {
    let status = if matches!(report, Report::Done { .. }) {
        Status::Done
    } else {
        Status::Failed
    };
    schedule.set(index, status);
    let steps = schedule.steps();
    console::print(&format!(
        "Would record {} as {}",
        steps[index].id,
        status.name()
    ));
    for step in schedule.ready().map(|at| &steps[at]) {
        console::print(&format!("Would then start {} in {}", step.id, step.project));
    }
    if schedule.is_finished() {
        console::print(&format!("Would then write {}", store.done_path().display()));
    }
    Outcome::done("dry run: nothing was recorded")
}

pub fn ensure_dispatcher(store: &Store) -> Result<()> {
    if store.has_dispatcher()? {
        return Ok(());
    }
    let log_path = store.path("dispatcher.log");
    let mut dispatcher = coder::command(
        &std::env::current_exe()?.to_string_lossy(),
        &std::env::current_dir()?,
    );
    dispatcher
        .args(["dispatch", "--detached"])
        .arg(&store.order_path);
    dispatcher
        .env_remove(coder::ORDER_VARIABLE)
        .env_remove(coder::STEP_VARIABLE);
    log::attach(&mut dispatcher, &log_path, "dispatcher")?;
    process::detach(dispatcher).context("cannot start a dispatcher")?;
    tracing::info!(
        "started a dispatcher in the background; its log is {}",
        log_path.display()
    );
    Ok(())
}
