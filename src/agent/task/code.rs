//! What only coding needs: the commit to build on, and tools that can write.

use std::sync::Arc;

use anyhow::Result;

use crate::agent::contract::Contract;
use crate::agent::record::Progress;
use crate::agent::snapshot::{BranchCommit, Snapshot};
use crate::agent::turn::{Answer, Author};
use crate::config::WorkflowConfig;
use crate::repo::{Commit, Overlay, Project, Protection, Sha};

/// The changes that a turn has made, and where they go.
pub struct Edits {
    pub overlay: Arc<Overlay>,
    pub parent: Sha,
    pub parent_tree: Sha,
}

/// The commit `parent`, and the rules for writing to it. It may run git, and so blocks.
pub fn open(
    project: &Project,
    parent: &Sha,
    protected: &[String],
) -> Result<(Arc<Commit>, Protection)> {
    let commit = match project.commit() {
        Some(commit) if commit.id == *parent => commit.clone(),
        _ => Arc::new(project.origin().commit(parent)?),
    };
    let recipes_dir = WorkflowConfig::load(project.files())?.recipes_dir;
    let protection = Protection::new(&commit, &recipes_dir, protected)?;
    Ok((commit, protection))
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
    Answer {
        contract,
        author: Author::EarlierCommit,
        evidence: None,
    }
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
