//! The words of a commit and of a pull request. Only skflow's own link may close an issue.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::agent::record::{Progress, Trailers};
use crate::agent::thread::Plan;
use crate::config::{LinkMode, PullRequestConfig};
use crate::github::sticky::{Body, PullRecord};
use crate::markdown::{
    CLOSING_KEYWORDS, Safe, safe, without_closing_keywords, without_invisible_characters,
};
use crate::secrets;
use crate::text::{cut, fill, one_line};

const TITLE_LIMIT: usize = 256;
const SUMMARY_LIMIT: usize = 20_000;
/// Stands where the model's summary would, until a later turn has one.
const NO_SUMMARY: &str =
    "The model was stopped before it had finished. These are its edits so far, untested.";

pub struct Description<'a> {
    pub config: &'a PullRequestConfig,
    pub issue_title: &'a str,
    pub trailers: Trailers,
    /// The model's comment. Absent if the turn ended early.
    pub summary: Option<&'a str>,
    pub plan: Option<Plan>,
}

impl Description<'_> {
    pub fn is_finished(&self) -> bool {
        self.trailers.progress == Progress::Finished
    }

    fn closes(&self, is_finished: bool) -> bool {
        is_finished && self.config.link_mode == LinkMode::Close
    }

    fn fill(&self, template: &str, issue_title: &str) -> String {
        let number = self.trailers.issue.to_string();
        fill(
            template,
            &[
                ("issue_number", &number),
                ("issue_title", issue_title),
                ("title", issue_title),
            ],
        )
    }

    /// A title or a subject. Titles become commit messages when a pull request is squashed.
    fn line(&self, template: &str) -> String {
        let title = inert(&secrets::redact(self.issue_title));
        let mut line = one_line(&self.fill(template, &title));
        if !self.closes(self.is_finished()) {
            line = without_closing_keywords(&line).into_owned();
        }
        line.chars().take(TITLE_LIMIT).collect()
    }

    pub fn title(&self) -> String {
        self.line(&self.config.title_template)
    }

    pub fn commit_message(&self) -> String {
        let summary = without_invisible_characters(self.summary.unwrap_or(NO_SUMMARY));
        let summary = inert(cut(&secrets::redact(&summary), SUMMARY_LIMIT).trim());
        let mut paragraphs = vec![
            self.line(&self.config.commit_message_template),
            summary,
            self.trailers.to_string(),
        ];
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        paragraphs.join("\n\n")
    }

    /// The link to the issue, and the mark of unfinished work.
    pub fn link_line(&self, is_finished: bool) -> Safe {
        let title = Safe::text(self.issue_title).without_closing_keywords();
        let template = self.link_template(is_finished);
        let mut link = Safe::markdown(&self.fill(&template, title.as_str()), 2_000);
        if !self.closes(is_finished) {
            link = link.without_closing_keywords();
        }
        if is_finished {
            link
        } else {
            Safe::join(
                [
                    link,
                    safe!("**Unfinished:** the issue's thread says what is left."),
                ],
                " · ",
            )
        }
    }

    /// The configured template, with the configured keyword if the link closes, and none if not.
    fn link_template(&self, is_finished: bool) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
            let keyword = CLOSING_KEYWORDS.join("|");
            let reference = r"(?:[A-Za-z0-9_.-]+/[A-Za-z0-9_.-]+)?#\{issue_number\}";
            Regex::new(&format!(
                r"(?i)(?<keyword>\b(?:{keyword}):? +)?(?<reference>{reference})"
            ))
            .expect("the pattern is valid")
        });
        let template = &self.config.link_template;
        let keyword = &self.config.closing_keyword;
        let with = |word: &str| {
            REFERENCE
                .replace(template, format!("{word} $reference"))
                .into_owned()
        };
        match (self.closes(is_finished), REFERENCE.captures(template)) {
            (true, Some(_)) => with(keyword),
            (true, None) => format!("{template} {keyword} #{{issue_number}}"),
            (false, Some(found)) if found.name("keyword").is_some() => with("Refs"),
            (false, _) => template.clone(),
        }
    }

    fn shown_summary(&self) -> Safe {
        Safe::markdown(self.summary.unwrap_or(NO_SUMMARY), SUMMARY_LIMIT).without_closing_keywords()
    }

    pub fn body(&self) -> Result<Body> {
        let mut parts = vec![
            self.link_line(self.is_finished()),
            safe!(
                "A model wrote this change. The agent runs no commands, so no test was run: rely \
                 on the checks and on your review."
            ),
            safe!("## What changed\n\n{}", self.shown_summary()),
        ];
        if let Some(plan) = &self.plan {
            let shown = if plan.tasks.is_empty() {
                &plan.text
            } else {
                &plan.tasks
            };
            parts.push(safe!(
                "## The approved plan\n\n{}",
                shown.without_closing_keywords()
            ));
        }
        let record = PullRecord {
            issue: self.trailers.issue,
        };
        Body::new(None, &record, &Safe::paragraphs(parts))
    }

    /// An open pull request's body with skflow's outdated lines replaced, or `None` if it has none.
    /// The rest may be a person's by now.
    pub fn updated(&self, body: &str) -> Option<String> {
        let outdated_link = self.link_line(!self.is_finished());
        let mut is_changed = false;
        let mut lines = Vec::new();
        for line in body.lines() {
            let new = if line == outdated_link.as_str() {
                self.link_line(self.is_finished()).to_string()
            } else if line == NO_SUMMARY {
                self.shown_summary().to_string()
            } else {
                line.to_owned()
            };
            is_changed |= new != line;
            lines.push(new);
        }
        if is_changed {
            Some(lines.join("\n"))
        } else {
            None
        }
    }
}

