//! Reviewing a pull request: its diff, what it is meant to do, and the earlier reviews.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::job::Job;
use crate::agent::context::closed_by;
use crate::agent::contract::Contract;
use crate::agent::prompt;
use crate::agent::situation::Situation;
use crate::agent::thread::Thread;
use crate::agent::turn::{Answer, Assignment, Author};
use crate::brief::{self, Briefing, Focus, Template, data};
use crate::config::{ContextLimits, Step};
use crate::github::{Comment, Issue, Pull, is_bare_command};
use crate::markdown::{Safe, as_written, visible};
use crate::model::Meter;
use crate::process::in_background;
use crate::repo::{Commit, Project, Sha};
use crate::review::{self, Diff, Request, Status};

/// GitHub lists no more of a pull request's files.
const LISTED_FILES: usize = 3_000;

/// The diff, and the blob that GitHub says each of its files has at the head.
struct Patches {
    diff: Diff,
    blobs: Vec<(String, Sha)>,
    count: usize,
}

/// The head, and what comes from the default branch. Nothing of a fork's is obeyed.
struct Files {
    head: Arc<Commit>,
    briefing: Briefing,
    template: Template,
}

/// `notes` gets what the model could not be given.
pub async fn attempt(
    job: Job<'_>,
    assignment: &Assignment,
    situation: Situation<'_>,
    meter: &Meter,
    notes: &mut Vec<String>,
) -> Result<Answer> {
    let settings = situation.settings;
    let limits = &settings.agent.context;
    let pull = situation.pull().context("this is no pull request")?;
    let candidates = brief::choose(settings, Step::Review, situation.named_provider())?;

    let files = {
        let project = job.project.clone();
        let head = pull.head.sha.clone();
        in_background(move || Files::read(&project, &head))
    };
    let purpose = async { Ok(purpose(job, pull, situation).await) };
    let (files, patches, mut purpose) =
        tokio::try_join!(files, Patches::read(job, pull, limits), purpose)?;
    patches.check_against(&files.head)?;
    if patches.count >= LISTED_FILES {
        notes.push("GitHub lists only 3,000 changed files, so any others were not read.".into());
    }

    let mut focus = Vec::new();
    for words in &assignment.words {
        if !is_bare_command(&words.text, &settings.agent.trigger_phrases) {
            purpose.push(prompt::request(words.author_name(), &words.text));
            focus.push(words.text.as_str());
        }
    }
    let author = job.seen.issue.user.login.as_str();
    let discussion = job.discussion(author, purpose);
    let provider = &candidates.first().name;
    let request = Request {
        diff: patches.diff,
        head: files.head,
        trusted: job.project.commit().cloned(),
        briefing: &files.briefing,
        purpose: discussion.parts(limits),
        instructions: discussion.instructions(&files.template, Step::Review, provider, limits)?,
        focus: &focus.join("\n"),
        earlier: &situation.snapshot.review_memories(pull.number),
    };
    let (draft, answered) = review::ask(request, &candidates, settings, meter).await?;
    let author = match answered {
        Some(by) => Author::Model {
            provider: by.provider,
            model: by.model,
            passed_over: by.passed_over,
        },
        None => Author::Nobody,
    };
    Ok(Answer {
        review: Some(Rc::new(draft)),
        ..Answer::new(Contract::default(), author)
    })
}

impl Files {
    fn read(project: &Project, head: &Sha) -> Result<Self> {
        let template = prompt::template_document(project.files(), Step::Review)?;
        let head = project.origin().commit(head);
        let head = Arc::new(head.context("cannot fetch the pull request's head")?);
        let focus = Focus {
            commit: head.clone(),
            what: "the head of this pull request".to_owned(),
            topic: None,
        };
        Ok(Self {
            briefing: Briefing::new(project.files(), project.commit().cloned(), Some(&focus)),
            template: prompt::template(template)?,
            head,
        })
    }
}

impl Patches {
    async fn read(job: Job<'_>, pull: &Pull, limits: &ContextLimits) -> Result<Self> {
        let mut patches = Self {
            diff: Diff::new(limits.max_diff_chars),
            blobs: Vec::new(),
            count: 0,
        };
        let page = job.reader.issue.repo.issue(pull.number);
        let listing = job.reader.github.each_patch(&page, |file| {
            let status = match (file.status.as_str(), file.previous_filename) {
                ("renamed", Some(from)) => Status::Renamed(from),
                ("added" | "copied", _) => Status::Added,
                ("removed", _) => Status::Removed,
                _ => Status::Changed,
            };
            let mut patch = file.patch;
            if let Some(blob) = file.sha
                && patch.is_some()
                && status != Status::Removed
            {
                patches.blobs.push((file.filename.clone(), blob));
            }
            if matches!(status, Status::Renamed(_)) && file.changes == 0 {
                patch.get_or_insert_default();
            }
            patches.diff.add(file.filename, status, patch.as_deref());
            patches.count += 1;
        });
        listing.await.context("cannot get the diff")?;
        Ok(patches)
    }

    /// GitHub lists the files of whatever is the head by now. A later push is neither what the
    /// tools read, nor something that a maintainer has seen.
    fn check_against(&self, head: &Commit) -> Result<()> {
        for (path, blob) in &self.blobs {
            if head.entry(path).is_some_and(|file| file.blob() == *blob) {
                continue;
            }
            // No tool can name a path that is not UTF-8, and so the commit does not list it.
            if !path.contains(char::REPLACEMENT_CHARACTER) {
                bail!("the pull request was pushed to while it was being read");
            }
        }
        Ok(())
    }
}

/// What follows the page's own text. On skflow's pull request that text is the issue's, and
/// elsewhere the description.
async fn purpose(job: Job<'_>, pull: &Pull, situation: Situation<'_>) -> Vec<String> {
    let limits = &situation.settings.agent.context;
    let snapshot = situation.snapshot;
    if situation.is_on_own_pull() {
        let mut parts = Vec::from_iter(approved_plan(&snapshot.thread));
        parts.push(data(
            "The description of the pull request for this issue",
            &prompt::shown_text(&pull.body, limits.max_body_chars),
        ));
        return parts;
    }
    let seen = job.seen;
    let closed = closed_by(job.reader, seen.horizon, snapshot, &seen.issue.body).await;
    let mut parts = Vec::new();
    for (issue, comments) in closed.issues {
        parts.extend(closed_issue(&issue, comments, situation));
    }
    parts.extend(closed.left_out);
    parts
}

/// Of its comments, only skflow's own is read.
fn closed_issue(
    issue: &Issue,
    comments: Result<Vec<Comment>>,
    situation: Situation<'_>,
) -> Vec<String> {
    let settings = situation.settings;
    let limit = settings.agent.context.max_body_chars;
    let text = prompt::title_and_body(&issue.title, &issue.body, limit);
    let heading = format!("Issue #{}, which the pull request closes", issue.number);
    let mut parts = vec![data(&heading, &text)];

    let own = &situation.snapshot.own;
    match comments.and_then(|comments| Thread::find(&comments, own, &settings.markers())) {
        Ok(thread) => parts.extend(approved_plan(&thread)),
        Err(error) => tracing::warn!(
            "the model will see no plan for #{}: {error:#}",
            issue.number
        ),
    }
    parts
}

/// A plan that nobody approved says nothing of what the change should do.
fn approved_plan(thread: &Thread) -> Option<String> {
    let plan = thread.plan_of(&thread.record.coding.as_ref()?.approval)?;
    let text = Safe::paragraphs([plan.text, plan.tasks]);
    Some(data(
        "The approved plan",
        &as_written(&visible(text.as_str())),
    ))
}
