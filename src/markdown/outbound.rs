//! Untrusted Markdown made harmless: outside code it holds no HTML, image or mention.
//!
//! Code is left as it is, so all depends on GitHub taking the same parts for code as the parser
//! here does. Where the two could differ, the text is changed until they cannot.

use std::borrow::Cow;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Tag};

use super::code::{Code, LONGEST_DELIMITER, LONGEST_FENCE, find_code, with_runs_below};
use super::normalise::{BREAK, QUOTE_MARGIN, is_marker};
use super::{normalised, parse};

/// Ordinary text needs two: one that escapes, and one that finds nothing left to do.
const PASSES: usize = 6;
const LONGEST_ADDRESS: usize = 2_000;

/// An escape can change how the rest is read, so only text that a further pass leaves alone is
/// known to be harmless. Text that never gets there is shown as one block of code.
pub(super) fn sanitise(markdown: &str) -> String {
    let mut text = markdown.to_owned();
    for _ in 0..PASSES {
        let next = pass(&text);
        if next == text {
            // The pass found the code in a copy, so the real text must have it in the same places.
            let copy = without_markup(&text);
            if copy == text || find_code(&text) == find_code(&copy) {
                return text;
            }
        }
        text = next;
    }
    super::fence("", &text)
}

fn pass(markdown: &str) -> String {
    let text = normalised(markdown);
    let text = with_runs_below(LONGEST_DELIMITER, "`", &text);
    let text = with_runs_below(LONGEST_FENCE, "~", &text);
    let text = text.trim_start_matches('\n').trim_end();
    let text = &without_stray_rules(&without_suggestions(text));
    let mut result = String::with_capacity(text.len() + 16);
    let mut position = 0;
    for code in find_code(&without_markup(text)) {
        let ends_in_link = defuse(text, position..code.range.start, &mut result);
        if ends_in_link {
            // GitHub's bare links swallow a backtick, which would turn the code into prose.
            result.push(' ');
        }
        keep_code(text, &code, &mut result);
        position = code.range.end;
    }
    defuse(text, position..text.len(), &mut result);
    close_open_fence(&mut result);
    result
}

/// In a review's thread, GitHub offers to commit a block whose language is `suggestion`. Such a
/// block gets another language.
fn without_suggestions(text: &str) -> Cow<'_, str> {
    if !text.contains("```") && !text.contains("~~~") {
        return text.into();
    }
    let mut result = String::with_capacity(text.len());
    let mut position = 0;
    for (event, range) in parse(&without_markup(text)).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
            && language.trim().to_lowercase().starts_with("suggestion")
        {
            let after_fence = text[range.start..]
                .trim_start()
                .trim_start_matches(['`', '~']);
            let end = text.len() - after_fence.len();
            result.extend([&text[position..end], "text "]);
            position = end;
        }
    }
    (result + &text[position..]).into()
}

/// A copy of the same length, in which no HTML, image or definition starts. Escaping those changes
/// what counts as code, so code is looked for in this copy.
fn without_markup(text: &str) -> String {
    text.char_indices()
        .map(|(at, c)| if opens_markup(text, at) { '&' } else { c })
        .collect()
}

/// A rule is the line under a table's header, such as `-|-`. GitHub starts a table at more of them
/// than the parser here does, and its cells cut through inline code. So a rule is broken, unless
/// both would find it in a table or a block of code.
fn without_stray_rules(text: &str) -> String {
    if !text.lines().any(is_rule) {
        return text.to_owned();
    }
    let mut blocks = places_for_rules(text).into_iter().peekable();
    let mut result = String::with_capacity(text.len());
    let mut position = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim_start_matches(QUOTE_MARGIN);
        let margin = &line[..line.len() - content.len()];
        let start = position + margin.len();
        while blocks.next_if(|block| block.end <= start).is_some() {}
        let is_in_block = blocks.peek().is_some_and(|block| block.contains(&start));
        result.push_str(margin);
        if is_rule(line) && !is_in_block {
            result.push(BREAK);
        }
        result.push_str(content);
        position += line.len();
    }
    result
}

fn is_rule(line: &str) -> bool {
    let line = line.trim_start_matches(QUOTE_MARGIN);
    line.contains('-')
        && line.contains(['|', ':'])
        && line.chars().all(|c| "|-:".contains(c) || c.is_whitespace())
}

/// The blocks of code and the tables, in order.
fn places_for_rules(text: &str) -> Vec<Range<usize>> {
    let copy = without_markup(text);
    let mut places = Vec::new();
    for (event, range) in parse(&copy).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(_)) => places.push(range),
            // Without its header: if that looks like a rule, GitHub may take the line above it for
            // the header.
            Event::Start(Tag::Table(_)) => {
                if let Some(header_length) = copy[range.clone()].find('\n') {
                    places.push(range.start + header_length..range.end);
                }
            }
            _ => {}
        }
    }
    places
}

