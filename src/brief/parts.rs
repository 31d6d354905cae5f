//! Parts that many prompts have: fenced data, and a briefing on the repository.

use crate::config::{Document, Source};
use crate::markdown::{fence, visible};
use crate::repo::{self, Commit};
use crate::text::cut;

const GUIDE_FILES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const GUIDE_LIMIT: usize = 16_000;

/// Somebody's text under a heading, in a fence that it cannot close.
pub fn data(heading: &str, content: &str) -> String {
    format!(
        "## {}\n{}",
        crate::text::one_line(heading),
        fence("data", content)
    )
}

/// The repository's guides for agents, and a map of its files.
pub fn repository_briefing(files: &dyn Source, commit: Option<&Commit>) -> String {
    // A guide that cannot be read is no reason to leave an issue unanswered.
    let guides = files
        .documents(&GUIDE_FILES)
        .inspect_err(|error| tracing::warn!("the model will see no guide: {error:#}"));
    let mut guides: Vec<Document> = guides.into_iter().flatten().flatten().collect();
    guides.dedup_by(|a, b| a.text == b.text);
    let guide = |guide: &Document| {
        format!(
            "## The maintainers' guide, {}\n{}",
            guide.name,
            fence("", &cut(&visible(&guide.text), GUIDE_LIMIT))
        )
    };
    let map = commit.map(|commit| data("Map of the repository", &repo::map(commit)));
    guides
        .iter()
        .map(guide)
        .chain(map)
        .collect::<Vec<_>>()
        .join("\n\n")
}
