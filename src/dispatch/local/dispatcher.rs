//! The loop that starts steps, records their ends, and alone writes the order.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Error, Result};
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::attempt::{Supervisor, Verdict};
use super::folder_lock::FolderLock;
use super::live::Live;
use super::prompt;
use super::run::Run;
use super::setup::Setup;
use super::store::{Attempt, Report, Store};
use crate::dispatch::schedule::Schedule;
use crate::graph::Status;
use crate::process::{self, Cancel};
use crate::{env, files, text};

/// An order of more steps is written once a tick. Writing all of it at each change would take
/// quadratic time.
const SAVE_EACH_CHANGE_UP_TO: usize = 100;
const TICK: Duration = Duration::from_secs(1);

pub struct Dispatcher<'a> {
    setup: &'a Setup,
    store: &'a Store,
    run: Run,
    running: FuturesUnordered<LocalBoxFuture<'a, EndedStep>>,
    busy_folders: Vec<&'a Path>,
    /// Steps whose coder vanished without a report. A detached dispatcher retries nothing, so it
    /// leaves them to a person.
    abandoned: HashSet<usize>,
    /// Steps whose status the order file does not have yet.
    unsaved: HashSet<usize>,
    /// A fingerprint of the order file as this dispatcher last read or wrote it.
    order_fingerprint: Option<String>,
    /// Tells the running steps to stop.
    stop: watch::Sender<bool>,
    /// The first error. It stops the running steps, and is returned once they have ended.
    error: Option<Error>,
    linger: Duration,
    live: Live,
}

struct EndedStep {
    index: usize,
    verdict: Verdict,
    took: Duration,
}

impl<'a> Dispatcher<'a> {
    /// The caller holds the order's lock. Failed steps among `retries` are tried again.
    pub fn new(setup: &'a Setup, store: &'a Store, retries: &HashSet<String>) -> Result<Self> {
        let steps = setup.steps();
        let mut dispatcher = Self {
            setup,
            store,
            run: Run::new(Schedule::new(steps.to_vec())),
            running: FuturesUnordered::new(),
            busy_folders: Vec::new(),
            abandoned: HashSet::new(),
            unsaved: (0..steps.len()).collect(),
            order_fingerprint: setup.current.fingerprint.clone(),
            stop: watch::Sender::new(false),
            error: None,
            linger: env::seconds("SKFLOW_LINGER", 10)?,
            live: Live::new(steps),
        };
        store.forget_all_but(steps.iter().filter(|step| !setup.is_outdated(step)))?;
        // A request that is still there was meant for an earlier dispatcher.
        store.take_stop_request();
        store.save_settings(&setup.config)?;
        for (index, step) in steps.iter().enumerate() {
            dispatcher.recover(index, retries.contains(&step.id))?;
        }
        if !dispatcher.run.schedule.is_finished() {
            files::remove(&store.done_path())?;
        }
        dispatcher.save()?;
        Ok(dispatcher)
    }

    /// Takes a step over from wherever the last dispatcher left it.
    fn recover(&mut self, index: usize, is_retry: bool) -> Result<()> {
        let step = &self.setup.steps()[index];
        let id = &step.id;
        // The last dispatcher may have died after its verdict, before it removed the reports that
        // it had judged. For a failed step, the attempt that it also left shows that.
        let has_judged_reports = match step.status {
            Status::Running => return self.recover_running(index),
            Status::Done => true,
            Status::Failed => self.store.attempt(id).is_some(),
            Status::Pending => false,
        };
        // A failure that was reported before the step's turn is retried like any other.
        if has_judged_reports || (is_retry && self.store.is_reported_failed(id)) {
            self.store.drop_reports(id)?;
        }
        if is_retry && step.status == Status::Failed {
            self.set(index, Status::Pending);
        }
        Ok(())
    }

    /// The last dispatcher died while this step ran.
    fn recover_running(&mut self, index: usize) -> Result<()> {
        let id = &self.setup.steps()[index].id;
        if let Some(attempt) = self.store.attempt(id) {
            let is_folder_in_use = FolderLock::try_take(&self.setup.folders[index])?.is_none();
            if is_folder_in_use {
                tracing::info!("{id}: its coder outlived the last dispatcher; waiting for it");
                self.start(index, Some(attempt));
                return Ok(());
            }
            process::kill_tagged(&attempt.tag);
            self.save_attempt_status(index, Status::Pending)?;
        }
        // The coder is gone. Where a report stays, it is judged without a new coder.
        match self.store.report(id) {
            None if self.setup.detached => {
                self.abandoned.insert(index);
            }
            Some(Report::Failed { .. }) if !self.setup.detached => self.store.drop_reports(id)?,
            _ => {}
        }
        self.set(index, Status::Pending);
        Ok(())
    }

