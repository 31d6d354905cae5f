//! Edits to a commit on the branch.

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::agent::snapshot::Branch;
use crate::agent::task::Edits;
use crate::github::commits::{Blob, TreeEntry};
use crate::github::{ApiError, GitHub, RepoName};
use crate::repo::{Content, File, Mode, Overlay, Sha};

/// A larger file gets a request of its own, so that no one request grows too large.
const INLINE_LIMIT: usize = 1 << 20;
const UPLOADS_AT_ONCE: usize = 8;

pub async fn push(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    edits: &Edits,
    message: &str,
) -> Result<Sha> {
    let entries: Vec<TreeEntry<'_>> = stream::iter(edits.overlay.changes())
        .map(|(path, file)| entry(github, repo, &edits.overlay, path, file.as_ref()))
        .buffered(UPLOADS_AT_ONCE)
        .try_collect()
        .await?;
    let tree = github
        .create_tree(repo, &edits.parent_tree, &entries)
        .await?;
    // GitHub refuses to move a branch past somebody's new commit, but it would move one that was
    // just forced back. So the head is read once more, as late as can be.
    let head = async {
        match branch.head {
            Some(_) => github.branch_head(repo, &branch.name).await,
            None => Ok(None),
        }
    };
    let (commit, head) = tokio::try_join!(
        github.create_commit(repo, &edits.parent, &tree, message),
        head
    )?;
    let changed = || {
        format!(
            "the branch {} changed meanwhile, and is left as it is; the work is in commit {commit}",
            branch.name
        )
    };
    ensure!(head == branch.head, changed());

    let moved = match head {
        Some(_) => github.fast_forward(repo, &branch.name, &commit).await,
        None => github.create_branch(repo, &branch.name, &commit).await,
    };
    match moved {
        Ok(()) => Ok(commit),
        Err(error) if is_lost_race(&error) => Err(error).with_context(changed),
        // A ruleset, say, or a workflow that has changed since the parent commit.
        Err(error) => Err(error.context(format!(
            "the branch {} could not be written; the work is in commit {commit}",
            branch.name
        ))),
    }
}

fn is_lost_race(error: &anyhow::Error) -> bool {
    let signs = [
        "not a fast forward",
        "Reference already exists",
        "Reference does not exist",
    ];
    signs.iter().any(|sign| ApiError::says(error, sign))
}

/// A change without a file deletes.
async fn entry<'a>(
    github: &GitHub,
    repo: &RepoName,
    overlay: &Overlay,
    path: &'a str,
    file: Option<&'a File>,
) -> Result<TreeEntry<'a>> {
    let Some(file) = file else {
        return Ok(TreeEntry {
            path,
            mode: Mode::File.octal(),
            blob: Blob::Sha(None),
        });
    };
    let blob = match &file.content {
        Content::Stored(blob) => Blob::Sha(Some(blob.clone())),
        Content::Written(text) if text.len() <= INLINE_LIMIT => Blob::Content(text),
        _ => {
            let content = overlay.bytes(file, u64::MAX)?;
            Blob::Sha(Some(github.create_blob(repo, &content).await?))
        }
    };
    Ok(TreeEntry {
        path,
        mode: file.mode.octal(),
        blob,
    })
}
