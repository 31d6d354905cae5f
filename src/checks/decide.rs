//! Whether a run is reported, and what that does to the pull request. Nothing here reads or writes.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::artifact::Artifact;
use super::comment;
use crate::config::Settings;
use crate::github::sticky::{self, Body, Parts, kind};
use crate::github::{Comment, LabelChange, Pull};
use crate::markdown::Safe;

/// The run of the checks that is reported.
pub struct Run {
    pub id: u64,
    pub url: Option<String>,
    /// The commit that was checked.
    pub head: String,
    /// How the job ended, in GitHub's words.
    pub result: String,
}

/// The pull request as it is now.
pub struct Snapshot {
    pub pull: Pull,
    pub comments: Vec<Comment>,
    /// Whose token the report has.
    pub login: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The report itself put `needs_human` on, so it may take it off.
    hold: bool,
    failed: bool,
    head: String,
    run: u64,
}

impl sticky::Record for Record {
    const KIND: &'static str = kind::CHECKS;
    const VERSION: u32 = 1;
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
    let (existing, earlier) = sticky::find::<Record>(&now.comments, &now.login)?.unzip();
    let earlier = earlier.flatten().unwrap_or_default();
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
    let record = Record {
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
    if pull.state == "closed" {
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
    let same_repository = pull
        .head
        .repo
        .as_ref()
        .zip(pull.base.repo.as_ref())
        .is_some_and(|(a, b)| a.id == b.id);
    same_repository && Parts::of(&pull.body).is_some_and(|parts| parts.kind == kind::PULL)
}

/// The agent may run as an App, or as the author of its own pull request, while the report has the job's token.
fn is_agent_waiting(now: &Snapshot) -> bool {
    let bots = now
        .comments
        .iter()
        .filter(|comment| comment.user.is_bot())
        .map(|comment| &comment.user.login);
    let mut logins: Vec<_> = bots
        .chain([&now.login])
        .chain(is_own(&now.pull).then_some(&now.pull.user.login))
        .collect();
    logins.sort();
    logins.dedup();
    logins
        .iter()
        .any(|login| sticky::is_held_by(kind::THREAD, &now.comments, login))
}
