//! From the diff, the findings and the earlier findings to the review.

use super::anchor::Finding;
use super::answer::Severity;
use super::diff::Diff;
use super::memory::{FileVersion, Memory, Posted};
use super::scope::LeftOut;
use crate::repo::Sha;

/// These keep the review's record within a comment.
const FINDING_LIMIT: usize = 50;
const REMEMBERED_FILES: usize = 600;

/// What a model's turn gave, once it is held against the head.
#[derive(Debug)]
pub struct Draft {
    pub(super) commit: Sha,
    pub(super) diff: Diff,
    pub(super) summary: String,
    pub(super) findings: Vec<Finding>,
    /// How many findings quoted no line of their file, even after a repair.
    pub(super) unplaced: usize,
    pub(super) left_out: LeftOut,
    pub(super) newly_read: Vec<FileVersion>,
}

#[cfg(test)]
impl Draft {
    pub fn without_findings(commit: Sha) -> Self {
        Self {
            commit,
            diff: Diff::new(0),
            summary: "Summary.".to_owned(),
            findings: Vec::new(),
            unplaced: 0,
            left_out: LeftOut::default(),
            newly_read: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Review {
    pub commit: Sha,
    pub(super) summary: String,
    /// Those that become comments on lines, the worst first.
    pub(super) on_lines: Vec<Finding>,
    /// Those outside the diff or past the limit, the worst first.
    pub(super) in_body: Vec<Finding>,
    pub(super) dropped: Dropped,
    pub(super) left_out: LeftOut,
    newly_read: Vec<FileVersion>,
}

/// How many findings the review lacks, for each reason.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Dropped {
    pub repeated: usize,
    pub unplaced: usize,
    pub over_limit: usize,
}

impl Review {
    /// Leaves out what was said before, and decides which findings go on their lines.
    pub fn of(draft: &Draft, earlier: &[Memory], max_comments: usize) -> Self {
        let diff = &draft.diff;
        let mut review = Self {
            commit: draft.commit.clone(),
            summary: draft.summary.clone(),
            on_lines: Vec::new(),
            in_body: Vec::new(),
            dropped: Dropped {
                unplaced: draft.unplaced,
                ..Dropped::default()
            },
            left_out: draft.left_out.clone(),
            newly_read: draft.newly_read.clone(),
        };
        let mut findings = draft.findings.clone();
        findings.sort_by_key(|finding| finding.severity);
        let mut taken = Vec::new();
        for finding in findings {
            let posted = Posted::of(&finding);
            if taken.contains(&posted) {
                continue;
            }
            let mut earlier = earlier.iter().flat_map(|memory| &memory.findings);
            if earlier.any(|earlier| posted.repeats(earlier, diff)) {
                review.dropped.repeated += 1;
                continue;
            }
            if taken.len() == FINDING_LIMIT {
                review.dropped.over_limit += 1;
                continue;
            }
            taken.push(posted);
            review.place(finding, diff, max_comments);
        }
        review
    }

    /// GitHub takes a comment only on lines that one hunk holds.
    fn place(&mut self, finding: Finding, diff: &Diff, max_comments: usize) {
        let last_line = finding.line()..=finding.line();
        if self.on_lines.len() == max_comments || !diff.has(&finding.path, &last_line) {
            self.in_body.push(finding);
        } else if diff.has(&finding.path, &finding.lines) {
            self.on_lines.push(finding);
        } else {
            self.on_lines.push(finding.narrowed());
        }
    }

    /// The same with nothing on a line, for when GitHub refuses those.
    pub fn all_in_body(&self) -> Self {
        Self {
            on_lines: Vec::new(),
            in_body: self.findings().into_iter().cloned().collect(),
            ..self.clone()
        }
    }

    /// The worst first.
    pub(super) fn findings(&self) -> Vec<&Finding> {
        let mut all: Vec<&Finding> = self.on_lines.iter().chain(&self.in_body).collect();
        all.sort_by_key(|finding| finding.severity);
        all
    }

    pub fn has_findings(&self) -> bool {
        !self.on_lines.is_empty() || self.has_findings_in_body()
    }

    pub fn has_findings_in_body(&self) -> bool {
        !self.in_body.is_empty()
    }

    pub fn memory(&self) -> Memory {
        let files = self.newly_read.iter().take(REMEMBERED_FILES);
        Memory {
            findings: self.findings().into_iter().map(Posted::of).collect(),
            files: files.cloned().collect(),
        }
    }

    /// Such as `3 findings (blocker: 1, nit: 2)`.
    pub fn tally(&self) -> String {
        let findings = self.findings();
        let mut counts = Vec::new();
        for severity in Severity::ALL {
            let count = findings.iter().filter(|it| it.severity == severity).count();
            if count > 0 {
                counts.push(format!("{}: {count}", severity.name()));
            }
        }
        match findings.len() {
            0 if self.dropped.repeated > 0 => "No new findings".to_owned(),
            0 => "No findings".to_owned(),
            1 => format!("1 finding ({})", findings[0].severity.name()),
            count => format!("{count} findings ({})", counts.join(", ")),
        }
    }
}

impl Dropped {
    /// A sentence for each reason that applies.
    pub fn sentences(self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (reason, count) in [
            ("an earlier review has them", self.repeated),
            ("they quote no line of their file", self.unplaced),
            ("there are too many", self.over_limit),
        ] {
            if count > 0 {
                sentences.push(format!("Findings left out since {reason}: {count}."));
            }
        }
        sentences
    }
}
