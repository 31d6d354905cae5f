//! The lines of a log that say why it failed: its first errors, its last errors and its end. One rule serves all tools.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::LazyLock;

use regex::{Regex, bytes};

use crate::markdown::without_invisible_characters;
use crate::{secrets, text};

const FIRST_ERRORS: usize = 3;
/// Passing tests log errors too, and then only the tool's closing list tells which ones mattered.
const LAST_ERRORS: usize = 2;
const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 9;
/// An error among the lines after another makes the passage go on, up to this length.
const PASSAGE_LIMIT: usize = 24;
const END_LINES: usize = 25;
const LINE_LIMIT: usize = 300;
/// How much of a line is looked at: enough to see a secret whole that starts in the part that is shown.
const LINE_BYTES: usize = 8 << 10;
const WINDOW: u64 = 256 << 10;
/// The search for first errors gives up after this much of a log, or after this much of lines that merely look like one.
const SEARCH_LIMIT: u64 = 2 << 30;
const NEAR_MISS_LIMIT: usize = 16 << 20;
const GAP: &str = "[…]\n";

/// A line that declares an error. One that only mentions the word, as in `handles an error` or `Errors: 0`, does not.
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"(?-u:\b)(?:ERROR|FAIL(?:ED|URES?)?|FATAL)(?-u:\b)|ERR!",
        r"(?:^|[ \t\]])(?:error|fatal|panic)(?:\[[0-9A-Za-z]+\]| [A-Z]+[0-9]+)?:(?: |$)",
        r"(?:Error|Exception):(?: |$)",
        r"  error  | panicked at |^Traceback |^E   |^ *not ok |^ *[✖✗✘] ",
    ];
    Regex::new(&signs.join("|")).expect("the pattern is valid")
});

/// Every line of [`ERROR`] holds one of these. Plain words are found as fast as a file can be read.
static CANDIDATE: LazyLock<bytes::Regex> = LazyLock::new(|| {
    bytes::Regex::new(
        "ERR|FAIL|FATAL|error|Error|Exception|fatal|panic|Traceback|E   |not ok|✖|✗|✘",
    )
    .expect("the pattern is valid")
});

#[derive(Clone)]
struct Line {
    start: u64,
    /// Where the next line starts.
    end: u64,
    text: String,
}

/// A line with its distance from the nearest error or from the end. When room is short, the nearest are kept.
type Ranked = (usize, Line);

/// At most `room` bytes of plain text, with a mark wherever lines are left out.
pub fn excerpt(log: &mut (impl Read + Seek), room: usize) -> io::Result<String> {
    let size = log.seek(SeekFrom::End(0))?;
    let last = lines_before(log, size, usize::MAX)?;
    let mut ranked = first_errors(log)?;
    ranked.extend(last_errors(&last));
    ranked.extend(
        last.iter()
            .rev()
            .take(END_LINES)
            .enumerate()
            .map(|(back, line)| (back / 2, line.clone())),
    );
    if ranked.is_empty() {
        // The log ends in a line too long to read backwards, so its start is all there is to show.
        ranked = around(&[], &lines_from(log, 0)?);
    }
    Ok(fit(ranked, room, size))
}

pub fn without_colour(line: &str) -> String {
    anstream::adapter::strip_str(line).to_string()
}

/// The first `limit` characters, with nothing hidden in them and no secret.
pub fn shown(line: &str, limit: usize) -> String {
    text::cut(&secrets::redact(&without_invisible_characters(line)), limit).into_owned()
}

/// What a terminal would show of a line: a progress bar is in its last state.
fn readable(line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    let line = memchr::memrchr(b'\r', line).map_or(line, |end| &line[end + 1..]);
    without_colour(&String::from_utf8_lossy(
        &line[..line.len().min(LINE_BYTES)],
    ))
}

impl Line {
    fn new(start: u64, bytes: &[u8]) -> Self {
        Self {
            start,
            end: start + bytes.len() as u64,
            text: shown(&readable(bytes), LINE_LIMIT),
        }
    }
}

