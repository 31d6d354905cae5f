//! What any CI says of one commit: each workflow's newest run, and the commit's statuses.

use std::cmp::Reverse;

use anyhow::Result;

use super::plain::for_display;
use super::status::{CheckResult, CommitChecks};
use crate::config::same_name;
use crate::github::actions::{Run, Status};
use crate::github::{ApiError, GitHub, RepoName, left_out, runner};
use crate::repo::Sha;

/// Where `skflow init` puts the agent's workflow.
pub const AGENT_WORKFLOW: &str = ".github/workflows/ai-agent.yml";
pub(super) const NAME_LIMIT: usize = 100;
const DESCRIPTION_LIMIT: usize = 200;

/// The checks of one commit. It says nothing about any other.
#[derive(Clone, Debug, Default)]
pub struct Ci {
    pub commit: Sha,
    pub checks: Vec<CiCheck>,
    /// What could not be read, and what to do about it. With any note, `checks` may be incomplete.
    pub notes: Vec<String>,
    /// The ids of all the commit's runs, also of those that are no check.
    pub runs: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CiCheck {
    /// Untrusted: anybody who can push can choose it.
    pub name: String,
    /// Empty if the check has no page.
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
            Ok(runs) => ci.add_runs(runs, runner::workflow_path().as_deref()),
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

    /// `own_path` is the file of the workflow that this job runs in.
    fn add_runs(&mut self, mut runs: Vec<Run>, own_path: Option<&str>) {
        // The newest first. A re-run keeps its old id, so the start time decides.
        runs.sort_by_key(|run| Reverse((run.run_started_at, run.id)));
        let mut counted_workflows = Vec::new();
        for run in runs {
            self.runs.push(run.id);
            let path = without_ref(&run.path);
            let is_agent = path == AGENT_WORKFLOW || Some(path) == own_path;
            // Anybody can push the same commit to a fork, and have a run of it end as they like.
            let is_from_fork = run.head_repository.as_ref() != Some(&run.repository);
            if is_agent || is_from_fork || counted_workflows.contains(&run.workflow_id) {
                continue;
            }
            // A run that skipped all its jobs must not hide an earlier one's result.
            let Some(state) = state_of(&run) else {
                continue;
            };
            counted_workflows.push(run.workflow_id);
            let name = if run.name.is_empty() { path } else { &run.name };
            self.checks.push(CiCheck {
                name: for_display(name, NAME_LIMIT),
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
        let Some(result) = report.result_of(&self.commit) else {
            return self;
        };
        let (state, details) = match result {
            CheckResult::Passed => (CiState::Passed, String::new()),
            CheckResult::Failed(text) => (CiState::Failed, text.clone()),
        };
        let mut checks = self.checks.iter_mut();
        if let Some(check) = checks.find(|check| is_reported_by(report, check.source)) {
            // The job may succeed although a check failed: some scripts only write that down.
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
        self.in_state(CiState::Failed)
            .any(|failed| is_same_check(failed, check))
    }
}

/// Whether two commits' checks come from the same workflow, or are the same status.
fn is_same_check(one: &CiCheck, other: &CiCheck) -> bool {
    match (one.source, other.source) {
        (CiSource::Run { workflow: a, .. }, CiSource::Run { workflow: b, .. }) => a == b,
        (CiSource::Status, CiSource::Status) => same_name(&one.name, &other.name),
        _ => false,
    }
}

fn is_reported_by(report: &CommitChecks, source: CiSource) -> bool {
    let CiSource::Run { id, attempt, .. } = source else {
        return false;
    };
    id == report.run && report.attempt.is_none_or(|reported| reported == attempt)
}

/// GitHub may give a run's path as `PATH@REF`.
fn without_ref(path: &str) -> &str {
    path.split('@').next().unwrap_or(path)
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
        name: for_display(&status.context, NAME_LIMIT),
        url: status.target_url.clone(),
        state: match status.state.as_str() {
            "success" => CiState::Passed,
            "failure" | "error" => CiState::Failed,
            _ => CiState::Pending,
        },
        source: CiSource::Status,
        details: for_display(&status.description, DESCRIPTION_LIMIT),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::github::Timestamp;
    use crate::github::actions::RunRepository;
    use crate::testing::seeded;

    /// A run of this repository that started at the second `id`.
    fn run(id: u64, workflow: u64, conclusion: &str) -> Run {
        let here = RunRepository { id: 1 };
        Run {
            id,
            run_attempt: Some(1),
            workflow_id: workflow,
            name: format!("Workflow {workflow}"),
            path: format!(".github/workflows/{workflow}.yml"),
            status: "completed".into(),
            conclusion: Some(conclusion.into()),
            html_url: String::new(),
            run_started_at: Timestamp::from_timestamp(id as i64, 0),
            head_repository: Some(here.clone()),
            repository: here,
        }
    }

    fn ci(runs: Vec<Run>) -> Ci {
        let mut ci = Ci::default();
        ci.add_runs(runs, Some(".github/workflows/9.yml"));
        ci
    }

    fn states(ci: &Ci) -> Vec<CiState> {
        ci.checks.iter().map(|check| check.state).collect()
    }

    #[test]
    fn each_way_that_a_run_can_stand_has_its_state() {
        for (status, conclusion, expected) in [
            ("completed", Some("success"), CiState::Passed),
            ("completed", Some("failure"), CiState::Failed),
            ("completed", Some("timed_out"), CiState::Failed),
            ("completed", Some("startup_failure"), CiState::Failed),
            ("completed", Some("cancelled"), CiState::Cancelled),
            (
                "completed",
                Some("action_required"),
                CiState::AwaitingApproval,
            ),
            ("waiting", None, CiState::AwaitingApproval),
            ("queued", None, CiState::Pending),
            ("in_progress", Some("failure"), CiState::Pending),
        ] {
            let found = ci(vec![Run {
                status: status.into(),
                conclusion: conclusion.map(String::from),
                ..run(1, 1, "")
            }]);
            assert_eq!(states(&found), [expected], "{status} {conclusion:?}");
            assert_eq!(found.is_green(), expected == CiState::Passed);
        }
    }

    #[test]
    fn the_latest_attempt_counts_though_its_run_is_older() {
        let re_run = Run {
            run_started_at: Timestamp::from_timestamp(3, 0),
            ..run(1, 1, "success")
        };
        assert!(ci(vec![run(2, 1, "failure"), re_run]).is_green());
    }

    #[test]
    fn nothing_is_green_without_a_check_or_with_something_unread() {
        assert!(!ci(vec![run(1, 1, "skipped")]).is_green());
        let mut partial = ci(vec![run(1, 1, "success")]);
        partial.notes.push("The statuses were not read".into());
        assert!(!partial.is_green());
    }

    #[test]
    fn a_failure_on_the_base_is_that_of_the_same_workflow() {
        let head = ci(vec![run(3, 1, "failure"), run(4, 2, "failure")]);
        let base = ci(vec![run(1, 1, "failure"), run(2, 2, "success")]);
        let on_base: Vec<bool> = head.checks.iter().map(|it| base.also_fails(it)).collect();
        assert_eq!(on_base, [true, false]);
    }

    #[test]
    fn the_dev_checks_count_once() {
        let report = CommitChecks {
            commit: Sha::default(),
            result: CheckResult::Failed("The report".into()),
            run: 1,
            attempt: Some(1),
            comment_id: 0,
            wants_a_person: false,
        };
        let second_attempt = Run {
            run_attempt: Some(2),
            ..run(1, 1, "success")
        };
        let failed = (CiState::Failed, "The report");
        let passed = (CiState::Passed, "");
        for (runs, expected) in [
            (vec![run(1, 1, "failure")], failed),
            (vec![run(1, 1, "success")], failed),
            (vec![], failed),
            (vec![run(1, 1, "failure"), run(2, 1, "success")], passed),
            (vec![second_attempt], passed),
        ] {
            let found = ci(runs).with_report(Some(&report));
            let [check] = &found.checks[..] else {
                panic!("{found:?}");
            };
            assert_eq!((check.state, check.details.as_str()), expected);
        }
        let of_another_commit = CommitChecks {
            commit: Sha::new("a"),
            ..report
        };
        assert_eq!(
            states(&ci(vec![]).with_report(Some(&of_another_commit))),
            []
        );
    }

    fn no_check(id: u64, workflow: u64, kind: usize) -> Run {
        let mut run = run(id, workflow, "success");
        match kind {
            0 => run.conclusion = Some("skipped".into()),
            1 => run.head_repository = Some(RunRepository { id: 2 }),
            2 => run.head_repository = None,
            3 => run.path = format!("{AGENT_WORKFLOW}@main"),
            _ => run.path = ".github/workflows/9.yml".into(),
        }
        run
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn only_each_workflows_newest_run_counts_in_any_order_and_among_any_others(
            runs in prop::collection::vec((0..3_u64, any::<bool>(), 0..10_usize), 0..12)
                .prop_map(|runs| Vec::from_iter((1_u64..).zip(runs)))
                .prop_shuffle(),
        ) {
            let mut listed = Vec::new();
            let mut newest = [None; 3];
            for (id, (workflow, passed, kind)) in runs {
                if kind < 5 {
                    listed.push(no_check(id, workflow, kind));
                    continue;
                }
                listed.push(run(id, workflow, if passed { "success" } else { "failure" }));
                newest[workflow as usize] = newest[workflow as usize].max(Some((id, passed)));
            }
            let expected: Vec<bool> = newest.iter().flatten().map(|(_, passed)| *passed).collect();
            let found = states(&ci(listed)).into_iter().map(|it| it == CiState::Passed);
            prop_assert_eq!(Vec::from_iter(found), expected);
        }
    }
}
