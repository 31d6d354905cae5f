//! One attempt at a task, which keeps its edits and its spend however it ends.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::ask::{Asker, Offer};
use super::code::{self, Edits};
use super::feedback;
use crate::agent::decide::{Start, start_of_coding};
use crate::agent::prompt;
use crate::agent::seen::{Diff, Seen};
use crate::agent::situation::Situation;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::agent::turn::{Answer, Assignment, Cancelled, Task};
use crate::brief;
use crate::model::{Spend, Tools};
use crate::process::{Cancel, in_background};
use crate::repo::{Commit, Project, Sha};
use crate::tools::Toolbox;

pub struct Attempt {
    pub result: Result<Answer>,
    /// Absent if no file was changed.
    pub edits: Option<Edits>,
    pub spend: Spend,
}

impl Attempt {
    pub fn not_begun(error: anyhow::Error) -> Self {
        Self {
            result: Err(error),
            edits: None,
            spend: Spend::default(),
        }
    }
}

/// Attempts the tasks of one job.
pub struct Worker<'a> {
    reader: Reader<'a>,
    project: &'a Project,
    seen: &'a Seen,
    asker: Asker<'a>,
}

/// What the model works with.
struct Workplace {
    commit: Option<Arc<Commit>>,
    tools: Option<Toolbox>,
    /// For coding: the commit that the edits go on, and its tree.
    parent: Option<(Sha, Sha)>,
    /// Parts of the prompt that follow the discussion.
    appendix: Vec<String>,
}

impl<'a> Worker<'a> {
    pub fn new(reader: Reader<'a>, project: &'a Project, seen: &'a Seen) -> Self {
        Self {
            reader,
            project,
            seen,
            asker: Asker::new(reader, project, seen),
        }
    }

    pub async fn attempt(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        cancel: &Cancel,
    ) -> Attempt {
        let charged = situation.snapshot.spend().total().charge();
        let meter = brief::meter(situation.settings, charged.since(assignment.grant.charged));
        // It stands outside the work, so that the edits outlive a cancel.
        let workplace = OnceCell::new();
        let work = async {
            let prepared = match &assignment.task {
                Task::State(_) | Task::Ask => self.for_reading(),
                Task::Code(approval) => match start_of_coding(approval, situation)? {
                    Start::From(parent) => {
                        self.for_coding(parent, assignment, situation.snapshot)
                            .await?
                    }
                    Start::Committed(commit) => {
                        tracing::info!("the work is in commit {} already", commit.sha);
                        return Ok(code::answer_in(commit));
                    }
                },
            };
            let workplace = workplace.get_or_init(|| prepared);
            let offer = Offer {
                commit: workplace.commit.as_ref(),
                tools: workplace.tools.as_ref().map(|tools| tools as &dyn Tools),
                appendix: &workplace.appendix,
                extra_fields: Vec::new(),
            };
            self.asker.ask(assignment, situation, offer, &meter).await
        };
        let result = tokio::select! {
            biased;
            signal = cancel.wait() => Err(Cancelled(signal).into()),
            result = work => result,
        };
        Attempt {
            result,
            edits: workplace.into_inner().and_then(Workplace::into_edits),
            spend: meter.spend(),
        }
    }

    fn for_reading(&self) -> Workplace {
        let commit = self.project.commit().cloned();
        let diff = match &self.seen.diff {
            Diff::None => None,
            Diff::Files(files) => {
                prompt::diff(files, self.reader.settings.agent.context.max_diff_chars)
            }
            Diff::LeftOut(reason) => Some(format!("[… the diff is left out: {reason}]")),
        };
        Workplace {
            tools: commit.clone().map(Toolbox::for_reading),
            commit,
            parent: None,
            appendix: Vec::from_iter(diff),
        }
    }

    async fn for_coding(
        &self,
        parent: &Sha,
        assignment: &Assignment,
        snapshot: &Snapshot,
    ) -> Result<Workplace> {
        let branch = snapshot.branch.as_ref().context("the branch is unknown")?;
        let open = {
            let project = self.project.clone();
            let parent = parent.clone();
            let protected = self
                .reader
                .settings
                .cody
                .pull_request
                .protected_paths
                .clone();
            in_background(move || code::open(&project, &parent, &protected))
        };
        let ((commit, protection), tree, mut appendix) = tokio::try_join!(
            open,
            self.reader.github.tree_of(&self.reader.issue.repo, parent),
            feedback::read(self.reader, branch, assignment),
        )?;
        appendix.extend(code::note_on_stopped_work(snapshot));
        Ok(Workplace {
            tools: Some(Toolbox::for_coding(commit.clone(), protection)),
            commit: Some(commit),
            parent: Some((parent.clone(), tree)),
            appendix,
        })
    }
}

impl Workplace {
    fn into_edits(self) -> Option<Edits> {
        let (parent, parent_tree) = self.parent?;
        let overlay = self.tools?.overlay();
        if overlay.changes().is_empty() {
            return None;
        }
        Some(Edits {
            overlay,
            parent,
            parent_tree,
        })
    }
}
