//! Whether a run is reported, and what that does to the pull request. Nothing here reads or writes.

use anyhow::{Result, bail};

use super::artifact::{Artifact, Flaw};
use super::comment;
use super::job::{Job, JobState};
use super::status::ReportRecord;
use crate::config::Settings;
use crate::github::sticky::{self, Body, Parts, PullRecord, Record};
use crate::github::{Comment, LabelChange, OwnLogins, Pull};
use crate::markdown::Safe;

/// The pull request as it is now.
pub struct Snapshot {
    pub pull: Pull,
    pub comments: Vec<Comment>,
    pub own: OwnLogins,
}

pub enum Decision<'a> {
    Skip(String),
    /// Nothing is reported, but the label speaks for a head that has not passed.
    TakeLabelOff {
        reason: String,
        labels: LabelChange,
    },
    Publish(Box<Publication<'a>>),
}

pub struct Publication<'a> {
    /// For the job's log.
    pub verdict: String,
    pub visible: Safe,
    pub body: Body,
    pub existing: Option<&'a Comment>,
    pub labels: LabelChange,
    /// The record claims the label from before it goes on until after it is off, so a run that dies
    /// orphans none.
    pub labels_first: bool,
}

pub fn decide<'a>(
    job: &Job,
    artifact: Artifact,
    now: &'a Snapshot,
    settings: &Settings,
) -> Result<Decision<'a>> {
    if !now.pull.is_open() {
        return Ok(Decision::Skip("the pull request is closed".into()));
    }
    let (existing, earlier) = match sticky::find::<ReportRecord>(&now.comments, &now.own)? {
        Some(report) => (Some(report.comment), report.record),
        None => (None, ReportRecord::default()),
    };
    let names = &settings.agent.labels;
    let mut labels = now.pull.labels.change();

    if let Some(reason) = reason_not_to_report(job, &now.pull, &earlier) {
        if !now.pull.labels.has(&names.dev_checks) || has_head_passed(job, &now.pull, &earlier) {
            return Ok(Decision::Skip(reason));
        }
        labels.set(&names.dev_checks, false);
        let reason = format!("took {} off: {reason}", names.dev_checks);
        return Ok(Decision::TakeLabelOff { reason, labels });
    }

    let artifact = if_of_this_job(artifact, job)?;
    let passed = job.state == JobState::Succeeded && artifact.is_green();
    let was_held = now.pull.labels.has(&names.needs_human);
    let releases = passed && earlier.hold && !is_agent_waiting(now);
    labels
        .set(&names.dev_checks, passed)
        .set(&names.needs_human, !passed || (was_held && !releases));

    let record = ReportRecord {
        hold: !passed && (earlier.hold || !was_held),
        failed: !passed,
        head: job.head.clone(),
        run: job.run,
        attempt: job.attempt,
    };
    let visible = comment::report(job, &artifact, passed);
    Ok(Decision::Publish(Box::new(Publication {
        verdict: comment::verdict(&artifact, passed),
        body: Body::new(None, &record, &visible)?,
        visible,
        existing,
        labels,
        labels_first: releases,
    })))
}

fn reason_not_to_report(job: &Job, pull: &Pull, earlier: &ReportRecord) -> Option<String> {
    if let JobState::NotRun(reason) = job.state {
        Some(reason.into())
    } else if !is_for_default_branch(pull) {
        Some(format!(
            "the pull request is for `{}`, not for the default branch",
            pull.base.name
        ))
    } else if pull.head.sha != job.head {
        Some("the results are for an outdated head; the run for the newest commit reports".into())
    } else if pull.draft && !is_own(pull) {
        Some("the pull request is a draft".into())
    } else if job.state == JobState::Cancelled && earlier.head == job.head && earlier.run > job.run
    {
        Some("this run was cancelled, and a newer one has reported on the same commit".into())
    } else if is_superseded(job, earlier) {
        Some("a later attempt of this run has reported".into())
    } else {
        None
    }
}

fn is_superseded(job: &Job, earlier: &ReportRecord) -> bool {
    earlier.run == job.run && job.attempt.is_some() && earlier.attempt > job.attempt
}

/// Whether the last report passed the present head, and this job has not failed on it since.
fn has_head_passed(job: &Job, pull: &Pull, earlier: &ReportRecord) -> bool {
    let head = &pull.head.sha;
    let has_failed =
        job.head == *head && job.state == JobState::Failed && !is_superseded(job, earlier);
    earlier.head == *head && !earlier.failed && !has_failed
}

/// The artifact, or in its place the reason why it cannot be this job's.
fn if_of_this_job(artifact: Artifact, job: &Job) -> Result<Artifact> {
    if let Some(head) = &artifact.origin.head
        && *head != job.head
    {
        return Ok(Artifact::flawed(Flaw::OtherCommit(head.clone())));
    }
    let Some(attempt) = artifact.earlier_attempt(job) else {
        return Ok(artifact);
    };
    match (job.state == JobState::Succeeded, artifact.is_green()) {
        (true, true) | (false, false) => Ok(artifact),
        (false, true) => Ok(Artifact::flawed(Flaw::EarlierAttempt(attempt))),
        // To report a failure would be wrong, and nothing here proves a success.
        (true, false) => bail!(
            "the job succeeded, but the artifact is that of attempt {attempt}, which did not; put \
             the attempt in the artifact's name, as in `agent-dev-logs-${{{{ github.run_attempt }}}}` \
             (the example workflows show how), or push a commit"
        ),
    }
}

pub fn is_for_default_branch(pull: &Pull) -> bool {
    let default = pull
        .base
        .repo
        .as_ref()
        .and_then(|repo| repo.default_branch.as_ref());
    default.is_none_or(|default| *default == pull.base.name)
}

/// Whether skflow opened it. The login cannot tell, as that may have been done with another token;
/// but only a writer has a branch in this repository.
fn is_own(pull: &Pull) -> bool {
    !pull.is_from_fork()
        && Parts::of(&pull.body).is_some_and(|parts| parts.kind == PullRecord::KIND)
}

/// The agent may run as an App, or as the author of its own pull request, while the report has the
/// job's token. Believing such a record can only keep the label on.
fn is_agent_waiting(now: &Snapshot) -> bool {
    let mut seen = Vec::new();
    for comment in now.comments.iter().rev() {
        let author = &comment.user;
        let may_be_agent = author.is_bot()
            || now.own.wrote(comment)
            || (is_own(&now.pull) && author.login == now.pull.user.login);
        // Of each author's records of one kind, only the newest counts.
        if may_be_agent
            && let Some(parts) = Parts::of(&comment.body)
            && parts.kind != ReportRecord::KIND
            && !seen.contains(&(&author.login, parts.kind))
        {
            if parts.holds() {
                return true;
            }
            seen.push((&author.login, parts.kind));
        }
    }
    false
}
