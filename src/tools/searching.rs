//! Searching the files with one regular expression, on every core, within a time limit. Doc
//! comments on arguments are for the model.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reading::Selection;
use super::threads::{on_every_core, within};
use super::tool::Reading;
use super::view;
use crate::repo::{Content, Entry, GitError, Overlay, TEXT_FILE_LIMIT};
use crate::text;

/// Without the time that fetching the files takes.
const TIME_LIMIT: Duration = Duration::from_secs(8);
const PATTERN_LIMIT: usize = 2_000;
const HIT_LIMIT: usize = 100;
const HIT_WIDTH: usize = 240;
const CONTEXT_LIMIT: usize = 10;
/// Fewer files than this are not worth another git process.
const FILES_PER_WORKER: usize = 1_000;

/// Find the lines that match a regular expression, as path:line: text.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Case-sensitive unless it starts with (?i); no look-around
    pattern: String,
    /// Only these files, such as src/**/*.rs, *.md or docs
    glob: Option<String>,
    /// How many lines to show around each match, as path-line- text; 10 at most
    context: Option<usize>,
}

impl Reading for Search {
    const NAME: &str = "search";

    fn run(self, overlay: &Arc<Overlay>) -> Result<String> {
        self.run_within(TIME_LIMIT, overlay)
    }
}

impl Search {
    fn run_within(self, limit: Duration, overlay: &Arc<Overlay>) -> Result<String> {
        ensure!(
            self.pattern.len() <= PATTERN_LIMIT,
            "the pattern is longer than {PATTERN_LIMIT} bytes"
        );
        let scan = Arc::new(Scan {
            overlay: overlay.clone(),
            selection: Selection::new(self.glob.as_deref())?,
            context: self.context.unwrap_or(0).min(CONTEXT_LIMIT),
            hits: Mutex::default(),
            searched: AtomicUsize::new(0),
            is_late: AtomicBool::new(false),
        });
        overlay.base.fetch_text_files(scan.stored_files())?;

        // Neither compiling nor a match can be interrupted, and one file can take minutes. When
        // time is up, `is_late` stops each thread once its match has ended.
        let scanning = scan.clone();
        let ending = match within(limit, move || scanning.run(&self.pattern)) {
            Some(selected) => Ending::Finished {
                selected: selected?,
            },
            None => {
                scan.is_late.store(true, Ordering::Relaxed);
                Ending::OutOfTime
            }
        };
        Ok(scan.report(ending))
    }
}

enum Ending {
    Finished { selected: usize },
    OutOfTime,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    path: String,
    line_number: usize,
    /// The matching line and those around it, with their numbers.
    lines: Vec<(usize, String)>,
}

/// One search, shared by its threads.
struct Scan {
    overlay: Arc<Overlay>,
    selection: Selection,
    context: usize,
    hits: Mutex<Vec<Hit>>,
    searched: AtomicUsize,
    is_late: AtomicBool,
}

impl Scan {
    fn hits(&self) -> MutexGuard<'_, Vec<Hit>> {
        self.hits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn stored_files(&self) -> impl Iterator<Item = Entry<'_>> {
        let files = self.overlay.stored_files();
        files.filter(|file| self.selection.has(file.path))
    }

    /// Gives the number of files that were selected.
    fn run(&self, pattern: &str) -> Result<usize> {
        let pattern = RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .context("the pattern is not a valid regular expression")?;

        let mut written = 0;
        let mut worker = Worker::new(self, &pattern);
        for (path, file) in self.overlay.changes() {
            if let Some(file) = file
                && let Content::Written(text) = &file.content
                && self.selection.has(path)
            {
                written += 1;
                worker.search(path, text.as_bytes());
            }
        }

        let stored: Vec<Entry<'_>> = self.stored_files().collect();
        let search = |files: &[Entry<'_>]| Worker::new(self, &pattern).search_stored(files);
        for result in on_every_core(&stored, FILES_PER_WORKER, search) {
            result?;
        }
        Ok(written + stored.len())
    }

    fn report(&self, ending: Ending) -> String {
        let searched = self.searched.load(Ordering::Relaxed);
        let mut hits = self.hits();
        hits.sort();
        let lines = lines_of(&hits[..hits.len().min(HIT_LIMIT)]);
        let (mut report, shown) = view::fit(&lines);
        match ending {
            Ending::OutOfTime => {
                report += &format!(
                    "[… the search ran out of time after {searched} files; simplify the pattern \
                     or narrow the glob]"
                );
            }
            Ending::Finished { .. } if shown < lines.len() || hits.len() > HIT_LIMIT => {
                report += "[… more matches cut; narrow the pattern or the glob]";
            }
            Ending::Finished { selected } => {
                if hits.is_empty() {
                    report += &format!("No match in {searched} files.\n");
                }
                if searched < selected {
                    let large = selected - searched;
                    report += &format!("[{large} files over 1 MB were not searched]");
                }
            }
        }
        report
    }
}

/// As grep prints them: each line once, and marked as a match if it is one.
fn lines_of(hits: &[Hit]) -> Vec<String> {
    let mut shown = Vec::new();
    for of_file in hits.chunk_by(|a, b| a.path == b.path) {
        let path = &of_file[0].path;
        let mut next = 1;
        for (number, line) in of_file.iter().flat_map(|hit| &hit.lines) {
            if *number < next {
                continue;
            }
            let is_match = of_file.iter().any(|hit| hit.line_number == *number);
            let mark = if is_match { ':' } else { '-' };
            shown.push(format!("{path}{mark}{number}{mark} {line}"));
            next = number + 1;
        }
    }
    shown
}

