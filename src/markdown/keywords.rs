//! Keeping other people's text from closing an issue.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use super::normalise::BREAK;

/// The words with which GitHub closes an issue.
pub const CLOSING_KEYWORDS: [&str; 9] = [
    "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
];

/// Keeps phrases such as `fixes #12` from closing an issue, in a title, a commit message or a pull
/// request's body.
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
