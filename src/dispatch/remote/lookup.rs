//! Finding the issue that a step already has, so that it gets no second one.
//!
//! GitHub's lists trail its writes by seconds, but an issue can be read by its number at once.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;

use super::record::StepMarker;
use super::trouble::needs_a_person;
use crate::github::sticky::Parts;
use crate::github::{ApiError, GitHub, Issue, Login, RepoName, segment};

/// How many numbers in a row must be free before the rest is taken to be.
const FREE_IN_A_ROW: u64 = 3;
/// For a repository whose newest issues were all deleted.
const MOST_ROUNDS: u64 = 30;

enum Number {
    Free,
    Issue(Box<Issue>),
    /// Deleted, transferred, or a pull request that the token may not read.
    Spent,
}

/// The issues that `author` opened in `repo`, up to this moment.
pub async fn issues_by(github: &GitHub, repo: &RepoName, author: &Login) -> Result<Vec<Issue>> {
    let everybodys = format!("/repos/{repo}/issues?state=all");
    let own = format!("{everybodys}&creator={}", segment(author.as_str()));
    let (mut issues, newest) =
        tokio::try_join!(github.list(&own), github.get::<Vec<Issue>>(&everybodys))?;
    let mut last = newest.iter().map(|issue| issue.number).max().unwrap_or(0);
    issues.extend(newest);
    for _ in 0..MOST_ROUNDS {
        let numbers = (1..=FREE_IN_A_ROW).map(|step| read(github, repo, last + step));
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
    // Anybody else's marker is a copy.
    issues.retain(|issue: &Issue| issue.user.login == *author && !issue.is_pull_request());
    issues.sort_by_key(|issue| issue.number);
    Ok(issues)
}

async fn read(github: &GitHub, repo: &RepoName, number: u64) -> Result<Number> {
    match github.issue(&repo.issue(number)).await {
        Ok(issue) if issue.number == number => Ok(Number::Issue(Box::new(issue))),
        Ok(_) => Ok(Number::Spent),
        Err(error) if ApiError::status_of(&error) == Some(404) => Ok(Number::Free),
        Err(error) if needs_a_person(&error) => Ok(Number::Spent),
        Err(error) => Err(error),
    }
}

/// The first of `issues` that was opened for this step.
pub fn marked(issues: &[Issue], marker: &StepMarker) -> Result<Option<Issue>> {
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

/// After a request to open the issue got no reply. Discussions take numbers that read as free, so
/// where nothing is found, the list gets time to catch up.
pub async fn after_lost_reply(
    github: &GitHub,
    repo: &RepoName,
    author: &Login,
    marker: &StepMarker,
    lag: Duration,
) -> Result<Option<Issue>> {
    if let Some(issue) = marked(&issues_by(github, repo, author).await?, marker)? {
        return Ok(Some(issue));
    }
    tokio::time::sleep(lag).await;
    marked(&issues_by(github, repo, author).await?, marker)
}
