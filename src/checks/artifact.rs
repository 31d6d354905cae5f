//! Reading the artifact that the checks job uploaded. A stranger's code may have written it, so
//! every size is limited and no path may lead out of its folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::excerpt::{LOG_LIMIT, excerpt, room_for_each};
use super::job::Job;
use super::plain::{for_display, without_colour};
use super::results::{self, BadLine, DETAILS_FILE, Provenance, RESULTS_FILE, Row, RunDetails};
use crate::config::{Document, FILE_LIMIT};
use crate::repo::Sha;

// With these and the room for excerpts, the longest comment still fits GitHub's limit.
const ROW_LIMIT: usize = 40;
const PROBLEM_LIMIT: usize = 3;
const QUOTE_LIMIT: usize = 80;

/// How many folders deep in the artifact a log is looked for.
const DEPTH_LIMIT: usize = 8;

#[derive(Default)]
pub struct Artifact {
    pub total: usize,
    pub failed: usize,
    /// As many as a table can show, with failures preferred.
    pub rows: Vec<Row>,
    /// The logs of the first checks that failed.
    pub logs: Vec<FailedLog>,
    pub problems: Vec<Problem>,
    pub provenance: Provenance,
}

pub struct FailedLog {
    pub check: String,
    /// The error says why the log cannot be shown.
    pub excerpt: Result<String>,
}

/// Why the results cannot count as a success.
pub enum Problem {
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
    /// The results are of this earlier attempt, which passed, but the job has failed since.
    EarlierAttempt(u64),
}

impl Artifact {
    pub fn read(folder: &Path) -> Self {
        // The details only add to the report, so damaged ones count as none.
        let details: RunDetails = match document(folder, DETAILS_FILE) {
            Ok(document) => document.json().unwrap_or_default(),
            Err(_) => RunDetails::default(),
        };
        let artifact = match document(folder, RESULTS_FILE) {
            Ok(results) if results.text.trim().is_empty() => Self::with_problem(Problem::Empty),
            Ok(results) => Self::from_results(&results.text, &details, folder),
            Err(_) if folder.join(RESULTS_FILE).symlink_metadata().is_err() => {
                Self::with_problem(Problem::Missing)
            }
            Err(error) => Self::with_problem(Problem::Unreadable(format!("{error:#}"))),
        };
        Self {
            provenance: details.provenance,
            ..artifact
        }
    }

    /// An artifact without results, and the reason for that.
    pub fn with_problem(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }

    /// The attempt that wrote the artifact, if that is not the job's last. Then either the artifact
    /// is stale, or only another job of the run was re-run.
    pub fn earlier_attempt(&self, job: &Job) -> Option<u64> {
        match (self.provenance.attempt, job.attempt) {
            (Some(written_by), Some(last)) if written_by < last => Some(written_by),
            _ => None,
        }
    }

    fn from_results(text: &str, details: &RunDetails, folder: &Path) -> Self {
        let mut artifact = Self::default();
        for line in results::parse(text) {
            match line {
                Ok(entry) => {
                    artifact.total += 1;
                    if !entry.passed {
                        artifact.failed += 1;
                    }
                }
                Err(bad) if artifact.problems.len() < PROBLEM_LIMIT => {
                    artifact.problems.push(bad.into());
                }
                Err(_) => {}
            }
        }

        // Now that the failures are counted, a second pass can keep rows free for them.
        let room = room_for_each(artifact.failed);
        let mut rows_for_passed = ROW_LIMIT.saturating_sub(artifact.failed);
        for entry in results::parse(text).flatten() {
            if artifact.rows.len() == ROW_LIMIT {
                break;
            }
            if entry.passed {
                if rows_for_passed == 0 {
                    continue;
                }
                rows_for_passed -= 1;
            } else if artifact.logs.len() < LOG_LIMIT {
                artifact.logs.push(FailedLog {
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
        self.total > 0 && self.failed == 0 && self.problems.is_empty()
    }
}

impl From<BadLine<'_>> for Problem {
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
    for_display(&without_colour(text), QUOTE_LIMIT)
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

fn read_log(folder: &Path, written_path: &str, room: usize) -> Result<String> {
    let Some(path) = find_log(folder, written_path) else {
        bail!("the artifact has no {}", quote(written_path));
    };
    let mut log = File::open(confined(folder, &path)?)?;
    Ok(excerpt(&mut log, room)?)
}

/// `written_path` is where the checks job wrote the log, and the artifact keeps only the end of
/// that path. So `a/b/c.log` is looked for as `a/b/c.log`, then as `b/c.log`, then as `c.log`.
fn find_log(folder: &Path, written_path: &str) -> Option<PathBuf> {
    let mut parts = Vec::new();
    for part in written_path.rsplit(['/', '\\']).take(DEPTH_LIMIT) {
        // A root, a parent or a Windows drive would lead out of the folder.
        if part.is_empty() || part == ".." || part.contains(':') {
            break;
        }
        parts.insert(0, part);
    }
    for first in 0..parts.len() {
        let path = folder.join(parts[first..].join("/"));
        if path.symlink_metadata().is_ok() {
            return Some(path);
        }
    }
    None
}
