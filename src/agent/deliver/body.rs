//! A pull request's body: as it is opened, and as later turns keep it true.

use anyhow::Result;

use super::describe::{Description, NO_SUMMARY, SUMMARY_LIMIT, UNFINISHED};
use super::parts::{Editor, Part};
use super::template::{Template, unticked};
use crate::agent::thread::Plan;
use crate::github::sticky::{BODY_LIMIT, Body, PullRecord};
use crate::markdown::{Safe, safe, without_invisible_characters};
use crate::repo::Sha;

/// For the record, the marks and the headings.
const FRAME_SIZE: usize = 500;
/// In bytes. The plan is left out if it would leave the summary less.
const LEAST_SUMMARY_ROOM: usize = 4_000;

pub struct PullBody<'a> {
    pub description: &'a Description<'a>,
    /// Absent in a follow-up.
    pub plan: Option<Plan>,
    /// A follow-up tells what it changed in a comment of its own.
    pub is_follow_up: bool,
    pub tests: Tests,
}

/// What is known of tests on the branch's head.
pub enum Tests {
    /// The settings have no `sandbox`.
    NeverRun,
    Ran(Safe),
    /// The turn ended before them, or an earlier run has made this commit.
    NoResultsFor(Sha),
    /// The head has not moved, so what the body says still holds.
    AsBefore,
}

fn never_run() -> Safe {
    safe!(
        "A model wrote this change. The agent runs no commands, so no test was run: rely on the \
         checks and on your review."
    )
}

impl PullBody<'_> {
    fn tests(&self) -> Safe {
        match &self.tests {
            Tests::NeverRun => never_run(),
            Tests::Ran(evidence) => safe!("{}\n\nA model wrote this change.", evidence),
            Tests::NoResultsFor(_) | Tests::AsBefore => safe!(
                "A model wrote this change. There are no test results for its latest commit: rely \
                 on the checks and on your review."
            ),
        }
    }

    fn summary(&self, room: usize) -> Safe {
        let summary = self.description.summary.unwrap_or(NO_SUMMARY);
        // Each closing keyword grows by a few bytes.
        Safe::markdown(summary, SUMMARY_LIMIT.min(room / 2)).without_closing_keywords()
    }

    fn plan(&self) -> Option<Safe> {
        let plan = self.plan.as_ref()?;
        let shown = if plan.tasks.is_empty() {
            &plan.text
        } else {
            &plan.tasks
        };
        Some(safe!(
            "## The approved plan\n\n{}",
            shown.without_closing_keywords()
        ))
    }

    pub fn new_body(&self, template: &Template) -> Result<Body> {
        let description = self.description;
        let mut before = vec![Part::Link.marked(&description.link_line(description.is_finished()))];
        if template.before_summary.is_empty() {
            before.push(safe!("## What changed"));
        } else {
            before.push(template.before_summary.clone());
        }
        let mut after = vec![template.rest.clone(), Part::Tests.marked(&self.tests())];
        let size = |parts: &[Safe]| parts.iter().map(Safe::len).sum::<usize>();
        let mut room = BODY_LIMIT.saturating_sub(FRAME_SIZE + size(&before) + size(&after));
        // A plan is never cut. Without room for it, the link to the issue leads to it.
        if let Some(plan) = self.plan()
            && plan.len() + LEAST_SUMMARY_ROOM <= room
        {
            room -= plan.len();
            after.push(Part::Plan.marked(&plan));
        }
        before.push(Part::Summary.marked(&self.summary(room)));
        let record = PullRecord {
            issue: description.trailers.issue,
        };
        Body::new(None, &record, &Safe::paragraphs([before, after].concat()))
    }

    /// An open pull request's body with skflow's outdated parts rewritten, or `None` if it has none.
    pub fn updated(&self, body: &str) -> Option<String> {
        let description = self.description;
        let is_finished = description.is_finished();
        let no_summary = Safe::text(NO_SUMMARY);
        let mut editor = Editor::new(body);
        editor.adopt(Part::Link, &description.link_line(!is_finished));
        editor.adopt(Part::Summary, &no_summary);
        editor.adopt(Part::Tests, &never_run());

        let link = editor.get(Part::Link).unwrap_or_default();
        let is_shown_as_finished = !link.contains(UNFINISHED);
        if is_shown_as_finished != is_finished {
            editor.set(Part::Link, &description.link_line(is_finished));
        }
        let tests = editor.get(Part::Tests).unwrap_or_default();
        match &self.tests {
            Tests::AsBefore => {}
            Tests::NoResultsFor(commit) if tests.contains(commit.short()) => {}
            _ => editor.set(Part::Tests, &self.tests()),
        }
        if let Some(plan) = self.plan()
            && let Some(shown) = editor.get(Part::Plan)
            && unticked(shown) != unticked(plan.as_str())
        {
            editor.set(Part::Plan, &plan);
        }

        let summary = self.summary(BODY_LIMIT.saturating_sub(editor.body.len()));
        let shown = editor.get(Part::Summary).unwrap_or_default();
        // A summary that is read back from its commit has gained invisible characters.
        let plain = |text: &str| without_invisible_characters(text).into_owned();
        let is_news =
            description.summary.is_some() && !plain(shown).contains(&plain(summary.as_str()));
        if shown == no_summary.as_str() {
            editor.set(Part::Summary, &summary);
        } else if is_news && !self.is_follow_up {
            editor.append(Part::Summary, &summary);
        }

        if editor.is_changed {
            Some(editor.body)
        } else {
            None
        }
    }
}