/// Appends code as it is. Only where inline code runs over lines could a tag or a footnote at the
/// start of a line break out of it, so those are interrupted.
fn keep_code(text: &str, code: &Code, result: &mut String) {
    let range = code.range.clone();
    if code.is_block {
        result.push_str(&text[range]);
        return;
    }
    let mut position = range.start;
    for (newline, _) in text[range.clone()].match_indices('\n') {
        let line = text[range.start + newline + 1..].trim_start_matches(QUOTE_MARGIN);
        let start = text.len() - line.len();
        if line.starts_with('<') || line.starts_with("[^") {
            result.push_str(&text[position..start]);
            result.push(BREAK);
            position = start;
        }
    }
    result.push_str(&text[position..range.end]);
}

/// Whether an image, a footnote, a link's hidden part or HTML may start at this byte.
fn opens_markup(text: &str, at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    match text.as_bytes()[at] {
        b'<' => opens_html(before, &rest[1..]),
        b'!' => rest.starts_with("!["),
        b'[' => rest.starts_with("[^") || opens_definition(before, &rest[1..]),
        b'(' => before.ends_with(']') && !is_plain_target(rest),
        _ => false,
    }
}

/// A comparison, a plain `<https://…>` link and a `<br>` after a word are harmless.
fn opens_html(before: &str, tag: &str) -> bool {
    if tag.starts_with("https://") || tag.starts_with("http://") {
        let is_in_address = |c: char| c.is_ascii_alphanumeric() || ":/.-_~?#=%+,".contains(c);
        return !tag.trim_start_matches(is_in_address).starts_with('>');
    }
    if tag.starts_with("br>") {
        let before = before.trim_end_matches([' ', '.', ',', ':']);
        return !before.ends_with(char::is_alphabetic);
    }
    !tag.starts_with([' ', '='])
}

/// A link definition, `[label]: address`, shows as nothing, so it could hide words in a plan.
/// Parsers also differ on where one ends.
fn opens_definition(before: &str, label: &str) -> bool {
    let before = before.trim_end_matches(is_marker);
    if !before.is_empty() && !before.ends_with('\n') {
        return false;
    }
    let mut is_escaped = false;
    for (at, c) in label.char_indices() {
        if !is_escaped && matches!(c, '[' | ']') {
            return label[at..].starts_with("]:");
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    false
}

/// Whether the parentheses that `target` starts with hold only an address. A link's title would be
/// hidden text too.
fn is_plain_target(target: &str) -> bool {
    let mut depth = 0;
    for c in target.chars().take(LONGEST_ADDRESS) {
        match c {
            '(' => depth += 1,
            ')' if depth == 1 => return true,
            ')' => depth -= 1,
            '`' | '\\' => return false,
            _ if c.is_whitespace() => return false,
            _ => {}
        }
    }
    false
}

/// Appends a stretch of prose, and tells whether it ends inside a bare link.
fn defuse(text: &str, range: Range<usize>, result: &mut String) -> bool {
    let mut in_link = false;
    let mut is_escaped = false;
    for (offset, c) in text[range.clone()].char_indices() {
        let at = range.start + offset;
        let (before, rest) = text.split_at(at);
        if c.is_whitespace() {
            in_link = false;
        } else if rest.starts_with("://") || rest.starts_with("www.") {
            in_link = true;
        }
        let follows_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let precedes_name =
            rest[c.len_utf8()..].starts_with(|c: char| !c.is_whitespace() && c != BREAK);
        // A stray backtick is escaped too, so that no parser can pair the others differently.
        if opens_markup(text, at) || c == '`' {
            if is_escaped {
                // The backslash would now escape the reference's `&`.
                result.pop();
            }
            match c {
                '<' => result.push_str("&lt;"),
                _ => result.push_str(&format!("&#{};", u32::from(c))),
            }
        } else if c == '@' && !follows_word && precedes_name {
            if in_link {
                result.push_str("%40");
            } else {
                result.extend(['@', BREAK]);
            }
        } else if c == ';' && precedes_name && ends_with_at_sign_reference(before) {
            result.extend([';', BREAK]);
        } else {
            result.push(c);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    in_link
}

/// Whether `text` ends with `&commat`, `&#64` or `&#x40`. The numbers may have leading zeros.
fn ends_with_at_sign_reference(text: &str) -> bool {
    if let Some(before) = text.strip_suffix("64") {
        return before.trim_end_matches('0').ends_with("&#");
    }
    if let Some(before) = text.strip_suffix("40") {
        let before = before.trim_end_matches('0');
        return before.ends_with("&#x") || before.ends_with("&#X");
    }
    text.ends_with("&commat")
}

/// An open fence would swallow whatever skflow writes next.
fn close_open_fence(markdown: &mut String) {
    if !markdown.contains("```") && !markdown.contains("~~~") {
        return;
    }
    let probe = format!("{markdown}\n\nprobe");
    let open = parse(&probe).into_offset_iter().find(|(event, range)| {
        matches!(event, Event::Start(Tag::CodeBlock(_))) && range.end == probe.len()
    });
    if let Some((_, range)) = open {
        let opening = probe[range].trim_start();
        markdown.push('\n');
        markdown.extend(opening.chars().take_while(|c| opening.starts_with(*c)));
    }
}
