//! Parts that many prompts have: fenced data, and a briefing on the repository.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::config::Source;
use crate::markdown::{fence, visible};
use crate::repo::Commit;
use crate::secrets;
use crate::text::{cut, decode, one_line};

const GUIDE_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const GUIDE_LIMIT: usize = 16_000;
const MAP_LIMIT: usize = 4_000;

/// Somebody's text under a heading, in a fence that it cannot close.
pub fn data(heading: &str, content: &str) -> String {
    format!("## {}\n{}", one_line(heading), fence("data", content))
}

/// The repository's guides for agents, and a map of its files.
pub fn repository_briefing(files: &dyn Source, commit: Option<&Commit>) -> String {
    // A guide that cannot be read is no reason to leave an issue unanswered.
    let mut parts = guides(files).unwrap_or_else(|error| {
        tracing::warn!("the model will see no guide: {error:#}");
        Vec::new()
    });
    if let Some(commit) = commit {
        parts.push(data("Map of the repository", &map(commit)));
    }
    parts.join("\n\n")
}

fn guides(files: &dyn Source) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    let mut shown = Vec::new();
    for (name, content) in GUIDE_FILES.iter().zip(files.contents(&GUIDE_FILES)?) {
        let text = match content {
            Ok(bytes) => decode(&bytes).0.replace("\r\n", "\n"),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => continue,
            Err(error) => {
                tracing::warn!("the model will not see {name}: {error}");
                continue;
            }
        };
        // One is often a link to the other, or a copy.
        if shown.contains(&text) {
            continue;
        }
        let guide = fence("", &cut(&secrets::redact(&visible(&text)), GUIDE_LIMIT));
        parts.push(format!("## The maintainers' guide, {name}\n{guide}"));
        shown.push(text);
    }
    Ok(parts)
}

/// Every path if they are few, or else folders with their sizes, as deep as there is room for.
fn map(commit: &Commit) -> String {
    for depth in [usize::MAX, 3, 2] {
        if let Some(lines) = outline(commit, depth, MAP_LIMIT) {
            let text = lines.concat();
            if text.len() <= MAP_LIMIT {
                return text;
            }
        }
    }
    let lines = outline(commit, 1, usize::MAX).unwrap_or_default();
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if text.len() + line.len() > MAP_LIMIT {
            return format!("{text}[… {} more entries cut]", lines.len() - index);
        }
        text += line;
    }
    text
}

/// A line for each folder that is `depth` levels down, and for each file above those. It gives up
/// as soon as their names alone pass `limit` bytes.
fn outline(commit: &Commit, depth: usize, limit: usize) -> Option<Vec<String>> {
    let mut file_counts: BTreeMap<&str, usize> = BTreeMap::new();
    let mut size = 0;
    for entry in commit.entries("") {
        let name = match entry.path.match_indices('/').nth(depth - 1) {
            Some((slash, _)) => &entry.path[..=slash],
            None => entry.path,
        };
        let count = file_counts.entry(name).or_default();
        if *count == 0 {
            size += name.len();
        }
        *count += 1;
        if size > limit {
            return None;
        }
    }
    let mut lines = Vec::new();
    for (name, count) in file_counts {
        if name.ends_with('/') {
            lines.push(format!("{name} ({count} files)\n"));
        } else {
            lines.push(format!("{name}\n"));
        }
    }
    Some(lines)
}
