//! Untrusted Markdown made harmless: outside code it holds no HTML, image or mention.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Tag};
use regex::Regex;

use super::normalise::{QUOTE_MARGIN, is_marker};
use super::{normalised, parse};

/// A zero-width space: it shows as nothing and keeps GitHub from recognising what it interrupts.
pub(super) const BREAK: char = '\u{200b}';
/// Honest text needs two.
const PASSES: usize = 6;
const LONGEST_ADDRESS: usize = 2_000;

/// An escape can change how the rest is read, so only text that a further pass leaves alone is known to be harmless.
pub(super) fn sanitise(markdown: &str) -> String {
    let mut text = markdown.to_owned();
    for _ in 0..PASSES {
        let next = pass(&text);
        let is_settled = next == text;
        text = next;
        // The structure was read from a masked copy, so the real text must turn out to have the same.
        if is_settled {
            let masked = masked(&text);
            if masked == text || code_ranges(&text) == code_ranges(&masked) {
                return text;
            }
        }
    }
    super::fence("", &text)
}

fn pass(markdown: &str) -> String {
    let text = normalised(markdown);
    let text = text.trim_start_matches('\n').trim_end();
    let text = &without_stray_rules(&without_suggestions(text));
    let mut result = String::with_capacity(text.len() + 16);
    let mut position = 0;
    for (code, is_block) in code_ranges(&masked(text)) {
        if defuse(text, position..code.start, &mut result) {
            // GitHub's bare links swallow a backtick, which would turn the code into prose.
            result.push(' ');
        }
        keep_code(text, code.clone(), is_block, &mut result);
        position = code.end;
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
    for (event, range) in parse(&masked(text)).into_offset_iter() {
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

/// Escaping HTML changes what counts as code, so the structure is read from a copy that is already free of it.
fn masked(text: &str) -> String {
    text.char_indices()
        .map(|(at, c)| if opens_markup(text, at) { '&' } else { c })
        .collect()
}

/// GitHub starts a table under more kinds of line than the parser here does, and its cells cut through inline code.
/// So a line such as `-|-` is broken, unless it is in a table or a code block by both readings.
fn without_stray_rules(text: &str) -> String {
    let is_rule = |line: &str| {
        line.contains('-')
            && line.contains(['|', ':'])
            && line.chars().all(|c| "|-:".contains(c) || c.is_whitespace())
    };
    let unquoted = |line: &'_ str| line.len() - line.trim_start_matches(QUOTE_MARGIN).len();
    if !text.lines().any(|line| is_rule(&line[unquoted(line)..])) {
        return text.to_owned();
    }
    let masked = masked(text);
    let blocks = parse(&masked)
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Start(Tag::CodeBlock(_)) => Some(range),
            // A header that looks like a rule may be the rule of the line above.
            Event::Start(Tag::Table(_)) => {
                Some(range.start + masked[range.clone()].find('\n')?..range.end)
            }
            _ => None,
        });
    let mut blocks = blocks.peekable();
    let mut result = String::with_capacity(text.len());
    let mut position = 0;
    for line in text.split_inclusive('\n') {
        let (margin, rest) = line.split_at(unquoted(line));
        let start = position + margin.len();
        while blocks.next_if(|block| block.end <= start).is_some() {}
        result.push_str(margin);
        result.extend(
            (is_rule(rest) && !blocks.peek().is_some_and(|block| block.contains(&start)))
                .then_some(BREAK),
        );
        result.push_str(rest);
        position += line.len();
    }
    result
}

/// Each piece of code in order, and whether it is a block.
pub(super) fn code_ranges(markdown: &str) -> Vec<(Range<usize>, bool)> {
    let code = parse(markdown)
        .into_offset_iter()
        .filter_map(|(event, range)| match event {
            Event::Code(_) => Some((range, false)),
            // Right under another block, another parser may take an indented line for that block's own text.
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented))
                if !follows_blank_line(&markdown[..range.start]) =>
            {
                None
            }
            Event::Start(Tag::CodeBlock(_)) => Some((range, true)),
            _ => None,
        });
    let mut end = 0;
    code.filter(|(range, _)| range.start >= std::mem::replace(&mut end, range.end))
        .collect()
}

fn follows_blank_line(before: &str) -> bool {
    before
        .rsplit('\n')
        .nth(1)
        .is_none_or(|line| line.trim_matches(QUOTE_MARGIN).is_empty())
}

/// Appends code as it is. Only where inline code runs over lines could a tag or a footnote break out of it.
fn keep_code(text: &str, code: Range<usize>, is_block: bool, result: &mut String) {
    let mut position = code.start;
    for (newline, _) in text[code.clone()].match_indices('\n').filter(|_| !is_block) {
        let line = text[code.start + newline + 1..].trim_start_matches(QUOTE_MARGIN);
        let start = text.len() - line.len();
        if line.starts_with('<') || line.starts_with("[^") {
            result.push_str(&text[position..start]);
            result.push(BREAK);
            position = start;
        }
    }
    result.push_str(&text[position..code.end]);
}

