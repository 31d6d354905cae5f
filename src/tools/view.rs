//! How the model's view of a file differs from the file, and keeping that view out of commits.
//!
//! The view hides secrets, cuts what is long, and has U+FFFD for bytes that are not UTF-8. A model
//! that copied it back would damage the file, so each difference leaves a mark that no write may
//! add.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use crate::secrets::{self, STARS};
use crate::text::{cut, decode};

/// For one result, in bytes: about 5,000 tokens.
const RESULT_LIMIT: usize = 20_000;
const LINE_LIMIT: usize = 2_000;

/// How much of a file git looks at to tell whether it is binary.
const BINARY_PROBE: usize = 8_000;

/// Stars alone would be no mark, since Markdown and comments hold them too.
const HIDDEN_SECRET: &str = "***[… secret hidden]";

/// Call it before cutting text: half a secret would slip through.
pub fn without_secrets(text: &str) -> Cow<'_, str> {
    if !secrets::holds_secret(text) {
        return text.into();
    }
    let mut pieces = Vec::new();
    for piece in text.split(STARS) {
        pieces.push(secrets::redact(piece).replace(STARS, HIDDEN_SECRET));
    }
    // A secret that has stars of its own was split above.
    secrets::redact(&pieces.join(STARS)).into_owned().into()
}

/// A file's text as the model sees it, unless it is binary.
pub fn text(bytes: &[u8]) -> Option<String> {
    Some(without_secrets(&decoded(bytes)?).into_owned())
}

/// A file's text with its secrets still in it, unless it is binary.
pub fn decoded(bytes: &[u8]) -> Option<Cow<'_, str>> {
    if is_binary(bytes) {
        return None;
    }
    Some(decode(bytes).0)
}

pub fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{}", cut(line, LINE_LIMIT))
}

/// As many whole lines as fit in one result, and how many they are.
pub fn fit(lines: impl IntoIterator<Item = impl AsRef<str>>) -> (String, usize) {
    let mut text = String::new();
    let mut count = 0;
    for line in lines {
        if text.len() + line.as_ref().len() >= RESULT_LIMIT {
            break;
        }
        text.extend([line.as_ref(), "\n"]);
        count += 1;
    }
    (text, count)
}

/// Git's rule is a NUL near the start. Here the start is decoded first, since UTF-16 is full of NUL
/// bytes.
pub fn is_binary(bytes: &[u8]) -> bool {
    let (start, _) = decode(&bytes[..bytes.len().min(BINARY_PROBE)]);
    start.contains('\0')
}

/// Fails if a file's new text has more of the view's marks than its old text had.
pub fn refuse_marks(before: &str, after: &str) -> Result<()> {
    static CUT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\[… ([0-9]+ more [a-z]+ cut|cut: continue|cut to fit|the file is larger)")
            .expect("the pattern is valid")
    });
    let gains = |mark: &str| after.matches(mark).count() > before.matches(mark).count();

    if gains(HIDDEN_SECRET) || (gains(STARS) && secrets::holds_secret(before)) {
        bail!(
            "`{STARS}` stands for a secret that is hidden from you, and writing it would replace \
             the real text; use edit_file on the text around it"
        );
    }
    if gains("[… ") && CUT.find_iter(after).count() > CUT.find_iter(before).count() {
        bail!(
            "the content holds a mark for text that was cut from your view, and writing it would \
             lose that text; use edit_file or move_file"
        );
    }
    if gains("\u{fffd}") {
        bail!(
            "the content holds U+FFFD, which stands for a byte that you could not be shown; write \
             the real character, or an escape if you mean this one"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::shortened;

    #[test]
    fn a_result_that_was_cut_to_fit_the_window_cannot_be_written_back() {
        let file = "first\nsecond\n";
        let refusal = refuse_marks(file, &shortened(file, 6)).unwrap_err();
        assert!(refusal.to_string().contains("cut from your view"));
    }
}
