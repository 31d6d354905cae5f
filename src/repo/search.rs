//! Searching a commit and its overlay with one regular expression, on every core, a file at a time.

use std::num::NonZero;

use anyhow::{Context, Result, anyhow};
use regex::bytes::{Regex, RegexBuilder};

use super::commit::TEXT_FILE_LIMIT;
use super::read::{RESULT_LIMIT, fit, is_binary};
use super::{Content, Overlay};
use crate::{secrets, text};

const HIT_LIMIT: usize = 100;
const HIT_WIDTH: usize = 240;
/// Fewer files than this are not worth another git process.
const FILES_PER_WORKER: usize = 1_000;

#[derive(Default)]
struct Findings<'a> {
    /// Path, line number and line.
    hits: Vec<(&'a str, usize, String)>,
    searched: usize,
}

impl<'a> Findings<'a> {
    fn scan(&mut self, pattern: &Regex, path: &'a str, content: &[u8]) {
        self.searched += 1;
        if is_binary(content) {
            return;
        }
        let (mut position, mut number) = (0, 1);
        while position < content.len() && self.hits.len() <= HIT_LIMIT {
            let Some(found) = pattern
                .find_at(content, position)
                .filter(|found| found.start() < content.len())
            else {
                return;
            };
            let start =
                memchr::memrchr(b'\n', &content[..found.start()]).map_or(0, |newline| newline + 1);
            let end = memchr::memchr(b'\n', &content[start..])
                .map_or(content.len(), |length| start + length);
            number += memchr::memchr_iter(b'\n', &content[position..start]).count();
            let line = String::from_utf8_lossy(&content[start..end]);
            self.hits.push((
                path,
                number,
                text::cut(secrets::redact(&line).trim(), HIT_WIDTH).into_owned(),
            ));
            (position, number) = (end + 1, number + 1);
        }
    }
}

impl Overlay {
    pub fn search(&self, pattern: &str, glob: Option<&str>) -> Result<String> {
        let pattern = RegexBuilder::new(pattern)
            .multi_line(true)
            .crlf(true)
            .build()
            .context("the pattern is not a valid regular expression")?;
        let mut findings = Findings::default();
        let mut stored = Vec::new();
        for path in self.matching(glob)? {
            match self
                .changes()
                .get(path)
                .and_then(Option::as_ref)
                .map(|file| &file.content)
            {
                Some(Content::Written(text)) => {
                    Findings::scan(&mut findings, &pattern, path, text.as_bytes())
                }
                Some(Content::Stored(blob)) => stored.push((path, blob.as_str())),
                None => stored.extend(
                    self.base
                        .entry(path)
                        .filter(|entry| entry.mode.is_file())
                        .map(|entry| (path, entry.blob)),
                ),
            }
        }
        let candidates = findings.searched + stored.len();
        self.base.fetch_text_files()?;

        let workers = std::thread::available_parallelism()
            .map_or(1, NonZero::get)
            .min(8);
        let shares = stored.chunks(stored.len().div_ceil(workers).max(FILES_PER_WORKER));
        std::thread::scope(|scope| {
            let workers: Vec<_> = shares
                .map(|share| scope.spawn(|| self.search_stored(&pattern.clone(), share)))
                .collect();
            for worker in workers {
                let share = worker.join().map_err(|_| anyhow!("the search failed"))??;
                findings.hits.extend(share.hits);
                findings.searched += share.searched;
            }
            anyhow::Ok(())
        })?;

        findings.hits.sort();
        let lines = findings
            .hits
            .iter()
            .take(HIT_LIMIT)
            .map(|(path, number, line)| format!("{path}:{number}: {line}"));
        let (shown, count) = fit(lines, RESULT_LIMIT);
        let shown = if count == 0 {
            format!("No match in {} files.\n", findings.searched)
        } else {
            shown
        };
        Ok(match candidates - findings.searched {
            _ if count < findings.hits.len() => {
                shown + "[… more matches cut; narrow the pattern or the glob]"
            }
            0 => shown,
            passed_over => format!("{shown}[{passed_over} files over 1 MB were not searched]"),
        })
    }

    fn search_stored<'a>(
        &self,
        pattern: &Regex,
        files: &[(&'a str, &str)],
    ) -> Result<Findings<'a>> {
        let mut findings = Findings::default();
        let mut content = Vec::new();
        let blobs: Vec<&str> = files.iter().map(|(_, blob)| *blob).collect();
        self.base.git.blobs(&blobs, |index, size, source| {
            if size <= TEXT_FILE_LIMIT {
                content.resize(size as usize, 0);
                source.read_exact(&mut content)?;
                findings.scan(pattern, files[index].0, &content);
            }
            Ok(findings.hits.len() <= HIT_LIMIT)
        })?;
        Ok(findings)
    }
}
