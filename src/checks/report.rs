//! `skflow report`: finds the pull request that a run checked, and publishes the results there.

use std::path::Path;

use anyhow::Result;

use super::artifact::Artifact;
use super::comment;
use super::decide::{Decision, Publication, Run, Snapshot, decide, is_for_default_branch};
use crate::config::Settings;
use crate::env;
use crate::error::invalid;
use crate::github::runner::{self, Outcome};
use crate::github::{Comment, Event, GitHub, IssueRef, OwnLogins, Pull, RepoName, WorkflowRun};
use crate::process::until_interrupted;
use crate::repo::Project;

/// How an event names its pull request.
enum Subject<'a> {
    Pull(&'a Pull),
    /// By its head alone, if it comes from a fork.
    Head(&'a WorkflowRun),
}

pub async fn report(
    github: &GitHub,
    event: &Event,
    results: &Path,
    job_result: Option<&str>,
) -> Result<Outcome> {
    let is_pull_event = |name: &str| matches!(name, "pull_request" | "pull_request_target");
    let subject = match (&event.pull_request, &event.workflow_run) {
        (Some(pull), _) if is_pull_event(&event.name) => Subject::Pull(pull),
        (_, Some(run)) if run.conclusion.is_none() => {
            return Ok(Outcome::skipped("the run has not completed"));
        }
        (_, Some(run)) if run.conclusion.as_deref() == Some("action_required") => {
            return Ok(Outcome::skipped(
                "the run awaits a maintainer's approval, so no check has run yet",
            ));
        }
        (_, Some(run)) if is_pull_event(&run.event) => Subject::Head(run),
        _ => return Ok(Outcome::skipped("no pull request started this run")),
    };
    let run = subject.run(job_result)?;
    until_interrupted(
        "re-run this job to finish the report",
        report_run(github, event, &subject, &run, results),
    )
    .await
}

async fn report_run(
    github: &GitHub,
    event: &Event,
    subject: &Subject<'_>,
    run: &Run,
    results: &Path,
) -> Result<Outcome> {
    let repo = event.repo()?;
    let origin = event.repository.origin(&repo);
    let settings =
        tokio::task::spawn_blocking(move || Settings::load(Project::open(&origin)?.files()));
    let artifact = Artifact::read(results);
    let snapshot = subject.snapshot(github, &repo, artifact.pull_request).await;
    // Even a skip waits for this, so that git is not left at work.
    let settings = settings.await?;
    let Some(now) = snapshot? else {
        return Ok(Outcome::skipped(
            "no open pull request has the head that was checked",
        ));
    };
    let settings = settings?;
    let publication = match decide(run, &artifact, &now, &settings)? {
        Decision::Skip(reason) => return Ok(Outcome::skipped(reason)),
        Decision::Publish(publication) => publication,
    };
    let outcome = match publish(github, &repo.issue(now.pull.number), &now.own, &publication).await
    {
        Ok(posted) => Outcome::done(comment::verdict(&artifact, publication.passed))
            .output("comment_url", posted.html_url)
            .output(
                "needs_human",
                publication
                    .labels
                    .after()
                    .has(&settings.agent.labels.needs_human),
            ),
        Err(error) => Outcome::failed(&error),
    };
    Ok(outcome
        .output("pr_url", &now.pull.html_url)
        .summary(publication.visible))
}

async fn publish(
    github: &GitHub,
    pull: &IssueRef,
    own: &OwnLogins,
    publication: &Publication<'_>,
) -> Result<Comment> {
    let put_comment = github.put_comment(pull, own, publication.existing, &publication.body);
    let change_labels = github.change_labels(pull, &publication.labels);
    if publication.labels_first {
        change_labels.await?;
        return put_comment.await;
    }
    let posted = put_comment.await?;
    change_labels.await?;
    Ok(posted)
}

impl Subject<'_> {
    fn run(&self, job_result: Option<&str>) -> Result<Run> {
        let job_result = job_result
            .map(|result| result.trim().to_lowercase())
            .filter(|result| !result.is_empty());
        Ok(match self {
            Self::Pull(pull) => Run {
                id: env::var("GITHUB_RUN_ID").and_then(|id| id.parse().ok()).unwrap_or_default(),
                url: runner::run_url(),
                head: pull.head.sha.clone(),
                result: job_result.ok_or_else(|| {
                    invalid!(
                        "this event does not say how the checks job ended; pass --job-result, or set the input \
                         job_result to ${{{{ needs.checks.result }}}}"
                    )
                })?,
            },
            Self::Head(run) => Run {
                id: run.id,
                url: Some(run.html_url.clone()),
                head: run.head_sha.clone(),
                result: job_result.filter(|result| result != "success").or(run.conclusion.clone()).unwrap_or_default(),
            },
        })
    }

    async fn snapshot(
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

/// The number that the artifact claims saves a round trip when it proves right, and chooses among pull requests that
/// share one head. It can never lead to any other.
async fn find_by_head(
    github: &GitHub,
    repo: &RepoName,
    run: &WorkflowRun,
    claimed: Option<u64>,
) -> Result<Option<Snapshot>> {
    let Some((source, branch)) = run.head_repository.as_ref().zip(run.head_branch.as_ref()) else {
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
    let comments = match claimed_comments.filter(|_| Some(pull.number) == claimed) {
        Some(comments) => comments,
        None => github.comments(&repo.issue(pull.number)).await?,
    };
    Ok(Some(Snapshot {
        pull,
        comments,
        own,
    }))
}
