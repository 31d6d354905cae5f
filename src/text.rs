//! Small operations on plain text.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Bytes as text: UTF-8, or UTF-16 where a byte order mark says so. The flag tells whether any were
/// malformed.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (text, malformed)
}

/// The first `limit` characters, with a mark that says how much is missing.
pub fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    let Some((end, _)) = text.char_indices().nth(limit) else {
        return text.into();
    };
    let (kept, rest) = text.split_at(end);
    format!("{kept}[… {} more characters cut]", rest.chars().count()).into()
}

pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// Sixteen hex digits that identify a text.
pub fn fingerprint(text: &str) -> String {
    Sha256::digest(text)[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// A [`fingerprint`] that is kept in order to recognise a text later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(String);

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        Self(fingerprint(text))
    }

    /// One that was written down earlier.
    pub fn stored(digits: &str) -> Self {
        Self(digits.to_owned())
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Text to print beside a patch. `git apply` would take a quoted diff in it for part of that patch,
/// so the lines that could start one are indented.
pub fn without_patch_headers(text: &str) -> String {
    const HEADERS: [&str; 4] = ["diff --git ", "--- ", "+++ ", "@@ -"];
    let mut result = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        if HEADERS.iter().any(|header| line.starts_with(header)) {
            result.push(' ');
        }
        result.push_str(line);
    }
    result
}

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Whether `c` can continue a word. In scripts that are written without spaces, a word may end
/// anywhere.
pub fn continues_word(c: char) -> bool {
    let thai_lao_myanmar_khmer =
        matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    let han_or_kana = matches!(
        c,
        '\u{3000}'..='\u{9fff}'
            | '\u{f900}'..='\u{faff}'
            | '\u{ff66}'..='\u{ff9f}'
            | '\u{20000}'..='\u{3ffff}'
    );
    (c.is_alphanumeric() || c == '_') && !thai_lao_myanmar_khmer && !han_or_kana
}

/// Replaces each `{name}` in one pass, so that a value which holds a placeholder stays as it is.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((name, rest)) = piece.split_once('}')
            && let Some((_, value)) = values.iter().find(|(known, _)| *known == name)
        {
            filled.extend([*value, rest]);
        } else {
            filled.extend(["{", piece]);
        }
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filled_value_is_not_expanded_again() {
        assert_eq!(
            fill("{a} {b} {c} {", &[("a", "{b}"), ("b", "2")]),
            "{b} 2 {c} {"
        );
    }

    #[test]
    fn a_cut_counts_characters_and_is_marked() {
        assert_eq!(cut("héllo", 2), "hé[… 3 more characters cut]");
        assert_eq!(cut("héllo", 5), "héllo");
    }
}
