//! A program's output as plain text.

use crate::markdown::without_invisible_characters;
use crate::{secrets, text};

pub fn without_colour(line: &str) -> String {
    anstream::adapter::strip_str(line).to_string()
}

/// The first `limit` characters of untrusted text, without invisible characters or secrets.
/// Secrets are masked before the cut, which could otherwise leave half of one.
pub fn for_display(line: &str, limit: usize) -> String {
    let visible = without_invisible_characters(line);
    text::cut(&secrets::redact(&visible), limit).into_owned()
}