fn read_at(log: &mut (impl Read + Seek), start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    log.seek(SeekFrom::Start(start))?;
    log.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn split(start: u64, bytes: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .scan(start, |next, line| {
            Some((std::mem::replace(next, *next + line.len() as u64), line))
        })
}

/// Up to `count` whole lines that end at `end`. Part of a line could start in the middle of a secret.
fn lines_before(log: &mut (impl Read + Seek), end: u64, count: usize) -> io::Result<Vec<Line>> {
    let start = end.saturating_sub(WINDOW / 4);
    let bytes = read_at(log, start, end - start)?;
    let lines: Vec<_> = split(start, &bytes).skip(usize::from(start > 0)).collect();
    Ok(lines[lines.len().saturating_sub(count)..]
        .iter()
        .map(|(start, line)| Line::new(*start, line))
        .collect())
}

fn lines_from(log: &mut (impl Read + Seek), start: u64) -> io::Result<Vec<Line>> {
    let bytes = read_at(log, start, WINDOW + LINE_BYTES as u64)?;
    let lines = split(start, &bytes).take_while(|(at, _)| *at < start + WINDOW);
    Ok(lines
        .take(PASSAGE_LIMIT)
        .map(|(start, line)| Line::new(start, line))
        .collect())
}

fn around(before: &[Line], from_error: &[Line]) -> Vec<Ranked> {
    let mut last_error = 0;
    let passage = from_error
        .iter()
        .enumerate()
        .take(PASSAGE_LIMIT)
        .take_while(|(index, line)| {
            let belongs = *index <= last_error + LINES_AFTER;
            last_error = if ERROR.is_match(&line.text) {
                *index
            } else {
                last_error
            };
            belongs
        });
    (1..=LINES_BEFORE)
        .zip(before.iter().rev())
        .chain(passage)
        .map(|(rank, line)| (rank, line.clone()))
        .collect()
}

fn first_errors(log: &mut (impl Read + Seek)) -> io::Result<Vec<Ranked>> {
    let mut ranked = Vec::new();
    let mut from = 0;
    for _ in 0..FIRST_ERRORS {
        let Some(start) = next_error(log, from)? else {
            break;
        };
        ranked.extend(around(
            &lines_before(log, start, LINES_BEFORE)?,
            &lines_from(log, start)?,
        ));
        from = ranked.last().map_or(SEARCH_LIMIT, |(_, line)| line.end);
    }
    Ok(ranked)
}

/// Among the lines that lead up to the end.
fn last_errors(lines: &[Line]) -> Vec<Ranked> {
    let mut ranked = Vec::new();
    let mut searched = &lines[..lines.len().saturating_sub(END_LINES)];
    for _ in 0..LAST_ERRORS {
        let Some(index) = searched.iter().rposition(|line| ERROR.is_match(&line.text)) else {
            break;
        };
        ranked.extend(around(&lines[..index], &lines[index..]));
        searched = &lines[..index.saturating_sub(LINES_BEFORE)];
    }
    ranked
}

/// Where the next line that declares an error starts.
fn next_error(log: &mut (impl Read + Seek), mut from: u64) -> io::Result<Option<u64>> {
    let (mut near_misses, mut inside_line) = (0, false);
    while from < SEARCH_LIMIT && near_misses < NEAR_MISS_LIMIT {
        let window = read_at(log, from, WINDOW)?;
        let is_last = (window.len() as u64) < WINDOW;
        let whole = memchr::memrchr(b'\n', &window)
            .filter(|_| !is_last)
            .map_or(window.len(), |end| end + 1);
        let line_end =
            |at| memchr::memchr(b'\n', &window[at..whole]).map_or(whole, |end| at + end + 1);
        let mut at = if inside_line { line_end(0) } else { 0 };
        while let Some(word) = CANDIDATE.find_at(&window[..whole], at) {
            let start = memchr::memrchr(b'\n', &window[..word.start()]).map_or(0, |end| end + 1);
            at = line_end(word.end());
            if ERROR.is_match(&readable(&window[start..at])) {
                return Ok(Some(from + start as u64));
            }
            near_misses += (at - start).max(64);
        }
        if is_last {
            break;
        }
        inside_line = window[whole - 1] != b'\n';
        from += whole as u64;
    }
    Ok(None)
}

fn fit(mut ranked: Vec<Ranked>, room: usize, size: u64) -> String {
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut room = room.saturating_sub((FIRST_ERRORS + LAST_ERRORS + 2) * GAP.len());
    let mut kept = BTreeMap::new();
    for (_, line) in ranked {
        let Entry::Vacant(place) = kept.entry(line.start) else {
            continue;
        };
        let Some(left) = room.checked_sub(line.text.len() + 1) else {
            break;
        };
        room = left;
        place.insert(line);
    }
    let (mut result, mut position) = (String::new(), 0);
    for line in kept.values() {
        result.extend([
            if line.start > position { GAP } else { "" },
            &line.text,
            "\n",
        ]);
        position = line.end;
    }
    result + if position < size { GAP } else { "" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn of(log: impl AsRef<[u8]>, room: usize) -> String {
        excerpt(&mut io::Cursor::new(log), room).unwrap()
    }

    #[test]
    fn a_line_that_declares_an_error_is_told_from_one_that_mentions_the_word() {
        let declared = [
            "[ERROR] x",
            "npm ERR! x",
            "--- FAIL: TestX",
            "error[E0425]: x",
            "a.c:1:2: error: x",
            "fatal: x",
            "panic: x",
            "a.ts(1,2): error TS2322: x",
            "TypeError: x",
            "java.io.IOException: x",
            "  1:4  error  x",
            "not ok 3 - x",
            "thread 'a' panicked at a.rs",
            "Traceback (most recent call last):",
            " ✖ x",
            " ✗ x",
            " ✘ x",
            "FATAL x",
            "E   assert x",
        ];
        for line in declared {
            assert!(
                ERROR.is_match(line) && CANDIDATE.is_match(line.as_bytes()),
                "{line}"
            );
        }
        for line in [
            "Errors: 0",
            "test error::is_shown ... ok",
            "handles an error",
            "Compiling thiserror v2",
            "ON_ERROR",
        ] {
            assert!(!ERROR.is_match(line), "{line}");
        }
    }

    #[test]
    fn an_error_is_found_where_it_straddles_two_reads_and_after_a_giant_line() {
        let after = "more\n".repeat(20_000);
        for length in (WINDOW as usize - 12..WINDOW as usize).chain([3 * WINDOW as usize]) {
            let shown = of(
                format!("{}\nerror: the cause\n{after}", "x".repeat(length)),
                4_000,
            );
            assert!(
                shown.starts_with("[…]\nerror: the cause\nmore\n"),
                "after {length} bytes: {shown}"
            );
        }
    }

    #[test]
    fn errors_that_passing_tests_log_do_not_hide_the_closing_list() {
        let noise = format!("ERROR expected by this test\n{}", "line\n".repeat(20)).repeat(9);
        let shown = of(
            format!(
                "{noise}[ERROR] the cause\n{}",
                "module skipped\n".repeat(60)
            ),
            4_000,
        );
        assert!(shown.contains("[ERROR] the cause\n"), "{shown}");
    }

    #[test]
    fn a_short_log_is_shown_whole_as_a_terminal_would() {
        assert_eq!(
            of(
                "\u{feff}10%\r100%\r\n\x1b[31mno\x1b[0m\u{202e}\r\nend",
                4_000
            ),
            "100%\nno\nend\n"
        );
    }

    #[test]
    fn a_log_of_one_giant_line_shows_its_start() {
        assert!(of("no price".repeat(100_000), 4_000).starts_with("no price"));
    }

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn any_log_gives_plain_text_within_its_room(
            pieces in prop::collection::vec(prop_oneof![
                prop::collection::vec(any::<u8>(), 0..400),
                (0..30usize).prop_map(|lines| [b"\nerror: x\n".to_vec(), b"y\n".repeat(lines)].concat()),
            ], 0..16),
            room in 100..4_000usize,
        ) {
            let shown = of(pieces.concat(), room);
            prop_assert!(shown.len() <= room);
            prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        }
    }
}
