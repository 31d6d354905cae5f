//! What the model works with in one turn: a commit, tools on it, and what is known of the pull
//! request.

use std::sync::Arc;

use anyhow::Result;

use super::code::{self, Edits};
use super::feedback::{self, Feedback};
use super::job::Job;
use super::merging;
use crate::agent::contract::{self, ExtraField};
use crate::agent::decide::may_keep_plan;
use crate::agent::prompt;
use crate::agent::record::Approval;
use crate::agent::seen::Diff;
use crate::agent::situation::Situation;
use crate::agent::turn::Assignment;
use crate::process::in_background;
use crate::repo::{Commit, Merge, Sha};
use crate::tools::Toolbox;

const ON_REVISING: &str = "# The plan awaits approval\n\nIf the maintainer's request changes it, \
    give the whole new plan. If it only agrees, or only asks, leave `plan` out and answer in a few \
    words; the plan then stays.";

#[derive(Default)]
pub struct Workplace {
    pub commit: Option<Arc<Commit>>,
    pub tools: Option<Toolbox>,
    /// For coding: the commit that the edits go on.
    parent: Option<Sha>,
    parent_tree: Option<Sha>,
    /// For coding: what a failing check and a new test are held against.
    pub merge_base: Option<Sha>,
    /// Present if the parent conflicts with the base. `commit` is then their merge.
    pub merge: Option<Arc<Merge>>,
    /// Parts of the prompt that follow the discussion.
    pub appendix: Vec<String>,
    /// The review threads among those parts.
    pub threads: Vec<u64>,
    pub notes: Vec<String>,
}

impl Job<'_> {
    pub async fn workplace_for_reading(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
    ) -> Result<Workplace> {
        let head = async {
            let head = self.seen.head.clone()?;
            let origin = self.project.origin().clone();
            Some(in_background(move || origin.commit(&head)).await)
        };
        let feedback = async {
            if situation.is_on_any_pull() {
                feedback::read(self.reader, situation).await
            } else {
                Ok(Feedback::default())
            }
        };
        let (head, feedback) = tokio::join!(head, feedback);
        let mut workplace = self.bare_workplace(feedback?);
        workplace.commit = self.project.commit().cloned();
        match head {
            Some(Ok(head)) => workplace.commit = Some(Arc::new(head)),
            Some(Err(error)) => workplace.notes.push(format!(
                "The model read the default branch, since the pull request's head could not be \
                 had. Ask again once that is mended: {error:#}"
            )),
            None => {}
        }
        workplace.tools = workplace.commit.clone().map(Toolbox::for_reading);
        if may_keep_plan(assignment, situation) {
            workplace.appendix.push(ON_REVISING.to_owned());
        }
        Ok(workplace)
    }

    pub async fn workplace_for_coding(
        &self,
        parent: &Sha,
        approval: &Approval,
        situation: Situation<'_>,
    ) -> Result<Workplace> {
        let tree = async {
            let github = self.reader.github;
            if github.is_dry_run() {
                return Ok(None);
            }
            Ok(Some(github.tree_of(&self.reader.issue.repo, parent).await?))
        };
        let (opened, parent_tree, feedback) = tokio::try_join!(
            code::open(self.reader, self.project, situation.snapshot, parent),
            tree,
            feedback::read(self.reader, situation),
        )?;
        let branch = situation.snapshot.branch.as_ref();
        let merge_base = match &opened.merge {
            Some(merge) => Some(&merge.base),
            None => branch.and_then(|branch| branch.merge_base.as_ref()),
        };
        let mut workplace = Workplace {
            merge_base: Some(merge_base.unwrap_or(parent).clone()),
            tools: Some(Toolbox::for_coding(
                opened.commit.clone(),
                opened.protection,
            )),
            commit: Some(opened.commit),
            merge: opened.merge,
            parent: Some(parent.clone()),
            parent_tree,
            ..self.bare_workplace(feedback)
        };
        let has_threads = !workplace.threads.is_empty();
        let appendix = &mut workplace.appendix;
        appendix.extend(feedback::instructions(approval, has_threads, situation));
        appendix.extend(code::note_on_stopped_work(situation.snapshot));
        appendix.extend(workplace.merge.as_deref().map(merging::instructions));
        Ok(workplace)
    }

    /// A workplace without a commit, which has what is known of the pull request.
    fn bare_workplace(&self, feedback: Feedback) -> Workplace {
        let limit = self.reader.settings.agent.context.max_diff_chars;
        let mut appendix = match &self.seen.diff {
            Diff::None => Vec::new(),
            Diff::Files(files) => Vec::from_iter(prompt::diff(files, limit)),
            Diff::LeftOut(reason) => vec![prompt::diff_left_out(reason)],
        };
        appendix.extend(feedback.parts);
        Workplace {
            appendix,
            threads: feedback.threads,
            notes: feedback.notes,
            ..Workplace::default()
        }
    }
}

impl Workplace {
    /// What the answer may hold besides the contract.
    pub fn extra_fields(&self) -> Vec<ExtraField> {
        match self.parent {
            Some(_) => vec![contract::title_field(), contract::replies_field()],
            None => Vec::new(),
        }
    }

    /// Absent if no file was changed.
    pub fn edits(&self) -> Option<Edits> {
        let parent = self.parent.clone()?;
        let overlay = self.tools.as_ref()?.overlay();
        if overlay.changes().is_empty() {
            return None;
        }
        Some(Edits {
            overlay,
            parent,
            parent_tree: self.parent_tree.clone(),
            merge: self.merge.clone(),
        })
    }
}
