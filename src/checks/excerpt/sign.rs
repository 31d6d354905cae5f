//! What a single line says about a failure. No rule here knows which tool wrote the line.

use std::hash::{DefaultHasher, Hasher};
use std::sync::LazyLock;

use regex::{Regex, bytes};

/// From the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// It names a file and a line, as a warning or a stack frame does too.
    Location,
    /// It declares an error, as the log of a passing test may too.
    Error,
    /// It says that something failed, or finds fault with a file and a line.
    Failure,
}

/// A file and a line: `a.c:3`, `A.java:[3`, `a.ts(3` or `"a.py", line 3`.
const LOCATION: &str = r#"\.[A-Za-z]{1,6}(?::\[?|\(|", line )[0-9]"#;

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&patterns.join("|")).expect("the pattern is valid")
}

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?-u:\b)FAIL(?:ED|URES?)?(?-u:\b)|^ *(?:not ok|✖|✗|✘|●) ",
        r"ssertion(?:Failed)?Error|ssertion [ -~]*failed|^ *Expected:|^E   ",
        r"^(?:error(?:\[[0-9A-Za-z]+\])?|panic): |  error  ",
        // A formatter's diff.
        r"^@@ -[0-9]",
    ])
});

/// A line that only mentions the word, as in `handles an error` or `Errors: 0`, declares none.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"(?-u:\b)(?:ERROR|FATAL)(?-u:\b)|ERR!|(?:Error|Exception):(?: |$)",
        r"(?:^|[ \t\]])(?:error|fatal|panic)(?:\[[0-9A-Za-z]+\]| [A-Z]+[0-9]+)?:(?: |$)",
        r" panicked at |^Traceback ",
    ])
});

static NAMES_LOCATION: LazyLock<Regex> = LazyLock::new(|| any_of(&[LOCATION]));

// Every line that matches `FAILURE` or `ERROR`, except a diff's, holds a word or a mark from these
// lists, so only such lines are examined. A short list of plain words is searched as fast as a file
// can be read; one list of them all would take several times as long.
static WORDS: LazyLock<bytes::Regex> =
    LazyLock::new(|| keywords("ERR|FAIL|FATAL|error|Error|Exception|fatal|panic|Traceback"));
static MARKS: LazyLock<bytes::Regex> =
    LazyLock::new(|| keywords("E   |not ok|✖|✗|✘|●|Expected|ssertion"));

fn keywords(list: &str) -> bytes::Regex {
    bytes::Regex::new(list).expect("the pattern is valid")
}

pub fn of(line: &str) -> Option<Sign> {
    let location = NAMES_LOCATION.find(line);
    let is_diagnosis = location.is_some_and(|found| is_diagnosis(line, found.start()));
    if is_diagnosis || FAILURE.is_match(line) {
        Some(Sign::Failure)
    } else if ERROR.is_match(line) {
        Some(Sign::Error)
    } else if location.is_some() {
        Some(Sign::Location)
    } else {
        None
    }
}

pub fn names_location(line: &str) -> bool {
    NAMES_LOCATION.is_match(line)
}

/// Whether the line reads like a compiler's error: it starts with a location, perhaps after
/// `[ERROR]`, and is no mere warning. `extension` is where the dot of the file's name stands.
fn is_diagnosis(line: &str, extension: usize) -> bool {
    let before = &line[..extension];
    let path = before.strip_prefix("[ERROR] ").unwrap_or(before);
    let Some((_, message)) = line[extension..].split_once(' ') else {
        return false;
    };
    let is_mild = ["warning", "note:", "info:", "style:"]
        .iter()
        .any(|word| message.to_ascii_lowercase().contains(word));
    !path.contains(char::is_whitespace) && (!is_mild || ERROR.is_match(message))
}

/// A hash that is the same for lines that differ only in their numbers and paths.
pub fn shape(line: &str) -> u64 {
    let mut shape = DefaultHasher::new();
    for word in line.split_whitespace() {
        if !word.contains(['/', '\\']) && !word.contains(|c: char| c.is_ascii_digit()) {
            shape.write(word.as_bytes());
        }
    }
    shape.finish()
}

/// Where the next word stands that may make its line an [`Sign::Error`] or a [`Sign::Failure`].
pub fn next_word(bytes: &[u8], from: usize) -> Option<usize> {
    Some(WORDS.find_at(bytes, from)?.start())
}

/// The same for the marks with which test runners show a failure.
pub fn next_mark(bytes: &[u8], from: usize) -> Option<usize> {
    Some(MARKS.find_at(bytes, from)?.start())
}

/// Where the next letter, colon and digit stand, as in `a.go:2`, which needs no such word.
pub fn next_location(bytes: &[u8], from: usize) -> Option<usize> {
    let mut colons = memchr::memchr_iter(b':', &bytes[from..]).map(|at| from + at);
    colons.find(|&at| match bytes[at.saturating_sub(1)..] {
        [letter, b':', digit, ..] => letter.is_ascii_alphabetic() && digit.is_ascii_digit(),
        _ => false,
    })
}

/// Where the next hunk of a diff starts.
pub fn next_hunk(bytes: &[u8], from: usize) -> Option<usize> {
    Some(from + memchr::memmem::find(&bytes[from..], b"@@ -")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_signs(expected: Option<Sign>, lines: &[&str]) {
        for line in lines {
            assert_eq!(of(line), expected, "{line}");
            let searches = [next_word, next_mark, next_location, next_hunk];
            let is_found = searches
                .iter()
                .any(|next| next(line.as_bytes(), 0).is_some());
            assert!(expected.is_none() || is_found, "{line}");
        }
    }

    #[test]
    fn a_failure_is_told_from_an_error_that_a_passing_test_could_log() {
        let failures = [
            "--- FAIL: TestX",
            "not ok 3 - x",
            " ✖ x",
            " ✗ x",
            " ✘ x",
            "  ● x",
            "E   assert x",
            "    Expected: 30",
            "AssertionError [ERR_ASSERTION]: x",
            "assertion `left == right` failed",
            "error[E0425]: x",
            "panic: x",
            "  1:4  error  x",
            "@@ -1,2 +1,2 @@",
            "p12/a.go:2:23: undefined: taxRate",
            "a.c:1:2: error: x [-Werror=warning]",
            "a.ts(1,2): error TS2322: x",
            "[ERROR] /src/A.java:[3,66] x",
        ];
        assert_signs(Some(Sign::Failure), &failures);
        let errors = [
            "[ERROR] x",
            "ERROR a.py:12 x",
            "npm ERR! x",
            "FATAL x",
            "fatal: x",
            "TypeError: x",
            "java.io.IOException: x",
            "thread 'a' panicked at a.rs",
            "Traceback (most recent call last):",
        ];
        assert_signs(Some(Sign::Error), &errors);
    }

    #[test]
    fn a_warning_is_only_a_location_and_a_mention_is_nothing() {
        let locations = [
            "a.c:3:7: warning: unused",
            "a.py:3: DeprecationWarning: old",
            " --> src/a.rs:4:5",
            "    at total (src/a.js:8:24)",
        ];
        assert_signs(Some(Sign::Location), &locations);
        let mentions = [
            "Errors: 0",
            "test error::is_shown ... ok",
            "handles an error",
            "Compiling thiserror v2",
            "ON_ERROR",
            "12:30:01 listening on 127.0.0.1:8080",
        ];
        assert_signs(None, &mentions);
    }
}
