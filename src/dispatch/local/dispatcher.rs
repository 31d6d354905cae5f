//! The loop that starts steps, records their ends, and alone writes the order.

use std::collections::HashSet;
use std::path::Path;
use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::attempt::{Verdict, Work};
use super::folder_lock::FolderLock;
use super::run::Run;
use super::setup::Setup;
use super::store::{Attempt, Report, Store};
use super::view::Live;
use super::{coder, log, prompt};
use crate::config::Notify;
use crate::dispatch::schedule::Schedule;
use crate::graph::Status;
use crate::process::{self, Ending, Tree};
use crate::{env, files, text};

/// A longer order is written once a tick, not at each change, so that a run's cost grows only with
/// its length.
const ALWAYS_SAVED: usize = 100;
const TICK: Duration = Duration::from_secs(1);

pub struct Dispatcher<'a> {
    setup: &'a Setup,
    store: &'a Store,
    detached: bool,
    run: Run,
    running: FuturesUnordered<LocalBoxFuture<'a, (usize, Verdict, Duration)>>,
    busy_folders: Vec<&'a Path>,
    /// Steps whose coder vanished. A detached dispatcher leaves them to a person.
    held: HashSet<usize>,
    /// Steps whose status the order file does not have yet.
    unsaved: HashSet<usize>,
    /// A fingerprint of the order file as this dispatcher last read or wrote it.
    order_file: Option<String>,
    stop: watch::Sender<bool>,
    linger: Duration,
    live: Live,
}

impl<'a> Dispatcher<'a> {
    /// The caller holds the order's lock. Failed steps among `retries` are tried again.
    pub fn new(
        setup: &'a Setup,
        store: &'a Store,
        detached: bool,
        retries: &HashSet<String>,
    ) -> Result<Self> {
        let schedule = Schedule::new(setup.order.steps.clone());
        let mut dispatcher = Self {
            setup,
            store,
            detached,
            live: Live::new(schedule.steps()),
            unsaved: (0..schedule.steps().len()).collect(),
            order_file: setup.order_file.clone(),
            run: Run::new(schedule),
            running: FuturesUnordered::new(),
            busy_folders: Vec::new(),
            held: HashSet::new(),
            stop: watch::Sender::new(false),
            linger: env::seconds("SKFLOW_LINGER", 10)?,
        };
        let ids = setup.order.steps.iter().map(|step| step.id.as_str());
        store.forget_all_but(ids.filter(|id| !setup.outdated.contains(*id)), |attempt| {
            if attempt.status == Status::Running {
                process::kill_tagged(&attempt.tag);
            }
        })?;
        store.take_stop_request();
        store.save_settings(&setup.config)?;
        for index in 0..setup.order.steps.len() {
            dispatcher.recover(index, retries)?;
        }
        if !dispatcher.run.schedule.is_finished() {
            files::remove(&store.done_path())?;
        }
        dispatcher.save()?;
        Ok(dispatcher)
    }

    /// Takes a step over from wherever the last dispatcher left it.
    fn recover(&mut self, index: usize, retries: &HashSet<String>) -> Result<()> {
        let step = &self.setup.order.steps[index];
        let attempt = self.store.attempt(&step.id);
        match (step.status, attempt) {
            (Status::Running, Some(attempt))
                if FolderLock::try_take(&self.setup.folders[index])?.is_none() =>
            {
                tracing::info!(
                    "{}: its coder outlived the last dispatcher; waiting for it",
                    step.id
                );
                self.start(index, Some(attempt));
            }
            (Status::Running, attempt) => {
                if let Some(attempt) = attempt {
                    process::kill_tagged(&attempt.tag);
                    self.note_status(index, Status::Pending)?;
                }
                match self.store.report(&step.id) {
                    None if self.detached => _ = self.held.insert(index),
                    Some(Report::Failed { .. }) if !self.detached => {
                        self.store.drop_reports(&step.id)?
                    }
                    _ => {}
                }
                self.set(index, Status::Pending);
            }
            // The last dispatcher died between its verdict and clearing the reports that the
            // verdict was about.
            (Status::Failed, Some(_)) | (Status::Done, _) => self.store.drop_reports(&step.id)?,
            // A failure that was reported before the step's turn is retried like any other.
            _ if retries.contains(&step.id) && self.store.is_reported_failed(&step.id) => {
                self.store.drop_reports(&step.id)?
            }
            (Status::Failed | Status::Pending, _) => {}
        }
        if step.status == Status::Failed && retries.contains(&step.id) {
            self.set(index, Status::Pending);
        }
        Ok(())
    }

