//! Finding the signs of a failure in a log, about as fast as it can be read.

use std::collections::hash_map::{Entry, HashMap};
use std::io;
use std::ops::Range;

use super::lines::{ReadSeek, as_on_terminal, read_at};
use super::sign::{self, Sign};

/// How much of a log is read at once.
pub const WINDOW: u64 = 256 << 10;
/// Locations and diffs have no keyword and are slower to find, so they are looked for only this
/// near to the log's start and end.
const NEAR_AN_END: u64 = 8 << 20;
/// The search skips to the last window after this many bytes of a log, or after this many bytes of
/// lines that needed a closer look.
const SEARCH_LIMIT: u64 = 2 << 30;
const EXAMINE_LIMIT: usize = 16 << 20;
/// Against that second limit, a line counts as at least `LINE_COST` bytes, and one with a new shape
/// as `SHAPE_COST` more. That bounds the time and the memory for a log of many short lines.
const LINE_COST: usize = 64;
const SHAPE_COST: usize = 128;

/// The lines of a log that differ only in their numbers and paths.
pub struct Finding {
    pub sign: Sign,
    /// Where the first of them starts.
    pub start: u64,
    pub count: u32,
}

#[derive(Default)]
struct Search {
    by_shape: HashMap<(Sign, u64), Finding>,
    examined: usize,
}

/// Every sign of a failure, in the order of the log.
pub fn findings(log: &mut impl ReadSeek, size: u64) -> io::Result<Vec<Finding>> {
    let mut search = Search::default();
    let last_window = size.saturating_sub(WINDOW);
    let mut from = 0;
    let mut is_inside_line = false;
    while from < size {
        let is_over_budget = from >= SEARCH_LIMIT || search.examined >= EXAMINE_LIMIT;
        if is_over_budget && from < last_window {
            from = last_window;
            is_inside_line = true;
        }
        let mut window = read_at(log, from, WINDOW)?;
        if window.is_empty() {
            break;
        }
        // The next window starts with the line that this one would cut.
        if from < last_window
            && let Some(end) = memchr::memrchr(b'\n', &window)
        {
            window.truncate(end + 1);
        }
        let first_line = if is_inside_line {
            line_around(&window, 0).end
        } else {
            0
        };
        let is_near_an_end = from < NEAR_AN_END || size - from < NEAR_AN_END;
        let whole_lines = &window[first_line..];
        search.examine(whole_lines, from + first_line as u64, is_near_an_end);
        is_inside_line = !window.ends_with(b"\n");
        from += window.len() as u64;
    }
    let mut findings: Vec<Finding> = search.by_shape.into_values().collect();
    findings.sort_unstable_by_key(|finding| finding.start);
    Ok(findings)
}

impl Search {
    fn examine(&mut self, window: &[u8], offset: u64, with_locations: bool) {
        let mut lines = lines_with(window, sign::next_word);
        lines.extend(lines_with(window, sign::next_mark));
        if with_locations {
            lines.extend(lines_with(window, sign::next_location));
            lines.extend(lines_with(window, sign::next_hunk));
        }
        lines.sort_unstable_by_key(|line| line.start);
        lines.dedup();
        for line in lines {
            self.examined += line.len().max(LINE_COST);
            let start = offset + line.start as u64;
            let text = as_on_terminal(&window[line]);
            let Some(sign) = sign::of(&text) else {
                continue;
            };
            match self.by_shape.entry((sign, sign::shape(&text))) {
                Entry::Occupied(mut known) => known.get_mut().count += 1,
                Entry::Vacant(new) => {
                    self.examined += SHAPE_COST;
                    let count = 1;
                    new.insert(Finding { sign, start, count });
                }
            }
        }
    }
}

fn lines_with(window: &[u8], find: fn(&[u8], usize) -> Option<usize>) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut from = 0;
    while let Some(at) = find(window, from) {
        let line = line_around(window, at);
        from = line.end;
        lines.push(line);
    }
    lines
}

/// The line that holds the byte `at`, with its line break.
fn line_around(window: &[u8], at: usize) -> Range<usize> {
    let start = match memchr::memrchr(b'\n', &window[..at]) {
        Some(line_break) => line_break + 1,
        None => 0,
    };
    let end = match memchr::memchr(b'\n', &window[at..]) {
        Some(distance) => at + distance + 1,
        None => window.len(),
    };
    start..end
}
