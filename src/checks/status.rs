//! The result of one commit's checks, as the report stores it and the agent reads it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::github::sticky::{self, Record};
use crate::github::{Comment, OwnLogins};
use crate::repo::Sha;

/// The record at the top of the report's comment.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ReportRecord {
    /// The report itself put `needs_human` on, so it may take it off.
    pub hold: bool,
    pub failed: bool,
    pub head: Sha,
    pub run: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u64>,
}

impl Record for ReportRecord {
    const KIND: &'static str = "checks";
    const VERSION: u32 = 1;
}

/// What is known of the checks of one commit. It says nothing about any other.
#[derive(Clone, Debug)]
pub struct CommitChecks {
    pub commit: Sha,
    pub result: CheckResult,
    /// The workflow run that checked it, and which attempt of that run, if the report knew.
    pub run: u64,
    pub attempt: Option<u64>,
    /// The comment that reports them.
    pub comment_id: u64,
    /// Whether the report wants `needs_human` on.
    pub wants_a_person: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CheckResult {
    Passed,
    /// It holds the report in Markdown, which has an excerpt of each log.
    Failed(String),
}

impl CommitChecks {
    /// From the newest report among a pull request's comments.
    pub fn reported(comments: &[Comment], own: &OwnLogins) -> Result<Option<Self>> {
        let Some(report) = sticky::find::<ReportRecord>(comments, own)? else {
            return Ok(None);
        };
        let result = if report.record.failed {
            CheckResult::Failed(report.parts.visible.to_owned())
        } else {
            CheckResult::Passed
        };
        Ok(Some(Self {
            commit: report.record.head,
            result,
            run: report.record.run,
            attempt: report.record.attempt,
            comment_id: report.comment.id,
            wants_a_person: report.record.hold,
        }))
    }

    /// `None` if `commit` is not the one that was checked.
    pub fn result_of(&self, commit: &Sha) -> Option<&CheckResult> {
        if self.commit == *commit {
            Some(&self.result)
        } else {
            None
        }
    }
}
