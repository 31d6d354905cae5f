//! What only coding needs: the commit to build on, and tools that can write.

use std::sync::Arc;

use anyhow::Result;

use crate::agent::contract::Contract;
use crate::agent::record::Progress;
use crate::agent::snapshot::{BranchCommit, Reader, Snapshot};
use crate::agent::turn::{Answer, Author};
use crate::config::WorkflowConfig;
use crate::process::in_background;
use crate::repo::{CannotMerge, Commit, Merge, Merged, Overlay, Project, Protection, Sha, Sides};

/// The changes that a turn has made, and where they go.
pub struct Edits {
    pub overlay: Arc<Overlay>,
    pub parent: Sha,
    /// Absent in a dry run, which makes no commit.
    pub parent_tree: Option<Sha>,
    /// With this, `overlay` lies on the merge, whose base is the commit's second parent.
    pub merge: Option<Arc<Merge>>,
}

/// What a coding turn starts from.
pub struct Opened {
    /// The parent, or its merge with the base.
    pub commit: Arc<Commit>,
    pub protection: Protection,
    /// Absent unless the parent conflicts with the base.
    pub merge: Option<Arc<Merge>>,
}

pub async fn open(
    reader: Reader<'_>,
    project: &Project,
    snapshot: &Snapshot,
    parent: &Sha,
) -> Result<Opened> {
    let open_with = |sides: Option<Sides>| {
        let project = project.clone();
        let parent = parent.clone();
        let protected = reader.settings.cody.pull_request.protected_paths.clone();
        in_background(move || open_on(&project, &parent, sides, &protected))
    };
    let opened = open_with(sides_to_merge(snapshot)).await;
    // Where this git cannot merge, GitHub may still know that there is no conflict. Its verdict
    // lags behind each push, so it is only the fallback.
    if let Err(error) = &opened
        && error.is::<CannotMerge>()
        && let Some(open) = snapshot.open_pull()
        && let Ok(pull) = reader
            .github
            .pull(&reader.issue.repo.issue(open.pull.number))
            .await
        && pull.mergeable == Some(true)
    {
        return open_with(None).await;
    }
    opened
}

/// Absent unless the base of skflow's own pull request has moved on.
fn sides_to_merge(snapshot: &Snapshot) -> Option<Sides> {
    let branch = snapshot.branch.as_ref()?;
    // A person may have given the pull request another base, whose head is not known.
    let is_for_base = branch.open_pull()?.pull.base.name == branch.base;
    if snapshot.issue.is_pull_request() || !is_for_base || branch.merge_base == branch.base_head {
        return None;
    }
    Some(Sides {
        head: branch.head.clone()?,
        base: branch.base_head.clone()?,
        merge_base: branch.merge_base.clone()?,
    })
}

/// It may run git, and so blocks.
fn open_on(
    project: &Project,
    parent: &Sha,
    sides: Option<Sides>,
    protected: &[String],
) -> Result<Opened> {
    let (commit, merge) = match (sides, project.commit()) {
        (Some(sides), _) => match project.origin().merge(&sides)? {
            Merged::Needless(head) => (Arc::new(head), None),
            Merged::Conflicted(merge) => (merge.commit.clone(), Some(Arc::new(merge))),
        },
        (None, Some(commit)) if commit.id == *parent => (commit.clone(), None),
        (None, _) => (Arc::new(project.origin().commit(parent)?), None),
    };
    let recipes_dir = WorkflowConfig::load(project.files())?.recipes_dir;
    let protection = Protection::new(&commit, &recipes_dir, protected)?;
    if let Some(merge) = &merge {
        merge.check_resolvable(&protection)?;
    }
    Ok(Opened {
        commit,
        protection,
        merge,
    })
}

/// The answer that came with a commit of an earlier run.
pub fn answer_in(commit: &BranchCommit) -> Answer {
    let is_finished = commit
        .trailers
        .as_ref()
        .is_some_and(|it| it.progress == Progress::Finished);
    let contract = Contract {
        comment_markdown: commit.summary.clone(),
        needs_human: !is_finished,
        ..Contract::default()
    };
    Answer::new(contract, Author::EarlierCommit)
}

/// Tells the model that it is not starting from nothing.
pub fn note_on_stopped_work(snapshot: &Snapshot) -> Option<String> {
    let last = snapshot.branch.as_ref()?.last_trailers()?;
    // A retry may have found that nothing was left, and then made no commit.
    let mut finished = snapshot.codings().filter(|coding| coding.is_finished);
    if last.progress != Progress::Stopped
        || finished.any(|it| it.approval.request.trigger == last.approval)
    {
        return None;
    }
    Some(
        "# Work in progress\n\nAn earlier turn was stopped before it had finished. Its edits are \
         committed, and your tools read them. Check what is there, and do the rest. Your comment \
         describes the whole change."
            .to_owned(),
    )
}
