//! One event, start to end: read a snapshot, route, think, and write the comment before the labels.

mod coding;
mod contract;
mod job;
mod labels;
mod one_turn;
mod post;
mod preflight;
mod prompt;
mod record;
mod route;
mod run;
mod snapshot;
mod step;
mod think;
mod thread;
mod wording;

use std::time::Duration;

use anyhow::{Result, anyhow};

pub use one_turn::{Context, Inputs, one_turn};
pub use preflight::preflight;
pub use thread::Thread;

use self::job::Job;
use self::route::Route;
use self::snapshot::Snapshot;
use crate::config::Settings;
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Command, Trigger};
use crate::github::{GitHub, IssueRef, Labels};
use crate::process::interruption;
use crate::repo::Project;

/// The runner kills a cancelled step after ten seconds.
const TIME_TO_REPORT: Duration = Duration::from_secs(5);
const TIME_TO_UNLABEL: Duration = Duration::from_secs(2);

/// Handles a trigger on an issue or a pull request.
pub async fn handle(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Outcome> {
    let (issue, trigger) = redirect(github, settings, issue, trigger).await?;
    let (signal, deadline) = (interruption()?, interruption()?);
    let work = async {
        let snapshot = Snapshot::read(github, &issue, &trigger, settings).await?;
        let route = route::route(&trigger, &snapshot, settings);
        let mut job = Job::new(github, project, settings, &issue, &trigger, snapshot);
        match route {
            Route::Decline(decline) => job.decline(decline).await,
            Route::Spent => job.repair().await,
            Route::Take(step) => Ok(job.run(step, signal).await),
        }
    };
    let overdue = async {
        let name = deadline.await;
        tokio::time::sleep(TIME_TO_REPORT).await;
        name
    };
    tokio::select! {
        outcome = work => outcome,
        name = overdue => {
            let working = &settings.agent.labels.working;
            let present: Labels = [working].into_iter().collect();
            let _ = tokio::time::timeout(TIME_TO_UNLABEL, github.change_labels(&issue, present.change().set(working, false))).await;
            Err(anyhow!("interrupted by {name} while GitHub was not answering"))
        }
    }
}

/// For another mode's command: `None` if it may go ahead, or else the skip, of which a maintainer has been told.
pub async fn admit(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Option<Outcome>> {
    let snapshot = Snapshot::read(github, issue, trigger, settings).await?;
    let Some(decline) = route::gate(&snapshot, settings) else {
        return Ok(None);
    };
    Job::new(github, project, settings, issue, trigger, snapshot)
        .decline(decline)
        .await
        .map(Some)
}

/// `/agent code` on one of skflow's pull requests is a command on its issue, whose switch, plan and budget apply.
async fn redirect(
    github: &GitHub,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<(IssueRef, Trigger)> {
    let on_pull = trigger
        .seen
        .as_ref()
        .is_some_and(|seen| seen.is_pull_request())
        && matches!(trigger.cause, Cause::Comment { .. });
    if on_pull
        && trigger.command == Command::Code
        && github.has_token()
        && let Some(behind) = coding::issue_of_pull(github, issue, settings).await?
    {
        return Ok((
            behind,
            Trigger {
                seen: None,
                ..trigger.clone()
            },
        ));
    }
    Ok((issue.clone(), trigger.clone()))
}
