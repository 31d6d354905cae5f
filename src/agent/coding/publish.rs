//! The overlay as a commit, and the commit as a pull request.

use anyhow::{Context, Result};

use super::{Branch, Description};
use crate::console;
use crate::github::commits::{Blob, TreeEntry, branch_path};
use crate::github::{ApiError, GitHub, Pull, RepoName, segment, server_url};
use crate::repo::{Content, File, Mode, Overlay};

pub enum Published {
    NoChange,
    Pull {
        url: String,
    },
    /// The branch is there, and a person has to open the pull request.
    Forbidden {
        compare_url: String,
    },
}

/// Without an overlay, the commit is on the branch already.
pub async fn publish(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    overlay: Option<&Overlay>,
    description: &Description<'_>,
) -> Result<Published> {
    let overlay = overlay.filter(|overlay| !overlay.changes().is_empty());
    if overlay.is_none() && branch.committed.is_none() && (branch.pull.is_some() || !branch.exists)
    {
        return Ok(Published::NoChange);
    }
    let compare_url = format!(
        "{}/{repo}/compare/{}...{}?quick_pull=1&title={}&body={}",
        server_url(),
        branch_path(&branch.base),
        branch_path(&branch.name),
        segment(&description.title().chars().take(80).collect::<String>()),
        segment(
            &description
                .standing(description.is_finished)
                .as_str()
                .chars()
                .take(80)
                .collect::<String>()
        ),
    );
    if github.is_dry_run() {
        let diff = overlay.map(Overlay::diff).transpose()?.unwrap_or_default();
        console::print(&format!(
            "Would commit to {}:\n\n{}\n\n{diff}\n",
            branch.name,
            description.commit_message()
        ));
        branch.pull.is_none().then(|| {
            console::print(&format!(
                "Would open a draft pull request: {}",
                description.title()
            ))
        });
        return Ok(Published::Pull {
            url: branch
                .pull
                .as_ref()
                .map(|pull| pull.html_url.clone())
                .unwrap_or_default(),
        });
    }
    if let Some(overlay) = overlay {
        commit(github, repo, branch, overlay, &description.commit_message()).await?;
    }
    if let Some(pull) = &branch.pull {
        return update_standing(github, repo, pull, description)
            .await
            .map(|()| Published::Pull {
                url: pull.html_url.clone(),
            });
    }
    let (title, body) = (description.title(), description.body()?);
    let says = |error: &anyhow::Error, words: &str| {
        error
            .downcast_ref::<ApiError>()
            .is_some_and(|error| error.message.contains(words))
    };
    let opened = match github
        .open_pull(repo, &branch.name, &branch.base, &title, &body, true)
        .await
    {
        // Some plans have no drafts in private repositories.
        Err(error) if says(&error, "Draft pull requests are not supported") => {
            github
                .open_pull(repo, &branch.name, &branch.base, &title, &body, false)
                .await
        }
        opened => opened,
    };
    match opened {
        Err(error) if says(&error, "not permitted to create") => {
            Ok(Published::Forbidden { compare_url })
        }
        opened => Ok(Published::Pull {
            url: opened
                .context("the commit is pushed, but the pull request could not be opened")?
                .html_url,
        }),
    }
}

async fn commit(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    overlay: &Overlay,
    message: &str,
) -> Result<()> {
    let entries: Vec<TreeEntry<'_>> = overlay
        .changes()
        .iter()
        .map(|(path, file)| entry(path, file.as_ref()))
        .collect();
    let commit = github
        .commit(repo, &branch.parent, &branch.tree, &entries, message)
        .await?;
    let moved = if branch.exists {
        github.fast_forward(repo, &branch.name, &commit).await
    } else {
        github.create_branch(repo, &branch.name, &commit).await
    };
    moved.map_err(|error| match ApiError::status_of(&error) {
        Some(409 | 422) => error.context(format!(
            "the branch {} changed meanwhile, and is left as it is; the work is in commit {commit}",
            branch.name
        )),
        _ => error,
    })
}

fn entry<'a>(path: &'a str, file: Option<&'a File>) -> TreeEntry<'a> {
    let blob = match file.map(|file| &file.content) {
        Some(Content::Written(text)) => Blob::Content(text),
        Some(Content::Stored(blob)) => Blob::Sha(Some(blob)),
        None => Blob::Sha(None),
    };
    TreeEntry {
        path,
        mode: file.map_or(Mode::File, |file| file.mode).octal(),
        blob,
    }
}

/// Swaps skflow's one line when the work became finished or unfinished. The rest of the body may be a person's by now.
async fn update_standing(
    github: &GitHub,
    repo: &RepoName,
    pull: &Pull,
    description: &Description<'_>,
) -> Result<()> {
    let (outdated, current) = (
        description.standing(!description.is_finished),
        description.standing(description.is_finished),
    );
    let swap = |line: &'_ str| {
        if line == outdated.as_str() {
            current.to_string()
        } else {
            line.to_owned()
        }
    };
    if !pull.body.lines().any(|line| line == outdated.as_str()) {
        return Ok(());
    }
    let body = github.pull(&repo.issue(pull.number)).await?.body;
    github
        .describe_pull(
            repo,
            pull.number,
            &body.lines().map(swap).collect::<Vec<_>>().join("\n"),
        )
        .await
}
