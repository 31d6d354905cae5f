//! The files of a change, each with the lines that can be commented on and its patch for the model.

use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result};
use diffy::patch_set::{FileOperation, ParseOptions, PatchSet};
use diffy::{Line, Patch};

use crate::markdown::without_invisible_characters;
use crate::repo::Patterns;
use crate::text::cut;
use crate::tools::without_secrets;

/// As in `read_file`, in characters.
pub const LINE_LIMIT: usize = 2_000;
/// Which patches the model gets is decided later, so more are kept than it has room for.
const KEPT_FACTOR: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Added,
    Changed,
    Removed,
    /// With the former path.
    Renamed(String),
}

#[derive(Clone, Debug)]
pub struct FileDiff {
    pub path: String,
    pub status: Status,
    /// The head's lines in each hunk, with their context.
    pub hunks: Vec<Range<usize>>,
    pub listing: Listing,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Listing {
    /// The patch, with the head's number on each line that it has.
    Text(String),
    /// The patch is too long, or of a lock file.
    NotKept,
    /// The file is binary, or too large for a patch.
    Absent,
}

#[derive(Clone, Debug)]
pub struct Diff {
    files: Vec<FileDiff>,
    /// How much of it the model may see, in bytes.
    pub(super) limit: usize,
    /// The size of all listings so far.
    kept: usize,
}

impl Diff {
    pub fn new(limit: usize) -> Self {
        Self {
            files: Vec::new(),
            limit,
            kept: 0,
        }
    }

    /// From what `git diff` prints.
    pub fn of_git(output: &str, limit: usize) -> Result<Self> {
        let mut diff = Self::new(limit);
        if output.is_empty() {
            return Ok(diff);
        }
        for file in PatchSet::parse(output, ParseOptions::gitdiff()) {
            let file = file.context("cannot read git's diff")?;
            // Only the paths of a rename or a copy come without `a/` and `b/`.
            let bare = |path: &str| path.get(2..).unwrap_or(path).to_owned();
            let (path, status) = match file.operation() {
                FileOperation::Create(path) => (bare(path), Status::Added),
                FileOperation::Delete(path) => (bare(path), Status::Removed),
                FileOperation::Modify { modified, .. } => (bare(modified), Status::Changed),
                FileOperation::Copy { to, .. } => (to.to_string(), Status::Added),
                FileOperation::Rename { from, to } => {
                    (to.to_string(), Status::Renamed(from.to_string()))
                }
            };
            diff.push(path, status, file.patch().as_text());
        }
        Ok(diff)
    }

    /// Adds a file as GitHub lists it, whose patch has no header. One that cannot be read counts as
    /// absent: the file is then named as not read, and gets no comment on a line.
    pub fn add(&mut self, path: String, status: Status, patch: Option<&str>) {
        let parsed = match patch.map(Patch::from_str) {
            Some(Ok(parsed)) => Some(parsed),
            Some(Err(error)) => {
                tracing::warn!("cannot read the patch of {path}: {error}");
                None
            }
            None => None,
        };
        self.push(path, status, parsed.as_ref());
    }

    fn push(&mut self, path: String, status: Status, patch: Option<&Patch<'_, str>>) {
        let mut file = FileDiff {
            path,
            status,
            hunks: Vec::new(),
            listing: Listing::Absent,
        };
        if let Some(patch) = patch {
            for hunk in patch.hunks() {
                if !hunk.new_range().is_empty() {
                    file.hunks.push(hunk.new_range().range());
                }
            }
            file.listing = self.keep(&file.path, patch);
        }
        self.files.push(file);
    }

    fn keep(&mut self, path: &str, patch: &Patch<'_, str>) -> Listing {
        if self.kept > self.limit.saturating_mul(KEPT_FACTOR)
            || Patterns::lock_files().matches(path)
        {
            return Listing::NotKept;
        }
        match numbered(patch, self.limit) {
            Some(text) => {
                self.kept += text.len();
                Listing::Text(text)
            }
            None => Listing::NotKept,
        }
    }

    pub(super) fn files(&self) -> &[FileDiff] {
        &self.files
    }

    /// A file that became a link is listed twice, as removed and as added.
    pub(super) fn file(&self, path: &str) -> Option<&FileDiff> {
        let mut files = self.files.iter();
        files.find(|file| file.path == path && file.status != Status::Removed)
    }

    /// Whether one hunk has all of these lines, which is what GitHub asks of a comment.
    pub fn has(&self, path: &str, lines: &RangeInclusive<usize>) -> bool {
        let Some(file) = self.file(path) else {
            return false;
        };
        let mut hunks = file.hunks.iter();
        hunks.any(|hunk| hunk.contains(lines.start()) && hunk.contains(lines.end()))
    }
}

/// Models count lines badly, so each gets its number. `None` if that is longer than `limit`.
fn numbered(patch: &Patch<'_, str>, limit: usize) -> Option<String> {
    let mut text = String::new();
    for hunk in patch.hunks() {
        let heading = format!("@@ {}", shown(hunk.function_context().unwrap_or_default()));
        text.extend([heading.trim_end(), "\n"]);
        let mut number = hunk.new_range().start();
        for line in hunk.lines() {
            match line {
                Line::Delete(line) => text += &format!("\t-{}\n", shown(line)),
                Line::Insert(line) => text += &format!("{number}\t+{}\n", shown(line)),
                Line::Context(line) => text += &format!("{number}\t {}\n", shown(line)),
            }
            if !matches!(line, Line::Delete(_)) {
                number += 1;
            }
            if text.len() > limit {
                return None;
            }
        }
    }
    Some(text)
}

/// One line of a file, as the model and the review's readers get it.
pub fn shown(line: &str) -> String {
    let line = without_secrets(line.trim_end_matches(['\n', '\r']));
    // Git ends no line at a lone CR, but a reader would.
    let line = without_invisible_characters(&line).replace('\r', " ");
    cut(&line, LINE_LIMIT).into_owned()
}
