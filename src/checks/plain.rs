//! A program's output as plain text.

use crate::markdown::without_invisible_characters;
use crate::{secrets, text};

pub fn without_colour(line: &str) -> String {
    anstream::adapter::strip_str(line).to_string()
}

/// The first `limit` characters, with nothing hidden in them and no secret.
pub fn shown(line: &str, limit: usize) -> String {
    text::cut(&secrets::redact(&without_invisible_characters(line)), limit).into_owned()
}
