//! Other people's Markdown, reduced to what a reader of the page sees.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{Event, Tag, TagEnd};
use regex::Regex;

use super::{normalised, parse};
use crate::{secrets, text};

/// No issue or comment is longer, and parsing takes many times a text's size in memory.
const PARSE_LIMIT: usize = 262_144;

/// Stands for code in [`prose`], so that the words on either side do not become neighbours.
const CODE: char = '\u{fffc}';

/// The text without HTML comments, unused link definitions, invisible characters and secrets. Code stays.
pub fn visible(markdown: &str) -> String {
    let markdown = &normalised(&text::cut(&secrets::redact(markdown), PARSE_LIMIT));
    let parser = parse(markdown);
    let definitions: Vec<(String, Range<usize>)> = parser
        .reference_definitions()
        .iter()
        .map(|(label, found)| (label.to_lowercase(), found.span.clone()))
        .collect();
    let mut used = HashSet::new();
    let mut hidden = Vec::new();
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                hidden.extend(comments(markdown, range))
            }
            Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) => {
                _ = used.insert(id.to_lowercase())
            }
            _ => {}
        }
    }
    hidden.extend(
        definitions
            .into_iter()
            .filter(|(label, _)| !used.contains(label))
            .map(|(_, span)| span),
    );
    hidden.sort_by_key(|range| range.start);

    let mut shown = String::with_capacity(markdown.len());
    let mut position = 0;
    for range in hidden {
        shown.push_str(&markdown[position..range.start.max(position)]);
        position = position.max(range.end);
    }
    shown.push_str(&markdown[position..]);
    secrets::redact(&without_invisible_characters(&shown)).into_owned()
}

/// What browsers treat as comments within a piece of HTML. An unclosed one hides the rest of the piece.
fn comments(markdown: &str, html: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut position = html.start;
    while let Some(offset) = markdown[position..html.end].find('<') {
        let start = position + offset;
        let rest = &markdown[start..html.end];
        let pairs = [
            ("<!--", "-->"),
            ("<![CDATA[", "]]>"),
            ("<?", "?>"),
            ("<!", ">"),
        ];
        position = start + 1;
        if let Some((_, closer)) = pairs.iter().find(|(opener, _)| rest.starts_with(opener)) {
            position = rest
                .find(closer)
                .map_or(html.end, |end| start + end + closer.len());
            found.push(start..position);
        }
    }
    found
}

/// Drops characters that show as nothing, but not the joiners and selectors that emoji and some scripts need.
pub fn without_invisible_characters(text: &str) -> Cow<'_, str> {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        let needed = [
            r"🏴[\x{E0061}-\x{E007A}]{5}\x{E007F}",
            r"[0-9#*]\x{FE0F}\x{20E3}",
            r"[^\x00-\x9F\p{DI}](?:[\x{FE0E}\x{FE0F}]\x{200D}?|[\x{200C}\x{200D}])",
        ];
        Regex::new(&format!(
            r"({})|[\p{{DI}}\p{{Cc}}--\t\n\r]",
            needed.join("|")
        ))
        .expect("the pattern is valid")
    });
    // Most text has no candidate, and then the pattern is never compiled.
    let plainly_visible = |c: char| matches!(c, '\t' | '\n' | '\r' | ' '..='~' | '\u{ae}'..='\u{2ff}' | '\u{2010}'..='\u{2027}' | '\u{1f000}'..='\u{1faff}');
    if text.chars().all(plainly_visible) {
        text.into()
    } else {
        INVISIBLE.replace_all(text, "$1")
    }
}

/// The author's own words, a line for each line: no code, quotes or HTML.
pub fn prose(markdown: &str) -> String {
    let mut words = String::new();
    // Counted apart, so that a stray closing tag cannot end a Markdown quote.
    let (mut quoted, mut in_elements) = (0_usize, 0_usize);
    for event in parse(&normalised(markdown)) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Image { .. }) => quoted += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Image) => {
                quoted = quoted.saturating_sub(1);
                words.push('\n');
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_ascii_lowercase();
                for element in ["code", "pre", "blockquote", "kbd", "tt", "samp"] {
                    in_elements += html.matches(&format!("<{element}>")).count()
                        + html.matches(&format!("<{element} ")).count();
                    in_elements =
                        in_elements.saturating_sub(html.matches(&format!("</{element}>")).count());
                }
                if !html.starts_with("<!--") {
                    words.push(CODE);
                }
            }
            Event::Text(text) if quoted + in_elements == 0 => words.push_str(&text),
            Event::Code(_) => words.push(CODE),
            Event::Start(Tag::Emphasis | Tag::Strong | Tag::Link { .. })
            | Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => {}
            _ => words.push('\n'),
        }
    }
    words
}
