//! Text for a commit's message or a title, where Markdown's escapes would show.

use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::{without_closing_keywords, without_invisible_characters};
use crate::secrets;

/// Plain text that holds no secret, pings nobody, closes nothing, forges no trailer, and has no
/// `[skip ci]` to keep the checks off the model's code.
pub fn inert(text: &str) -> String {
    static ORDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)(\[)((?:skip|no|ci|actions)[ -](?:ci|skip|actions)\])|(skip-)(checks)")
            .expect("the pattern is valid")
    });
    let text = without_invisible_characters(text);
    ORDER
        .replace_all(
            &without_closing_keywords(&secrets::redact(&text)),
            "$1$3\u{200b}$2$4",
        )
        .replace('@', "@\u{200b}")
        .replace("Skflow-", "Skflow\u{200b}-")
}
