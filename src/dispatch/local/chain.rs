//! `skflow chain ORDER STEP`: leaves a report for the dispatcher, and starts one if none is alive.

use std::path::Path;

use anyhow::{Context, Result, bail};

use super::folder_lock::FOLDER_VARIABLE;
use super::store::{Report, Store};
use super::target::{Target, canonical};
use super::{coder, log, resume};
use crate::dispatch::schedule::Schedule;
use crate::error::{did_you_mean, invalid};
use crate::github::runner::Outcome;
use crate::graph::Status;
use crate::{console, env, process, text};

const REPORT_LIMIT: usize = 4_000;

pub fn chain(order: &Path, id: &str, mut report: Report, dry_run: bool) -> Result<Outcome> {
    let target = Target::find(order)?;
    let store = Store::beside(&target.order_path);
    check_reporter(&store, id)?;
    let (status, words) = match &mut report {
        Report::Done { summary } => (Status::Done, summary),
        Report::Failed { reason } => (Status::Failed, reason),
    };
    // The words go into later prompts and onto the terminal.
    *words = text::cut(&console::inert(words.trim()), REPORT_LIMIT).into_owned();
    let already_recorded = Outcome::skipped(format!(
        "step `{id}` is already recorded as {}",
        status.name()
    ));

    // A running step is known to be in the order, so the usual call need not read that long file.
    let is_running = store
        .attempt(id)
        .is_some_and(|attempt| attempt.status == Status::Running);
    if dry_run || !is_running {
        let (schedule, index) = read_step(&target, &store, id)?;
        let recorded = schedule.steps()[index].status;
        if recorded == status {
            return Ok(already_recorded);
        }
        if recorded == Status::Done {
            bail!(
                "step `{id}` is already recorded as done; to take that back, set its status to \
                 `pending` in the order"
            );
        }
        if dry_run {
            return Ok(print_dry_run(&store, schedule, index, status));
        }
    }
    if status == Status::Done && store.is_reported_failed(id) {
        ensure_dispatcher(&store)?;
        bail!("step `{id}` is already reported as failed, which outweighs a success");
    }
    let is_new = store.add_report(id, &report)?;
    ensure_dispatcher(&store)?;
    if !is_new {
        return Ok(already_recorded);
    }
    Ok(Outcome::done(format!(
        "step `{id}` is recorded as {}; the dispatcher takes it from here",
        status.name()
    )))
}

/// A coder may report only for its own step, and only while that step still waits for it.
fn check_reporter(store: &Store, id: &str) -> Result<()> {
    if !is_coder_of(&store.order_path) {
        return Ok(());
    }
    if let Some(own) = env::var(coder::STEP_VARIABLE)
        && own != id.trim()
    {
        return Err(invalid!(
            "this coder was started for the step `{own}`, and cannot report for `{id}`"
        ));
    }
    if let Some(own) = env::var(coder::ATTEMPT_VARIABLE)
        && store.attempt(id).is_none_or(|attempt| attempt.tag != own)
    {
        bail!("this coder's attempt at `{id}` is over, so its report does not count");
    }
    Ok(())
}

/// Whether this call comes from a coder of that order, rather than from a person or another coder.
fn is_coder_of(order_path: &Path) -> bool {
    let Some(own_order) = env::var(coder::ORDER_VARIABLE) else {
        return false;
    };
    canonical(Path::new(&own_order)).is_ok_and(|own_order| own_order == order_path)
}

/// The order's steps as they stand, and the index of the step `id`.
fn read_step(target: &Target, store: &Store, id: &str) -> Result<(Schedule, usize)> {
    let order_name = target.order_path.display();
    if !target.order_path.exists() {
        return Err(invalid!(
            "{order_name} does not exist; `skflow dispatch` writes it"
        ));
    }
    // A dispatcher removes an attempt only after writing its status into the order. Reading the
    // order first could miss the status in both places, so the attempt is read first.
    let attempt = store.attempt(id);
    let mut steps = resume::read(target, store)?.order.steps;
    let Some(index) = steps.iter().position(|step| step.id == id) else {
        let hint = did_you_mean(id, steps.iter().map(|step| step.id.as_str()));
        return Err(invalid!("{order_name}: there is no step `{id}`{hint}"));
    };
    if let Some(attempt) = attempt
        && steps[index].status == Status::Running
    {
        steps[index].status = attempt.status;
    }
    Ok((Schedule::new(steps), index))
}

fn print_dry_run(store: &Store, mut schedule: Schedule, index: usize, status: Status) -> Outcome {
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

/// Starts a dispatcher in the background, unless one is at work.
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
        .env_remove(coder::STEP_VARIABLE)
        .env_remove(coder::ATTEMPT_VARIABLE)
        .env_remove(FOLDER_VARIABLE);
    log::attach(&mut dispatcher, &log_path, "dispatcher")?;
    process::detach(dispatcher).context("cannot start a dispatcher")?;
    tracing::info!(
        "started a dispatcher in the background; its log is {}",
        log_path.display()
    );
    Ok(())
}
