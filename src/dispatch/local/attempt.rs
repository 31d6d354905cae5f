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

use super::failure::{VerifyFailed, for_retry, last_lines};
use super::folder_lock::{FOLDER_VARIABLE, FolderLock};
use super::store::{Attempt, Report, Store};
use super::{coder, log};
use crate::config::DispatchConfig;
use crate::dispatch::order::Step;
use crate::graph::Status;
use crate::process::{self, Tree};

/// Holds the tag of a coder's attempt, so that `chain` can tell a report that comes too late.
pub const ATTEMPT_VARIABLE: &str = "SKFLOW_ATTEMPT";

/// A report only starts the clock for a coder that lingers; what follows a step is started by the
/// coder's exit.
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

pub struct Work<'a> {
    pub step: Step,
    pub folder: &'a Path,
    pub prompt: String,
    pub config: &'a DispatchConfig,
    pub store: &'a Store,
    /// How long a coder may run on after its report.
    pub linger: Duration,
    pub stop: watch::Receiver<bool>,
}

/// Why a wait was given up.
enum Cut {
    Lingered,
    TimedOut,
    Stopped,
}

enum Ending {
    Exited(ExitStatus),
    /// It was no child of this process, or was not needed.
    Unseen,
    Cut(Cut),
}

impl Work<'_> {
    /// `orphan` is an attempt whose processes outlived their dispatcher.
    pub async fn run(self, orphan: Option<Attempt>) -> Verdict {
        let verdict = match self.carry_out(orphan).await {
            Ok(Some(summary)) => Verdict {
                status: Status::Done,
                note: summary,
                for_retry: String::new(),
            },
            Ok(None) => Verdict {
                status: Status::Pending,
                note: "interrupted".into(),
                for_retry: String::new(),
            },
            Err(error) => Verdict {
                status: Status::Failed,
                note: format!("{error:#}"),
                for_retry: for_retry(&error),
            },
        };
        self.complete_log().await;
        verdict
    }

    /// Waits until the log has all that was printed so far, without secrets, and gives its length.
    async fn complete_log(&self) -> u64 {
        let path = self.store.log_path(&self.step.id);
        let length = process::in_background(move || {
            log::finish(&path)?;
            Ok(path.metadata()?.len())
        });
        length.await.unwrap_or_default()
    }

    /// The summary of a step that is done; nothing for one that was interrupted.
    async fn carry_out(&self, orphan: Option<Attempt>) -> Result<Option<String>> {
        let (lock, ending) = match orphan {
            Some(attempt) => self.adopt(&attempt).await?,
            None => {
                let Some(lock) = self.lock_folder().await? else {
                    return Ok(None);
                };
                let ending = self.code(&lock).await?;
                (lock, ending)
            }
        };
        let summary = match (ending, self.store.report(&self.step.id)) {
            (_, Some(Report::Failed { reason })) => bail!("reported as failed: {reason}"),
            (Ending::Cut(Cut::Stopped), _) => return Ok(None),
            (_, Some(Report::Done { summary })) => summary,
            (Ending::Exited(status), None) => {
                bail!("its coder ended ({status}) without calling `skflow chain`")
            }
            (Ending::Cut(Cut::TimedOut), None) => bail!("its coder {}", self.timed_out()),
            (_, None) => bail!("its coder ended without calling `skflow chain`"),
        };
        let Some(script) = &self.step.verify else {
            return Ok(Some(summary));
        };
        let log_start = self.complete_log().await;
        let verify = coder::verify(script, self.folder);
        let how = match self.supervise(verify, "verify", &lock, pending()).await? {
            Ending::Exited(status) if status.success() => return Ok(Some(summary)),
            Ending::Exited(status) => format!("failed ({status})"),
            Ending::Cut(Cut::Stopped) => return Ok(None),
            Ending::Cut(_) | Ending::Unseen => self.timed_out(),
        };
        let printed = log_start..self.complete_log().await;
        let output = last_lines(&self.store.log_path(&self.step.id), printed).unwrap_or_default();
        Err(VerifyFailed { how, output }.into())
    }

    async fn lock_folder(&self) -> Result<Option<FolderLock>> {
        if let Some(lock) = FolderLock::try_take(self.folder)? {
            return Ok(Some(lock));
        }
        tracing::info!(
            "{}: waiting for another coder in {}",
            self.step.id,
            self.folder.display()
        );
        match self
            .wait(
                FolderLock::take(self.folder),
                self.config.timeout(),
                pending(),
            )
            .await
        {
            Ok(lock) => lock.map(Some),
            Err(Cut::Stopped) => Ok(None),
            Err(_) => bail!(
                "the wait for another coder in its folder {}",
                self.timed_out()
            ),
        }
    }

    /// A step that was already reported, by hand or before a crash, needs no coder.
    async fn code(&self, lock: &FolderLock) -> Result<Ending> {
        if self.store.report(&self.step.id).is_some() {
            return Ok(Ending::Unseen);
        }
        self.supervise(
            coder::coder(self.config, self.folder, &self.prompt)?,
            "coder",
            lock,
            self.lingering(),
        )
        .await
    }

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
            .env(ATTEMPT_VARIABLE, &attempt.tag)
            .env(FOLDER_VARIABLE, self.folder);
        // Written first, so that no process runs that a later dispatcher would not know of.
        self.store.save_attempt(id, &attempt)?;
        let spawned = lock.pass_on(|| Tree::spawn_tagged(command, attempt.tag.clone()));
        let mut tree = spawned.with_context(|| format!("cannot start its {role}"))?;
        attempt.process = tree.child().id();
        let noted = if cfg!(target_os = "linux") {
            Ok(())
        } else {
            self.store.save_attempt(id, &attempt)
        };
        let ending = tree
            .finish(self.config.timeout(), self.cut_short(lingering))
            .await?;
        noted?;
        Ok(match ending {
            process::Ending::Exited(status) => Ending::Exited(status),
            process::Ending::TimedOut => Ending::Cut(Cut::TimedOut),
            process::Ending::Stopped(cut) => Ending::Cut(cut),
        })
    }

    /// Waits for the folder as if for the coder, which is no child of this process.
    async fn adopt(&self, attempt: &Attempt) -> Result<(FolderLock, Ending)> {
        let spent = Duration::from_secs(
            (Utc::now().timestamp() - attempt.started)
                .try_into()
                .unwrap_or_default(),
        );
        let mut release = pin!(FolderLock::take(self.folder));
        let ending = match self
            .wait(
                &mut release,
                self.config.timeout().saturating_sub(spent),
                self.lingering(),
            )
            .await
        {
            Ok(lock) => {
                process::kill_tagged(&attempt.tag);
                return Ok((lock?, Ending::Unseen));
            }
            Err(cut) => Ending::Cut(cut),
        };
        process::kill_orphans(&attempt.tag, attempt.process);
        match timeout(RELEASE, release).await {
            Ok(lock) => Ok((lock?, ending)),
            Err(_) => bail!(
                "a process that skflow cannot end still holds {}",
                self.folder.display()
            ),
        }
    }

    async fn wait<T>(
        &self,
        exit: impl Future<Output = T>,
        limit: Duration,
        lingering: impl Future<Output = ()>,
    ) -> Result<T, Cut> {
        tokio::select! {
            biased;
            result = exit => Ok(result),
            cut = self.cut_short(lingering) => Err(cut),
            () = sleep(limit) => Err(Cut::TimedOut),
        }
    }

    async fn cut_short(&self, lingering: impl Future<Output = ()>) -> Cut {
        let mut stop = self.stop.clone();
        tokio::select! {
            biased;
            _ = stop.wait_for(|stop| *stop) => Cut::Stopped,
            () = lingering => Cut::Lingered,
        }
    }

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
