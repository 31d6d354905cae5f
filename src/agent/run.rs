//! One trigger, from the first snapshot to its turns.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::apply::{self, Applied};
use super::decide::{self, Route};
use super::own_workflow::Subscriptions;
use super::snapshot::{Opening, Reader, Snapshot};
use super::subject::{self, Subject};
use super::turn::{Transition, Writes};
use super::turns::take_turns;
use crate::config::Settings;
use crate::github::runner::Outcome;
use crate::github::trigger::Trigger;
use crate::github::{GitHub, IssueRef, Labels, OwnLogins};
use crate::process::Cancel;
use crate::repo::Project;

/// After a cancel, skflow tells the issue and ends within five seconds.
const TIME_TO_REPORT: Duration = Duration::from_secs(3);
const TIME_TO_UNLABEL: Duration = Duration::from_millis(1_000);

/// Handles a trigger on `page`, which is an issue or a pull request. `opening` is what has been
/// read of an issue already.
pub async fn handle(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    page: &IssueRef,
    trigger: &Trigger,
    opening: Option<Result<Opening>>,
) -> Result<Outcome> {
    let reader = Reader {
        github,
        settings,
        trigger,
        issue: page,
        default_branch: project.origin().default_branch.as_deref(),
    };
    let cancel = Cancel::listen()?;
    let overdue = async {
        let signal = cancel.wait().await;
        tokio::time::sleep(TIME_TO_REPORT).await;
        signal
    };
    tokio::select! {
        outcome = route(reader, opening, project, &cancel) => outcome,
        signal = overdue => {
            let _ = tokio::time::timeout(TIME_TO_UNLABEL, give_up(reader)).await;
            Err(anyhow!("interrupted by {signal} while GitHub was not answering"))
        }
    }
}

/// For another mode's command. If that may not go ahead, this tells the maintainer why and gives
/// the outcome.
pub async fn turn_away(
    github: &GitHub,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Option<Outcome>> {
    let reader = Reader {
        github,
        settings,
        trigger,
        issue,
        default_branch: None,
    };
    let snapshot = reader.read().await?;
    let situation = reader.situation(&snapshot);
    let Some(why) = decide::gate(situation) else {
        return Ok(None);
    };
    let transition = decide::decline(&why, situation);
    Ok(Some(without_turn(reader, &snapshot, transition).await?))
}

/// The last thing to try when GitHub is too slow for a report.
async fn give_up(reader: Reader<'_>) -> Result<Applied> {
    let working = &reader.settings.agent.labels.working;
    let mut change = Labels::from_iter([working]).change();
    change.set(working, false);
    let writes = Writes {
        labels: vec![(reader.trigger.number, change)],
        ..Writes::default()
    };
    apply::apply(reader, &OwnLogins::of_the_job(), writes).await
}

async fn route(
    on_page: Reader<'_>,
    opening: Option<Result<Opening>>,
    project: &Project,
    cancel: &Cancel,
) -> Result<Outcome> {
    let Subject {
        issue,
        mut snapshot,
    } = match opening {
        Some(opening) => Subject {
            issue: on_page.issue.clone(),
            snapshot: on_page.read_after(async { opening }).await?,
        },
        None => subject::read(on_page).await?,
    };
    if !on_page.github.has_token() && !snapshot.issue.is_pull_request() {
        snapshot.branch = on_page.assumed_branch(project);
    }
    if on_page.trigger.is_checks() && snapshot.will_hear_more() {
        snapshot.subscriptions = Subscriptions::read(project).await;
    }
    let trigger = decide::as_meant(on_page.situation(&snapshot));
    let reader = Reader {
        issue: &issue,
        trigger: &trigger,
        ..on_page
    };
    let situation = reader.situation(&snapshot);
    let transition = match decide::route(situation) {
        Route::Take(assignment) => {
            return take_turns(reader, project, *assignment, snapshot, cancel).await;
        }
        Route::Decline(why) => decide::decline(&why, situation),
        Route::Spent => decide::already_handled(situation),
        Route::Await => decide::await_checks(situation),
        Route::Stop(why, approval) => decide::stop(&why, &approval, situation),
        Route::Ready => {
            let reviewer = decide::reviewer(situation);
            let handover = apply::hand_over(reader, &snapshot, reviewer).await?;
            decide::ready(&handover, situation)
        }
    };
    without_turn(reader, &snapshot, transition).await
}

/// Applies a transition that has no turn behind it, and so nothing to save if it fails.
async fn without_turn(
    reader: Reader<'_>,
    snapshot: &Snapshot,
    transition: Transition,
) -> Result<Outcome> {
    let applied = apply::apply(reader, &snapshot.own, transition.writes).await?;
    applied.rest?;
    Ok(apply::with_link(
        transition.outcome,
        applied.comment.as_ref(),
        reader,
    ))
}
