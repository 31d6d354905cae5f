//! Putting a task to the model, with the issue and the repository's files.

use std::cell::OnceCell;
use std::sync::Arc;

use anyhow::Result;

use super::files::{SharedFiles, StepFiles};
use crate::agent::contract::ExtraField;
use crate::agent::prompt::{Discussion, Remark};
use crate::agent::question::Question;
use crate::agent::record::Section;
use crate::agent::seen::Seen;
use crate::agent::situation::Situation;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::agent::turn::{Answer, Assignment, Task};
use crate::brief::{self, data};
use crate::config::Step;
use crate::github::Login;
use crate::github::sticky::Parts;
use crate::markdown::{as_written, visible};
use crate::model::{Meter, Tools};
use crate::process::in_background;
use crate::repo::{Commit, Project};

/// Asks the questions of one job.
pub struct Asker<'a> {
    reader: Reader<'a>,
    project: &'a Project,
    seen: &'a Seen,
    shared_files: OnceCell<SharedFiles>,
}

/// What one task gives the model besides the issue.
pub struct Offer<'a> {
    /// The commit that the tools read.
    pub commit: Option<&'a Arc<Commit>>,
    pub tools: Option<&'a dyn Tools>,
    /// The plain toolbox, under whatever wraps it in `tools`.
    pub toolbox: Option<&'a crate::tools::Toolbox>,
    /// Parts of the prompt that follow the discussion.
    pub appendix: &'a [String],
    pub extra_fields: Vec<ExtraField>,
}

impl<'a> Asker<'a> {
    pub fn new(reader: Reader<'a>, project: &'a Project, seen: &'a Seen) -> Self {
        Self {
            reader,
            project,
            seen,
            shared_files: OnceCell::new(),
        }
    }

    pub async fn ask(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        offer: Offer<'_>,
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
            let commit = offer.commit.cloned();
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
            extra_fields: offer.extra_fields,
            briefing: Some(shared.briefing.clone()),
            appendix: offer.appendix.to_vec(),
            background: earlier_answers(&assignment.task, situation.snapshot),
            tools: offer.tools,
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

/// The thread's answers, without the escapes that made them safe to show.
fn earlier_answers(task: &Task, snapshot: &Snapshot) -> Vec<String> {
    let mut parts = Vec::new();
    for answer in snapshot.thread.answers_for(task.approval()) {
        let heading = if task.step() == Step::Code && answer.section == Some(Section::Planning) {
            "The approved plan".to_owned()
        } else {
            format!("Your earlier answer: {}", answer.heading)
        };
        parts.push(data(&heading, &as_written(&visible(answer.text.as_str()))));
    }
    parts
}
