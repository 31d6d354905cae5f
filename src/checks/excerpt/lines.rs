//! Reading lines from anywhere in a log of any size.

use std::io::{self, Read, Seek, SeekFrom};

use crate::checks::plain::{for_display, without_colour};

/// How many characters of a line are shown.
const LINE_LIMIT: usize = 300;
/// How much of a line is looked at: enough to see a secret whole that starts in the part shown.
const LINE_BYTES: usize = 8 << 10;
/// How far lines are looked for, before or after a point.
const REACH: u64 = 64 << 10;

pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

#[derive(Clone)]
pub struct Line {
    pub start: u64,
    /// Where the next line starts.
    pub end: u64,
    pub text: String,
}

/// What a terminal would show of a line: a progress bar is in its last state.
pub fn as_on_terminal(line: &[u8]) -> String {
    let mut line = line.trim_ascii_end();
    if let Some(end) = memchr::memrchr(b'\r', line) {
        line = &line[end + 1..];
    }
    let start = String::from_utf8_lossy(&line[..line.len().min(LINE_BYTES)]);
    without_colour(&start)
}

pub fn read_at(log: &mut impl ReadSeek, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    log.seek(SeekFrom::Start(start))?;
    log.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Up to `count` lines that end at `end`, the nearest first.
pub fn before(log: &mut impl ReadSeek, end: u64, count: usize) -> io::Result<Vec<Line>> {
    let read_from = end.saturating_sub(REACH);
    let bytes = read_at(log, read_from, end - read_from)?;
    let nearest_first = bytes.split_inclusive(|byte| *byte == b'\n').rev();
    let mut lines = Vec::new();
    let mut start = end;
    for line in nearest_first.take(count) {
        start -= line.len() as u64;
        // The first line that was read may be cut, and so start in the middle of a secret.
        let may_be_cut = start == read_from && read_from > 0;
        if !may_be_cut {
            lines.push(Line::new(start, line));
        }
    }
    Ok(lines)
}

/// Up to `count` lines from `start` on.
pub fn starting_at(log: &mut impl ReadSeek, start: u64, count: usize) -> io::Result<Vec<Line>> {
    let bytes = read_at(log, start, REACH + LINE_BYTES as u64)?;
    let mut lines = Vec::new();
    let mut next = start;
    for line in bytes.split_inclusive(|byte| *byte == b'\n').take(count) {
        if next >= start + REACH {
            break;
        }
        lines.push(Line::new(next, line));
        next += line.len() as u64;
    }
    Ok(lines)
}

impl Line {
    fn new(start: u64, bytes: &[u8]) -> Self {
        Self {
            start,
            end: start + bytes.len() as u64,
            text: for_display(&as_on_terminal(bytes), LINE_LIMIT),
        }
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }
}
