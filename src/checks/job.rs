//! The checks job that a report is about, as GitHub describes it.

use crate::repo::Sha;

pub struct Job {
    /// The id of its workflow run.
    pub run: u64,
    /// The attempt of that run, which each re-run raises.
    pub attempt: Option<u64>,
    pub url: Option<String>,
    /// The commit that it checks.
    pub head: Sha,
    pub state: JobState,
}

#[derive(Debug, PartialEq, Eq)]
pub enum JobState {
    /// There is nothing to report yet, for this reason.
    NotRun(&'static str),
    Succeeded,
    Failed,
    /// By a person or by a newer run.
    Cancelled,
    TimedOut,
    /// Any other ending, as GitHub names it.
    Other(String),
}

impl JobState {
    /// From a job's result or a run's conclusion.
    pub fn parse(word: &str) -> Self {
        match word {
            "pending" => Self::NotRun("the checks have not run yet"),
            "action_required" => {
                Self::NotRun("the run awaits a maintainer's approval, so no check has run yet")
            }
            "success" => Self::Succeeded,
            "failure" => Self::Failed,
            "cancelled" => Self::Cancelled,
            "timed_out" => Self::TimedOut,
            other => Self::Other(other.to_owned()),
        }
    }
}
