//! `skflow report`: finds the pull request that a run checked, and publishes the results there.

use std::path::Path;

use anyhow::Result;

use super::artifact::Artifact;
use super::decide::{Decision, Publication, decide};
use super::job::Job;
use super::subject::Subject;
use crate::config::Settings;
use crate::github::runner::Outcome;
use crate::github::{Comment, Event, GitHub, IssueRef, OwnLogins};
use crate::process::{in_background, until_interrupted};
use crate::repo::Project;

pub async fn report(
    github: &GitHub,
    event: &Event,
    results: &Path,
    job_result: Option<&str>,
) -> Result<Outcome> {
    let Some(subject) = Subject::of(event) else {
        return Ok(Outcome::skipped("no pull request started this run"));
    };
    let job = subject.job(job_result)?;
    until_interrupted(
        "re-run this job to finish the report",
        report_job(github, event, &subject, &job, results),
    )
    .await
}

async fn report_job(
    github: &GitHub,
    event: &Event,
    subject: &Subject<'_>,
    job: &Job,
    results: &Path,
) -> Result<Outcome> {
    let repo = event.repo()?;
    let origin = event.repository.origin(&repo);
    // The settings are fetched while the artifact and the pull request are read.
    let loading_settings =
        tokio::task::spawn_blocking(move || Settings::load(Project::open(&origin)?.files()));
    let results = results.to_owned();
    let artifact = in_background(move || Ok(Artifact::read(&results))).await?;
    let claimed_number = artifact.provenance.pull_request;
    let snapshot = subject.snapshot(github, &repo, claimed_number).await;
    // Even a skip or an error waits for this, so that git is not left running. But only a report
    // fails over settings that cannot be loaded.
    let settings = loading_settings.await?;
    let Some(now) = snapshot? else {
        return Ok(Outcome::skipped(
            "no open pull request has the head that was checked",
        ));
    };
    let settings = settings?;

    let pull = repo.issue(now.pull.number);
    let outcome = match decide(job, artifact, &now, &settings)? {
        Decision::Skip(reason) => return Ok(Outcome::skipped(reason)),
        Decision::TakeLabelOff { reason, labels } => {
            github.change_labels(&pull, &labels).await?;
            Outcome::done(reason)
        }
        Decision::Publish(publication) => {
            let labels = publication.labels.after();
            let needs_human = labels.has(&settings.agent.labels.needs_human);
            let outcome = match publish(github, &pull, &now.own, &publication).await {
                Ok(posted) => Outcome::done(&publication.verdict)
                    .output("comment_url", posted.html_url)
                    .output("needs_human", needs_human.to_string()),
                Err(error) => Outcome::failed(&error),
            };
            outcome.summary(publication.visible)
        }
    };
    Ok(outcome.output("pr_url", &now.pull.html_url))
}

async fn publish(
    github: &GitHub,
    pull: &IssueRef,
    own: &OwnLogins,
    publication: &Publication<'_>,
) -> Result<Comment> {
    if publication.labels_first {
        github.change_labels(pull, &publication.labels).await?;
    }
    let posted = github
        .put_comment(pull, own, publication.existing, &publication.body)
        .await?;
    if !publication.labels_first {
        github.change_labels(pull, &publication.labels).await?;
    }
    Ok(posted)
}
