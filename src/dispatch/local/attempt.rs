//! One step from its start to its verdict: the folder's lock, the coder, its report, and `verify`.

use std::future::pending;
use std::path::Path;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use chrono::Utc;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::failure::{VerifyFailed, for_retry};
use super::folder_lock::{FOLDER_VARIABLE, FolderLock};
use super::store::{Attempt, Report, Store};
use super::{coder, log};
use crate::config::DispatchConfig;
use crate::dispatch::order::Step;
use crate::graph::Status;
use crate::process::{self, Tree};

/// How often a running coder's report is looked for. This can be slow, because it only starts the
/// clock for a coder that lingers: the next steps start when the coder exits.
const REPORT_POLL: Duration = Duration::from_millis(500);
/// How long killed processes may take to let go of the folder. A cancel waits for this too.
const RELEASE: Duration = Duration::from_secs(3);

pub struct Verdict {
    /// Pending for a step that was interrupted.
    pub status: Status,
    /// What it reported, or why it failed.
    pub note: String,
    /// What the next coder is told; empty unless it failed.
    pub for_retry: String,
}

impl Verdict {
    fn done(summary: String) -> Self {
        Self {
            status: Status::Done,
            note: summary,
            for_retry: String::new(),
        }
    }

    fn interrupted() -> Self {
        Self {
            status: Status::Pending,
            note: "interrupted".into(),
            for_retry: String::new(),
        }
    }

    fn failed(error: &anyhow::Error) -> Self {
        Self {
            status: Status::Failed,
            note: format!("{error:#}"),
            for_retry: for_retry(error),
        }
    }
}

/// Runs one step.
pub struct Supervisor<'a> {
    pub step: &'a Step,
    pub folder: &'a Path,
    pub prompt: String,
    pub config: &'a DispatchConfig,
    pub store: &'a Store,
    /// How long a coder may run on after its report.
    pub linger: Duration,
    /// Becomes true when the dispatcher wants all its steps to stop.
    pub stop: watch::Receiver<bool>,
}

/// How the wait for a coder, a `verify` or the folder ended.
enum Ending {
    Exited(ExitStatus),
    /// There is no exit status: the coder was an earlier dispatcher's, or none was needed.
    Unobserved,
    /// The coder had reported, but ran on for too long.
    Lingered,
    TimedOut,
    Interrupted,
}

