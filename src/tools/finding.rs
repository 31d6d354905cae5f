//! Ranking a commit's files for a text: reading those that [`crate::locate`] asks for, on every
//! core and within limits. Doc comments on arguments are for the model.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::threads::{on_every_core, within};
use super::tool::Reading;
use super::view;
use crate::locate::{self, File, Query, SOURCE_LIMIT, Text};
use crate::repo::{self, Commit, Entry, GitError, Overlay, TEXT_FILE_LIMIT};
use crate::text::{decode, one_line, thousands};

/// How many files a ranking lists, unless it is told otherwise.
pub const USUAL_LENGTH: usize = 10;

const LIMITS: Limits = Limits {
    bytes: 200_000_000,
    time: Duration::from_secs(10),
};
/// Fewer files than this are not worth another git process.
const FILES_PER_WORKER: usize = 250;

/// Past either of these, only paths are ranked.
#[derive(Clone, Copy)]
struct Limits {
    bytes: u64,
    /// For fetching the files and reading them.
    time: Duration,
}

/// Rank the files for a description in words, and give each one's best lines. Use it when you do
/// not know what the code is called; use search when you do.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FindCode {
    /// What the code does, with any names or messages; the first line counts most
    query: String,
}

impl Reading for FindCode {
    const NAME: &str = "find_code";

    fn run(self, overlay: &Arc<Overlay>) -> Result<String> {
        let (title, body) = title_and_body(&self.query);
        let query = Query::new(title, body);
        ensure!(!query.is_empty(), "the query has no word to look for");
        let ranking = find(overlay, query, USUAL_LENGTH)?;
        if ranking.files.is_empty() && ranking.shortfall.is_none() {
            return Ok("No file has any of these words.".into());
        }
        Ok(ranking.listing())
    }
}

/// The first line that has anything on it, and the rest.
pub fn title_and_body(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once('\n').unwrap_or((text, ""))
}

#[derive(Default)]
pub struct Ranking {
    /// Best first.
    pub files: Vec<Ranked>,
    /// Why files were ranked by their paths alone, if any were that should have been read.
    pub shortfall: Option<String>,
}

pub struct Ranked {
    pub path: String,
    pub score: f32,
    /// Absent if the file is empty or was not read.
    pub read: Option<Read>,
}

pub struct Read {
    pub bytes: usize,
    pub lines: usize,
    pub best_lines: RangeInclusive<usize>,
}

impl Ranking {
    /// A line for each file, for a model.
    pub fn listing(&self) -> String {
        let mut lines = Vec::new();
        for file in &self.files {
            let path = one_line(&view::without_secrets(&file.path));
            lines.push(match &file.read {
                Some(read) => format!(
                    "{path} ({} lines, {:.1} kB): best at lines {}-{}",
                    read.lines,
                    read.bytes.div_ceil(100) as f64 / 10.0,
                    read.best_lines.start(),
                    read.best_lines.end()
                ),
                None => path,
            });
        }
        if let Some(shortfall) = &self.shortfall {
            lines.push(format!("[{shortfall}]"));
        }
        lines.join("\n")
    }
}

/// The best `length` files for the query. It runs git.
pub fn find(overlay: &Arc<Overlay>, query: Query, length: usize) -> Result<Ranking, GitError> {
    find_within(LIMITS, overlay, query, length)
}

/// As [`find`], without reading a file. `cause` says why, and ends a sentence.
pub fn find_by_paths(overlay: &Overlay, query: &Query, length: usize, cause: &str) -> Ranking {
    by_paths(query, &files_of(overlay), length, cause)
}

/// Starts to fetch what a ranking of `commit` will read for nearly any text. Only that ranking
/// waits for it, and tries again if it has failed.
pub fn fetch_ahead(commit: &Arc<Commit>) {
    if !commit.is_fetched() {
        return;
    }
    let overlay = Overlay::new(commit.clone());
    thread::spawn(move || {
        if let Some(chosen) = locate::worth_reading(&Query::new("", ""), &files_of(&overlay))
            && let Err(error) = overlay.base.fetch_many(&stored(&overlay, &chosen).1)
        {
            tracing::debug!("the source files were not fetched ahead: {error}");
        }
    });
}

fn find_within(
    limits: Limits,
    overlay: &Arc<Overlay>,
    query: Query,
    length: usize,
) -> Result<Ranking, GitError> {
    if query.is_empty() {
        return Ok(Ranking::default());
    }
    let scan = Arc::new(Scan {
        overlay: overlay.clone(),
        query,
        limits,
        started: Instant::now(),
        bytes: AtomicU64::new(0),
    });
    // A fetch that is late goes on, and what it brings still serves later reads.
    let scanning = scan.clone();
    if let Some(ranking) = within(limits.time, move || scanning.run(length)) {
        return ranking;
    }
    let cause = scan.too_slow();
    Ok(find_by_paths(overlay, &scan.query, length, &cause))
}

/// The stored files, and after them those that the model wrote.
fn files_of(overlay: &Overlay) -> Vec<File<'_>> {
    let stored = overlay.stored_files().map(|entry| entry.path);
    let written = written(overlay).map(|(path, _)| path);
    stored.chain(written).map(File::new).collect()
}

fn written(overlay: &Overlay) -> impl Iterator<Item = (&str, &str)> {
    let changes = overlay.changes().iter();
    changes.filter_map(|(path, file)| match &file.as_ref()?.content {
        repo::Content::Written(text) => Some((path.as_str(), &**text)),
        repo::Content::Stored(_) | repo::Content::Binary(_) => None,
    })
}

