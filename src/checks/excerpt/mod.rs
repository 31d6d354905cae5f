//! The lines of a log that say why it failed. One rule serves all tools: show the strongest and
//! rarest signs of a failure, each with the lines that explain and locate it, and then the end.

mod lines;
mod search;
mod sign;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use lines::{Line, ReadSeek};
use search::Finding;
use sign::Sign;

/// How many logs are shown together, in a report or to the model.
pub(super) const LOG_LIMIT: usize = 8;
/// In bytes.
pub(super) const ROOM_FOR_LOGS: usize = 30_000;
const ROOM_FOR_ONE_LOG: usize = 10_000;

// How many passages each kind of sign gets. Locations get theirs only in a log without a failure.
const FAILURES: usize = 4;
const ERRORS: usize = 2;
const LOCATIONS: usize = 2;

/// A line that comes more often than this is likely to be the routine of a passing run.
const RARE: u32 = 2;

const LINES_BEFORE: usize = 4;
const LINES_AFTER: usize = 7;
/// How far above a sign its heading is looked for.
const HEADING_REACH: usize = 60;
/// How far below a sign the lines that name a file and a line still belong to it.
const TRACE_REACH: usize = 24;
const TRACE_LINES: usize = 6;
const END_LINES: usize = 20;
const GAP: &str = "[…]\n";

/// A line that may be shown. When room is short, the lowest ranks are kept.
struct Ranked {
    rank: usize,
    line: Line,
}

/// The bytes that each excerpt may take when there are this many logs.
pub(super) fn room_for_each(logs: usize) -> usize {
    ROOM_FOR_ONE_LOG.min(ROOM_FOR_LOGS / logs.clamp(1, LOG_LIMIT))
}

/// At most `room` bytes of plain text, with a mark wherever lines are left out.
pub fn excerpt(log: &mut (impl Read + Seek), room: usize) -> io::Result<String> {
    let size = log.seek(SeekFrom::End(0))?;
    let findings = search::findings(log, size)?;

    let mut passages = Passages::default();
    passages.add(log, &findings, Sign::Failure, FAILURES)?;
    let has_failure = !passages.explained.is_empty();
    passages.add(log, &findings, Sign::Error, ERRORS)?;
    if !has_failure {
        passages.add(log, &findings, Sign::Location, LOCATIONS)?;
    }

    let mut ranked = passages.ranked;
    let mut end = lines::before(log, size, END_LINES)?;
    if end.is_empty() && ranked.is_empty() {
        // The log ends in a line too long to read backwards, so its start is all there is to show.
        end = lines::starting_at(log, 0, END_LINES)?;
    }
    for (rank, line) in end.into_iter().enumerate() {
        ranked.push(Ranked { rank, line });
    }
    Ok(join(&keep_best(ranked, room), size))
}

#[derive(Default)]
struct Passages {
    ranked: Vec<Ranked>,
    /// For each passage, the part of the log in which another sign would add nothing to it.
    explained: Vec<Range<u64>>,
}

impl Passages {
    fn add(
        &mut self,
        log: &mut impl ReadSeek,
        findings: &[Finding],
        sign: Sign,
        most: usize,
    ) -> io::Result<()> {
        let limit = self.explained.len() + most;
        for start in likeliest_first(findings, sign) {
            if self.explained.len() == limit {
                break;
            }
            if !self.explained.iter().any(|part| part.contains(&start)) {
                self.add_around(log, start)?;
            }
        }
        Ok(())
    }

    fn add_around(&mut self, log: &mut impl ReadSeek, start: u64) -> io::Result<()> {
        let above = lines::before(log, start, HEADING_REACH)?;
        let below = lines::starting_at(log, start, TRACE_REACH + 1)?;
        let Some(sign) = below.first() else {
            return Ok(());
        };
        // A line ranks by its distance from the sign, and earlier passages go first.
        let passage_number = self.explained.len();
        let mut show = |distance: usize, line: &Line| {
            self.ranked.push(Ranked {
                rank: passage_number + distance,
                line: line.clone(),
            });
        };

        for (index, line) in above.iter().take(LINES_BEFORE).enumerate() {
            show(index + 1, line);
        }
        // An indented sign stands under the name of its file or its test.
        let is_heading = |line: &&Line| line.indent() < sign.indent() && !line.text.is_empty();
        if let Some(heading) = above.iter().find(is_heading) {
            show(1, heading);
        }
        let near = &below[..below.len().min(LINES_AFTER + 1)];
        for (distance, line) in near.iter().enumerate() {
            show(distance, line);
        }
        let trace = below
            .windows(2)
            .filter(|pair| sign::names_location(&pair[1].text));
        for (index, pair) in trace.take(TRACE_LINES).enumerate() {
            show(index + 1, &pair[1]);
            // A stack frame may name its function in the line above.
            show(index + 1 + LINES_AFTER, &pair[0]);
        }

        // Only the first half of the passage counts: a sign after that needs more lines below it.
        let middle = &near[(near.len() - 1) / 2];
        self.explained.push(start..middle.end);
        Ok(())
    }
}

/// Where the signs of one strength start, the likeliest cause first: the first of all, since later
/// ones may follow from it; then the rare ones, from both ends inwards, since tools list their
/// failures last; then the others, the rarest first.
fn likeliest_first(findings: &[Finding], sign: Sign) -> Vec<u64> {
    let mut starts = Vec::new();
    let mut rare = VecDeque::new();
    let mut routine = Vec::new();
    for finding in findings.iter().filter(|finding| finding.sign == sign) {
        if starts.is_empty() {
            starts.push(finding.start);
        } else if finding.count <= RARE {
            rare.push_back(finding.start);
        } else {
            routine.push(finding);
        }
    }
    while let Some(last) = rare.pop_back() {
        starts.push(last);
        if let Some(first) = rare.pop_front() {
            starts.push(first);
        }
    }
    routine.sort_by_key(|finding| finding.count);
    starts.extend(routine.iter().map(|finding| finding.start));
    starts
}

/// The lines that fit into `room` together with the marks between them, by their starts.
fn keep_best(mut ranked: Vec<Ranked>, room: usize) -> BTreeMap<u64, Line> {
    ranked.sort_by_key(|ranked| ranked.rank);
    let mut used = GAP.len();
    let mut kept: BTreeMap<u64, Line> = BTreeMap::new();
    for Ranked { line, .. } in ranked {
        if kept.contains_key(&line.start) {
            continue;
        }
        let previous = kept.range(..line.start).next_back();
        let touches_previous = previous.is_some_and(|(_, previous)| previous.end == line.start);
        let touches_next = kept.contains_key(&line.end);
        if !touches_previous && !touches_next {
            used += GAP.len();
        }
        used += line.text.len() + 1;
        if used > room {
            break;
        }
        kept.insert(line.start, line);
    }
    kept
}

/// `size` is that of the whole log.
fn join(kept: &BTreeMap<u64, Line>, size: u64) -> String {
    let mut text = String::new();
    let mut position = 0;
    for line in kept.values() {
        if line.start > position {
            text.push_str(GAP);
        }
        text.push_str(&line.text);
        text.push('\n');
        position = line.end;
    }
    if position < size {
        text.push_str(GAP);
    }
    text
}

#[cfg(test)]
mod tests;
