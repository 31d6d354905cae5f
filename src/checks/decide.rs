//! Whether a run is reported, and what that does to the pull request. Nothing here reads or writes.

use std::collections::HashSet;

use anyhow::{Result, bail};

use super::artifact::{Artifact, Problem};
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
    /// Nothing is reported, but the label would claim that the head has passed, which it has not.
    TakeLabelOff {
        reason: String,
        labels: LabelChange,
    },
    Publish(Box<Publication<'a>>),
}

pub struct Publication<'a> {
    /// One line for the job's log.
    pub verdict: String,
    pub visible: Safe,
    pub body: Body,
    pub existing: Option<&'a Comment>,
    pub labels: LabelChange,
    /// Set when `needs_human` comes off. The record says that the report owns that label, so it is
    /// written before the label goes on and after the label comes off. Otherwise a run that dies in
    /// between would leave a label that no later report takes off.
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
    let (existing, last_report) = match sticky::find::<ReportRecord>(&now.comments, &now.own)? {
        Some(report) => (Some(report.comment), report.record),
        None => (None, ReportRecord::default()),
    };
    let names = &settings.agent.labels;
    let mut labels = now.pull.labels.change();

    if let Some(reason) = reason_not_to_report(job, &now.pull, &last_report) {
        if !now.pull.labels.has(&names.dev_checks) || has_head_passed(job, &now.pull, &last_report)
        {
            return Ok(Decision::Skip(reason));
        }
        labels.set(&names.dev_checks, false);
        let reason = format!("took {} off: {reason}", names.dev_checks);
        return Ok(Decision::TakeLabelOff { reason, labels });
    }

    let artifact = without_foreign_results(artifact, job)?;
    let passed = job.state == JobState::Succeeded && artifact.is_green();
    let had_needs_human = now.pull.labels.has(&names.needs_human);
    // The report takes the label off only if it put it on, and the agent does not need it.
    let releases_hold = passed && last_report.hold && !is_agent_waiting(now);
    labels.set(&names.dev_checks, passed);
    if !passed {
        labels.set(&names.needs_human, true);
    } else if releases_hold {
        labels.set(&names.needs_human, false);
    }

    let record = ReportRecord {
        hold: !passed && (last_report.hold || !had_needs_human),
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
        labels_first: releases_hold,
    })))
}

fn reason_not_to_report(job: &Job, pull: &Pull, last_report: &ReportRecord) -> Option<String> {
    if let JobState::NotRun(reason) = job.state {
        Some(reason.into())
    } else if !is_for_default_branch(pull) {
        Some(format!(
            "the pull request is for `{}`, not for the default branch",
            pull.base.name
        ))
    } else if pull.head.sha != job.head {
        Some("the results are for an outdated head; the run for the newest commit reports".into())
    } else if pull.draft && !is_opened_by_skflow(pull) {
        Some("the pull request is a draft".into())
    } else if is_replaced_by_newer_run(job, last_report) {
        Some("this run was cancelled, and a newer one has reported on the same commit".into())
    } else if has_later_attempt(job, last_report) {
        Some("a later attempt of this run has reported".into())
    } else {
        None
    }
}

fn is_replaced_by_newer_run(job: &Job, last_report: &ReportRecord) -> bool {
    job.state == JobState::Cancelled && last_report.head == job.head && last_report.run > job.run
}

fn has_later_attempt(job: &Job, last_report: &ReportRecord) -> bool {
    last_report.run == job.run && job.attempt.is_some() && last_report.attempt > job.attempt
}

/// Whether the last report passed the present head, and this job has not failed on it since.
fn has_head_passed(job: &Job, pull: &Pull, last_report: &ReportRecord) -> bool {
    let head = &pull.head.sha;
    let has_failed =
        job.head == *head && job.state == JobState::Failed && !has_later_attempt(job, last_report);
    last_report.head == *head && !last_report.failed && !has_failed
}

/// Results of another commit, or of an earlier attempt that ended otherwise, are replaced by a note
/// that says so.
fn without_foreign_results(artifact: Artifact, job: &Job) -> Result<Artifact> {
    if let Some(head) = &artifact.provenance.head
        && *head != job.head
    {
        return Ok(Artifact::with_problem(Problem::OtherCommit(head.clone())));
    }
    let Some(attempt) = artifact.earlier_attempt(job) else {
        return Ok(artifact);
    };
    let job_succeeded = job.state == JobState::Succeeded;
    if job_succeeded == artifact.is_green() {
        return Ok(artifact);
    }
    if job_succeeded {
        // To report a failure would be wrong, and nothing here proves a success.
        bail!(
            "the job succeeded, but the artifact is that of attempt {attempt}, which did not; put \
             the attempt in the artifact's name, as in `agent-dev-logs-${{{{ github.run_attempt }}}}` \
             (the example workflows show how), or push a commit"
        );
    }
    Ok(Artifact::with_problem(Problem::EarlierAttempt(attempt)))
}

/// An event that does not name the default branch is given the benefit of the doubt.
pub fn is_for_default_branch(pull: &Pull) -> bool {
    if let Some(repo) = &pull.base.repo
        && let Some(default_branch) = &repo.default_branch
    {
        return *default_branch == pull.base.name;
    }
    true
}

/// The author's login cannot tell, because the agent may have another token than the report. The
/// record in the body can be believed, since only a writer can have a branch in this repository.
fn is_opened_by_skflow(pull: &Pull) -> bool {
    !pull.is_from_fork()
        && Parts::of(&pull.body).is_some_and(|parts| parts.kind == PullRecord::KIND)
}

/// Whether one of the agent's comments says that it waits for a person.
///
/// The report has the job's token, while the agent may run as an App or with the token that opened
/// the pull request, so those authors count too. A forged record can only keep the label on.
fn is_agent_waiting(now: &Snapshot) -> bool {
    let mut seen = HashSet::new();
    for comment in now.comments.iter().rev() {
        let author = &comment.user;
        let may_be_agent = author.is_bot()
            || now.own.wrote(comment)
            || (is_opened_by_skflow(&now.pull) && author.login == now.pull.user.login);
        if !may_be_agent {
            continue;
        }
        let Some(parts) = Parts::of(&comment.body) else {
            continue;
        };
        // Of each author's records of one kind, only the newest counts.
        let is_newest = seen.insert((author.login.as_str().to_lowercase(), parts.kind));
        if is_newest && parts.kind != ReportRecord::KIND && parts.holds() {
            return true;
        }
    }
    false
}
