//! Why a commit's checks have failed: an excerpt of each failed job's log.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;

use super::ci::{Ci, CiCheck, CiSource, CiState, NAME_LIMIT};
use super::excerpt::{LOG_LIMIT, ROOM_FOR_LOGS, room_for_each};
use super::job_log;
use super::plain::for_display;
use crate::github::actions::Job;
use crate::github::{ApiError, GitHub, RepoName, left_out};
use crate::http::{DownloadError, DownloadLimits};
use crate::markdown::visible;
use crate::process::in_background;
use crate::text::cut;

const DOWNLOAD: DownloadLimits = DownloadLimits {
    bytes: 64 << 20,
    time: Duration::from_secs(60),
};

#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// At least one for each failed check.
    pub failures: Vec<Failure>,
    /// Why some failures have no excerpt, and what to do about it.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// The check's name, followed by the job's if that is known.
    pub name: String,
    /// Plain text that the commit's own code may have written. It is empty if none could be had.
    pub excerpt: String,
}

struct FailedRun<'a> {
    check: &'a CiCheck,
    id: u64,
}

struct FailedJob<'a> {
    check: &'a CiCheck,
    job: Job,
    /// Among the failed jobs of its run.
    index: usize,
}

impl Failures {
    /// Two round trips to the API and one to the logs' storage, however many checks have failed.
    pub async fn read(github: &GitHub, repo: &RepoName, ci: &Ci) -> Self {
        let mut found = Self::default();
        let mut runs = Vec::new();
        let mut runs_left_out = 0;
        for check in ci.in_state(CiState::Failed) {
            match check.source {
                // A run that has details is the dev checks', whose report replaces the log.
                CiSource::Run { id, .. } if check.details.is_empty() => {
                    if runs.len() < LOG_LIMIT {
                        runs.push(FailedRun { check, id });
                    } else {
                        runs_left_out += 1;
                        found.add_without_log(check);
                    }
                }
                _ => found.add_without_log(check),
            }
        }

        let mut jobs = found.failed_jobs(github, repo, &runs).await;
        // Each run's first job goes ahead of any second one, so that a matrix crowds out nothing.
        jobs.sort_by_key(|failed| failed.index);
        if jobs.len() > LOG_LIMIT || runs_left_out > 0 {
            found.note(format!(
                "Only the logs of {LOG_LIMIT} failed jobs are read; the others follow once those \
                 pass."
            ));
        }
        jobs.truncate(LOG_LIMIT);
        found.add_logs(github, repo, &jobs).await;
        found
    }

    fn add_without_log(&mut self, check: &CiCheck) {
        let excerpt = match check.source {
            CiSource::Status => check.details.clone(),
            _ => cut(&visible(&check.details), ROOM_FOR_LOGS).into_owned(),
        };
        self.failures.push(Failure {
            name: check.name.clone(),
            excerpt,
        });
    }

    /// Adds a note once, since a missing permission gives the same one for every job.
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    async fn failed_jobs<'a>(
        &mut self,
        github: &GitHub,
        repo: &RepoName,
        runs: &[FailedRun<'a>],
    ) -> Vec<FailedJob<'a>> {
        let lists = join_all(runs.iter().map(|run| github.jobs(repo, run.id))).await;
        let mut failed = Vec::new();
        for (run, list) in runs.iter().zip(lists) {
            let check = run.check;
            let mut jobs = match list {
                Ok(jobs) => jobs,
                Err(error) => {
                    self.note(why_unread(&check.name, &error));
                    self.add_without_log(check);
                    continue;
                }
            };
            jobs.retain(|job| matches!(job.conclusion.as_deref(), Some("failure" | "timed_out")));
            if jobs.is_empty() {
                self.note(format!(
                    "{} failed without a failed job, and so has no log; its page says why.",
                    check.name
                ));
                self.add_without_log(check);
            }
            for (index, job) in jobs.into_iter().enumerate() {
                failed.push(FailedJob { check, job, index });
            }
        }
        failed
    }

    async fn add_logs(&mut self, github: &GitHub, repo: &RepoName, jobs: &[FailedJob<'_>]) {
        let room = room_for_each(jobs.len());
        let excerpts = jobs
            .iter()
            .map(|failed| download_excerpt(github, repo, failed.job.id, room));
        for (failed, excerpt) in jobs.iter().zip(join_all(excerpts).await) {
            let job_name = for_display(&failed.job.name, NAME_LIMIT);
            let name = format!("{} / {job_name}", failed.check.name);
            let excerpt = match excerpt {
                Ok(excerpt) => excerpt,
                Err(error) => {
                    self.note(why_unread(&name, &error));
                    String::new()
                }
            };
            self.failures.push(Failure { name, excerpt });
        }
    }
}

async fn download_excerpt(
    github: &GitHub,
    repo: &RepoName,
    job: u64,
    room: usize,
) -> Result<String> {
    let mut log = tempfile::tempfile()?;
    github.download_log(repo, job, DOWNLOAD, &mut log).await?;
    in_background(move || Ok(job_log::cause(log, room)?)).await
}

fn why_unread(name: &str, error: &anyhow::Error) -> String {
    let what = format!("The log of {name} was not read");
    // GitHub answers 410 for a log past its retention time, and 404 for one that was deleted.
    let is_gone = matches!(ApiError::status_of(error), Some(404 | 410))
        || matches!(error.downcast_ref(), Some(DownloadError::Refused(404)));
    if is_gone {
        return format!("{what}: it has expired or was deleted; re-run the job.");
    }
    match error.downcast_ref::<DownloadError>() {
        Some(DownloadError::TooLarge(_)) => {
            format!("{what}: {error}; have the job print less, or quote the failure in a comment.")
        }
        Some(_) => format!("{what}: {error}; try again, or quote the failure in a comment."),
        None if ApiError::is_out_of_reach(error) => {
            left_out("The jobs' logs were not read", "actions: read", error)
        }
        None => left_out(&what, "actions: read", error),
    }
}
