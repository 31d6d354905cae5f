//! Finding the issue that a step already has, so that it gets no second one.
//!
//! GitHub's lists trail its writes by seconds, but an issue can be read by its number at once.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::errors::needs_a_person;
use super::record::StepMarker;
use crate::github::sticky::Parts;
use crate::github::{ApiError, GitHub, Issue, Login, RepoName, segment};

/// Once this many numbers in a row are free, all higher ones are taken to be free too.
const FREE_IN_A_ROW: u64 = 3;
/// Limits the search in a repository whose newest issues were all deleted.
const MOST_ROUNDS: u64 = 30;

/// What a repository has under an issue number.
enum Number {
    Free,
    Issue(Box<Issue>),
    /// Deleted, transferred, or a pull request that the token may not read.
    Unreadable,
}

/// The issues that `author` opened in `repo`, up to this moment.
pub async fn issues_by(github: &GitHub, repo: &RepoName, author: &Login) -> Result<Vec<Issue>> {
    let by_anybody = format!("/repos/{repo}/issues?state=all");
    let by_author = format!("{by_anybody}&creator={}", segment(author.as_str()));
    let (mut issues, newest) = tokio::try_join!(
        github.list(&by_author),
        github.get::<Vec<Issue>>(&by_anybody)
    )?;
    let mut last = newest.iter().map(|issue| issue.number).max().unwrap_or(0);
    issues.extend(newest);
    for _ in 0..MOST_ROUNDS {
        let numbers = (1..=FREE_IN_A_ROW).map(|ahead| read(github, repo, last + ahead));
        let numbers = try_join_all(numbers).await?;
        if numbers.iter().all(|number| matches!(number, Number::Free)) {
            break;
        }
        for number in numbers {
            if let Number::Issue(issue) = number {
                issues.push(*issue);
            }
        }
        last += FREE_IN_A_ROW;
    }
    // Anybody can copy a marker into an issue of their own, so only the author's issues count.
    issues.retain(|issue: &Issue| issue.user.login == *author && !issue.is_pull_request());
    issues.sort_by_key(|issue| issue.number);
    Ok(issues)
}

async fn read(github: &GitHub, repo: &RepoName, number: u64) -> Result<Number> {
    match github.issue(&repo.issue(number)).await {
        Ok(issue) if issue.number == number => Ok(Number::Issue(Box::new(issue))),
        Ok(_) => Ok(Number::Unreadable),
        Err(error) if ApiError::status_of(&error) == Some(404) => Ok(Number::Free),
        Err(error) if needs_a_person(&error) => Ok(Number::Unreadable),
        Err(error) => Err(error),
    }
}

/// The first of `issues` that was opened for this step.
pub fn find_marked(issues: &[Issue], marker: &StepMarker) -> Result<Option<Issue>> {
    for issue in issues {
        if let Some(parts) = Parts::of(&issue.body)
            && let Some(found) = parts.record::<StepMarker>()?
            && found.serves(marker)
        {
            return Ok(Some(issue.clone()));
        }
    }
    Ok(None)
}

/// Looks for the issue after the request to open it got no reply. Discussions use up numbers that
/// read as free, which can end the search too early. So if nothing is found, the list gets `lag` to
/// catch up.
pub async fn after_lost_reply(
    github: &GitHub,
    repo: &RepoName,
    author: &Login,
    marker: &StepMarker,
    lag: Duration,
) -> Result<Option<Issue>> {
    if let Some(issue) = find_marked(&issues_by(github, repo, author).await?, marker)? {
        return Ok(Some(issue));
    }
    tokio::time::sleep(lag).await;
    find_marked(&issues_by(github, repo, author).await?, marker)
}
