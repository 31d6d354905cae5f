//! The job and the pull request that a report's event is about.

use anyhow::Result;

use super::decide::{Snapshot, is_for_default_branch};
use super::job::{Job, JobState};
use crate::env;
use crate::error::invalid;
use crate::github::{Event, GitHub, OwnLogins, Pull, RepoName, WorkflowRun, runner};

/// How an event names its pull request.
pub enum Subject<'a> {
    /// The report runs in the same workflow as the checks, and its event holds the pull request.
    Pull(&'a Pull),
    /// The report runs after the checks' workflow. For a fork, its event names only the head.
    Run(&'a WorkflowRun),
}

impl<'a> Subject<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        if let Some(pull) = &event.pull_request
            && is_pull_event(&event.name)
        {
            return Some(Self::Pull(pull));
        }
        if let Some(run) = &event.workflow_run
            && is_pull_event(&run.event)
        {
            return Some(Self::Run(run));
        }
        None
    }

    pub fn job(&self, job_result: Option<&str>) -> Result<Job> {
        let given = match job_result.map(str::trim) {
            None | Some("") => None,
            Some(word) => Some(JobState::parse(&word.to_lowercase())),
        };
        match self {
            Self::Pull(pull) => {
                let Some(state) = given else {
                    return Err(invalid!(
                        "this event does not say how the checks job ended; pass --job-result, or \
                         set the input job_result to ${{{{ needs.checks.result }}}}"
                    ));
                };
                Ok(Job {
                    run: env::number("GITHUB_RUN_ID").unwrap_or_default(),
                    attempt: env::number("GITHUB_RUN_ATTEMPT"),
                    url: runner::run_url(),
                    head: pull.head.sha.clone(),
                    state,
                })
            }
            Self::Run(run) => Ok(Job {
                run: run.id,
                attempt: run.run_attempt,
                url: Some(run.html_url.clone()),
                head: run.head_sha.clone(),
                state: state_of_run(run, given),
            }),
        }
    }

    /// The pull request as it is now, or `None` if no open one has the head that was checked.
    pub async fn snapshot(
        &self,
        github: &GitHub,
        repo: &RepoName,
        claimed_number: Option<u64>,
    ) -> Result<Option<Snapshot>> {
        match self {
            // A dry run may have no token, and then takes the event's word.
            Self::Pull(pull) if !github.has_token() => Ok(Some(Snapshot {
                pull: (*pull).clone(),
                comments: Vec::new(),
                own: OwnLogins::of_the_job(),
            })),
            Self::Pull(pull) => {
                let issue = repo.issue(pull.number);
                let (pull, comments, own) = tokio::try_join!(
                    github.pull(&issue),
                    github.comments(&issue),
                    github.own_logins()
                )?;
                Ok(Some(Snapshot {
                    pull,
                    comments,
                    own,
                }))
            }
            Self::Run(run) => find_by_head(github, repo, run, claimed_number).await,
        }
    }
}

fn is_pull_event(name: &str) -> bool {
    matches!(name, "pull_request" | "pull_request_target")
}

/// `given` is from `--job-result`. It can make the run's result worse, but never better.
fn state_of_run(run: &WorkflowRun, given: Option<JobState>) -> JobState {
    let concluded = match run.conclusion.as_deref() {
        None => return JobState::NotRun("the run has not completed"),
        Some("skipped") => return JobState::NotRun("the run skipped its checks"),
        Some(word) => JobState::parse(word),
    };
    if matches!(concluded, JobState::NotRun(_)) {
        return concluded;
    }
    match given {
        None | Some(JobState::Succeeded) => concluded,
        Some(worse) => worse,
    }
}

/// The artifact claims a pull request's number, which is untrusted. It only chooses among the pull
/// requests that have the run's head, and saves a round trip when it proves right.
async fn find_by_head(
    github: &GitHub,
    repo: &RepoName,
    run: &WorkflowRun,
    claimed_number: Option<u64>,
) -> Result<Option<Snapshot>> {
    let (Some(source), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let owner = source.full_name.split('/').next().unwrap_or_default();
    let claimed_comments = async {
        let Some(number) = claimed_number else {
            return Ok(None);
        };
        Ok(github.comments(&repo.issue(number)).await.ok())
    };
    let (mut pulls, claimed_comments, own) = tokio::try_join!(
        github.open_pulls_from(repo, owner, branch),
        claimed_comments,
        github.own_logins()
    )?;
    // One owner may have several forks with a branch of that name.
    pulls.retain(|pull| matches!(&pull.head.repo, Some(head) if head.id == source.id));
    let is_claimed = |pull: &Pull| Some(pull.number) == claimed_number;
    let preference = |pull: &Pull| (is_claimed(pull), is_for_default_branch(pull));
    let Some(pull) = pulls.into_iter().max_by_key(preference) else {
        return Ok(None);
    };
    let comments = match claimed_comments {
        Some(comments) if is_claimed(&pull) => comments,
        _ => github.comments(&repo.issue(pull.number)).await?,
    };
    Ok(Some(Snapshot {
        pull,
        comments,
        own,
    }))
}
