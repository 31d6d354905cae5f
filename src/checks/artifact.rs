//! Reading what the checks job left behind. A stranger's code wrote it, so all of it is bounded and
//! confined.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::excerpt::excerpt;
use super::job::Job;
use super::plain::{shown, without_colour};
use super::results::{self, BadLine, DETAILS_FILE, Details, Origin, RESULTS_FILE, Row};
use crate::config::{Document, FILE_LIMIT};
use crate::repo::Sha;

// With these, the longest comment still fits GitHub's limit.
const ROW_LIMIT: usize = 40;
const LOG_LIMIT: usize = 8;
const FLAW_LIMIT: usize = 3;
const QUOTE_LIMIT: usize = 80;
const ROOM_FOR_LOGS: usize = 30_000;
const ROOM_FOR_ONE_LOG: usize = 10_000;

/// How many folders deep in the artifact a log is looked for.
const DEPTH_LIMIT: usize = 8;

#[derive(Default)]
pub struct Artifact {
    pub total: usize,
    pub failed: usize,
    /// As many as a table can show, with failures preferred.
    pub rows: Vec<Row>,
    /// Of the first checks that failed.
    pub logs: Vec<Log>,
    pub flaws: Vec<Flaw>,
    pub origin: Origin,
}

pub struct Log {
    pub check: String,
    /// Or why there is none.
    pub excerpt: Result<String>,
}

/// Why the results cannot count as a success.
pub enum Flaw {
    Missing,
    Unreadable(String),
    Empty,
    Malformed {
        line: usize,
        text: String,
    },
    UnknownStatus {
        line: usize,
        status: String,
    },
    OtherCommit(Sha),
    /// They are of this attempt, and the job has ended otherwise since.
    EarlierAttempt(u64),
}

impl Artifact {
    pub fn read(folder: &Path) -> Self {
        let details = document(folder, DETAILS_FILE)
            .and_then(|details| details.json::<Details>())
            .unwrap_or_default();
        let artifact = match document(folder, RESULTS_FILE) {
            Ok(results) if results.text.trim().is_empty() => Self::flawed(Flaw::Empty),
            Ok(results) => Self::from_results(&results.text, &details, folder),
            Err(_) if folder.join(RESULTS_FILE).symlink_metadata().is_err() => {
                Self::flawed(Flaw::Missing)
            }
            Err(error) => Self::flawed(Flaw::Unreadable(format!("{error:#}"))),
        };
        Self {
            origin: details.origin,
            ..artifact
        }
    }

    /// One that has nothing to show but why.
    pub fn flawed(flaw: Flaw) -> Self {
        Self {
            flaws: vec![flaw],
            ..Self::default()
        }
    }

    /// The attempt that wrote it, if that is not the job's last. Either it is stale, or only another
    /// job was re-run.
    pub fn earlier_attempt(&self, job: &Job) -> Option<u64> {
        let attempt = self.origin.attempt?;
        if attempt < job.attempt? {
            Some(attempt)
        } else {
            None
        }
    }

    fn from_results(text: &str, details: &Details, folder: &Path) -> Self {
        let mut artifact = Self::default();
        for line in results::parse(text) {
            match line {
                Ok(entry) => {
                    artifact.total += 1;
                    artifact.failed += usize::from(!entry.passed);
                }
                Err(bad) if artifact.flaws.len() < FLAW_LIMIT => artifact.flaws.push(bad.into()),
                Err(_) => {}
            }
        }

        let room = ROOM_FOR_ONE_LOG.min(ROOM_FOR_LOGS / artifact.failed.clamp(1, LOG_LIMIT));
        let mut spare_rows = ROW_LIMIT.saturating_sub(artifact.failed);
        for entry in results::parse(text).flatten() {
            if artifact.rows.len() == ROW_LIMIT {
                break;
            }
            if entry.passed {
                if spare_rows == 0 {
                    continue;
                }
                spare_rows -= 1;
            } else if artifact.logs.len() < LOG_LIMIT {
                artifact.logs.push(Log {
                    check: quote(entry.name),
                    excerpt: read_log(folder, entry.log, room),
                });
            }
            let milliseconds = details.milliseconds.get(entry.name).copied();
            artifact.rows.push(Row {
                name: quote(entry.name),
                passed: entry.passed,
                took: milliseconds.map(Duration::from_millis),
            });
        }
        artifact
    }

    pub fn is_green(&self) -> bool {
        self.total > 0 && self.failed == 0 && self.flaws.is_empty()
    }
}

impl From<BadLine<'_>> for Flaw {
    fn from(bad: BadLine<'_>) -> Self {
        match bad {
            BadLine::Shape { number, text } => Self::Malformed {
                line: number,
                text: quote(text),
            },
            BadLine::Status { number, status } => Self::UnknownStatus {
                line: number,
                status: quote(status),
            },
        }
    }
}

fn quote(text: &str) -> String {
    shown(&without_colour(text), QUOTE_LIMIT)
}

fn document(folder: &Path, name: &str) -> Result<Document> {
    Document::open(&confined(folder, &folder.join(name))?, FILE_LIMIT)
}

/// `path` with its links resolved, if that is an ordinary file within `folder`.
fn confined(folder: &Path, path: &Path) -> Result<PathBuf> {
    let target = match (path.canonicalize(), folder.canonicalize()) {
        (Ok(target), Ok(root)) if target.starts_with(&root) => target,
        _ => bail!("it is a link that leads out of the artifact"),
    };
    ensure!(target.is_file(), "it is not an ordinary file");
    Ok(target)
}

/// `written` is a path in the checks job, and the artifact holds only its last parts: the longest
/// that fit are taken.
fn read_log(folder: &Path, written: &str, room: usize) -> Result<String> {
    let parts = written
        .rsplit(['/', '\\'])
        .take_while(|part| !matches!(*part, "" | "..") && !part.contains(':'));
    let mut parts: Vec<&str> = parts.take(DEPTH_LIMIT).collect();
    parts.reverse();
    let mut places = (0..parts.len()).map(|first| folder.join(parts[first..].join("/")));
    let path = places.find(|path| path.symlink_metadata().is_ok());
    let path = path.with_context(|| format!("the artifact has no {}", quote(written)))?;
    Ok(excerpt(&mut File::open(confined(folder, &path)?)?, room)?)
}
