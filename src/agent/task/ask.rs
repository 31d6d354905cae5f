//! Putting a task to the model, with the issue and the repository's files.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::OnceCell;

use super::files::{SharedFiles, StepFiles, Wanted};
use super::job::Job;
use crate::agent::context::{IssueContext, Post, places_to_show, remarks_on_pull};
use crate::agent::contract::ExtraField;
use crate::agent::question::Question;
use crate::agent::record::Section;
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::turn::{Answer, Assignment};
use crate::brief::{self, Focus, Topic};
use crate::config::Step;
use crate::github::is_bare_command;
use crate::markdown::{as_written, visible};
use crate::model::{Inspector, Meter, Tools};
use crate::process::in_background;
use crate::repo::Commit;
use crate::tools::{Place, Toolbox};

/// Asks the questions of one job.
pub struct Asker<'a> {
    job: Job<'a>,
    shared_files: RefCell<Option<SharedFiles>>,
    context: OnceCell<IssueContext>,
}

/// What one task gives the model besides the issue.
pub struct Offer<'a> {
    /// The commit that the tools read.
    pub commit: Option<&'a Arc<Commit>>,
    pub inspector: Option<&'a dyn Inspector>,
    pub tools: Option<&'a dyn Tools>,
    /// The plain toolbox, under whatever wraps it in `tools`.
    pub toolbox: Option<&'a Toolbox>,
    /// Parts of the prompt that follow the discussion.
    pub appendix: &'a [String],
    pub extra_fields: Vec<ExtraField>,
}

impl<'a> Asker<'a> {
    pub fn new(job: Job<'a>) -> Self {
        Self {
            job,
            shared_files: RefCell::default(),
            context: OnceCell::new(),
        }
    }

    pub async fn ask(
        &self,
        assignment: &Assignment,
        situation: Situation<'_>,
        offer: Offer<'_>,
        meter: &Meter,
    ) -> Result<Answer> {
        let Job { reader, seen, .. } = self.job;
        let step = assignment.task.step();
        let snapshot = situation.snapshot;
        let candidates = brief::choose(situation.settings, step, situation.named_provider())?;
        let has_model = !candidates.first().is_offline();

        let remarks = remarks_on_pull(&reader.issue.repo, situation, step);
        let mut wanted = Wanted {
            step,
            needs_recipes: step == Step::Planning || !has_model,
            focus: None,
            places: Vec::new(),
        };
        if has_model && let Some(commit) = offer.commit {
            let cited = citing_text(assignment, &remarks, snapshot);
            wanted.places = places_to_show(&cited, &snapshot.thread.record.places, commit);
            wanted.focus = Some(Focus {
                commit: commit.clone(),
                what: describe(commit, step, snapshot),
                topic: self.topic(assignment, &wanted.places),
            });
        }
        let no_context = IssueContext::default();
        let context = async {
            if !has_model {
                return &no_context;
            }
            let read = || IssueContext::read(reader, seen, snapshot, assignment, remarks);
            self.context.get_or_init(read).await
        };
        let (files, context) = tokio::join!(self.read_files(wanted), context);
        let mut files = files?;
        files.briefing.images = context.images.clone();
        if let Some(toolbox) = offer.toolbox {
            toolbox.start_from(files.briefing.prompted());
        }

        let thread = [&context.parts, offer.appendix].concat();
        let question = Question {
            step,
            state: step.state().unwrap_or_else(|| situation.current_state()),
            discussion: self.job.discussion(&context.byline, thread),
            labels: situation.labels(),
            settings: situation.settings,
            template: files.template,
            schema: files.shared.schema,
            recipes: files.recipes.as_ref(),
            takes_plan: step == Step::Planning,
            extra_fields: offer.extra_fields,
            briefing: &files.briefing,
            background: context.newer_answers(snapshot, assignment),
            tools: offer.tools,
            inspector: offer.inspector,
        };
        let (answer, _) = question.ask(&candidates, meter).await?;
        Ok(answer)
    }

    async fn read_files(&self, wanted: Wanted) -> Result<StepFiles> {
        let commit_id = wanted.focus.as_ref().map(|focus| &focus.commit.id);
        let shared = self.shared_files.take();
        let shared = shared.filter(|shared| shared.briefing.commit_id() == commit_id);
        let project = self.job.project.clone();
        let files = in_background(move || StepFiles::read(&project, &wanted, shared)).await?;
        self.shared_files.replace(Some(files.shared.clone()));
        Ok(files)
    }

    /// What to rank the files for: the issue, with the maintainer's words.
    fn topic(&self, assignment: &Assignment, places: &[Place]) -> Option<Topic> {
        let issue = &self.job.seen.issue;
        // A diff points at the files better than a ranking, and so do the places of a plan.
        let is_coding = assignment.task.step() == Step::Code;
        if issue.is_pull_request() || (is_coding && !places.is_empty()) {
            return None;
        }
        // The words come first, since a long text is ranked by its start.
        let phrases = &self.job.reader.settings.agent.trigger_phrases;
        let mut texts = Vec::new();
        for words in &assignment.words {
            if !is_bare_command(&words.text, phrases) {
                texts.push(visible(without_call(&words.text, phrases)));
            }
        }
        texts.push(visible(&issue.body));
        Some(Topic {
            title: issue.title.clone(),
            body: texts.join("\n\n"),
        })
    }
}

/// A request without a leading `/agent` or `/agent code:`, which would rank files of those names.
fn without_call<'a>(request: &'a str, phrases: &[String]) -> &'a str {
    let Some((first, rest)) = request.trim_start().split_once(char::is_whitespace) else {
        return request;
    };
    if !is_bare_command(first, phrases) {
        return request;
    }
    match rest.split_once(char::is_whitespace) {
        Some((command, words)) if is_bare_command(&format!("{first} {command}"), phrases) => words,
        _ => rest,
    }
}

/// What may cite places for this step: the request, the remarks, the plan and its review.
fn citing_text(assignment: &Assignment, remarks: &[Post], snapshot: &Snapshot) -> String {
    let mut texts = Vec::new();
    for words in &assignment.words {
        texts.push(visible(&words.text));
    }
    texts.extend(remarks.iter().map(|remark| remark.text.clone()));
    for answer in snapshot.thread.answers_for(assignment.task.approval()) {
        if matches!(
            answer.section,
            Some(Section::Planning | Section::ReadyToCode)
        ) {
            texts.push(as_written(&visible(answer.text.as_str())));
        }
    }
    texts.join("\n")
}

fn describe(commit: &Commit, step: Step, snapshot: &Snapshot) -> String {
    if let Some(changes) = &snapshot.changes {
        return if changes.pull.head.sha == commit.id {
            "the head of this pull request".to_owned()
        } else {
            "on the default branch, without this pull request's changes".to_owned()
        };
    }
    match &snapshot.branch {
        Some(branch) if branch.head.as_ref() == Some(&commit.id) => {
            format!("the head of {}, the branch for this issue", branch.name)
        }
        Some(branch) if step == Step::Code && branch.open_pull().is_some() => {
            format!("{} with its base merged in", branch.name)
        }
        _ => "on the default branch".to_owned(),
    }
}
