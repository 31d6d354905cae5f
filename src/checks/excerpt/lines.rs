//! Reading lines from anywhere in a log of any size.

use std::io::{self, Read, Seek, SeekFrom};

use crate::checks::plain::{shown, without_colour};

const LINE_LIMIT: usize = 300;
/// How much of a line is looked at: enough to see a secret whole that starts in the part shown.
const LINE_BYTES: usize = 8 << 10;
/// How far lines are looked for, before or after a point.
const REACH: u64 = 64 << 10;

pub trait Source: Read + Seek {}

impl<T: Read + Seek> Source for T {}

#[derive(Clone)]
pub struct Line {
    pub start: u64,
    /// Where the next line starts.
    pub end: u64,
    pub text: String,
}

/// What a terminal would show of a line: a progress bar is in its last state.
pub fn readable(line: &[u8]) -> String {
    let mut line = line.trim_ascii_end();
    if let Some(end) = memchr::memrchr(b'\r', line) {
        line = &line[end + 1..];
    }
    let start = String::from_utf8_lossy(&line[..line.len().min(LINE_BYTES)]);
    without_colour(&start)
}

pub fn read_at(log: &mut impl Source, start: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length as usize);
    log.seek(SeekFrom::Start(start))?;
    log.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Up to `count` whole lines that end at `end`, the nearest first. Part of a line could start in
/// the middle of a secret.
pub fn before(log: &mut impl Source, end: u64, count: usize) -> io::Result<Vec<Line>> {
    let start = end.saturating_sub(REACH);
    let bytes = read_at(log, start, end - start)?;
    let mut lines = Vec::new();
    let mut end = end;
    for line in bytes
        .split_inclusive(|byte| *byte == b'\n')
        .rev()
        .take(count)
    {
        end -= line.len() as u64;
        if end > start || start == 0 {
            lines.push(Line::new(end, line));
        }
    }
    Ok(lines)
}

/// Up to `count` lines from `start` on.
pub fn from(log: &mut impl Source, start: u64, count: usize) -> io::Result<Vec<Line>> {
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
            text: shown(&readable(bytes), LINE_LIMIT),
        }
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.text.trim_start().len()
    }
}
