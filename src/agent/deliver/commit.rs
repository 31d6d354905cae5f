//! Edits to a commit on the branch.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::agent::snapshot::Branch;
use crate::agent::task::Edits;
use crate::github::commits::{Blob, TreeEntry};
use crate::github::{ApiError, GitHub, RepoName};
use crate::process::in_background;
use crate::repo::{Content, File, Mode, Overlay, Sha};
use crate::{console, text};

/// A larger file gets a request of its own, so that no one request grows too large.
const INLINE_LIMIT: usize = 1 << 20;
const UPLOADS_AT_ONCE: usize = 8;

/// By path. A change without a file deletes.
type Changes = BTreeMap<String, Option<File>>;

/// What the commit changes in the tree that it starts from: the parent's, or in a merge the base's.
/// It fails while a conflict is unresolved.
pub async fn changes(edits: &Edits) -> Result<Changes> {
    let overlay = edits.overlay.clone();
    match edits.merge.clone() {
        Some(merge) => in_background(move || merge.resolved(&overlay)).await,
        None => Ok(overlay.changes().clone()),
    }
}

pub async fn print(branch: &Branch, edits: &Edits, message: &str) -> Result<()> {
    let Branch { name, base, .. } = branch;
    let message = text::without_patch_headers(message);
    let action = match edits.merge {
        Some(_) => format!("merge {base} into {name}, with these changes to git's merge"),
        None => format!("commit to {name}"),
    };
    console::print(&format!("Would {action}:\n\n{message}\n\n"));
    let overlay = edits.overlay.clone();
    console::print(&in_background(move || overlay.diff()).await?);
    Ok(())
}

pub async fn push(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    edits: &Edits,
    changes: &Changes,
    message: &str,
) -> Result<Sha> {
    let entries: Vec<TreeEntry<'_>> = stream::iter(changes)
        .map(|(path, file)| entry(github, repo, &edits.overlay, path, file.as_ref()))
        .buffered(UPLOADS_AT_ONCE)
        .try_collect()
        .await?;
    let Some(merge) = &edits.merge else {
        let parent_tree = edits
            .parent_tree
            .as_ref()
            .context("the parent's tree is unknown")?;
        let tree = github.create_tree(repo, parent_tree, &entries).await?;
        return commit(github, repo, branch, &[&edits.parent], &tree, message).await;
    };
    let merged = async {
        let tree = github.create_tree(repo, &merge.base_tree, &entries).await?;
        let parents = [&edits.parent, &merge.base];
        commit(github, repo, branch, &parents, &tree, message).await
    };
    match merged.await {
        // Such as one that brings a changed workflow, which a job's token may not write.
        Err(error) if is_refusal(&error) && !is_lost_race(&error) => Err(error.context(format!(
            "GitHub refuses the merge of {} into {}, so a person has to make it",
            branch.base, branch.name
        ))),
        result => result,
    }
}

/// Makes the commit, and moves the branch to it.
async fn commit(
    github: &GitHub,
    repo: &RepoName,
    branch: &Branch,
    parents: &[&Sha],
    tree: &Sha,
    message: &str,
) -> Result<Sha> {
    // GitHub refuses to move a branch past somebody's new commit, but it would move one that was
    // just forced back. So the head is read once more, as late as can be.
    let head = async {
        match branch.head {
            Some(_) => github.branch_head(repo, &branch.name).await,
            None => Ok(None),
        }
    };
    let (commit, head) =
        tokio::try_join!(github.create_commit(repo, parents, tree, message), head)?;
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

fn is_refusal(error: &anyhow::Error) -> bool {
    matches!(ApiError::status_of(error), Some(403 | 404 | 409 | 422))
}

fn is_lost_race(error: &anyhow::Error) -> bool {
    let signs = [
        "not a fast forward",
        "Reference already exists",
        "Reference does not exist",
    ];
    signs.iter().any(|sign| ApiError::says(error, sign))
}

async fn entry<'a>(
    github: &GitHub,
    repo: &RepoName,
    overlay: &Overlay,
    path: &'a str,
    file: Option<&'a File>,
) -> Result<TreeEntry<'a>> {
    let Some(file) = file else {
        return Ok(TreeEntry::new(path, Mode::File, Blob::Sha(None)));
    };
    let blob = match &file.content {
        Content::Stored(blob) => Blob::Sha(Some(blob.clone())),
        Content::Written(text) if text.len() <= INLINE_LIMIT => Blob::Content(text),
        _ => {
            let content = overlay.bytes(file, u64::MAX)?;
            Blob::Sha(Some(github.create_blob(repo, &content).await?))
        }
    };
    Ok(TreeEntry::new(path, file.mode, blob))
}
