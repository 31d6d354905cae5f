//! Listing and reading files, within bounds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::commit::TEXT_FILE_LIMIT;
use super::{Commit, Overlay, glob};
use crate::{secrets, text};

/// About 5,000 tokens.
pub(super) const RESULT_LIMIT: usize = 20_000;
const LINE_LIMIT: usize = 2_000;
const MAP_LIMIT: usize = 4_000;

/// As many whole lines as fit in `limit` bytes, and how many they are.
pub(super) fn fit(
    lines: impl IntoIterator<Item = impl AsRef<str>>,
    limit: usize,
) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    for line in lines {
        if text.len() + line.as_ref().len() >= limit {
            break;
        }
        text.extend([line.as_ref(), "\n"]);
        count += 1;
    }
    (text, count)
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8_000)]).is_some()
}

impl Overlay {
    pub(super) fn matching(&self, pattern: Option<&str>) -> Result<Vec<&str>> {
        let mut paths = self.paths("");
        if let Some(pattern) = pattern {
            let glob = glob(pattern).context("the glob is not valid")?;
            paths.retain(|path| glob.is_match(path));
        }
        Ok(paths)
    }

    pub fn list_files(&self, pattern: Option<&str>) -> Result<String> {
        let paths = self.matching(pattern)?;
        let (listing, shown) = fit(&paths, RESULT_LIMIT);
        Ok(match paths.len() - shown {
            0 if shown == 0 => "No tracked file matches.".into(),
            0 => listing,
            more => format!("{listing}[… {more} more files cut; narrow the glob]"),
        })
    }

    pub fn read_file(
        &self,
        path: &str,
        first: Option<usize>,
        last: Option<usize>,
    ) -> Result<String> {
        let bytes = self.bytes(&self.file(&self.base.resolve(path)?)?, TEXT_FILE_LIMIT + 1)?;
        let (decoded, _) = text::decode(&bytes);
        ensure!(!is_binary(decoded.as_bytes()), "`{path}` is a binary file");
        let decoded = secrets::redact(&decoded);
        let is_huge = bytes.len() as u64 > TEXT_FILE_LIMIT;
        let mut notes = if is_huge {
            "[… the file is larger than 1 MB; the rest cannot be read]"
        } else {
            ""
        }
        .to_owned();

        let total = decoded.lines().count();
        let (first, last) = (first.unwrap_or(1).max(1), last.unwrap_or(total).min(total));
        if total == 0 {
            return Ok("The file is empty.".into());
        }
        ensure!(
            first <= last,
            "that range is empty: `{path}` has lines 1 to {total} {notes}"
        );
        let lines = decoded.lines().zip(1..).take(last).skip(first - 1);
        let (shown, count) = fit(
            lines.map(|(line, number)| format!("{number}\t{}", text::cut(line, LINE_LIMIT))),
            RESULT_LIMIT,
        );
        if first + count <= last {
            notes += &format!(
                "[… cut: continue with start_line {} of {total}]",
                first + count
            );
        }
        Ok(shown + &notes)
    }
}

/// A short overview for the prompt: every path if they are few, or else the top folders with their sizes.
pub fn map(commit: &Commit) -> String {
    let mut overview = String::new();
    for depth in [usize::MAX, 3, 2, 1] {
        let mut groups: BTreeMap<&str, usize> = BTreeMap::new();
        let mut size = 0;
        for entry in commit.entries("") {
            let group = entry
                .path
                .match_indices('/')
                .nth(depth - 1)
                .map_or(entry.path, |(at, _)| &entry.path[..=at]);
            *groups.entry(group).or_insert_with(|| {
                size += group.len();
                0
            }) += 1;
            if size > MAP_LIMIT && depth > 1 {
                break;
            }
        }
        let line = |(group, count): (&&str, &usize)| {
            if group.ends_with('/') {
                format!("{group} ({count} files)")
            } else {
                (*group).to_owned()
            }
        };
        let (text, shown) = fit(groups.iter().map(line), MAP_LIMIT);
        if shown == groups.len() {
            return text;
        }
        overview = format!("{text}[… {} more entries cut]", groups.len() - shown);
    }
    overview
}