/// Whether an image, a definition or HTML may start at this byte. A plain `<https://…>` link and a `<br>` after a word are harmless.
fn opens_markup(text: &str, at: usize) -> bool {
    if !matches!(text.as_bytes()[at], b'<' | b'!' | b'[' | b'(') {
        return false;
    }
    let (before, rest) = text.split_at(at);
    let Some(tag) = rest.strip_prefix('<') else {
        return rest.starts_with("![")
            || rest.starts_with("[^")
            || opens_definition(before, rest)
            || opens_odd_target(before, rest);
    };
    let is_link = (tag.starts_with("https://") || tag.starts_with("http://"))
        && tag
            .trim_start_matches(|c: char| c.is_ascii_alphanumeric() || ":/.-_~?#=%+,".contains(c))
            .starts_with('>');
    let is_line_break = tag.starts_with("br>")
        && before
            .trim_end_matches([' ', '.', ',', ':'])
            .ends_with(char::is_alphabetic);
    !(is_link || is_line_break || tag.starts_with([' ', '=']))
}

/// A link definition shows as nothing, so it could hide words in a plan; parsers also differ on where one ends.
fn opens_definition(before: &str, rest: &str) -> bool {
    let Some(label) = rest.strip_prefix('[') else {
        return false;
    };
    let mut escaped = false;
    let is_bracket = |c: char| {
        let was_escaped = escaped;
        escaped = c == '\\' && !was_escaped;
        !was_escaped && matches!(c, '[' | ']')
    };
    before
        .trim_end_matches(is_marker)
        .chars()
        .next_back()
        .is_none_or(|c| c == '\n')
        && label
            .find(is_bracket)
            .is_some_and(|end| label[end..].starts_with("]:"))
}

/// The same goes for a link's title, so only a plain address may follow `](`.
fn opens_odd_target(before: &str, rest: &str) -> bool {
    let mut depth = 0;
    let mut address = rest
        .chars()
        .take(LONGEST_ADDRESS)
        .take_while(|c| !c.is_whitespace() && !matches!(c, '`' | '\\'));
    let closes = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    };
    before.ends_with(']') && rest.starts_with('(') && !address.any(closes)
}

/// Appends a stretch of prose, and tells whether it ends inside a bare link.
fn defuse(text: &str, range: Range<usize>, result: &mut String) -> bool {
    let mut in_link = false;
    let mut escaped = false;
    for (offset, c) in text[range.clone()].char_indices() {
        let at = range.start + offset;
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        in_link = !c.is_whitespace()
            && (in_link || text[at..].starts_with("://") || text[at..].starts_with("www."));
        let after_word = before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let starts_name =
            !after.is_empty() && !after.starts_with(|c: char| c.is_whitespace() || c == BREAK);
        // A stray backtick is escaped too, so that no parser can pair the others differently.
        if opens_markup(text, at) || c == '`' {
            if escaped {
                result.pop();
            }
            result.push_str(&if c == '<' {
                "&lt;".to_owned()
            } else {
                format!("&#{};", u32::from(c))
            });
        } else if c == '@' && !after_word && starts_name {
            if in_link {
                result.push_str("%40")
            } else {
                result.extend(['@', BREAK])
            }
        } else if c == ';' && starts_name && ends_with_at_sign_entity(before) {
            result.extend([';', BREAK]);
        } else {
            result.push(c);
        }
        escaped = c == '\\' && !escaped;
    }
    in_link
}

fn ends_with_at_sign_entity(text: &str) -> bool {
    let number = |digits, prefixes: &[&str]| {
        text.strip_suffix(digits).is_some_and(|rest| {
            prefixes
                .iter()
                .any(|prefix| rest.trim_end_matches('0').ends_with(prefix))
        })
    };
    text.ends_with("&commat") || number("64", &["&#"]) || number("40", &["&#x", "&#X"])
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

/// The words with which GitHub closes an issue.
pub const CLOSING_KEYWORDS: [&str; 9] = [
    "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
];

/// Keeps phrases such as `fixes #12` from closing an issue, in a title, a commit message or a pull request's body.
pub fn without_closing_keywords(text: &str) -> Cow<'_, str> {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        let reference = r"[^a-z0-9]*(?:#|&#|&num;|gh-|https?://|[a-z0-9_.-]+/[a-z0-9_.-]+\\?#)";
        let keyword = CLOSING_KEYWORDS.join("|");
        Regex::new(&format!("(?i)(?:{keyword}){reference}")).expect("the pattern is valid")
    });
    KEYWORD.replace_all(text, |found: &regex::Captures<'_>| {
        // Two letters in, since that is inside every keyword.
        let split = found[0].char_indices().nth(2).map_or(0, |(at, _)| at);
        format!("{}{BREAK}{}", &found[0][..split], &found[0][split..])
    })
}

/// As [`without_closing_keywords`], leaving code as it is: GitHub reads no keyword there.
pub(super) fn prose_without_closing_keywords(markdown: &str) -> String {
    let mut result = String::with_capacity(markdown.len());
    let mut position = 0;
    for (code, _) in code_ranges(markdown) {
        result.push_str(&without_closing_keywords(&markdown[position..code.start]));
        result.push_str(&markdown[code.clone()]);
        position = code.end;
    }
    result + &without_closing_keywords(&markdown[position..])
}