/// One thread's part of a scan. Each counts its own hits, so that the result does not depend on
/// which is faster.
struct Worker<'a> {
    scan: &'a Scan,
    /// A copy, since threads that share one compete for its caches.
    pattern: Regex,
    hit_count: usize,
}

impl<'a> Worker<'a> {
    fn new(scan: &'a Scan, pattern: &Regex) -> Self {
        Self {
            scan,
            pattern: pattern.clone(),
            hit_count: 0,
        }
    }

    /// One hit past the limit shows that there are more.
    fn should_go_on(&self) -> bool {
        self.hit_count <= HIT_LIMIT && !self.scan.is_late.load(Ordering::Relaxed)
    }

    fn search_stored(&mut self, files: &[Entry<'_>]) -> Result<(), GitError> {
        let commit = &self.scan.overlay.base;
        let mut content = Vec::new();
        commit.stream(files, |index, size, source| {
            if size <= TEXT_FILE_LIMIT {
                content.resize(size as usize, 0);
                source.read_exact(&mut content)?;
                self.search(files[index].path, &content);
            }
            Ok(self.should_go_on())
        })
    }

    fn search(&mut self, path: &str, content: &[u8]) {
        if let Some(text) = view::decoded(content) {
            self.search_text(path, text.as_bytes());
        }
        self.scan.searched.fetch_add(1, Ordering::Relaxed);
    }

    fn search_text(&mut self, path: &str, content: &[u8]) {
        // The start and the number of the first line that is still to be searched.
        let mut position = 0;
        let mut line_number = 1;
        while position < content.len() && self.should_go_on() {
            let Some(found) = self.pattern.find_at(content, position) else {
                return;
            };
            let start = memchr::memrchr(b'\n', &content[..found.start()]).map_or(0, |at| at + 1);
            if start == content.len() {
                // An empty match after the last line's end is on no line.
                return;
            }
            let line = content[start..].split(|byte| *byte == b'\n').next();
            let line = line.unwrap_or_default();
            line_number += memchr::memchr_iter(b'\n', &content[position..start]).count();
            let lines = lines_around(content, start, line_number, self.scan.context);
            self.scan.hits().push(Hit {
                path: path.to_owned(),
                line_number,
                lines,
            });
            self.hit_count += 1;
            position = start + line.len() + 1;
            line_number += 1;
        }
    }
}

/// The line that begins at `start` and has this `number`, with `context` more on each side.
fn lines_around(
    content: &[u8],
    start: usize,
    number: usize,
    context: usize,
) -> Vec<(usize, String)> {
    // The first line end before `start` is that of the line above.
    let mut line_ends = memchr::memrchr_iter(b'\n', &content[..start]);
    let from = line_ends.nth(context).map_or(0, |end| end + 1);
    let numbers = number.saturating_sub(context).max(1)..=number + context;

    let mut lines = Vec::new();
    for (number, line) in numbers.zip(content[from..].split_inclusive(|byte| *byte == b'\n')) {
        let line = String::from_utf8_lossy(line);
        let line = view::without_secrets(&line);
        // Indentation means something only beside other lines.
        let line = if context == 0 {
            line.trim()
        } else {
            line.trim_end()
        };
        lines.push((number, text::cut(line, HIT_WIDTH).into_owned()));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::testing::Sample;

    #[test]
    fn a_file_is_searched_as_it_is_read_however_it_was_saved() {
        let utf16 = "\u{feff}using Shop;\r\n".encode_utf16();
        let utf16: Vec<u8> = utf16.flat_map(u16::to_le_bytes).collect();
        let files: [(&str, &[u8]); 4] = [
            ("binary", b"using Shop;\n\0"),
            ("latin1", b"using Caf\xe9;\n"),
            ("marked", b"\xef\xbb\xbfusing Shop;\r\n"),
            ("utf16", &utf16),
        ];
        let sample = Sample::new("sha1", &files);
        let search = Search {
            pattern: "^using .+;$".into(),
            glob: None,
            context: None,
        };
        let overlay = Arc::new(Overlay::new(sample.commit.clone()));
        assert_eq!(
            search
                .run_within(Duration::from_secs(600), &overlay)
                .unwrap(),
            "latin1:1: using Caf\u{fffd};\nmarked:1: using Shop;\nutf16:1: using Shop;\n"
        );
    }

    #[test]
    fn a_search_that_runs_out_of_time_within_one_file_says_so() {
        // Past ASCII, `\b` leaves only the slowest engine, at 2,000 steps for each character.
        let text = "é ".repeat(2_000);
        let sample = Sample::new("sha1", &[("a", text.as_bytes())]);
        let search = Search {
            pattern: r"(?s)\b.{0,2000}\d\b".into(),
            glob: None,
            context: None,
        };
        let overlay = Arc::new(Overlay::new(sample.commit.clone()));
        let report = search.run_within(Duration::from_millis(1), &overlay);
        let report = report.unwrap();
        assert!(report.contains("ran out of time after 0 files"), "{report}");
    }
}
