//! Which of a change's files the model is shown, and why it is not shown the others.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::diff::{Diff, FileDiff, Listing, Status};
use super::memory::{FileVersion, Memory};
use crate::brief::data;
use crate::repo::{Commit, Overlay, Patterns};
use crate::text::one_line;

/// In bytes, for the names of the files whose patch is left out.
const NAMES_ROOM: usize = 8_000;
/// How many hunks of such a file are named.
const RANGES_LIMIT: usize = 8;

/// The paths whose patch the model did not get.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LeftOut {
    /// Lock files and generated ones.
    pub skipped: Vec<String>,
    pub without_patch: Vec<String>,
    pub over_limit: Vec<String>,
}

pub struct Scope {
    /// For the prompt.
    pub parts: Vec<String>,
    pub left_out: LeftOut,
    /// The files that are shown for the first time as they are now.
    pub newly_read: Vec<FileVersion>,
}

/// What the choice of files rests on.
pub struct Choice<'a> {
    pub diff: &'a Diff,
    pub head: &'a Commit,
    pub generated: &'a HashSet<String>,
    /// The maintainer's words, which may name files.
    pub focus: &'a str,
    pub earlier: &'a [Memory],
}

struct Candidate<'a> {
    file: &'a FileDiff,
    version: FileVersion,
    was_read: bool,
}

impl LeftOut {
    /// Each list that is not empty, with its heading.
    pub fn lists(&self) -> Vec<(&'static str, &[String])> {
        let mut lists = vec![
            ("Skipped as lock files or generated", &self.skipped[..]),
            ("Not read, being binary or too large", &self.without_patch),
            (
                "Not in the diff that was read, which context.max_diff_chars limits",
                &self.over_limit,
            ),
        ];
        lists.retain(|(_, paths)| !paths.is_empty());
        lists
    }
}

/// The files that the attributes in `trusted` call generated. The change's own attributes do not
/// count, or it could hide any file from its review.
/// It runs git, and so blocks.
pub fn generated(diff: &Diff, trusted: Arc<Commit>) -> Result<HashSet<String>> {
    let paths: Vec<&str> = diff.files().iter().map(|it| it.path.as_str()).collect();
    let values = Overlay::new(trusted).attribute("linguist-generated", &paths)?;
    let mut generated = HashSet::new();
    for (path, value) in paths.into_iter().zip(values) {
        if value == "set" || value == "true" {
            generated.insert(path.to_owned());
        }
    }
    Ok(generated)
}

impl Choice<'_> {
    pub fn scope(&self) -> Scope {
        let mut left_out = LeftOut::default();
        let mut newly_read = Vec::new();
        let mut patches = String::new();
        let mut names = Vec::new();
        for candidate in self.candidates() {
            let file = candidate.file;
            let heading = self.heading(&candidate);
            if self.is_skipped(&file.path) {
                left_out.skipped.push(file.path.clone());
                names.push(format!("{heading}: a lock file, or generated"));
                continue;
            }
            match &file.listing {
                Listing::Text(text)
                    if patches.len() + heading.len() + text.len() < self.diff.limit =>
                {
                    patches += &format!("=== {heading}\n{text}");
                    if !candidate.was_read {
                        newly_read.push(candidate.version);
                    }
                }
                Listing::Text(_) | Listing::NotKept => {
                    if !candidate.was_read {
                        left_out.over_limit.push(file.path.clone());
                    }
                    names.push(format!("{heading}: too long{}", changed_lines(file)));
                }
                Listing::Absent => {
                    left_out.without_patch.push(file.path.clone());
                    names.push(format!("{heading}: binary, or too large"));
                }
            }
        }
        let mut parts = Vec::new();
        if !patches.is_empty() {
            let heading = "The diff. Each line has its number after the change, unless removed";
            parts.push(data(heading, &patches));
        }
        if !names.is_empty() {
            parts.push(data("Also changed, and not shown", &as_many_as_fit(&names)));
        }
        Scope {
            parts,
            left_out,
            newly_read,
        }
    }

    fn is_skipped(&self, path: &str) -> bool {
        Patterns::lock_files().matches(path) || self.generated.contains(path)
    }

    /// Those that most need the room come first, so a further review reaches further files.
    fn candidates(&self) -> Vec<Candidate<'_>> {
        let read: HashSet<&FileVersion> = self.earlier.iter().flat_map(|it| &it.files).collect();
        let mut candidates = Vec::new();
        for file in self.diff.files() {
            let version = FileVersion::of(&file.path, self.head);
            candidates.push(Candidate {
                file,
                was_read: read.contains(&version),
                version,
            });
        }
        candidates.sort_by_cached_key(|it| {
            let is_named = self.focus.contains(&it.file.path);
            // `false` sorts first.
            (!is_named, it.was_read, it.file.status == Status::Removed)
        });
        candidates
    }

    fn heading(&self, candidate: &Candidate<'_>) -> String {
        let status = match &candidate.file.status {
            Status::Added => "added".to_owned(),
            Status::Changed => "changed".to_owned(),
            Status::Removed => "removed".to_owned(),
            Status::Renamed(from) => format!("renamed from {}", one_line(from)),
        };
        let since = if self.earlier.is_empty() {
            ""
        } else if candidate.was_read {
            "; you have reviewed it as it is"
        } else {
            "; new to you as it is now"
        };
        format!("{} ({status}{since})", one_line(&candidate.file.path))
    }
}

/// Where the tools will find the change.
fn changed_lines(file: &FileDiff) -> String {
    let mut text = String::new();
    for hunk in file.hunks.iter().take(RANGES_LIMIT) {
        text += &format!(", lines {}-{}", hunk.start, hunk.end - 1);
    }
    if file.hunks.len() > RANGES_LIMIT {
        text += " and more";
    }
    text
}

fn as_many_as_fit(lines: &[String]) -> String {
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if text.len() + line.len() > NAMES_ROOM {
            return format!("{text}[… {} more files cut]", lines.len() - index);
        }
        text += &format!("{line}\n");
    }
    text
}
