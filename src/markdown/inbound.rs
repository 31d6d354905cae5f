//! Other people's Markdown, reduced to what a reader of the page sees.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;

use super::code::LONGEST_DELIMITER;
use super::{normalised, parse};
use crate::{secrets, text};

/// No issue or comment is longer, and parsing takes many times a text's size in memory.
const PARSE_LIMIT: usize = 262_144;

/// Stands for code in [`prose`], so that the words on either side do not become neighbours.
const CODE: char = '\u{fffc}';

/// How HTML comments open and close, with all else that a browser treats as one.
const COMMENT_MARKS: [(&str, &str); 4] = [
    ("<!--", "-->"),
    ("<![CDATA[", "]]>"),
    ("<?", "?>"),
    ("<!", ">"),
];

/// The HTML elements that hold code or a quotation.
const QUOTING_ELEMENTS: [&str; 6] = ["code", "pre", "blockquote", "kbd", "tt", "samp"];

/// The text without HTML comments, unused link definitions, invisible characters and secrets. Code
/// stays.
pub fn visible(markdown: &str) -> String {
    let markdown = &normalised(&text::cut(&secrets::redact(markdown), PARSE_LIMIT));
    let mut shown = String::with_capacity(markdown.len());
    let mut position = 0;
    for range in hidden_parts(markdown) {
        shown.push_str(&markdown[position..range.start.max(position)]);
        position = position.max(range.end);
    }
    shown.push_str(&markdown[position..]);
    // What was taken out may have stood in the middle of a secret.
    secrets::redact(&without_invisible_characters(&shown)).into_owned()
}

/// The comments and the unused link definitions, in the order of their starts.
fn hidden_parts(markdown: &str) -> Vec<Range<usize>> {
    let mut events = parse(markdown).into_offset_iter();
    let mut hidden = Vec::new();
    let mut used_labels = HashSet::new();
    for (event, range) in &mut events {
        match event {
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                hidden.extend(comments(markdown, range));
            }
            // GitHub may not take this for code, and would then hide the comments in it.
            Event::Code(_) | Event::Start(Tag::CodeBlock(_))
                if has_overlong_marks(&markdown[range.clone()]) =>
            {
                hidden.extend(comments(markdown, range));
            }
            Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) => {
                used_labels.insert(id.to_lowercase());
            }
            _ => {}
        }
    }
    for (label, definition) in events.reference_definitions().iter() {
        if !used_labels.contains(&label.to_lowercase()) {
            hidden.push(definition.span.clone());
        }
    }
    hidden.sort_by_key(|range| range.start);
    hidden
}

fn has_overlong_marks(code: &str) -> bool {
    code.len() - code.trim_start_matches(['`', '~']).len() > LONGEST_DELIMITER
}

/// The comments within a piece of HTML. An unclosed one hides the rest of the piece.
fn comments(markdown: &str, html: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut position = html.start;
    while let Some(offset) = markdown[position..html.end].find('<') {
        let start = position + offset;
        let rest = &markdown[start..html.end];
        let marks = COMMENT_MARKS
            .iter()
            .find(|(opener, _)| rest.starts_with(opener));
        let Some((_, closer)) = marks else {
            position = start + 1;
            continue;
        };
        position = match rest.find(closer) {
            Some(end) => start + end + closer.len(),
            None => html.end,
        };
        found.push(start..position);
    }
    found
}

/// Drops characters that show as nothing, but not the joiners and selectors that emoji and some
/// scripts need.
pub fn without_invisible_characters(text: &str) -> Cow<'_, str> {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        let flag = r"🏴[\x{E0061}-\x{E007A}]{5}\x{E007F}";
        let keycap = r"[0-9#*]\x{FE0F}\x{20E3}";
        let joined = r"[^\x00-\x9F\p{DI}](?:[\x{FE0E}\x{FE0F}]\x{200D}?|[\x{200C}\x{200D}])";
        // `DI` is Unicode's Default_Ignorable_Code_Point, and `Cc` its control characters.
        let invisible = r"[\p{DI}\p{Cc}--\t\n\r]";
        Regex::new(&format!("({flag}|{keycap}|{joined})|{invisible}"))
            .expect("the pattern is valid")
    });
    // Most text has only these, and then the pattern is never compiled.
    if text.chars().all(is_surely_visible) {
        return text.into();
    }
    INVISIBLE.replace_all(text, "$1")
}

/// Latin letters, common punctuation and most emoji.
fn is_surely_visible(c: char) -> bool {
    matches!(
        c,
        '\t' | '\n'
            | '\r'
            | ' '..='~'
            | '\u{ae}'..='\u{2ff}'
            | '\u{2010}'..='\u{2027}'
            | '\u{1f000}'..='\u{1faff}'
    )
}

/// The author's own words, a line for each line: no code, quotes or HTML.
pub fn prose(markdown: &str) -> String {
    let mut words = String::new();
    // Counted apart, so that a stray closing tag cannot end a Markdown quote.
    let mut open_quotes = 0_usize;
    let mut open_elements = 0;
    for event in parse(&normalised(markdown)) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Image { .. }) => {
                open_quotes += 1;
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Image) => {
                open_quotes = open_quotes.saturating_sub(1);
                words.push('\n');
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                open_elements = open_after(&html, open_elements);
                if !html.starts_with("<!--") {
                    words.push(CODE);
                }
            }
            Event::Text(text) if open_quotes + open_elements == 0 => words.push_str(&text),
            Event::Code(_) => words.push(CODE),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            _ => words.push('\n'),
        }
    }
    words
}

/// How many of the [`QUOTING_ELEMENTS`] are open after `html`, if so many were `open` before it.
fn open_after(html: &str, mut open: usize) -> usize {
    let html = html.to_ascii_lowercase();
    for element in QUOTING_ELEMENTS {
        open += html.matches(&format!("<{element}>")).count();
        open += html.matches(&format!("<{element} ")).count();
        open = open.saturating_sub(html.matches(&format!("</{element}>")).count());
    }
    open
}
