//! Spellings that GitHub and the parser here read differently, rewritten so that both agree on
//! what is code.

use std::borrow::Cow;

/// A zero-width space: it shows as nothing and keeps GitHub from recognising what it interrupts.
pub(super) const BREAK: char = '\u{200b}';
/// What a line in a quote starts with.
pub(super) const QUOTE_MARGIN: [char; 3] = [' ', '\t', '>'];

/// One kind of line end, no control characters, and no white space that the two count differently.
pub fn normalised(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    // A control character becomes a zero-width space: dropping it could join two runs of backticks.
    let is_control = |c: char| c.is_control() && c != '\n' && c != '\t';
    let text = text.replace(is_control, &BREAK.to_string());

    let mut lines = Vec::new();
    let mut is_under_empty_item = false;
    let mut is_in_quote = false;
    for mut line in text.split('\n') {
        let trimmed = line.trim_end_matches([' ', '\t']);
        let content = trimmed.trim_start_matches(QUOTE_MARGIN);
        if !content.is_empty() {
            is_under_empty_item = is_empty_item(trimmed);
        }
        // The parsers differ on white space in a blank line under an empty item of a list, and on
        // whether a fence with a tab after it closes its block.
        let ends_in_tab = line[trimmed.len()..].contains('\t');
        if (content.is_empty() && is_under_empty_item) || (is_fence(content) && ends_in_tab) {
            line = trimmed;
        }
        // A quote runs on to the next blank line.
        is_in_quote = starts_quote(trimmed) || (is_in_quote && !trimmed.is_empty());
        if is_in_quote {
            lines.push(with_spaces_before_quote_marks(line));
        } else {
            lines.push(line.into());
        }
    }
    lines.join("\n")
}

fn is_empty_item(line: &str) -> bool {
    line.chars().all(is_marker) && line.ends_with(['*', '+', '-', '.', ')'])
}

/// A `>` in a line that starts with a tab is far more likely to be code.
fn starts_quote(line: &str) -> bool {
    let mut markers = line.chars().take_while(|c| is_marker(*c));
    !line.starts_with('\t') && markers.any(|c| c == '>')
}

/// What may stand before a block in a quote or a list.
pub(super) fn is_marker(c: char) -> bool {
    QUOTE_MARGIN.contains(&c) || c.is_ascii_digit() || "*+-.)".contains(c)
}

fn is_fence(content: &str) -> bool {
    let is_all = |mark: char| content.chars().all(|c| c == mark);
    content.len() >= 3 && (is_all('`') || is_all('~'))
}

fn with_spaces_before_quote_marks(line: &str) -> Cow<'_, str> {
    let margin = &line[..line.len() - line.trim_start_matches(QUOTE_MARGIN).len()];
    let (before, rest) = line.split_at(margin.rfind('>').unwrap_or(0));
    if before.contains('\t') {
        (before.replace('\t', "    ") + rest).into()
    } else {
        line.into()
    }
}
