//! Whether a run is reported, and what that does to the pull request. Nothing here reads or writes.

use anyhow::Result;

use super::artifact::Artifact;
use super::comment;
use super::status::ReportRecord;
use crate::config::Settings;
use crate::github::sticky::{self, Body, Parts, PullRecord, Record};
use crate::github::{Comment, LabelChange, OwnLogins, Pull};
use crate::markdown::Safe;
use crate::repo::Sha;

/// The run of the checks that is reported.
pub struct Run {
    pub id: u64,
    pub url: Option<String>,
    /// The commit that was checked.
    pub head: Sha,
    /// How the job ended, in GitHub's words.
    pub result: String,
}

/// The pull request as it is now.
pub struct Snapshot {
    pub pull: Pull,
    pub comments: Vec<Comment>,
    pub own: OwnLogins,
}

pub enum Decision<'a> {
    Skip(String),
    Publish(Box<Publication<'a>>),
}

pub struct Publication<'a> {
    pub passed: bool,
    pub visible: Safe,
    pub body: Body,
    pub existing: Option<&'a Comment>,
    pub labels: LabelChange,
    /// The record claims the label from before it goes on until after it is off, so a run that dies orphans none.
    pub labels_first: bool,
}

pub fn decide<'a>(
    run: &Run,
    artifact: &Artifact,
    now: &'a Snapshot,
    settings: &Settings,
) -> Result<Decision<'a>> {
    if let Some(reason) = reason_to_skip(run, &now.pull) {
        return Ok(Decision::Skip(reason));
    }
    let (existing, earlier) = match sticky::find::<ReportRecord>(&now.comments, &now.own)? {
        Some(report) => (Some(report.comment), report.record),
        None => (None, ReportRecord::default()),
    };
    if run.result == "cancelled" && earlier.head == run.head && earlier.run > run.id {
        return Ok(Decision::Skip(
            "this run was cancelled, and a newer one has reported on the same commit".into(),
        ));
    }

    let names = &settings.agent.labels;
    let passed = run.result == "success" && artifact.is_green();
    let was_held = now.pull.labels.has(&names.needs_human);
    let releases = passed && earlier.hold && !is_agent_waiting(now);
    let mut labels = now.pull.labels.change();
    labels
        .set(&names.dev_checks, passed)
        .set(&names.needs_human, !passed || (was_held && !releases));

    let hold = !passed && (earlier.hold || !was_held);
    let record = ReportRecord {
        hold,
        failed: !passed,
        head: run.head.clone(),
        run: run.id,
    };
    let visible = comment::report(run, artifact, passed);
    let body = Body::new(None, &record, &visible)?;
    Ok(Decision::Publish(Box::new(Publication {
        passed,
        visible,
        body,
        existing,
        labels,
        labels_first: releases,
    })))
}

fn reason_to_skip(run: &Run, pull: &Pull) -> Option<String> {
    if !pull.is_open() {
        Some("the pull request is closed".into())
    } else if !is_for_default_branch(pull) {
        Some(format!(
            "the pull request is for `{}`, not for the default branch",
            pull.base.name
        ))
    } else if pull.head.sha != run.head {
        Some("the results are for an outdated head; the run for the newest commit reports".into())
    } else if pull.draft && !is_own(pull) {
        Some("the pull request is a draft".into())
    } else {
        None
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

/// Whether skflow opened it. The login cannot tell, as that may have been done with another token; but only a
/// writer has a branch in this repository.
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
