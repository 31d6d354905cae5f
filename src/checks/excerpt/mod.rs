//! The lines of a log that say why it failed. One rule serves all tools: show the strongest and
//! rarest signs of a failure, each with the lines that explain and locate it, and then the end.

mod lines;
mod search;
mod sign;

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use lines::{Line, Source};
use search::Finding;
use sign::Sign;

const FAILURES: usize = 4;
const ERRORS: usize = 2;
/// Only for a log that has no failure.
const PLACES: usize = 2;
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

/// At most `room` bytes of plain text, with a mark wherever lines are left out.
pub fn excerpt(log: &mut (impl Read + Seek), room: usize) -> io::Result<String> {
    let size = log.seek(SeekFrom::End(0))?;
    let findings = search::findings(log, size)?;

    let mut passages = Passages::default();
    passages.add(log, &findings, Sign::Failure, FAILURES)?;
    let has_failure = !passages.explained.is_empty();
    passages.add(log, &findings, Sign::Error, ERRORS)?;
    if !has_failure {
        passages.add(log, &findings, Sign::Place, PLACES)?;
    }

    let mut ranked = passages.ranked;
    let mut end = lines::before(log, size, END_LINES)?;
    if end.is_empty() && ranked.is_empty() {
        // The log ends in a line too long to read backwards, so its start is all there is to show.
        end = lines::from(log, 0, END_LINES)?;
    }
    for (rank, line) in end.into_iter().enumerate() {
        ranked.push(Ranked { rank, line });
    }
    Ok(fit(ranked, room, size))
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
        log: &mut impl Source,
        findings: &[Finding],
        sign: Sign,
        most: usize,
    ) -> io::Result<()> {
        let limit = self.explained.len() + most;
        for start in by_promise(findings, sign) {
            if self.explained.len() == limit {
                break;
            }
            if !self.explained.iter().any(|part| part.contains(&start)) {
                self.add_around(log, start)?;
            }
        }
        Ok(())
    }

    fn add_around(&mut self, log: &mut impl Source, start: u64) -> io::Result<()> {
        let above = lines::before(log, start, HEADING_REACH)?;
        let below = lines::from(log, start, TRACE_REACH + 1)?;
        let Some(sign) = below.first() else {
            return Ok(());
        };
        let order = self.explained.len();
        let mut show = |distance: usize, line: &Line| {
            self.ranked.push(Ranked {
                rank: order + distance,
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
        let trace = below.windows(2).filter(|it| sign::names_place(&it[1].text));
        for (index, frame) in trace.take(TRACE_LINES).enumerate() {
            show(index + 1, &frame[1]);
            // A stack frame may name its function in the line above.
            show(index + 1 + LINES_AFTER, &frame[0]);
        }

        // A sign near the end of the passage needs lines of its own.
        self.explained.push(start..near[(near.len() - 1) / 2].end);
        Ok(())
    }
}

/// Where the signs of one strength start, the likeliest cause first: the first of all, since later
/// ones may follow from it; then the rare ones, from both ends inwards, since tools list their
/// failures last; then the others, the rarest first.
fn by_promise(findings: &[Finding], sign: Sign) -> Vec<u64> {
    let mut findings = findings.iter().filter(|finding| finding.sign == sign);
    let mut starts = Vec::from_iter(findings.next().map(|first| first.start));
    let (rare, mut routine): (Vec<_>, Vec<_>) = findings.partition(|it| it.count <= RARE);

    let mut rare = VecDeque::from(rare);
    while let Some(last) = rare.pop_back() {
        starts.push(last.start);
        starts.extend(rare.pop_front().map(|first| first.start));
    }
    routine.sort_by_key(|finding| finding.count);
    starts.extend(routine.iter().map(|finding| finding.start));
    starts
}

fn fit(mut ranked: Vec<Ranked>, room: usize, size: u64) -> String {
    ranked.sort_by_key(|ranked| ranked.rank);
    let mut used = GAP.len();
    let mut kept: BTreeMap<u64, Line> = BTreeMap::new();
    for Ranked { line, .. } in ranked {
        if kept.contains_key(&line.start) {
            continue;
        }
        let previous = kept.range(..line.start).next_back();
        let follows = previous.is_some_and(|(_, previous)| previous.end == line.start);
        if !follows && !kept.contains_key(&line.end) {
            used += GAP.len();
        }
        used += line.text.len() + 1;
        if used > room {
            break;
        }
        kept.insert(line.start, line);
    }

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
