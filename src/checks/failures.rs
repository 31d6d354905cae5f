//! Why a commit's checks have failed: an excerpt of each failed job's log.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::join_all;

use super::ci::{Ci, CiCheck, CiSource, CiState, NAME_LIMIT};
use super::job_log;
use super::plain::shown;
use crate::github::actions::Job;
use crate::github::{ApiError, GitHub, RepoName, left_out};
use crate::http::{DownloadError, DownloadLimits};
use crate::markdown::visible;
use crate::process::in_background;
use crate::text::cut;

/// For the runs whose jobs are listed, and for the logs that are read.
const LOG_LIMIT: usize = 8;
const ROOM_FOR_LOGS: usize = 30_000;
const ROOM_FOR_ONE_LOG: usize = 10_000;
const DOWNLOAD: DownloadLimits = DownloadLimits {
    bytes: 64 << 20,
    time: Duration::from_secs(60),
};

#[derive(Clone, Debug, Default)]
pub struct Failures {
    /// At least one for each failed check.
    pub failures: Vec<Failure>,
    /// Why some have no excerpt, each with its cure.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// The check's, followed by the job's if that is known.
    pub name: String,
    /// Plain text that the commit's own code may have written. It is empty if none could be had.
    pub excerpt: String,
}

/// A job that failed, and its place among those of its run.
struct FailedJob<'a> {
    check: &'a CiCheck,
    job: Job,
    place: usize,
}

impl Failures {
    /// Two round trips to the API and one to the logs' storage, however many checks have failed.
    pub async fn read(github: &GitHub, repo: &RepoName, ci: &Ci) -> Self {
        let mut found = Self::default();
        let mut runs = Vec::new();
        let mut runs_left_out = 0;
        for check in ci.in_state(CiState::Failed) {
            match check.source {
                CiSource::Run { id, .. } if check.details.is_empty() => {
                    if runs.len() < LOG_LIMIT {
                        runs.push((check, id));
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
        jobs.sort_by_key(|failed| failed.place);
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

    /// A missing permission would be the same note for each job.
    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    async fn failed_jobs<'a>(
        &mut self,
        github: &GitHub,
        repo: &RepoName,
        runs: &[(&'a CiCheck, u64)],
    ) -> Vec<FailedJob<'a>> {
        let lists = join_all(runs.iter().map(|(_, id)| github.jobs(repo, *id))).await;
        let mut failed = Vec::new();
        for (&(check, _), list) in runs.iter().zip(lists) {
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
            for (place, job) in jobs.into_iter().enumerate() {
                failed.push(FailedJob { check, job, place });
            }
        }
        failed
    }

    async fn add_logs(&mut self, github: &GitHub, repo: &RepoName, jobs: &[FailedJob<'_>]) {
        let room = ROOM_FOR_ONE_LOG.min(ROOM_FOR_LOGS / jobs.len().max(1));
        let excerpts = jobs.iter().map(|it| excerpt(github, repo, it.job.id, room));
        for (failed, excerpt) in jobs.iter().zip(join_all(excerpts).await) {
            let job_name = shown(&failed.job.name, NAME_LIMIT);
            let name = format!("{} / {job_name}", failed.check.name);
            if let Err(error) = &excerpt {
                self.note(why_unread(&name, error));
            }
            self.failures.push(Failure {
                name,
                excerpt: excerpt.unwrap_or_default(),
            });
        }
    }
}

async fn excerpt(github: &GitHub, repo: &RepoName, job: u64, room: usize) -> Result<String> {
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
    match error.downcast_ref() {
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