impl Supervisor<'_> {
    /// `orphan` is an attempt whose processes outlived their dispatcher. It is waited for in place
    /// of a new coder.
    pub async fn run(self, orphan: Option<Attempt>) -> Verdict {
        let verdict = match self.code_and_verify(orphan).await {
            Ok(verdict) => verdict,
            Err(error) => Verdict::failed(&error),
        };
        self.complete_log().await;
        verdict
    }

    /// An error fails the step.
    async fn code_and_verify(&self, orphan: Option<Attempt>) -> Result<Verdict> {
        let (lock, ending) = match orphan {
            Some(attempt) => self.adopt(&attempt).await?,
            None => {
                let Some(lock) = self.lock_folder().await? else {
                    return Ok(Verdict::interrupted());
                };
                let ending = self.run_coder(&lock).await?;
                (lock, ending)
            }
        };
        let summary = match (self.store.report(&self.step.id), ending) {
            (Some(Report::Failed { reason }), _) => bail!("reported as failed: {reason}"),
            (_, Ending::Interrupted) => return Ok(Verdict::interrupted()),
            (Some(Report::Done { summary }), _) => summary,
            (None, Ending::Exited(status)) => {
                bail!("its coder ended ({status}) without calling `skflow chain`")
            }
            (None, Ending::TimedOut) => bail!("its coder {}", self.timed_out()),
            (None, Ending::Unobserved | Ending::Lingered) => {
                bail!("its coder ended without calling `skflow chain`")
            }
        };
        match &self.step.verify {
            Some(script) => self.verify(script, &lock, summary).await,
            None => Ok(Verdict::done(summary)),
        }
    }

    async fn verify(&self, script: &str, lock: &FolderLock, summary: String) -> Result<Verdict> {
        let output_start = self.complete_log().await;
        let command = coder::verify(script, self.folder);
        let how = match self.supervise(command, "verify", lock, pending()).await? {
            Ending::Exited(status) if status.success() => return Ok(Verdict::done(summary)),
            Ending::Exited(status) => format!("failed ({status})"),
            Ending::Interrupted => return Ok(Verdict::interrupted()),
            // Of these, only a time-out can happen to a `verify`.
            Ending::TimedOut | Ending::Lingered | Ending::Unobserved => self.timed_out(),
        };
        self.complete_log().await;
        let log_path = self.store.log_path(&self.step.id);
        Err(VerifyFailed::new(how, &log_path, output_start).into())
    }

    /// Waits until all that was printed so far is masked and in the log, and returns the log's
    /// length.
    async fn complete_log(&self) -> u64 {
        let path = self.store.log_path(&self.step.id);
        let length = process::in_background(move || {
            log::finish(&path)?;
            Ok(path.metadata()?.len())
        });
        length.await.unwrap_or_default()
    }

    /// Returns `None` if the wait for the folder was interrupted.
    async fn lock_folder(&self) -> Result<Option<FolderLock>> {
        if let Some(lock) = FolderLock::try_take(self.folder)? {
            return Ok(Some(lock));
        }
        tracing::info!(
            "{}: waiting for another coder in {}",
            self.step.id,
            self.folder.display()
        );
        let taking = FolderLock::take(self.folder);
        match self.wait(taking, self.config.timeout(), pending()).await {
            Ok(lock) => Ok(Some(lock?)),
            Err(Ending::Interrupted) => Ok(None),
            Err(_) => bail!(
                "the wait for another coder in its folder {}",
                self.timed_out()
            ),
        }
    }

    async fn run_coder(&self, lock: &FolderLock) -> Result<Ending> {
        // A step that was already reported, by hand or before a crash, needs no coder.
        if self.store.report(&self.step.id).is_some() {
            return Ok(Ending::Unobserved);
        }
        let command = coder::coder(self.config, self.folder, &self.prompt)?;
        self.supervise(command, "coder", lock, self.lingering())
            .await
    }

    /// Runs a command as the step's attempt, and ends it early if `lingering` completes.
    async fn supervise(
        &self,
        mut command: Command,
        role: &str,
        lock: &FolderLock,
        lingering: impl Future<Output = ()>,
    ) -> Result<Ending> {
        let id = &self.step.id;
        log::attach(&mut command, &self.store.log_path(id), role)?;
        let mut attempt = Attempt {
            status: Status::Running,
            tag: process::new_tag(),
            process: None,
            started: Utc::now().timestamp(),
            asked: Some(self.step.fingerprint()),
        };
        command
            .env(coder::ORDER_VARIABLE, &self.store.order_path)
            .env(coder::STEP_VARIABLE, id)
            .env(coder::ATTEMPT_VARIABLE, &attempt.tag)
            .env(FOLDER_VARIABLE, self.folder);
        // Written first, so that no process runs that a later dispatcher would not know of.
        self.store.save_attempt(id, &attempt)?;
        let spawned = lock.pass_on(|| Tree::spawn_tagged(command, attempt.tag.clone()));
        let mut tree = spawned.with_context(|| format!("cannot start its {role}"))?;

        // Only Linux finds orphans by their tag; elsewhere it takes the process's id. An error
        // waits until the command has ended, which would otherwise be left running.
        let mut saved = Ok(());
        if !cfg!(target_os = "linux") {
            attempt.process = tree.child().id();
            saved = self.store.save_attempt(id, &attempt);
        }
        let early_end = self.early_end(lingering);
        let ending = tree.finish(self.config.timeout(), early_end).await?;
        saved?;
        Ok(match ending {
            process::Ending::Exited(status) => Ending::Exited(status),
            process::Ending::TimedOut => Ending::TimedOut,
            process::Ending::Stopped(ending) => ending,
        })
    }

    /// Takes over an earlier dispatcher's coder. That is no child of this process, so its end shows
    /// only in the folder's lock coming free.
    async fn adopt(&self, attempt: &Attempt) -> Result<(FolderLock, Ending)> {
        let seconds_used = u64::try_from(Utc::now().timestamp() - attempt.started).unwrap_or(0);
        let time_used = Duration::from_secs(seconds_used);
        let time_left = self.config.timeout().saturating_sub(time_used);
        let mut taking = pin!(FolderLock::take(self.folder));
        let ending = match self.wait(&mut taking, time_left, self.lingering()).await {
            Ok(lock) => {
                process::kill_tagged(&attempt.tag);
                return Ok((lock?, Ending::Unobserved));
            }
            Err(ending) => ending,
        };
        process::kill_orphans(&attempt.tag, attempt.process);
        match timeout(RELEASE, taking).await {
            Ok(lock) => Ok((lock?, ending)),
            Err(_) => bail!(
                "a process that skflow cannot end still holds {}",
                self.folder.display()
            ),
        }
    }

    /// The result of `awaited`, or why the wait for it was given up.
    async fn wait<T>(
        &self,
        awaited: impl Future<Output = T>,
        limit: Duration,
        lingering: impl Future<Output = ()>,
    ) -> Result<T, Ending> {
        tokio::select! {
            biased;
            result = awaited => Ok(result),
            ending = self.early_end(lingering) => Err(ending),
            () = sleep(limit) => Err(Ending::TimedOut),
        }
    }

    /// Completes when the dispatcher stops, or `lingering` completes.
    async fn early_end(&self, lingering: impl Future<Output = ()>) -> Ending {
        let mut stop = self.stop.clone();
        tokio::select! {
            biased;
            _ = stop.wait_for(|stop| *stop) => Ending::Interrupted,
            () = lingering => Ending::Lingered,
        }
    }

    /// Completes once the coder has reported, and has then had its time to exit.
    async fn lingering(&self) {
        while self.store.report(&self.step.id).is_none() {
            sleep(REPORT_POLL).await;
        }
        sleep(self.linger).await;
        tracing::info!(
            "{}: ending its coder, which has reported but runs on",
            self.step.id
        );
    }

    fn timed_out(&self) -> String {
        format!(
            "timed out after {} minutes (dispatch.timeout_minutes)",
            self.config.timeout_minutes
        )
    }
}
