//! One attempt at a task, which keeps its edits and its spend however it ends.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::code::{self, Edits};
use super::feedback;
use super::files::{SharedFiles, StepFiles};
use crate::agent::decide::{Start, start_of_coding};
use crate::agent::prompt::{self, Discussion, Remark};
use crate::agent::question::Question;
use crate::agent::record::Section;
use crate::agent::seen::{Diff, Seen};
use crate::agent::situation::Situation;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::agent::turn::{Answer, Assignment, Cancelled, Task};
use crate::brief::{self, data};
use crate::config::Step;
use crate::github::Login;
use crate::github::sticky::Parts;
use crate::markdown::{as_written, visible};
use crate::model::{Meter, Spend, Tools};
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
    shared_files: OnceCell<SharedFiles>,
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
            shared_files: OnceCell::new(),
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
            self.ask(assignment, situation, workplace, &meter).await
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

    async fn ask(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        workplace: &Workplace,
        meter: &Meter,
    ) -> Result<Answer> {
        let step = assignment.task.step();
        let named = situation
            .trigger
            .provider
            .as_deref()
            .or(situation.provider_label());
        let candidates = brief::choose(situation.settings, step, named)?;
        let files = {
            let project = self.project.clone();
            let commit = workplace.commit.clone();
            let needs_recipes = step == Step::Planning || candidates.first().is_offline();
            let shared = self.shared_files.get().cloned();
            in_background(move || {
                StepFiles::read(&project, commit.as_deref(), step, needs_recipes, shared)
            })
            .await?
        };
        let shared = self.shared_files.get_or_init(|| files.shared);
        let question = Question {
            step,
            state: step.state().unwrap_or_else(|| situation.current_state()),
            discussion: self.discussion(assignment, situation.snapshot),
            labels: situation.labels(),
            settings: situation.settings,
            template: files.template,
            schema: shared.schema.clone(),
            recipes: files.recipes.as_ref(),
            takes_plan: step == Step::Planning,
            briefing: Some(shared.briefing.clone()),
            appendix: workplace.appendix.clone(),
            background: earlier_answers(step, situation.snapshot),
            tools: workplace.tools.as_ref().map(|tools| tools as &dyn Tools),
        };
        let (answer, _) = question.ask(&candidates, meter).await?;
        Ok(answer)
    }

    fn discussion<'d>(&'d self, assignment: &'d Assignment, snapshot: &Snapshot) -> Discussion<'d> {
        let mut comments = Vec::new();
        for comment in self.seen.comments() {
            if assignment.has_words_in(comment.id) {
                continue;
            }
            let body = match Parts::of(&comment.body) {
                Some(parts) if snapshot.own.wrote(comment) => parts.visible,
                _ => &comment.body,
            };
            comments.push(Remark {
                author: comment.user.login.as_str(),
                body,
            });
        }
        let requests = assignment.words.iter().map(|words| Remark {
            author: words
                .author
                .as_ref()
                .map_or("the maintainer", Login::as_str),
            body: &words.text,
        });
        let issue = &self.seen.issue;
        Discussion {
            name: self.reader.issue.to_string(),
            is_pull_request: issue.is_pull_request(),
            title: &issue.title,
            body: &issue.body,
            url: &issue.html_url,
            author: issue.user.login.as_str(),
            comments,
            requests: requests.collect(),
        }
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

/// The thread's answers, without the escapes that made them safe to show.
fn earlier_answers(step: Step, snapshot: &Snapshot) -> Vec<String> {
    let mut parts = Vec::new();
    for answer in snapshot.thread.answers() {
        let heading = if step == Step::Code && answer.section == Some(Section::Planning) {
            "The approved plan".to_owned()
        } else {
            format!("Your earlier answer: {}", answer.heading)
        };
        parts.push(data(&heading, &as_written(&visible(answer.text.as_str()))));
    }
    parts
}
