//! A short map of a repository's files.

use std::collections::BTreeMap;

use crate::repo::Commit;

/// In bytes. The ranking and the tools give the detail.
const MAP_LIMIT: usize = 1_500;

/// Every path if they are few, or else folders with their sizes, as deep as there is room for.
pub fn map(commit: &Commit) -> String {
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
