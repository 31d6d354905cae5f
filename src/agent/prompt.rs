//! What the model sees: the thread as the maintainer saw it, each piece fenced off as data.

use anyhow::Result;

use super::snapshot::Snapshot;
use crate::brief::{Template, data};
use crate::config::{ContextLimits, Document, Settings, Source, State, Step, same_name};
use crate::github::sticky::{Parts, kind};
use crate::github::trigger::{Cause, Trigger};
use crate::github::{ChangedFile, Comment, Issue, Labels, Timestamp};
use crate::markdown::{visible, without_invisible_characters};
use crate::text::{cut, one_line};

const VARIABLES: [&str; 6] = [
    "ISSUE_TITLE",
    "ISSUE_BODY",
    "ISSUE_URL",
    "ISSUE_AUTHOR",
    "STATE",
    "PROVIDER",
];
const TITLE_LIMIT: usize = 300;

pub struct Remark<'a> {
    pub author: &'a str,
    pub body: &'a str,
}

/// An issue and what was said on it, whether that comes from GitHub or from a context file.
pub struct Discussion<'a> {
    /// `OWNER/NAME#N`.
    pub name: String,
    pub is_pull_request: bool,
    pub title: &'a str,
    pub body: &'a str,
    pub url: &'a str,
    pub author: &'a str,
    /// Oldest first, without the request.
    pub comments: Vec<Remark<'a>>,
    pub request: Option<Remark<'a>>,
}

pub fn template_document(files: &dyn Source, step: Step) -> Result<Document> {
    let built_in = match step {
        Step::Understanding => include_str!("../../prompts/UNDERSTANDING.md"),
        Step::Planning => include_str!("../../prompts/PLANNING.md"),
        Step::ReadyToCode => include_str!("../../prompts/READY_TO_CODE.md"),
        Step::Ask => include_str!("../../prompts/ASK.md"),
        Step::Code => include_str!("../../prompts/CODE.md"),
    };
    let path = format!(".github/ai/prompts/{}.md", step.name());
    Ok(files
        .document(&path)?
        .unwrap_or_else(|| Document::built_in(&path, built_in)))
}

pub fn template(document: Document) -> Result<Template> {
    Template::compile(document, &VARIABLES)
}

/// Somebody else could slip in instructions between the maintainer's command and this run.
pub fn was_seen(author: &str, changed_at: Option<Timestamp>, trigger: &Trigger) -> bool {
    trigger.is_by(author) || trigger.at.is_none() || changed_at <= trigger.at
}

/// The comments that the maintainer could have read, without the trigger itself and skflow's thread comment.
pub fn seen_comments<'a>(
    comments: &'a [Comment],
    snapshot: &Snapshot,
    trigger: &Trigger,
) -> Vec<Remark<'a>> {
    let thread = snapshot.thread.comment.as_ref().map(|comment| comment.id);
    let remark = |comment: &'a Comment| {
        let own = Parts::of(&comment.body).filter(|_| comment.user.is(&snapshot.login));
        let is_thread = Some(comment.id) == thread
            || own.as_ref().is_some_and(|parts| parts.kind == kind::THREAD);
        let is_shown = !is_thread
            && trigger.cause != Cause::Comment { id: comment.id }
            && was_seen(&comment.user.login, comment.changed_at(), trigger);
        is_shown.then(|| Remark {
            author: &comment.user.login,
            body: own.map_or(&comment.body, |parts| parts.visible),
        })
    };
    comments.iter().filter_map(remark).collect()
}

impl<'a> Discussion<'a> {
    pub fn new(
        name: String,
        issue: &'a Issue,
        snapshot: &'a Snapshot,
        trigger: &'a Trigger,
    ) -> Self {
        let actor = trigger
            .actor
            .as_ref()
            .map_or("the maintainer", |actor| &actor.login);
        Self {
            name,
            is_pull_request: issue.is_pull_request(),
            title: &issue.title,
            body: &issue.body,
            url: &issue.html_url,
            author: &issue.user.login,
            comments: seen_comments(&snapshot.comments, snapshot, trigger),
            request: trigger.request.as_deref().map(|body| Remark {
                author: actor,
                body,
            }),
        }
    }

    /// A title is plain text, so nothing in it is hidden but invisible characters.
    pub fn shown_title(&self) -> String {
        cut(
            &one_line(&crate::secrets::redact(&without_invisible_characters(
                self.title,
            ))),
            TITLE_LIMIT,
        )
        .into_owned()
    }

    pub fn shown_body(&self, limits: &ContextLimits) -> String {
        cut(visible(self.body).trim(), limits.max_body_chars).into_owned()
    }

