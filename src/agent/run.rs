//! One trigger, from the first snapshot to its turns.

use std::time::Duration;

use anyhow::{Result, anyhow};

use super::apply::{self, Applied};
use super::decide::{self, Route};
use super::snapshot::{Reader, Snapshot};
use super::turn::Transition;
use super::turns::take_turns;
use crate::config::Settings;
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Command, GitHub, Issue, IssueRef, Labels, OwnLogins};
use crate::process::Cancel;
use crate::repo::Project;

/// After a cancel, skflow tells the issue and ends within five seconds.
const TIME_TO_REPORT: Duration = Duration::from_secs(3);
const TIME_TO_UNLABEL: Duration = Duration::from_millis(1_000);

/// Handles a trigger on `page`, which is an issue or a pull request.
pub async fn handle(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    page: &IssueRef,
    trigger: &Trigger,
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
        outcome = route(reader, project, &cancel) => outcome,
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
    Ok(Some(skip(reader, &snapshot, transition).await?))
}

/// The last thing to try when GitHub is too slow for a report.
async fn give_up(reader: Reader<'_>) -> Result<Applied> {
    let working = &reader.settings.agent.labels.working;
    let mut change = Labels::from_iter([working]).change();
    change.set(working, false);
    let labels = [(reader.trigger.number, change)];
    apply::apply(reader, &OwnLogins::of_the_job(), None, &labels).await
}

async fn route(on_page: Reader<'_>, project: &Project, cancel: &Cancel) -> Result<Outcome> {
    let (issue, snapshot) = match read_follow_up(on_page).await? {
        Some(found) => found,
        None => (on_page.issue.clone(), on_page.read().await?),
    };
    let reader = Reader {
        issue: &issue,
        ..on_page
    };
    let situation = reader.situation(&snapshot);
    match decide::route(situation) {
        Route::Decline(why) => skip(reader, &snapshot, decide::decline(&why, situation)).await,
        Route::Spent => skip(reader, &snapshot, decide::repair(situation)).await,
        Route::Take(assignment) => take_turns(reader, project, *assignment, snapshot, cancel).await,
    }
}

/// `/agent code` on one of skflow's pull requests is about its issue, whose switch, plan and budget
/// apply. So is a retry of that.
async fn read_follow_up(on_page: Reader<'_>) -> Result<Option<(IssueRef, Snapshot)>> {
    let Reader {
        github,
        trigger,
        settings,
        ..
    } = on_page;
    let is_command_on_pull = matches!(trigger.cause, Cause::Comment { .. })
        && matches!(trigger.command, Command::Code | Command::Retry)
        && trigger.issue.as_ref().is_some_and(Issue::is_pull_request);
    if !is_command_on_pull || !github.has_token() {
        return Ok(None);
    }
    let pull = github.pull(on_page.issue).await?;
    let prefix = &settings.cody.pull_request.branch_prefix;
    let issue = match pull.head.name.strip_prefix(prefix).map(str::parse) {
        // A fork may give its branch any name.
        Some(Ok(number)) if !pull.is_from_fork() && number != pull.number => {
            on_page.issue.repo.issue(number)
        }
        _ => return Ok(None),
    };
    let reader = Reader {
        issue: &issue,
        ..on_page
    };
    let snapshot = reader.read().await?;
    if !decide::is_follow_up(reader.situation(&snapshot)) {
        return Ok(None);
    }
    Ok(Some((issue, snapshot)))
}

/// Applies a transition that has no turn behind it, and so nothing to save if it fails.
async fn skip(reader: Reader<'_>, snapshot: &Snapshot, transition: Transition) -> Result<Outcome> {
    let applied = apply::apply(
        reader,
        &snapshot.own,
        transition.comment,
        &transition.labels,
    )
    .await?;
    applied.labels?;
    Ok(apply::with_link(
        transition.outcome,
        applied.comment.as_ref(),
        reader,
    ))
}
