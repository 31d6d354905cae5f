//! Telling code from prose. Code is shown as it is, so only prose is ever rewritten.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::normalise::{BREAK, QUOTE_MARGIN};
use super::parse;

/// GitHub starts no inline code at more backticks than this, while the parser here does.
pub(super) const LONGEST_DELIMITER: usize = 80;
/// GitHub stops counting a fence's marks at 255, so a shorter line could close a longer fence.
pub(super) const LONGEST_FENCE: usize = 254;

#[derive(PartialEq)]
pub(super) struct Code {
    /// With its backticks or its fence.
    pub range: Range<usize>,
    pub is_block: bool,
}

/// Each piece of code, in order. None overlaps the one before it.
pub(super) fn find_code(markdown: &str) -> Vec<Code> {
    let mut found = Vec::new();
    let mut last_end = 0;
    for (event, range) in parse(markdown).into_offset_iter() {
        let is_block = match event {
            Event::Code(_) => false,
            // Right under another block, GitHub may take an indented line for that block's text.
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                if !follows_blank_line(&markdown[..range.start]) =>
            {
                continue;
            }
            Event::Start(Tag::CodeBlock(_)) => true,
            _ => continue,
        };
        let overlaps = range.start < last_end;
        last_end = range.end;
        if !overlaps {
            found.push(Code { range, is_block });
        }
    }
    found
}

/// Whether the line above the last one of `before` is blank, or there is none.
fn follows_blank_line(before: &str) -> bool {
    let line_above = before.rsplit('\n').nth(1).unwrap_or_default();
    line_above.trim_matches(QUOTE_MARGIN).is_empty()
}

/// Puts zero-width spaces into each run of `mark`, so that all are shorter than `limit`.
pub(super) fn with_runs_below(limit: usize, mark: &str, text: &str) -> String {
    let half = mark.repeat(limit / 2);
    text.replace(&half.repeat(2), &format!("{half}{BREAK}").repeat(2))
}

/// Copies the code in `text`, and has `change` append each stretch of prose.
pub(super) fn map_prose(text: &str, change: impl Fn(&str, &mut String)) -> String {
    let mut result = String::with_capacity(text.len());
    let mut position = 0;
    for Code { range, .. } in find_code(text) {
        change(&text[position..range.start], &mut result);
        position = range.end;
        result.push_str(&text[range]);
    }
    change(&text[position..], &mut result);
    result
}
