//! One step from its start to its verdict: the folder's lock, the coder, its report, and `verify`.

use std::future::pending;
use std::path::Path;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use chrono::Utc;
use tokio::process::Command;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::folder_lock::FolderLock;
use super::store::{Attempt, Report, Store};
use super::{coder, log};
use crate::config::DispatchConfig;
use crate::dispatch::order::Step;
use crate::graph::Status;
use crate::process::{self, Tree};

/// A report only starts the clock for a coder that lingers; what follows a step is started by the coder's exit.
const REPORT_POLL: Duration = Duration::from_millis(500);
/// How long killed processes may take to let go of the folder.
const RELEASE: Duration = Duration::from_secs(10);

pub struct Verdict {
    /// Pending for a step that was interrupted.
    pub status: Status,
    /// What it reported, or why it failed.
    pub note: String,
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

/// Why the wait for a process was given up.
enum Cut {
    Lingered,
    TimedOut,
    Stopped,
}

/// The exit status is known only for a child of this process.
type Ending = Result<Option<ExitStatus>, Cut>;

impl Work<'_> {
    /// `orphan` is an attempt whose processes outlived their dispatcher.
    pub async fn run(self, orphan: Option<Attempt>) -> Verdict {
        let verdict = match self.carry_out(orphan).await {
            Ok(Some(summary)) => Verdict {
                status: Status::Done,
                note: summary,
            },
            Ok(None) => Verdict {
                status: Status::Pending,
                note: "interrupted".into(),
            },
            Err(error) => Verdict {
                status: Status::Failed,
                note: format!("{error:#}"),
            },
        };
        let path = self.store.log_path(&self.step.id);
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || log::mask_secrets(&path)).await
        {
            tracing::debug!("the log was not searched for keys: {error}");
        }
        verdict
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
            (Err(Cut::Stopped), _) => return Ok(None),
            (_, Some(Report::Done { summary })) => summary,
            (Ok(Some(status)), None) => {
                bail!("its coder ended ({status}) without calling `skflow chain`")
            }
            (Err(Cut::TimedOut), None) => bail!("its coder {}", self.timed_out()),
            (_, None) => bail!("its coder ended without calling `skflow chain`"),
        };
        let Some(script) = &self.step.verify else {
            return Ok(Some(summary));
        };
        match self
            .supervise(
                coder::verify(script, self.folder),
                "verify",
                &lock,
                pending(),
            )
            .await?
        {
            Ok(Some(status)) if !status.success() => bail!("verify failed ({status})"),
            Ok(_) => Ok(Some(summary)),
            Err(Cut::Stopped) => Ok(None),
            Err(_) => bail!("verify {}", self.timed_out()),
        }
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
            return Ok(Ok(None));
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
        command
            .env(coder::ORDER_VARIABLE, &self.store.order_path)
            .env(coder::STEP_VARIABLE, id);
        let tag = process::new_tag();
        let mut attempt = Attempt {
            status: Status::Running,
            tag,
            process: None,
            started: Utc::now().timestamp(),
        };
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
        let ending = self
            .wait(tree.wait(), self.config.timeout(), lingering)
            .await;
        tree.end().await;
        noted?;
        Ok(match ending {
            Ok(status) => Ok(Some(status?)),
            Err(cut) => Err(cut),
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
                return Ok((lock?, Ok(None)));
            }
            Err(cut) => Err(cut),
        };
        process::kill_orphans(&attempt.tag, attempt.process);
        let busy = |_| {
            anyhow!(
                "a process that skflow cannot end still holds {}",
                self.folder.display()
            )
        };
        Ok((timeout(RELEASE, release).await.map_err(busy)??, ending))
    }

    async fn wait<T>(
        &self,
        exit: impl Future<Output = T>,
        limit: Duration,
        lingering: impl Future<Output = ()>,
    ) -> Result<T, Cut> {
        let mut stop = self.stop.clone();
        tokio::select! {
            biased;
            result = exit => Ok(result),
            _ = stop.wait_for(|stop| *stop) => Err(Cut::Stopped),
            () = lingering => Err(Cut::Lingered),
            () = sleep(limit) => Err(Cut::TimedOut),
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