    pub fn pieces(&self, limits: &ContextLimits) -> Vec<String> {
        let noun = if self.is_pull_request {
            "Pull request"
        } else {
            "Issue"
        };
        let issue = format!(
            "Title: {}\n\n{}",
            self.shown_title(),
            self.shown_body(limits)
        );
        let mut pieces = vec![data(
            &format!("{noun} {}, by {}", self.name, self.author),
            &issue,
        )];
        pieces.extend(remarks("Comment", &self.comments, limits));
        pieces.extend(
            self.request
                .iter()
                .map(|request| request.piece("The maintainer's request,", limits)),
        );
        pieces
    }

    /// The step's template, filled in.
    pub fn instructions(
        &self,
        template: &Template,
        step: Step,
        provider: &str,
        limits: &ContextLimits,
    ) -> Result<String> {
        let values = [
            &self.shown_title(),
            &self.shown_body(limits),
            self.url,
            self.author,
            step.name(),
            provider,
        ];
        let rendered = template.render(&VARIABLES.into_iter().zip(values).collect::<Vec<_>>())?;
        Ok(format!(
            "# Your task: {}\n\n{}",
            step.name(),
            rendered.trim()
        ))
    }
}

impl Remark<'_> {
    pub fn piece(&self, heading: &str, limits: &ContextLimits) -> String {
        data(
            &format!("{heading} by {}", self.author),
            &cut(visible(self.body).trim(), limits.max_chars_per_comment),
        )
    }
}

/// The latest of these, and a mark for the rest.
pub fn remarks(heading: &str, all: &[Remark<'_>], limits: &ContextLimits) -> Vec<String> {
    let left_out = all.len().saturating_sub(limits.max_comments);
    let mark = (left_out > 0).then(|| format!("[… {left_out} earlier comments cut]"));
    mark.into_iter()
        .chain(
            all[left_out..]
                .iter()
                .map(|remark| remark.piece(heading, limits)),
        )
        .collect()
}

/// Every file is named as far as the limit allows; the room that is left goes to patches.
pub fn diff(files: &[ChangedFile], limit: usize) -> Option<String> {
    let name = |file: &ChangedFile| {
        let from = file
            .previous_filename
            .as_ref()
            .map(|from| format!(" from {from}"))
            .unwrap_or_default();
        format!(
            "=== {} ({}{from}, +{} -{})\n",
            one_line(&file.filename),
            file.status,
            file.additions,
            file.deletions
        )
    };
    let mut patch_room = limit
        .saturating_sub(files.iter().map(|file| name(file).len()).sum())
        .max(limit / 2);
    let (mut text, mut listed, mut without_patch) = (String::new(), 0, 0);
    for file in files {
        if text.len() + name(file).len() > limit {
            break;
        }
        text += &name(file);
        listed += 1;
        match file.patch.as_ref().filter(|patch| patch.len() < patch_room) {
            Some(patch) => {
                patch_room -= patch.len() + 1;
                text.extend([patch, "\n"]);
            }
            None => without_patch += 1,
        }
    }
    if without_patch > 0 || listed < files.len() {
        text += &format!(
            "[… cut: {without_patch} files are shown without their patch, and {} more are not listed]",
            files.len() - listed
        );
    }
    (!files.is_empty()).then(|| {
        data(
            "The pull request's diff",
            &without_invisible_characters(&text),
        )
    })
}

/// What the contract's fields mean here. It follows any template, so a custom one need not repeat it.
pub fn contract_rules(
    state: State,
    with_plan: bool,
    labels: &Labels,
    settings: &Settings,
) -> String {
    let agent = &settings.agent;
    let prefixes = agent
        .label_allowlist_prefixes
        .iter()
        .map(|prefix| format!("{prefix}*"));
    let allowed: Vec<String> = prefixes
        .chain(agent.label_allowlist_exact.iter().cloned())
        .collect();
    let present: Vec<&str> = labels
        .iter()
        .filter(|label| !same_name(label, &agent.labels.working))
        .collect();
    let plan = if with_plan {
        " Put the tasks in `plan`, in waves, and not in the comment: they are shown as a diagram and a checklist."
    } else {
        ""
    };
    format!(
        "# Your answer\n\nThe state is {state}. Answer with one JSON object: `comment_markdown`, `labels_add`, `labels_remove`, `next_state` and \
         `needs_human`.{plan} The program adds the heading, the state's label and who acts next.\n\n\
         Leave both label lists empty unless you have a reason. You may use: {}. A label that starts with `{}` notes what the work needs; \
         a provider's name switches the model, so use one only when the maintainer asks.\n\n{}",
        allowed.join(", "),
        agent.capability_label_prefix,
        data("Labels now", &present.join(", ")),
    )
}
