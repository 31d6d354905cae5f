//! What a commit of skflow's says of itself. That is enough to go on from it without the model.
//!
//! ```text
//! Skflow-Issue: 7
//! Skflow-Version: 2
//! Skflow-Command: comment-52
//! Skflow-Approval: comment-41
//! Skflow-Work: unfinished
//! ```

use std::fmt;

use anyhow::{Result, ensure};

use super::Approval;
use crate::github::trigger::TriggerId;
use crate::repo::Sha;

/// Version 1 has no `Skflow-Version` and no `Skflow-Approval`.
const VERSION: u32 = 2;
const FIRST_KEY: &str = "Skflow-Issue: ";

#[derive(Clone, Debug, PartialEq)]
pub struct Trailers {
    pub issue: u64,
    /// The trigger of the run that made the commit.
    pub command: Option<TriggerId>,
    /// The comment or label that approved it. For a retry, that is not the command.
    pub approval: Option<TriggerId>,
    /// The commit whose failing checks it mends.
    pub repair_of: Option<Sha>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// The model answered that work is left.
    Unfinished,
    /// The turn ended before the model had answered.
    Stopped,
}

impl Trailers {
    pub fn new(
        issue: u64,
        command: Option<TriggerId>,
        approval: &Approval,
        progress: Progress,
    ) -> Self {
        Self {
            issue,
            command,
            approval: approval.request.trigger.clone(),
            repair_of: approval.repair_of().cloned(),
            progress,
        }
    }

    /// Whether the commit is part of the work that `approval` is for. A command on a terminal has no
    /// id, so no commit can be told to be its.
    pub fn is_under(&self, approval: &Approval) -> bool {
        self.approval.is_some()
            && self.approval == approval.request.trigger
            && self.repair_of.as_ref() == approval.repair_of()
    }

    /// The trailers in a commit's message, and the summary above them.
    ///
    /// A squash may indent a message and add paragraphs after it, so they are looked for anywhere.
    /// The last ones count: skflow writes them below the model's text.
    pub fn read(message: &str) -> Result<Option<(Self, String)>> {
        let lines: Vec<&str> = message.lines().collect();
        let Some(start) = lines
            .iter()
            .rposition(|line| line.trim().starts_with(FIRST_KEY))
        else {
            return Ok(None);
        };
        let paragraph = lines[start..].iter().map(|line| line.trim());
        let paragraph: Vec<&str> = paragraph.take_while(|line| !line.is_empty()).collect();
        let value = |key: &str| paragraph.iter().find_map(|line| line.strip_prefix(key));
        let trigger = |key: &str| TriggerId::try_from(value(key)?.to_owned()).ok();

        let version = value("Skflow-Version: ").unwrap_or("1");
        ensure!(
            version.parse().is_ok_and(|version: u32| version <= VERSION),
            "a newer skflow made a commit on this branch (Skflow-Version: {version}); upgrade \
             skflow, which leaves the branch as it is"
        );
        let Some(Ok(issue)) = value(FIRST_KEY).map(str::parse) else {
            return Ok(None);
        };
        let command = trigger("Skflow-Command: ");
        let trailers = Self {
            issue,
            approval: if version == "1" {
                command.clone()
            } else {
                trigger("Skflow-Approval: ")
            },
            command,
            repair_of: value("Skflow-Repair: ").map(Sha::new),
            progress: match value("Skflow-Work: ") {
                None => Progress::Finished,
                Some("stopped") => Progress::Stopped,
                Some(_) => Progress::Unfinished,
            },
        };
        let below_subject = lines[..start].get(1..).unwrap_or_default();
        Ok(Some((trailers, below_subject.join("\n").trim().to_owned())))
    }
}

impl fmt::Display for Trailers {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{FIRST_KEY}{}\nSkflow-Version: {VERSION}",
            self.issue
        )?;
        if let Some(command) = &self.command {
            write!(formatter, "\nSkflow-Command: {command}")?;
        }
        if let Some(approval) = &self.approval {
            write!(formatter, "\nSkflow-Approval: {approval}")?;
        }
        if let Some(commit) = &self.repair_of {
            write!(formatter, "\nSkflow-Repair: {commit}")?;
        }
        match self.progress {
            Progress::Finished => Ok(()),
            Progress::Unfinished => write!(formatter, "\nSkflow-Work: unfinished"),
            Progress::Stopped => write!(formatter, "\nSkflow-Work: stopped"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{hostile_markdown, seeded};

    #[test]
    fn newer_trailers_are_refused() {
        let error = Trailers::read("A\n\nSkflow-Issue: 1\nSkflow-Version: 3").unwrap_err();
        assert!(error.to_string().contains("upgrade skflow"));
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn trailers_survive_any_summary_and_a_squash(
            summary in hostile_markdown(),
            command in prop::option::of(any::<u64>()),
            progress in prop::sample::select(
                vec![Progress::Finished, Progress::Unfinished, Progress::Stopped]
            ),
            line_break in prop::sample::select(vec!["\n", "\r\n", "\n    "]),
            after in prop::sample::select(vec!["", "\n", "\n\nFix a typo\n\nSigned-off-by: A"]),
        ) {
            let trailers = Trailers {
                issue: 7,
                command: command.map(TriggerId::Comment),
                approval: Some(TriggerId::Run(3)),
                repair_of: command.map(|id| Sha::new(format!("{id:x}"))),
                progress,
            };
            let message = format!("Subject\n\nSkflow-Issue: 1\n{summary}\n\n{trailers}{after}");
            let read = Trailers::read(&message.replace('\n', line_break)).unwrap();
            prop_assert_eq!(read.map(|(trailers, _)| trailers), Some(trailers));
        }
    }
}