    pub async fn run(
        mut self,
        mut interruption: Pin<&mut impl Future<Output = &'static str>>,
    ) -> Result<Run> {
        let mut ticks = tokio::time::interval_at((Instant::now() + TICK).into(), TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut result = Ok(());
        self.heed_reports();
        loop {
            let saves_each_change = self.setup.order.steps.len() <= ALWAYS_SAVED;
            if saves_each_change {
                self.look_for_edit();
            }
            self.start_ready_steps();
            if saves_each_change {
                result = result.and(self.save());
            }
            if result.is_err() {
                self.interrupt("an error");
            }
            if self.running.is_empty() {
                break;
            }
            tokio::select! {
                biased;
                signal = &mut interruption, if !*self.stop.borrow() => self.interrupt(signal),
                _ = ticks.tick() => result = result.and(self.tick()),
                Some((index, verdict, took)) = self.running.next() => {
                    result = result.and(self.end(index, &verdict, took));
                }
            }
        }
        result.and(self.save())?;
        drop(self.live);
        let done_path = self.store.done_path();
        if self.run.schedule.is_finished() && !self.run.was_edited && !done_path.exists() {
            let order = &self.setup.order;
            let summary = prompt::for_reviewer(&order.upstream_bundle, self.store, &order.steps);
            // The file comes first, so that nobody is told twice.
            files::write(&done_path, &summary)?;
            if self.setup.config.notify == Notify::Claude {
                let told = tell_claude(self.setup, self.store, &summary, interruption).await;
                self.run.notify_error = told.err();
            }
        }
        Ok(self.run)
    }

    fn interrupt(&mut self, cause: &'static str) {
        self.run.interrupted_by.get_or_insert(cause);
        self.stop.send_replace(true);
    }

    fn tick(&mut self) -> Result<()> {
        if self.detached && self.store.take_stop_request() {
            self.interrupt("a waiting dispatcher's Ctrl-C");
        }
        self.heed_reports();
        self.live.refresh(self.run.schedule.steps(), self.store);
        self.save()
    }

    /// A person may finish a failed step by hand, and say so with `chain`.
    fn heed_reports(&mut self) {
        if !self.store.has_reports() {
            return;
        }
        let idle = self
            .run
            .schedule
            .with_status(Status::Failed)
            .chain(self.held.iter().copied());
        let reported: Vec<usize> = idle
            .filter(|&at| self.store.report(&self.setup.order.steps[at].id).is_some())
            .collect();
        for index in reported {
            self.held.remove(&index);
            self.set(index, Status::Pending);
        }
    }

    /// An edit is never overwritten. The steps that run may end, which their attempts record, and
    /// the next dispatcher works out what of that still counts.
    fn look_for_edit(&mut self) {
        if !self.run.was_edited && self.store.order_file() != self.order_file {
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
        !self.held.contains(&index) && !self.busy_folders.iter().any(overlaps)
    }

    fn start(&mut self, index: usize, orphan: Option<Attempt>) {
        let Self { setup, store, .. } = *self;
        self.set(index, Status::Running);
        self.busy_folders.push(&setup.folders[index]);
        self.run.dispatched += 1;
        let work = Work {
            step: setup.order.steps[index].clone(),
            folder: &setup.folders[index],
            prompt: prompt::for_step(setup, store, &self.run.schedule, index),
            config: &setup.config,
            store,
            linger: self.linger,
            stop: self.stop.subscribe(),
        };
        self.live.started(index, &work.step, store);
        let started = Instant::now();
        self.running.push(Box::pin(async move {
            (index, work.run(orphan).await, started.elapsed())
        }));
    }

    fn end(&mut self, index: usize, verdict: &Verdict, took: Duration) -> Result<()> {
        let step = &self.setup.order.steps[index];
        self.set(index, verdict.status);
        self.busy_folders
            .retain(|busy| *busy != self.setup.folders[index]);
        self.run.durations.insert(index, took);
        self.live.ended(index, step, verdict, took);
        self.store.save_note(&step.id, &verdict.note)?;
        // An interrupted step keeps its coder's report, so that only `verify` is left to do.
        if verdict.status == Status::Pending {
            return self.note_status(index, Status::Pending);
        }
        self.store.save_last_failure(&step.id, &verdict.for_retry)?;
        self.note_status(index, verdict.status)?;
        self.store.drop_reports(&step.id)
    }

    /// Records how an attempt ended, ahead of the order file.
    fn note_status(&self, index: usize, status: Status) -> Result<()> {
        let step = &self.setup.order.steps[index];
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

    fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        self.look_for_edit();
        if self.run.was_edited {
            return Ok(());
        }
        let steps = self.run.schedule.steps();
        let yaml = self.setup.order.to_yaml(steps)?;
        files::write(&self.store.order_path, &yaml)?;
        self.order_file = Some(text::fingerprint(&yaml));
        for step in self.unsaved.drain().map(|index| &steps[index]) {
            // An interrupted attempt stays, to tell what its report was about.
            let was_interrupted = step.status == Status::Pending
                && self
                    .store
                    .attempt(&step.id)
                    .is_some_and(|attempt| attempt.status == Status::Pending);
            if step.status != Status::Running && !was_interrupted {
                self.store.drop_attempt(&step.id)?;
            }
        }
        Ok(())
    }
}

async fn tell_claude(
    setup: &Setup,
    store: &Store,
    summary: &str,
    interruption: impl Future<Output = &'static str>,
) -> Result<()> {
    let log_path = store.path("notify.log");
    let mut claude = coder::command(
        "claude",
        store.order_path.parent().unwrap_or(Path::new(".")),
    );
    log::attach(claude.args(["-p", summary]), &log_path, "claude")?;
    let ending = Tree::spawn(claude)?
        .finish(setup.config.timeout(), interruption)
        .await?;
    let see_log = format!("see {}", log_path.display());
    process::in_background(move || Ok(log::finish(&log_path)?)).await?;
    match ending {
        Ending::Exited(status) if status.success() => Ok(()),
        Ending::Exited(status) => bail!("it failed ({status}); {see_log}"),
        Ending::TimedOut => bail!("it timed out; {see_log}"),
        Ending::Stopped(signal) => bail!("interrupted by {signal}"),
    }
}
