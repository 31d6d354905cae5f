//! Spellings that GitHub and the parser here read differently, rewritten so that both agree on what is code.

use std::borrow::Cow;

pub(super) const QUOTE_MARGIN: [char; 3] = [' ', '\t', '>'];

/// One kind of line end, no control characters, and no white space that the two count differently.
pub fn normalised(text: &str) -> String {
    let text = text
        .trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    // Dropping one could join two runs of backticks.
    let text = text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{200b}",
    );
    let (mut under_empty_item, mut under_quote) = (false, false);
    let lines = text.split('\n').map(|line| {
        let bare = line.trim_end_matches([' ', '\t']);
        let content = bare.trim_start_matches(QUOTE_MARGIN);
        let markers = &bare[..bare.len() - bare.trim_start_matches(is_marker).len()];
        if !content.is_empty() {
            under_empty_item = markers == bare && bare.ends_with(['*', '+', '-', '.', ')']);
        }
        let ends_in_doubt = (content.is_empty() && under_empty_item)
            || (is_fence(content) && line[bare.len()..].contains('\t'));
        let line = if ends_in_doubt { bare } else { line };
        // A quote runs on to the next blank line. A `>` that only tabs indent is far more likely to be code.
        let starts_quote = markers
            .split_once('>')
            .is_some_and(|(indent, _)| !indent.starts_with('\t'));
        under_quote = starts_quote || (under_quote && !bare.is_empty());
        if under_quote {
            with_spaces_before_quote_marks(line)
        } else {
            line.into()
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// What may stand before a block in a quote or a list.
pub(super) fn is_marker(c: char) -> bool {
    QUOTE_MARGIN.contains(&c) || c.is_ascii_digit() || "*+-.)".contains(c)
}

fn is_fence(content: &str) -> bool {
    content.len() >= 3
        && ['`', '~']
            .iter()
            .any(|mark| content.trim_start_matches(*mark).is_empty())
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
