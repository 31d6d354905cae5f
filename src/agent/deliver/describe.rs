//! The words of a commit, and a pull request's title and link. Only skflow's own link may close an
//! issue.

use std::sync::LazyLock;

use regex::Regex;

use super::inert::inert;
use crate::agent::record::{Progress, Trailers};
use crate::config::{LinkMode, PullRequestConfig};
use crate::markdown::{
    CLOSING_KEYWORDS, Safe, safe, without_closing_keywords, without_invisible_characters,
};
use crate::secrets;
use crate::text::{cut, fill, one_line};

const TITLE_LIMIT: usize = 256;
pub const SUMMARY_LIMIT: usize = 20_000;
/// Stands where the model's summary would, until a later turn has one.
pub const NO_SUMMARY: &str =
    "The model was stopped before it had finished. These are its edits so far, untested.";
pub const UNFINISHED: &str = "**Unfinished:** the issue's thread says what is left.";

pub struct Description<'a> {
    pub config: &'a PullRequestConfig,
    pub issue_title: &'a str,
    /// The model's, if it gave one.
    pub title: Option<&'a str>,
    pub trailers: Trailers,
    /// The model's comment. Absent if the turn ended early.
    pub summary: Option<&'a str>,
}

impl Description<'_> {
    pub fn is_finished(&self) -> bool {
        self.trailers.progress == Progress::Finished
    }

    fn closes(&self, is_finished: bool) -> bool {
        is_finished && self.config.link_mode == LinkMode::Close
    }

    /// `harmless` is applied to the titles, which are other people's text.
    fn fill(&self, template: &str, harmless: fn(&str) -> String) -> String {
        let values: [(&str, &str); 3] = [
            ("issue_number", &self.trailers.issue.to_string()),
            ("issue_title", &harmless(self.issue_title)),
            ("title", &harmless(self.title.unwrap_or(self.issue_title))),
        ];
        fill(template, &values)
    }

    /// A title or a subject. Titles become commit messages when a pull request is squashed.
    fn line(&self, template: &str) -> String {
        let mut line = one_line(&self.fill(template, |title| inert(&one_line(title))));
        if !self.closes(self.is_finished()) {
            line = without_closing_keywords(&line).into_owned();
        }
        line.chars().take(TITLE_LIMIT).collect()
    }

    pub fn title(&self) -> String {
        self.line(&self.config.title_template)
    }

    pub fn commit_message(&self) -> String {
        // A cut must not go through a secret.
        let summary = without_invisible_characters(self.summary.unwrap_or(NO_SUMMARY));
        let summary = secrets::redact(&summary);
        let summary = inert(cut(&summary, SUMMARY_LIMIT).trim());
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
        let as_text = |title: &str| Safe::text(title).without_closing_keywords().to_string();
        let template = self.link_template(is_finished);
        let mut link = Safe::markdown(&self.fill(&template, as_text), 2_000);
        if !self.closes(is_finished) {
            link = link.without_closing_keywords();
        }
        if is_finished {
            link
        } else {
            safe!("{} · {}", link, UNFINISHED)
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::github::trigger::TriggerId;

    fn description(config: &PullRequestConfig) -> Description<'_> {
        Description {
            config,
            issue_title: "closes #8",
            title: None,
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
