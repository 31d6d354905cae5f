//! Opening the pull request, and keeping its description true.

use anyhow::Result;

use super::describe::Description;
use crate::agent::snapshot::Branch;
use crate::agent::turn::PullLink;
use crate::github::commits::branch_path;
use crate::github::{ApiError, GitHub, NewPull, Pull, RepoName, segment, server_url};

/// How much of the title and of the body a link carries, since browsers limit its length.
const PREFILLED_CHARS: usize = 80;

pub async fn open(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    description: &Description<'_>,
) -> Result<PullLink> {
    let mut pull = NewPull {
        head: &branch.name,
        base: &branch.base,
        title: &description.title(),
        body: &description.body()?,
        is_draft: true,
    };
    let mut opened = github.open_pull(repo, &pull).await;
    // Some plans have no drafts in private repositories.
    if let Err(error) = &opened
        && ApiError::says(error, "Draft pull requests are not supported")
    {
        pull.is_draft = false;
        opened = github.open_pull(repo, &pull).await;
    }
    match opened {
        Ok(opened) => Ok(PullLink::Open {
            url: opened.html_url,
        }),
        Err(error) if ApiError::says(&error, "not permitted to create") => Ok(PullLink::ToOpen {
            form_url: form_url(repo, branch, description),
        }),
        Err(error) => {
            Err(error.context("the commit is pushed, but the pull request could not be opened"))
        }
    }
}

/// GitHub's form for a new pull request, filled in.
fn form_url(repo: &RepoName, branch: &Branch, description: &Description<'_>) -> String {
    let start_of = |text: &str| segment(&text.chars().take(PREFILLED_CHARS).collect::<String>());
    format!(
        "{}/{repo}/compare/{}...{}?quick_pull=1&title={}&body={}",
        server_url(),
        branch_path(&branch.base),
        branch_path(&branch.name),
        start_of(&description.title()),
        start_of(description.link_line(description.is_finished()).as_str()),
    )
}

pub async fn update(
    github: &GitHub,
    repo: &RepoName,
    pull: &Pull,
    description: &Description<'_>,
) -> Result<PullLink> {
    if description.updated(&pull.body).is_some() {
        // A person may have edited it while the commit was being made.
        let number = repo.issue(pull.number);
        if let Some(body) = description.updated(&github.pull(&number).await?.body) {
            github.describe_pull(&number, &body).await?;
        }
    }
    Ok(PullLink::Open {
        url: pull.html_url.clone(),
    })
}
