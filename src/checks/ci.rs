//! What any CI says of one commit: each workflow's newest run, and the commit's statuses.

use std::cmp::Reverse;

use anyhow::Result;

use super::plain::shown;
use super::status::{CheckResult, CommitChecks};
use crate::config::same_name;
use crate::env;
use crate::github::actions::{Run, Status};
use crate::github::{ApiError, GitHub, RepoName, left_out};
use crate::repo::Sha;

/// Where `skflow init` puts the agent's workflow.
const AGENT_WORKFLOW: &str = ".github/workflows/ai-agent.yml";
pub(super) const NAME_LIMIT: usize = 100;
const DESCRIPTION_LIMIT: usize = 1_000;

/// The checks of one commit. It says nothing about any other.
#[derive(Clone, Debug, Default)]
pub struct Ci {
    pub commit: Sha,
    pub checks: Vec<CiCheck>,
    /// What could not be read, each with its cure. With any of these, `checks` may lack some.
    pub notes: Vec<String>,
    /// The ids of all the commit's runs, also of those that are no check.
    pub runs: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiCheck {
    /// Whoever can push chose it.
    pub name: String,
    /// It may be empty.
    pub url: String,
    pub state: CiState,
    pub source: CiSource,
    /// What is known of it without a log: a status's description, or the dev checks' report.
    pub details: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CiState {
    Passed,
    Failed,
    Pending,
    Cancelled,
    AwaitingApproval,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CiSource {
    Run {
        workflow: u64,
        id: u64,
        attempt: u64,
    },
    Status,
    /// The dev checks' report, where GitHub does not show its run.
    Report,
}

impl Ci {
    /// One round trip, for up to 100 runs. A missing permission gives a note.
    pub async fn read(github: &GitHub, repo: &RepoName, commit: &Sha) -> Result<Self> {
        let (runs, statuses) =
            tokio::join!(github.runs(repo, commit), github.statuses(repo, commit));
        let mut ci = Self {
            commit: commit.clone(),
            ..Self::default()
        };
        match runs {
            Ok(runs) => ci.add_runs(runs, env::var("GITHUB_WORKFLOW_REF").as_deref()),
            Err(error) if ApiError::is_out_of_reach(&error) => {
                let what = "The workflow runs were not read";
                ci.notes.push(left_out(what, "actions: read", &error));
            }
            Err(error) => return Err(error),
        }
        match statuses {
            Ok(listed) => {
                if listed.total_count > listed.statuses.len() {
                    ci.notes.push(format!(
                        "Only {} of the commit's {} statuses were read; look at the others on the \
                         pull request.",
                        listed.statuses.len(),
                        listed.total_count
                    ));
                }
                ci.checks.extend(listed.statuses.iter().map(of_status));
            }
            Err(error) if ApiError::is_out_of_reach(&error) => {
                let what = "The commit's statuses were not read";
                ci.notes.push(left_out(what, "statuses: read", &error));
            }
            Err(error) => return Err(error),
        }
        Ok(ci)
    }

    /// `own_workflow` is the one that this job runs in, as `OWNER/NAME/PATH@REF`.
    fn add_runs(&mut self, mut runs: Vec<Run>, own_workflow: Option<&str>) {
        let own_path = own_workflow.and_then(|it| without_ref(it).splitn(3, '/').nth(2));
        // A re-run keeps its id, so the time goes first.
        runs.sort_by_key(|run| Reverse((run.run_started_at, run.id)));
        let mut workflows = Vec::new();
        for run in runs {
            self.runs.push(run.id);
            let path = without_ref(&run.path);
            let is_agent = path == AGENT_WORKFLOW || Some(path) == own_path;
            // Anybody can push the same commit to a fork, and have a run of it end as they like.
            let is_from_fork = run.head_repository.as_ref() != Some(&run.repository);
            if is_agent || is_from_fork || workflows.contains(&run.workflow_id) {
                continue;
            }
            // A run that skipped all its jobs must not hide an earlier one's result.
            let Some(state) = state_of(&run) else {
                continue;
            };
            workflows.push(run.workflow_id);
            let name = if run.name.is_empty() { path } else { &run.name };
            self.checks.push(CiCheck {
                name: shown(name, NAME_LIMIT),
                url: run.html_url.clone(),
                state,
                source: CiSource::Run {
                    workflow: run.workflow_id,
                    id: run.id,
                    attempt: run.run_attempt.unwrap_or(1),
                },
                details: String::new(),
            });
        }
        self.checks.sort_by(|one, other| one.name.cmp(&other.name));
    }

    /// The dev checks are both a workflow run and a report, and count once. The report has better
    /// excerpts than the run's log, and stands in where the run cannot be read.
    pub fn with_report(mut self, report: Option<&CommitChecks>) -> Self {
        let Some(report) = report else {
            return self;
        };
        let (state, details) = match report.result_of(&self.commit) {
            None => return self,
            Some(CheckResult::Passed) => (CiState::Passed, String::new()),
            Some(CheckResult::Failed(text)) => (CiState::Failed, text.clone()),
        };
        let is_reported = |check: &&mut CiCheck| match check.source {
            CiSource::Run { id, attempt, .. } => {
                id == report.run && report.attempt.is_none_or(|it| it == attempt)
            }
            CiSource::Status | CiSource::Report => false,
        };
        if let Some(check) = self.checks.iter_mut().find(is_reported) {
            // A script of checks may exit with 0 and leave the verdict to its results.
            if check.state == CiState::Passed {
                check.state = state;
            }
            check.details = details;
        } else if !self.runs.contains(&report.run) {
            self.checks.push(CiCheck {
                name: "Dev checks".to_owned(),
                url: String::new(),
                state,
                source: CiSource::Report,
                details,
            });
        }
        self
    }

    pub fn in_state(&self, state: CiState) -> impl Iterator<Item = &CiCheck> {
        self.checks.iter().filter(move |check| check.state == state)
    }

    /// Whether everything was read, there is a check, and all have passed.
    pub fn is_green(&self) -> bool {
        let passed = self.in_state(CiState::Passed).count();
        self.notes.is_empty() && passed > 0 && passed == self.checks.len()
    }

    /// Whether another commit's `check` has failed on this commit too.
    pub fn also_fails(&self, check: &CiCheck) -> bool {
        let mut failed = self.in_state(CiState::Failed);
        failed.any(|own| match (own.source, check.source) {
            (CiSource::Run { workflow: one, .. }, CiSource::Run { workflow, .. }) => {
                one == workflow
            }
            (CiSource::Status, CiSource::Status) => same_name(&own.name, &check.name),
            _ => false,
        })
    }
}

fn without_ref(path: &str) -> &str {
    path.split_once('@').map_or(path, |(path, _)| path)
}

/// `None` for a run that has ended without a verdict.
fn state_of(run: &Run) -> Option<CiState> {
    match (run.status.as_str(), run.conclusion.as_deref()) {
        // `waiting` is for the reviewers of an environment.
        ("waiting" | "action_required", _) | ("completed", Some("action_required")) => {
            Some(CiState::AwaitingApproval)
        }
        ("completed", Some("success")) => Some(CiState::Passed),
        ("completed", Some("skipped" | "neutral")) => None,
        ("completed", Some("cancelled" | "stale")) => Some(CiState::Cancelled),
        ("completed", Some(_)) => Some(CiState::Failed),
        _ => Some(CiState::Pending),
    }
}

fn of_status(status: &Status) -> CiCheck {
    CiCheck {
        name: shown(&status.context, NAME_LIMIT),
        url: status.target_url.clone(),
        state: match status.state.as_str() {
            "success" => CiState::Passed,
            "failure" | "error" => CiState::Failed,
            _ => CiState::Pending,
        },
        source: CiSource::Status,
        details: shown(&status.description, DESCRIPTION_LIMIT),
    }
}
