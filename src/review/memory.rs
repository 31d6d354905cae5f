//! What one review leaves for the next: its findings, and the files that it read.
//!
//! Neither refers to a commit, so both outlast a force push.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::anchor::{Finding, wording};
use super::answer::Severity;
use super::diff::{Diff, Status};
use crate::brief::data;
use crate::repo::Commit;
use crate::text::{Fingerprint, cut, one_line};

/// In characters. All of this must fit into a comment, beside the review.
const GIST_LIMIT: usize = 160;
const PATH_LIMIT: usize = 200;
/// How many earlier findings the model is told of.
const TOLD_LIMIT: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Memory {
    pub(super) findings: Vec<Posted>,
    /// Those that no earlier review had read as they are now.
    pub(super) files: Vec<FileVersion>,
}

/// Enough of a finding to recognise it in a later review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Posted {
    path: String,
    line: usize,
    quote: Fingerprint,
    twins_above: usize,
    severity: Severity,
    /// The start of its text.
    gist: String,
}

/// A path together with its content. It is long enough that no author can make two versions with
/// one hash, and so have the second pass as reviewed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileVersion(String);

impl FileVersion {
    pub fn of(path: &str, head: &Commit) -> Self {
        let blob = head.entry(path).map(|it| it.blob()).unwrap_or_default();
        let digest = Sha256::digest(format!("{blob} {path}"));
        Self(BASE64_STANDARD_NO_PAD.encode(&digest[..16]))
    }
}

impl Posted {
    pub fn of(finding: &Finding) -> Self {
        Self {
            path: cut(&finding.path, PATH_LIMIT).into_owned(),
            line: finding.line(),
            quote: Fingerprint::of(&wording(finding.quote())),
            twins_above: finding.twins_above,
            severity: finding.severity,
            gist: cut(&one_line(&finding.body), GIST_LIMIT).into_owned(),
        }
    }

    /// A model seldom uses the same words twice, so anything on the same line counts, unless it is
    /// worse. So do the same words on a line that was edited since.
    pub fn repeats(&self, earlier: &Posted, diff: &Diff) -> bool {
        let is_same_line = self.quote == earlier.quote && self.twins_above == earlier.twins_above;
        let is_worse = self.severity < earlier.severity;
        (self.gist == earlier.gist || (is_same_line && !is_worse))
            && self.is_in_file_of(earlier, diff)
    }

    /// A file that the change itself added shows no former name when it is renamed. So a new name
    /// counts as the earlier file if that one is gone from the change.
    fn is_in_file_of(&self, earlier: &Posted, diff: &Diff) -> bool {
        let has_new_name = diff
            .file(&self.path)
            .is_some_and(|file| file.status != Status::Changed);
        self.path == earlier.path || (has_new_name && diff.file(&earlier.path).is_none())
    }
}

/// For the prompt. `earlier` has the oldest first.
pub fn earlier_findings(earlier: &[Memory]) -> Option<String> {
    let mut lines = Vec::new();
    for posted in earlier.iter().flat_map(|memory| &memory.findings) {
        lines.push(format!(
            "{}:{} ({}): {}",
            one_line(&posted.path),
            posted.line,
            posted.severity.name(),
            posted.gist
        ));
    }
    if lines.is_empty() {
        return None;
    }
    Some(data(
        "What your earlier reviews found, at the lines of that time. Repeat none of it",
        &lines[lines.len().saturating_sub(TOLD_LIMIT)..].join("\n"),
    ))
}
