//! Markdown in both directions: what a model may read, and what skflow may post.

mod inbound;
mod outbound;
mod safe;

use pulldown_cmark::{Options, Parser};

pub use inbound::{prose, visible, without_invisible_characters};
pub use outbound::without_closing_keywords;
pub(crate) use safe::safe;
pub use safe::{Safe, Trusted};

/// A parser with the GitHub extensions that decide what is code.
pub fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES)
}

/// The text without what GitHub and [`parse`] read differently: control characters, and tabs after a fence.
fn normalised(text: &str) -> String {
    let mut text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    let is_fence = |line: &str| {
        let marks = line.trim_start_matches([' ', '\t', '>']);
        marks.len() >= 3 && (marks.bytes().all(|mark| mark == b'`') || marks.bytes().all(|mark| mark == b'~'))
    };
    let lines = text.split('\n').map(|line| (line, line.trim_end_matches([' ', '\t'])));
    lines
        .map(|(line, bare)| if is_fence(bare) && line[bare.len()..].contains('\t') { bare } else { line })
        .collect::<Vec<_>>()
        .join("\n")
}

/// A fenced block that its content cannot close.
pub fn fence(language: &str, content: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(content).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", content.trim_end_matches(['\r', '\n']))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests;
