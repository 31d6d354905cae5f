//! The job and the pull request that a report's event is about.

use anyhow::Result;

use super::decide::{Snapshot, is_for_default_branch};
use super::job::{Job, JobState};
use crate::env;
use crate::error::invalid;
use crate::github::{Event, GitHub, OwnLogins, Pull, RepoName, WorkflowRun, runner};

/// How an event names its pull request.
pub enum Subject<'a> {
    Pull(&'a Pull),
    /// By its head alone, if it comes from a fork.
    Head(&'a WorkflowRun),
}

impl<'a> Subject<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        let is_pull_event = |name: &str| matches!(name, "pull_request" | "pull_request_target");
        match (&event.pull_request, &event.workflow_run) {
            (Some(pull), _) if is_pull_event(&event.name) => Some(Self::Pull(pull)),
            (_, Some(run)) if is_pull_event(&run.event) => Some(Self::Head(run)),
            _ => None,
        }
    }

    pub fn job(&self, job_result: Option<&str>) -> Result<Job> {
        let given = match job_result.map(str::trim) {
            None | Some("") => None,
            Some(word) => Some(JobState::named(&word.to_lowercase())),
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
            Self::Head(run) => {
                let state = match (run.conclusion.as_deref(), given) {
                    (None, _) => JobState::NotRun("the run has not completed"),
                    (Some("skipped"), _) => JobState::NotRun("the run skipped its checks"),
                    (Some(word @ "action_required"), _) => JobState::named(word),
                    // The argument can make a result worse, but never better.
                    (Some(word), None | Some(JobState::Succeeded)) => JobState::named(word),
                    (Some(_), Some(given)) => given,
                };
                Ok(Job {
                    run: run.id,
                    attempt: run.run_attempt,
                    url: Some(run.html_url.clone()),
                    head: run.head_sha.clone(),
                    state,
                })
            }
        }
    }

    pub async fn snapshot(
        &self,
        github: &GitHub,
        repo: &RepoName,
        claimed: Option<u64>,
    ) -> Result<Option<Snapshot>> {
        match self {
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
            Self::Head(run) => find_by_head(github, repo, run, claimed).await,
        }
    }
}

/// The number that the artifact claims saves a round trip when it proves right, and chooses among
/// pull requests that share one head. It can never lead to any other.
async fn find_by_head(
    github: &GitHub,
    repo: &RepoName,
    run: &WorkflowRun,
    claimed: Option<u64>,
) -> Result<Option<Snapshot>> {
    let (Some(source), Some(branch)) = (&run.head_repository, &run.head_branch) else {
        return Ok(None);
    };
    let owner = source.full_name.split('/').next().unwrap_or_default();
    let claimed_comments = async {
        let Some(number) = claimed else {
            return Ok(None);
        };
        Ok(github.comments(&repo.issue(number)).await.ok())
    };
    let (pulls, claimed_comments, own) = tokio::try_join!(
        github.open_pulls_from(repo, owner, branch),
        claimed_comments,
        github.own_logins()
    )?;
    let from_source = pulls.into_iter().filter(|pull| {
        pull.head
            .repo
            .as_ref()
            .is_some_and(|head| head.id == source.id)
    });
    let Some(pull) =
        from_source.max_by_key(|pull| (Some(pull.number) == claimed, is_for_default_branch(pull)))
    else {
        return Ok(None);
    };
    let comments = match claimed_comments {
        Some(comments) if Some(pull.number) == claimed => comments,
        _ => github.comments(&repo.issue(pull.number)).await?,
    };
    Ok(Some(Snapshot {
        pull,
        comments,
        own,
    }))
}
