//! The loop that starts steps, records their ends, and alone writes the order.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::watch;
use tokio::time::MissedTickBehavior;

use super::attempt::{Verdict, Work};
use super::folder_lock::FolderLock;
use super::setup::Setup;
use super::store::{self, Attempt, Report, Store};
use super::view::Live;
use super::{coder, log, prompt};
use crate::config::Notify;
use crate::dispatch::order::Order;
use crate::dispatch::schedule::Schedule;
use crate::env;
use crate::graph::Status;
use crate::process::{self, Tree};

/// A longer order is written once a tick, not at each change, so that a run's cost grows only with its length.
const ALWAYS_SAVED: usize = 100;
const TICK: Duration = Duration::from_secs(1);

/// What a dispatcher leaves behind.
pub struct Run {
    pub schedule: Schedule,
    /// How many steps it took up.
    pub dispatched: usize,
    pub durations: HashMap<usize, Duration>,
    pub interrupted_by: Option<&'static str>,
}

impl Run {
    pub fn has_unread_reports(&self, store: &Store) -> bool {
        let mut idle = self
            .schedule
            .with_status(Status::Failed)
            .chain(self.schedule.ready());
        idle.any(|index| store.report(&self.schedule.steps()[index].id).is_some())
    }
}

pub struct Dispatcher<'a> {
    setup: &'a Setup,
    store: &'a Store,
    detached: bool,
    run: Run,
    running: FuturesUnordered<LocalBoxFuture<'a, (usize, Verdict, Duration)>>,
    busy_folders: HashSet<&'a Path>,
    /// Steps whose coder vanished. A detached dispatcher leaves them to a person.
    held: HashSet<usize>,
    /// Steps whose status the order file does not have yet.
    unsaved: HashSet<usize>,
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
            run: Run {
                schedule,
                dispatched: 0,
                durations: HashMap::new(),
                interrupted_by: None,
            },
            running: FuturesUnordered::new(),
            busy_folders: HashSet::new(),
            held: HashSet::new(),
            stop: watch::Sender::new(false),
            linger: env::seconds("SKFLOW_LINGER", 10)?,
        };
        if setup.order_text.is_none() {
            store.clear()?;
        }
        store.take_stop_request();
        store.save_settings(&setup.config)?;
        for index in 0..setup.order.steps.len() {
            dispatcher.recover(index, retries)?;
        }
        if !dispatcher.run.schedule.is_finished() {
            store::remove(&store.done_path())?;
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
                attempt.inspect(|attempt| process::kill_tagged(&attempt.tag));
                match self.store.report(&step.id) {
                    None if self.detached => _ = self.held.insert(index),
                    Some(Report::Failed { .. }) if !self.detached => {
                        self.store.drop_reports(&step.id)?
                    }
                    _ => {}
                }
                self.set(index, Status::Pending);
            }
            // The last dispatcher died between its verdict and clearing the reports that the verdict was about.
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
            self.start_ready_steps();
            if self.setup.order.steps.len() <= ALWAYS_SAVED {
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
                Some((index, verdict, took)) = self.running.next() => result = result.and(self.end(index, &verdict, took)),
            }
        }
        result.and(self.save())?;
        drop(self.live);
        if self.run.schedule.is_finished() && !self.store.done_path().exists() {
            announce(self.setup, self.store, &self.run.schedule, interruption).await?;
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

    fn start_ready_steps(&mut self) {
        while self.running.len() < self.setup.config.jobs && !*self.stop.borrow() {
            let is_free = |at: &usize| {
                !self.held.contains(at) && !self.busy_folders.contains(&*self.setup.folders[*at])
            };
            let Some(index) = self.run.schedule.ready().find(is_free) else {
                return;
            };
            self.start(index, None);
        }
    }

    fn start(&mut self, index: usize, orphan: Option<Attempt>) {
        let (setup, store) = (self.setup, self.store);
        self.set(index, Status::Running);
        self.busy_folders.insert(&setup.folders[index]);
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
        self.busy_folders.remove(&*self.setup.folders[index]);
        self.run.durations.insert(index, took);
        self.live.ended(index, step, verdict, took);
        self.store.save_note(&step.id, &verdict.note)?;
        self.store.save_attempt(
            &step.id,
            &Attempt {
                status: verdict.status,
                ..Attempt::default()
            },
        )?;
        // An interrupted step keeps its coder's report, so that only `verify` is left to do.
        if verdict.status == Status::Pending {
            Ok(())
        } else {
            self.store.drop_reports(&step.id)
        }
    }

    fn set(&mut self, index: usize, status: Status) {
        self.run.schedule.set(index, status);
        self.unsaved.insert(index);
    }

    fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        let (steps, head) = (self.run.schedule.steps(), &self.setup.order);
        let order = Order {
            steps: steps.to_vec(),
            ..head.clone()
        };
        self.store
            .replace(&self.store.order_path, &order.to_yaml()?)?;
        let mut settled = self
            .unsaved
            .drain()
            .map(|index| &steps[index])
            .filter(|step| step.status != Status::Running);
        settled.try_for_each(|step| self.store.drop_attempt(&step.id))
    }
}

/// The file comes first, so that nobody is told twice.
async fn announce(
    setup: &Setup,
    store: &Store,
    schedule: &Schedule,
    interruption: impl Future<Output = &'static str>,
) -> Result<()> {
    let summary = prompt::for_reviewer(&setup.order.upstream_bundle, store, schedule.steps());
    store.replace(&store.done_path(), &summary)?;
    if setup.config.notify != Notify::Claude {
        return Ok(());
    }
    let log_path = store.path("notify.log");
    let mut claude = coder::command(
        "claude",
        store.order_path.parent().unwrap_or(Path::new(".")),
    );
    log::attach(claude.args(["-p", &summary]), &log_path, "claude")?;
    let mut tree = Tree::spawn(claude)?;
    let was_told = tokio::select! {
        status = tokio::time::timeout(setup.config.timeout(), tree.wait()) => matches!(status, Ok(Ok(it)) if it.success()),
        _ = interruption => false,
    };
    tree.end().await;
    if !was_told {
        tracing::warn!(
            "`claude` did not take the summary; see {}",
            log_path.display()
        );
    }
    Ok(log::mask_secrets(&log_path)?)
}
