//! The repository's template for pull requests.

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::config::Source;
use crate::markdown::{self, Safe, visible};

/// Where GitHub looks, in its order.
const FOLDERS: [&str; 3] = [".github/", "", "docs/"];
const NAMES: [&str; 3] = [
    "pull_request_template.md",
    "pull_request_template.txt",
    "pull_request_template",
];
/// In bytes, for each of its two pieces.
const LIMIT: usize = 6_000;
/// A heading that starts with one of these asks what the pull request does.
const ASKS_FOR_SUMMARY: [&str; 7] = [
    "descri",
    "summary",
    "overview",
    "what",
    "changes",
    "proposed change",
    "pull request description",
];

/// A template without its comments, which are advice to its user, and with every box unticked. What
/// a box promises is for a person to say.
#[derive(Debug, Default)]
pub struct Template {
    /// Up to and including the heading that asks for a summary. Empty if there is none.
    pub before_summary: Safe,
    pub rest: Safe,
}

impl Template {
    /// An empty one if there is none. It may run git, and so blocks.
    pub fn read(files: &dyn Source) -> Result<Self> {
        for folder in FOLDERS {
            let names = files.file_names(folder)?;
            let is_template = |name: &&String| NAMES.contains(&name.to_lowercase().as_str());
            if let Some(name) = names.iter().find(is_template)
                && let Some(document) = files.document(&format!("{folder}{name}"))?
            {
                return Ok(Self::of(&document.text));
            }
        }
        Ok(Self::default())
    }

    fn of(text: &str) -> Self {
        let text = unticked(&visible(text));
        let (before_summary, rest) = text.split_at(end_of_summary_heading(&text));
        // An example such as `Fixes #123` must close nothing.
        let shown = |piece| Safe::markdown(piece, LIMIT).without_closing_keywords();
        Self {
            before_summary: shown(before_summary),
            rest: shown(rest),
        }
    }
}

pub fn unticked(text: &str) -> String {
    let mut unticked = text.to_owned();
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
        if event == Event::TaskListMarker(true) {
            let marker = text[range.clone()].replace(['x', 'X'], " ");
            unticked.replace_range(range, &marker);
        }
    }
    unticked
}

fn end_of_summary_heading(text: &str) -> usize {
    for (event, range) in markdown::parse(text).into_offset_iter() {
        if let Event::Start(Tag::Heading { .. }) = event {
            let heading = text[range.clone()].to_lowercase();
            let words = heading.trim_start_matches(|c: char| !c.is_alphabetic());
            let asks = ASKS_FOR_SUMMARY.iter().any(|it| words.starts_with(it));
            // Such as "What type of change is this?", which has boxes to tick.
            if asks && !words.contains("type") && !words.contains("kind") {
                return range.end;
            }
        }
    }
    0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_summary_goes_under_the_heading_that_asks_for_it() {
        for (text, before, rest) in [
            (
                "## What kind of change?\n- [x] Docs\n## 📝 Description\n<!-- Say it -->\n## Tests",
                "## What kind of change?\n- [ ] Docs\n## 📝 Description",
                "## Tests",
            ),
            ("Summary\r\n---\r\nText\r\n", "Summary\n---", "Text"),
            (
                "```\n# Summary\n- [x]\n```",
                "",
                "```\n# Summary\n- [x]\n```",
            ),
            ("1. [X] Read `[x]`", "", "1. [ ] Read `[x]`"),
        ] {
            let template = Template::of(text);
            assert_eq!(template.before_summary.as_str(), before);
            assert_eq!(template.rest.as_str(), rest);
        }
    }
}