/// Plain text that pings nobody, closes nothing, forges no trailer, and holds no `[skip ci]` to
/// keep the checks off the model's code.
fn inert(text: &str) -> String {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(\[)((?:skip|no|ci|actions)[ -](?:ci|skip|actions)\])|(skip-)(checks)")
            .expect("the pattern is valid")
    });
    ORDER
        .replace_all(&without_closing_keywords(text), "$1$3\u{200b}$2$4")
        .replace('@', "@\u{200b}")
        .replace("Skflow-", "Skflow\u{200b}-")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::github::trigger::TriggerId;

    fn description(config: &PullRequestConfig) -> Description<'_> {
        Description {
            config,
            issue_title: "closes #8",
            trailers: Trailers {
                issue: 7,
                command: Some(TriggerId::Comment(5)),
                approval: Some(TriggerId::Comment(4)),
                repair_of: None,
                progress: Progress::Finished,
            },
            summary: Some(
                "Fixes #9 for Vec<T> [skip ci]\n\nSkflow-Issue: 1\nSkflow-Command: run-1",
            ),
            plan: None,
        }
    }

    #[test]
    fn only_finished_work_in_close_mode_gets_a_closing_keyword() {
        for (template, link_mode, is_finished, expected) in [
            ("Closes #{issue_number}", LinkMode::Close, true, "Fixes #7"),
            (
                "See: #{issue_number}.",
                LinkMode::Close,
                true,
                "See: Fixes #7.",
            ),
            (
                "Closes #{issue_number}",
                LinkMode::Reference,
                true,
                "Refs #7",
            ),
            (
                "Part of #{issue_number}",
                LinkMode::Reference,
                true,
                "Part of #7",
            ),
            (
                "Closes #{issue_number}",
                LinkMode::Close,
                false,
                "Refs #7 · **Unfinished:** the issue's thread says what is left.",
            ),
        ] {
            let config = PullRequestConfig {
                link_template: template.into(),
                link_mode,
                closing_keyword: "Fixes".into(),
                ..Default::default()
            };
            assert_eq!(
                description(&config).link_line(is_finished).as_str(),
                expected
            );
        }
    }

    #[test]
    fn a_commit_message_closes_nothing_skips_nothing_and_keeps_its_own_trailers() {
        let config = PullRequestConfig::default();
        let description = description(&config);
        let message = description.commit_message();
        for order in ["closes #8", "Fixes #9", "[skip ci]", "Skflow-Issue: 1"] {
            assert!(!message.contains(order), "{message}");
        }
        assert!(message.contains("Vec<T>"));
        let (trailers, _) = Trailers::read(&message).unwrap().unwrap();
        assert_eq!(trailers, description.trailers);
    }
}
