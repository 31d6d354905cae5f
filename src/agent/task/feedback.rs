//! What a turn on an open pull request must answer: writers' remarks and the failing checks.

use anyhow::Result;

use crate::agent::prompt;
use crate::agent::record::Approval;
use crate::agent::remarks::{OpenThread, Remarks, Said};
use crate::agent::seen::NO_DIFF;
use crate::agent::situation::Situation;
use crate::agent::snapshot::Reader;
use crate::brief::data;
use crate::checks::{CiState, Failures};
use crate::config::ContextLimits;
use crate::markdown::{visible, without_invisible_characters};
use crate::text::{cut, one_line};

/// A hunk ends in the line that is meant, and may begin hundreds of lines above it.
const HUNK_LINES: usize = 8;
const HUNK_LIMIT: usize = 1_500;
const THREAD_LIMIT: usize = 100;

#[derive(Default)]
pub struct Feedback {
    /// For the prompt.
    pub parts: Vec<String>,
    /// The threads that the model is shown, and so may reply in.
    pub threads: Vec<u64>,
    /// For the maintainer: what could not be read, and the cure.
    pub notes: Vec<String>,
}

/// It is empty before the pull request is open.
pub async fn read(reader: Reader<'_>, situation: Situation<'_>) -> Result<Feedback> {
    let snapshot = situation.snapshot;
    let mut feedback = Feedback::default();
    let Some(open) = snapshot.open_pull() else {
        return Ok(feedback);
    };
    let repo = &reader.issue.repo;
    let activity = &snapshot.activity;
    let limits = &situation.settings.agent.context;
    let diff = async {
        // Of somebody else's pull request, the snapshot has the diff already.
        if snapshot.issue.is_pull_request() {
            return anyhow::Ok(None);
        }
        Ok(match reader.changed_files(open.pull.number).await? {
            Some(files) => prompt::diff(&files, limits.max_diff_chars),
            None => Some(prompt::diff_left_out(NO_DIFF)),
        })
    };
    let (diff, failures) = tokio::join!(diff, Failures::read(reader.github, repo, &activity.ci));

    feedback.parts.extend(diff?);
    // Nobody has asked for a repair, so it takes up nothing that was said since the last request.
    if !situation.trigger.is_checks() {
        feedback.add_remarks(&Remarks::of(situation), limits);
        feedback.notes.extend(activity.reviews.note.clone());
    }
    for failure in &failures.failures {
        let text = format!("{}\n\n{}", failure.name, failure.excerpt);
        feedback.parts.push(data("A failing check", text.trim()));
    }
    let failed = activity.ci.in_state(CiState::Failed);
    let on_base = failed.filter(|check| activity.base_ci.also_fails(check));
    let names: Vec<&str> = on_base.map(|check| check.name.as_str()).collect();
    if !names.is_empty() {
        feedback.parts.push(data(
            "These fail on the base too, so leave them",
            &names.join("\n"),
        ));
    }
    feedback.notes.extend(activity.ci.notes.iter().cloned());
    feedback.notes.extend(failures.notes);
    Ok(feedback)
}

impl Feedback {
    fn add_remarks(&mut self, remarks: &Remarks<'_>, limits: &ContextLimits) {
        let shown = within_limit(&remarks.said, limits);
        let left_out = remarks.said.len() - shown.len();
        if left_out > 0 {
            self.parts.push(prompt::cut_comments(left_out));
        }
        for said in shown {
            let heading = format!("On the pull request, by {}", said.author);
            self.parts.push(data(&heading, &text_of(said, limits)));
        }

        let left_out = remarks.threads.len().saturating_sub(THREAD_LIMIT);
        if left_out > 0 {
            self.notes.push(format!(
                "The model got only the newest {THREAD_LIMIT} review threads. Reply in any of the \
                 other {left_out} to have it taken up."
            ));
        }
        for thread in &remarks.threads[left_out..] {
            let heading = format!("Review thread, comment_id {}", thread.id);
            self.parts
                .push(data(&heading, &thread_text(thread, limits)));
            self.threads.push(thread.id);
        }
    }
}

/// The newest `max_comments`, and any older ones that are part of the request.
fn within_limit<'s, 'a>(all: &'s [Said<'a>], limits: &ContextLimits) -> Vec<&'s Said<'a>> {
    let (older, newest) = all.split_at(all.len().saturating_sub(limits.max_comments));
    let requests = older.iter().filter(|said| said.is_part_of_request);
    requests.chain(newest).collect()
}

/// A request is never cut: half of it would be carried out as if it were the whole.
fn text_of(said: &Said<'_>, limits: &ContextLimits) -> String {
    if said.is_part_of_request {
        visible(said.text).trim().to_owned()
    } else {
        prompt::shown_text(said.text, limits.max_chars_per_comment)
    }
}

fn thread_text(thread: &OpenThread<'_>, limits: &ContextLimits) -> String {
    let path = one_line(&thread.place.path);
    let mut paragraphs = vec![match thread.place.line {
        Some(line) => format!("On {path}:{line}"),
        None => format!("On {path}, at a line that may have changed since"),
    }];
    let lines: Vec<&str> = thread.place.hunk.lines().collect();
    let hunk = lines[lines.len().saturating_sub(HUNK_LINES)..].join("\n");
    paragraphs.push(cut(&without_invisible_characters(&hunk), HUNK_LIMIT).into_owned());
    for said in within_limit(&thread.said, limits) {
        paragraphs.push(format!("{}: {}", said.author, text_of(said, limits)));
    }
    paragraphs.join("\n\n")
}

/// Tells the model what kind of turn this is, where that is not the first for its plan.
pub fn instructions(
    approval: &Approval,
    has_threads: bool,
    situation: Situation<'_>,
) -> Option<String> {
    situation.snapshot.open_pull()?;
    let mut text = if approval.repair_of().is_some() {
        "# This is a repair\n\nThe request is carried out already, and checks fail on the result. \
         Mend their cause and nothing else, and never weaken a check. If no commit can mend it, as \
         with a missing secret or a service that is down, change nothing, and tell the maintainer \
         what to do."
    } else {
        "# This is a follow-up\n\nThe pull request is open, and your tools read its head. Take up \
         the request, the remarks and the failing checks. Answer a question without changing any \
         file. Your `title` and comment describe this one commit."
    }
    .to_owned();
    if has_threads {
        text += " Give each review thread one entry in `replies`. Call it resolved only if your \
                 edits do what it asks.";
    }
    Some(text)
}
