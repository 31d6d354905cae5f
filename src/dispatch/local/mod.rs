//! The driver for one machine: a dispatcher that runs a coder in each project's folder, and `chain`
//! to report to it.

mod attempt;
mod chain;
mod coder;
mod dispatcher;
mod failure;
mod folder_lock;
mod live;
mod log;
mod notify;
mod prompt;
mod resume;
mod run;
mod setup;
mod store;
mod target;
mod view;

use std::collections::HashSet;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};

pub use chain::chain;
use dispatcher::Dispatcher;
use run::Run;
pub use setup::Request;
use setup::Setup;
pub use store::Report;
use store::Store;
use target::Target;

use crate::github::runner::Outcome;
use crate::graph::Status;
use crate::process::{self, Cancel};

pub async fn dispatch(request: &Request) -> Result<Outcome> {
    let target = Target::find(&request.target)?;
    let store = Store::beside(&target.order_path);
    let setup = Setup::read(&target, &store, request)?;
    if request.dry_run {
        view::log_reasons_to_run(&setup);
        return Ok(view::dry_run(&setup, &store, request.json));
    }
    // These are chosen before the wait for the lock. Nobody has asked to retry a step that fails
    // under another dispatcher meanwhile.
    let retries = steps_to_retry(&setup, &store);

    let has_lock = Arc::new(AtomicBool::new(false));
    let cancel = listen_for_cancel(store.clone(), Arc::clone(&has_lock))?;
    let lock = match store.try_lock()? {
        Some(lock) => lock,
        None if request.detached => return Ok(Outcome::skipped("another dispatcher is at work")),
        None => wait_for_lock(&store, &cancel).await?,
    };
    has_lock.store(true, Ordering::SeqCst);
    let run = run_order(setup, &target, &store, request, &retries, &cancel).await;
    has_lock.store(false, Ordering::SeqCst);
    drop(lock);
    let run = run?;

    // A `chain` call in the last moments found the lock taken, and so started no dispatcher.
    if !run.was_cut_short() && run.has_unread_reports(&store) {
        chain::ensure_dispatcher(&store)?;
    }
    Ok(view::conclude(&run, &store, request.json))
}

/// The ids of the steps that have failed. A detached dispatcher retries none.
fn steps_to_retry(setup: &Setup, store: &Store) -> HashSet<String> {
    let mut retries = HashSet::new();
    if setup.detached {
        return retries;
    }
    for step in setup.steps() {
        if step.status == Status::Failed || store.is_reported_failed(&step.id) {
            retries.insert(step.id.clone());
        }
    }
    retries
}

/// A dispatcher that is stuck, as in printing to a pager, cannot end its coders after a cancel.
/// They are then killed just before skflow is ended by force, and the next run takes over as it
/// does after a crash. The order's coders are this process's only while it has the order's lock.
fn listen_for_cancel(store: Store, has_lock: Arc<AtomicBool>) -> Result<Cancel> {
    let kill_coders = move || {
        if !has_lock.load(Ordering::SeqCst) {
            return;
        }
        for attempt in store.every_attempt() {
            if attempt.status == Status::Running {
                process::kill_orphans(&attempt.tag, attempt.process);
            }
        }
    };
    Ok(Cancel::listen_with_last_act(kill_coders)?)
}

async fn wait_for_lock(store: &Store, cancel: &Cancel) -> Result<File> {
    tracing::info!("another dispatcher is at work on this order; waiting for it");
    let signal = tokio::select! {
        lock = store.lock() => return lock,
        signal = cancel.wait() => signal,
    };
    // A dispatcher in the background belongs to no terminal, so closing this one does not stop it.
    if signal == process::HANGUP {
        bail!("interrupted by {signal}; the other dispatcher goes on");
    }
    store.ask_detached_to_stop()?;
    bail!("interrupted by {signal}; a dispatcher that `chain` started ends its coders too")
}

/// The caller has the order's lock.
async fn run_order(
    mut setup: Setup,
    target: &Target,
    store: &Store,
    request: &Request,
    retries: &HashSet<String>,
    cancel: &Cancel,
) -> Result<Run> {
    // Another dispatcher may have been at work since `setup` was read.
    if store.order_fingerprint() != setup.current.fingerprint || store.has_attempts() {
        setup = Setup::read(target, store, request)?;
    }
    view::log_reasons_to_run(&setup);
    let mut run = Dispatcher::new(&setup, store, retries)?.run(cancel).await?;
    notify::if_finished(&mut run, &setup, store, cancel).await?;
    Ok(run)
}
