//! The parts of the agent's prompts. Each piece of other people's text is fenced off as data.

use anyhow::Result;

use crate::brief::{Template, data};
use crate::config::{ContextLimits, Document, Settings, Source, State, Step, same_name};
use crate::github::{ChangedFile, Labels};
use crate::markdown::{visible, without_invisible_characters};
use crate::secrets;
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
    /// The author, with whatever is known of their access.
    pub byline: &'a str,
    /// The parts of the prompt that follow the issue's own text.
    pub thread: Vec<String>,
}

/// The repository's own template for a step, or else the built-in one.
pub fn template_document(files: &dyn Source, step: Step) -> Result<Document> {
    let built_in = match step {
        Step::Understanding => include_str!("../../prompts/UNDERSTANDING.md"),
        Step::Planning => include_str!("../../prompts/PLANNING.md"),
        Step::ReadyToCode => include_str!("../../prompts/READY_TO_CODE.md"),
        Step::Review => include_str!("../../prompts/REVIEW.md"),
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

/// A title is plain text, so nothing in it is hidden but invisible characters.
fn shown_title(title: &str) -> String {
    let title = without_invisible_characters(title);
    cut(&one_line(&secrets::redact(&title)), TITLE_LIMIT).into_owned()
}

/// Without what the page hides. `limit` is in characters.
pub fn shown_text(markdown: &str, limit: usize) -> String {
    cut(visible(markdown).trim(), limit).into_owned()
}

pub fn title_and_body(title: &str, body: &str, body_limit: usize) -> String {
    let body = shown_text(body, body_limit);
    format!("Title: {}\n\n{body}", shown_title(title))
}

impl Discussion<'_> {
    pub fn shown_title(&self) -> String {
        shown_title(self.title)
    }

    pub fn shown_body(&self, limits: &ContextLimits) -> String {
        shown_text(self.body, limits.max_body_chars)
    }

    pub fn parts(&self, limits: &ContextLimits) -> Vec<String> {
        let noun = if self.is_pull_request {
            "Pull request"
        } else {
            "Issue"
        };
        let heading = format!("{noun} {}, by {}", self.name, self.byline);
        let issue = title_and_body(self.title, self.body, limits.max_body_chars);
        let mut parts = vec![data(&heading, &issue)];
        parts.extend(self.thread.iter().cloned());
        parts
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
        let values: Vec<(&str, &str)> = VARIABLES.into_iter().zip(values).collect();
        let rendered = template.render(&values)?;
        Ok(format!(
            "# Your task: {}\n\n{}",
            step.name(),
            rendered.trim()
        ))
    }
}

/// A request is never cut: half of it would be carried out as if it were the whole.
pub fn request(author: &str, words: &str) -> String {
    let heading = format!("The maintainer's request, by {author}");
    data(&heading, visible(words).trim())
}

pub fn cut_comments(count: usize) -> String {
    format!("[… {count} earlier comments cut]")
}

/// The latest of these, and a mark for the rest.
pub fn remarks(heading: &str, all: &[Remark<'_>], limits: &ContextLimits) -> Vec<String> {
    let mut parts = Vec::new();
    let left_out = all.len().saturating_sub(limits.max_comments);
    if left_out > 0 {
        parts.push(cut_comments(left_out));
    }
    for remark in &all[left_out..] {
        parts.push(data(
            &format!("{heading} by {}", remark.author),
            &shown_text(remark.body, limits.max_chars_per_comment),
        ));
    }
    parts
}

/// Every file is named as far as the limit allows; the room that is left goes to patches.
pub fn diff(files: &[ChangedFile], limit: usize) -> Option<String> {
    if files.is_empty() {
        return None;
    }
    let headers: Vec<String> = files.iter().map(file_header).collect();
    let header_size = headers.iter().map(String::len).sum();
    let mut patch_room = limit.saturating_sub(header_size).max(limit / 2);
    let mut text = String::new();
    let mut unlisted = files.len();
    let mut without_patch = 0;
    for (file, header) in files.iter().zip(&headers) {
        if text.len() + header.len() > limit {
            break;
        }
        text += header;
        unlisted -= 1;
        match &file.patch {
            Some(patch) if patch.len() < patch_room => {
                patch_room -= patch.len() + 1;
                text.extend([patch, "\n"]);
            }
            _ => without_patch += 1,
        }
    }
    if without_patch > 0 || unlisted > 0 {
        text += &format!(
            "[… cut: {without_patch} files are shown without their patch, and {unlisted} more are \
             not listed]"
        );
    }
    Some(data(
        "The pull request's diff",
        &without_invisible_characters(&text),
    ))
}

pub fn diff_left_out(reason: &str) -> String {
    format!("[… the diff is left out: {reason}]")
}

fn file_header(file: &ChangedFile) -> String {
    let status = match &file.previous_filename {
        Some(from) => format!("{} from {}", file.status, one_line(from)),
        None => file.status.clone(),
    };
    format!(
        "=== {} ({status}, +{} -{})\n",
        one_line(&file.filename),
        file.additions,
        file.deletions
    )
}

/// What the contract's fields mean here. It follows any template, so a custom one need not repeat
/// it.
pub fn contract_rules(
    state: State,
    with_plan: bool,
    labels: &Labels,
    settings: &Settings,
) -> String {
    let agent = &settings.agent;
    let prefixes = agent.label_allowlist_prefixes.iter();
    let mut allowed: Vec<String> = prefixes.map(|prefix| format!("{prefix}*")).collect();
    allowed.extend(agent.label_allowlist_exact.iter().cloned());
    let present: Vec<&str> = labels
        .iter()
        .filter(|label| !same_name(label, &agent.labels.working))
        .collect();
    let plan = if with_plan {
        " Put the tasks in `plan`, in waves, and not in the comment: they are shown as a diagram \
         and a checklist."
    } else {
        ""
    };
    format!(
        "# Your answer\n\nThe state is {state}. Answer with one JSON object: `comment_markdown`, \
         `labels_add`, `labels_remove`, `next_state` and `needs_human`.{plan} The program adds the \
         heading, the state's label and who acts next.\n\n\
         Leave both label lists empty unless you have a reason. You may use: {}. A label that \
         starts with `{}` notes what the work needs; a provider's name switches the model, so use \
         one only when the maintainer asks.\n\n{}",
        allowed.join(", "),
        agent.capability_label_prefix,
        data("Labels now", &present.join(", ")),
    )
}