    /// Runs steps until none is running and none can start.
    pub async fn run(mut self, cancel: &Cancel) -> Result<Run> {
        let saves_each_change = self.setup.steps().len() <= SAVE_EACH_CHANGE_UP_TO;
        let mut ticks = tokio::time::interval_at((Instant::now() + TICK).into(), TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        self.take_up_reported_steps();
        loop {
            if saves_each_change {
                self.look_for_edit();
            }
            self.start_ready_steps();
            if saves_each_change && let Err(error) = self.save() {
                self.fail(error);
            }
            if self.running.is_empty() {
                break;
            }
            let is_stopping = *self.stop.borrow();
            let result = tokio::select! {
                biased;
                signal = cancel.wait(), if !is_stopping => {
                    self.interrupt(signal);
                    Ok(())
                }
                _ = ticks.tick() => self.tick(),
                Some(ended) = self.running.next() => self.end(ended),
            };
            if let Err(error) = result {
                self.fail(error);
            }
        }
        if let Err(error) = self.save() {
            self.fail(error);
        }
        match self.error {
            Some(error) => Err(error),
            None => Ok(self.run),
        }
    }

    fn interrupt(&mut self, cause: &'static str) {
        self.run.interrupted_by.get_or_insert(cause);
        self.stop.send_replace(true);
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
        self.interrupt("an error");
    }

    fn tick(&mut self) -> Result<()> {
        if self.setup.detached && self.store.take_stop_request() {
            self.interrupt("a waiting dispatcher's Ctrl-C");
        }
        self.take_up_reported_steps();
        self.live.refresh(self.run.schedule.steps(), self.store);
        self.save()
    }

    /// A person may finish a failed or abandoned step by hand, and say so with `chain`. The step is
    /// then started again, which judges that report.
    fn take_up_reported_steps(&mut self) {
        if !self.store.has_reports() {
            return;
        }
        let mut idle: Vec<usize> = self.run.schedule.with_status(Status::Failed).collect();
        idle.extend(&self.abandoned);
        for index in idle {
            if self.store.report(&self.setup.steps()[index].id).is_some() {
                self.abandoned.remove(&index);
                self.set(index, Status::Pending);
            }
        }
    }

    /// Once somebody has edited the order file, it is not written again. The running steps may
    /// still end, which their attempts record, and the next dispatcher works out what of that
    /// counts.
    fn look_for_edit(&mut self) {
        if !self.run.was_edited && self.store.order_fingerprint() != self.order_fingerprint {
            self.run.was_edited = true;
            tracing::warn!("the order was edited or deleted; no further step will start");
        }
    }

    fn start_ready_steps(&mut self) {
        while self.running.len() < self.setup.config.jobs && !self.run.was_cut_short() {
            let Some(index) = self.run.schedule.ready().find(|&at| self.may_start(at)) else {
                return;
            };
            self.start(index, None);
        }
    }

    fn may_start(&self, index: usize) -> bool {
        let folder = &self.setup.folders[index];
        let overlaps = |busy: &&Path| busy.starts_with(folder) || folder.starts_with(busy);
        !self.abandoned.contains(&index) && !self.busy_folders.iter().any(overlaps)
    }

    fn start(&mut self, index: usize, orphan: Option<Attempt>) {
        let setup = self.setup;
        let store = self.store;
        let step = &setup.steps()[index];
        self.set(index, Status::Running);
        self.busy_folders.push(&setup.folders[index]);
        self.run.dispatched += 1;
        let supervisor = Supervisor {
            step,
            folder: &setup.folders[index],
            prompt: prompt::for_step(setup, store, &self.run.schedule, index),
            config: &setup.config,
            store,
            linger: self.linger,
            stop: self.stop.subscribe(),
        };
        self.live.started(index, step, store);
        let started = Instant::now();
        self.running.push(Box::pin(async move {
            let verdict = supervisor.run(orphan).await;
            EndedStep {
                index,
                verdict,
                took: started.elapsed(),
            }
        }));
    }

    fn end(&mut self, ended: EndedStep) -> Result<()> {
        let EndedStep {
            index,
            verdict,
            took,
        } = ended;
        let step = &self.setup.steps()[index];
        self.set(index, verdict.status);
        self.busy_folders
            .retain(|busy| *busy != self.setup.folders[index]);
        self.run.durations.insert(index, took);
        self.live.ended(index, step, &verdict, took);
        self.store.save_note(&step.id, &verdict.note)?;
        // An interrupted step keeps its coder's report, so that only `verify` is left to do.
        if verdict.status == Status::Pending {
            return self.save_attempt_status(index, Status::Pending);
        }
        self.store.save_last_failure(&step.id, &verdict.for_retry)?;
        self.save_attempt_status(index, verdict.status)?;
        self.store.drop_reports(&step.id)
    }

    /// Records how an attempt ended, in case this dispatcher dies before it writes the order.
    fn save_attempt_status(&self, index: usize, status: Status) -> Result<()> {
        let step = &self.setup.steps()[index];
        let attempt = Attempt {
            status,
            asked: Some(step.fingerprint()),
            ..Attempt::default()
        };
        self.store.save_attempt(&step.id, &attempt)
    }

    fn set(&mut self, index: usize, status: Status) {
        self.run.schedule.set(index, status);
        self.unsaved.insert(index);
    }

    /// Writes the order, and removes the attempts that it makes redundant.
    fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        self.look_for_edit();
        if self.run.was_edited {
            return Ok(());
        }
        let steps = self.run.schedule.steps();
        let yaml = self.setup.current.order.to_yaml(steps)?;
        files::write(&self.store.order_path, &yaml)?;
        self.order_fingerprint = Some(text::fingerprint(&yaml));
        for index in self.unsaved.drain() {
            let step = &steps[index];
            let keeps_attempt = match step.status {
                Status::Running => true,
                // The attempt of an interrupted step tells what its coder's report was about.
                Status::Pending => self
                    .store
                    .attempt(&step.id)
                    .is_some_and(|attempt| attempt.status == Status::Pending),
                Status::Done | Status::Failed => false,
            };
            if !keeps_attempt {
                self.store.drop_attempt(&step.id)?;
            }
        }
        Ok(())
    }
}
