//! Which issue a trigger is about. On skflow's own pull request that is the issue that it was opened
//! for, whose switch, plan and budget apply. Anywhere else it is the page itself.

use anyhow::Result;

use super::snapshot::{Reader, Snapshot, issue_named_in};
use crate::github::trigger::{Cause, Trigger, issue_of_branch};
use crate::github::{ApiError, Issue, IssueRef};

pub struct Subject {
    pub issue: IssueRef,
    pub snapshot: Snapshot,
}

pub async fn read(on_page: Reader<'_>) -> Result<Subject> {
    let trigger = on_page.trigger;
    let of_page = async {
        Ok(Subject {
            issue: on_page.issue.clone(),
            snapshot: on_page.read().await?,
        })
    };
    if !may_be_on_own_pull(trigger) || !on_page.github.has_token() {
        return of_page.await;
    }
    // Where the event suggests an issue, that saves asking for the pull request first.
    let suggested = match &trigger.branch {
        Some(branch) => issue_of_branch(branch, on_page.settings),
        None => trigger
            .issue
            .as_ref()
            .and_then(|it| issue_named_in(&it.body)),
    };
    if let Some(subject) = confirm(suggested, on_page).await? {
        return Ok(subject);
    }
    if trigger.branch.is_some() {
        return of_page.await;
    }
    let of_branch = async {
        match on_page.github.pull(on_page.issue).await {
            Ok(pull) => confirm(issue_of_branch(&pull.head.name, on_page.settings), on_page).await,
            Err(error) if is_absent(&error) => Ok(None),
            Err(error) => Err(error),
        }
    };
    let (of_branch, of_page) = tokio::join!(of_branch, of_page);
    match of_branch? {
        Some(subject) => Ok(subject),
        None => of_page,
    }
}

/// A switch or a state's label is about the page that has it, and a button is a command like any
/// other. A terminal does not tell whether its number is an issue's or a pull request's.
fn may_be_on_own_pull(trigger: &Trigger) -> bool {
    match trigger.cause {
        Cause::Terminal => trigger.is_written(),
        Cause::Comment { .. } | Cause::Review { .. } | Cause::Button(_) | Cause::PullChanged => {
            trigger.issue.as_ref().is_some_and(Issue::is_pull_request)
        }
        Cause::Label(_) | Cause::ManualRun { .. } | Cause::Checks { .. } => false,
    }
}

/// A fork may give its branch any name, and its author may write any body. So the issue counts only
/// if this pull request is among those from its branch.
async fn confirm(number: Option<u64>, on_page: Reader<'_>) -> Result<Option<Subject>> {
    let pull = on_page.trigger.number;
    let issue = match number {
        Some(number) if number != pull => on_page.issue.repo.issue(number),
        _ => return Ok(None),
    };
    let on_issue = Reader {
        issue: &issue,
        ..on_page
    };
    let snapshot = match on_issue.read().await {
        Err(error) if is_absent(&error) => return Ok(None),
        snapshot => snapshot?,
    };
    let branch = snapshot.branch.as_ref();
    if branch.is_some_and(|it| it.pull(pull).is_some()) {
        Ok(Some(Subject { issue, snapshot }))
    } else {
        Ok(None)
    }
}

fn is_absent(error: &anyhow::Error) -> bool {
    ApiError::status_of(error) == Some(404)
}