/// Those of the `chosen` files that are stored and can be had: their indices, and their entries.
fn stored<'a>(overlay: &'a Overlay, chosen: &[usize]) -> (Vec<usize>, Vec<Entry<'a>>) {
    let all = overlay.stored_files().enumerate();
    all.filter(|(index, entry)| {
        chosen.binary_search(index).is_ok() && !overlay.base.does_without(entry)
    })
    .unzip()
}

fn by_paths(query: &Query, unread: &[File<'_>], length: usize, cause: &str) -> Ranking {
    Ranking {
        files: rank(query, unread, length),
        shortfall: Some(format!("only paths were ranked, since {cause}")),
    }
}

fn rank(query: &Query, files: &[File<'_>], length: usize) -> Vec<Ranked> {
    let mut ranked = Vec::new();
    for found in locate::rank(query, files, length) {
        let file = &files[found.index];
        let read = match (file.content(), found.best_lines) {
            (Some(content), Some(best_lines)) => Some(Read {
                bytes: content.bytes,
                lines: content.lines,
                best_lines,
            }),
            _ => None,
        };
        ranked.push(Ranked {
            path: file.path.to_owned(),
            score: found.score,
            read,
        });
    }
    ranked
}

/// One ranking, shared by its threads.
struct Scan {
    overlay: Arc<Overlay>,
    query: Query,
    limits: Limits,
    started: Instant,
    /// Read so far.
    bytes: AtomicU64,
}

impl Scan {
    fn run(&self, length: usize) -> Result<Ranking, GitError> {
        let mut files = files_of(&self.overlay);
        let Some(chosen) = locate::worth_reading(&self.query, &files) else {
            let limit = thousands(SOURCE_LIMIT as u64);
            let cause = format!("there are more than {limit} source files");
            return Ok(by_paths(&self.query, &files, length, &cause));
        };
        let (indices, entries) = stored(&self.overlay, &chosen);
        self.overlay.base.fetch_many(&entries)?;
        let mut texts = Vec::new();
        for share in on_every_core(&entries, FILES_PER_WORKER, |share| self.read(share)) {
            texts.extend(share?);
        }
        if let Some(cause) = self.passed_limit() {
            return Ok(by_paths(&self.query, &files, length, &cause));
        }

        for (index, text) in indices.iter().zip(texts) {
            files[*index].text = text;
        }
        let first_written = files.len() - written(&self.overlay).count();
        for (file, (_, text)) in files[first_written..]
            .iter_mut()
            .zip(written(&self.overlay))
        {
            file.text = Text::read(&self.query, text);
        }
        let lacking = chosen.partition_point(|index| *index < first_written) - indices.len();
        let mut ranking = Ranking {
            files: rank(&self.query, &files, length),
            shortfall: None,
        };
        if lacking > 0 {
            ranking.shortfall = Some(format!(
                "this partial clone lacks {lacking} files, of which only the paths were ranked"
            ));
        }
        Ok(ranking)
    }

    /// One text for each entry.
    fn read(&self, entries: &[Entry<'_>]) -> Result<Vec<Text>, GitError> {
        let mut texts: Vec<Text> = entries.iter().map(|_| Text::Unread).collect();
        let mut bytes = Vec::new();
        self.overlay.base.stream(entries, |index, size, source| {
            if size <= TEXT_FILE_LIMIT {
                bytes.resize(size as usize, 0);
                source.read_exact(&mut bytes)?;
                texts[index] = Text::read(&self.query, &decode(&bytes).0);
                self.bytes.fetch_add(size, Ordering::Relaxed);
            }
            Ok(self.passed_limit().is_none())
        })?;
        Ok(texts)
    }

    fn passed_limit(&self) -> Option<String> {
        if self.bytes.load(Ordering::Relaxed) > self.limits.bytes {
            let limit = self.limits.bytes / 1_000_000;
            return Some(format!("the files to read have more than {limit} MB"));
        }
        if self.started.elapsed() >= self.limits.time {
            return Some(self.too_slow());
        }
        None
    }

    fn too_slow(&self) -> String {
        let limit = self.limits.time.as_secs();
        format!("reading the files took more than {limit} seconds")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::repo::testing::Sample;

    #[test]
    fn past_the_size_or_the_time_only_paths_are_ranked() {
        let files: [(&str, &[u8]); 2] = [("a.py", b"refund = 1\n"), ("refund.py", b"pass\n")];
        let sample = Sample::new("sha1", &files);
        let overlay = Arc::new(Overlay::new(sample.commit.clone()));
        let listing = |bytes, seconds| {
            let limits = Limits {
                bytes,
                time: Duration::from_secs(seconds),
            };
            let ranking = find_within(limits, &overlay, Query::new("Refunds", ""), 10);
            ranking.unwrap().listing()
        };
        assert_eq!(
            listing(16, 600),
            "a.py (1 lines, 0.1 kB): best at lines 1-1\n\
             refund.py (1 lines, 0.1 kB): best at lines 1-1"
        );
        assert_eq!(
            listing(15, 600),
            "refund.py\n[only paths were ranked, since the files to read have more than 0 MB]"
        );
        assert_eq!(
            listing(16, 0),
            "refund.py\n[only paths were ranked, since reading the files took more than 0 seconds]"
        );
    }
}
