//! Showing a task's text as it was typed, and getting back what was typed.

use super::code::map_prose;
use super::normalise::BREAK;

/// Markdown that shows `text` letter for letter, but for its code, which stays code.
///
/// Plans name paths and types such as `__init__.py` and `Option<String>`, often without backticks.
/// The escapes are character references, like the sanitiser's own, so [`as_written`] undoes both.
pub fn literal(text: &str) -> String {
    map_prose(text, |prose, result| {
        for (at, c) in prose.char_indices() {
            let is_inside_word = prose[..at].ends_with(char::is_alphanumeric)
                && prose[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
            match c {
                '&' => result.push_str("&amp;"),
                '<' => result.push_str("&lt;"),
                '_' if is_inside_word => result.push(c),
                '\\' | '*' | '_' | '[' | '~' | '$' | '|' | '`' => {
                    result.push_str(&format!("&#{};", u32::from(c)))
                }
                _ => result.push(c),
            }
        }
    })
}

/// Sanitised Markdown without the escapes that made it safe to show. It is for a model to read, and
/// must never be posted.
pub fn as_written(markdown: &str) -> String {
    map_prose(markdown, |prose, result| {
        let mut rest = prose;
        while let Some(start) = rest.find('&') {
            result.push_str(&rest[..start]);
            let (c, length) = reference_at(&rest[start..]).unwrap_or(('&', 1));
            result.push(c);
            rest = &rest[start + length..];
        }
        result.push_str(rest);
    })
    .replace(BREAK, "")
}

/// The character and the length of the reference that `text` starts with. Only punctuation counts,
/// so that no reference can hide an invisible character from the filter.
fn reference_at(text: &str) -> Option<(char, usize)> {
    let end = text.bytes().take(7).position(|byte| byte == b';')?;
    let c = match &text[1..end] {
        "amp" => '&',
        "lt" => '<',
        name => char::from(name.strip_prefix('#')?.parse::<u8>().ok()?),
    };
    if c.is_ascii_punctuation() {
        Some((c, end + 1))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::Event;

    use super::*;
    use crate::markdown::{Safe, parse};
    use crate::testing::seeded;

    fn words() -> impl Strategy<Value = String> {
        let piece = r"a|b_c| |_|__|\*|\\|<T>|&|&lt;|&#95;|\[|\]|\(|!|~|\$|\||#|@x|é|`a_*<b>`";
        let pieces = prop::collection::vec(piece, 0..12);
        // The pieces of code must not touch, or their backticks would pair differently.
        pieces.prop_map(|pieces| format!("Use {}.", pieces.concat().replace("``", "` `")))
    }

    #[test]
    fn a_reference_to_an_invisible_character_stays_one() {
        assert_eq!(as_written("a&#8203;&#7;&#42;"), "a&#8203;&#7;*");
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn a_reader_and_the_coder_both_get_what_was_typed(typed in words()) {
            let shown = Safe::markdown(&literal(&typed), usize::MAX);
            prop_assert_eq!(&as_written(shown.as_str()), &typed);

            let mut read = String::new();
            for event in parse(shown.as_str()) {
                match event {
                    Event::Text(text) => read += &text.replace(BREAK, ""),
                    Event::Code(code) => read += &format!("`{code}`"),
                    _ => {}
                }
            }
            prop_assert_eq!(&read, &typed);
        }
    }
}
