//! The files of one order. Each appears whole or not at all, so `kill -9` can come at any moment.
//!
//! ```text
//! dispatch-order.yaml
//! dispatch-order.done
//! dispatch-order.run/
//!   lock, settings.json     held and written by the dispatcher
//!   stop                    asks a dispatcher in the background to stop
//!   logs/STEP.log
//!   reports/STEP.done       from `chain`, until the step is judged (or STEP.failed)
//!   attempts/STEP.json      from the start of a step until the order file has it done or failed
//!   notes/STEP.txt          what the step reported, or why it failed
//!   notes/STEP.retry        what its next coder is told of that failure
//! ```

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{DispatchConfig, Document, FILE_LIMIT};
use crate::dispatch::order::Step;
use crate::files::{self, Draft, cannot_write, remove};
use crate::graph::Status;
use crate::{process, text};

#[derive(Clone)]
pub struct Store {
    pub order_path: PathBuf,
    folder: PathBuf,
}

/// What a coder, or a person, told `chain`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    Done { summary: String },
    Failed { reason: String },
}

/// A step that a dispatcher took up. This is written before the order file, so its status may be
/// the newer one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub status: Status,
    /// The tag and the first process of its coder or its `verify`.
    pub tag: String,
    pub process: Option<u32>,
    /// Seconds since 1970.
    pub started: i64,
    /// The step's fingerprint when it was taken up. Attempts that 1.0.0 left have none.
    pub asked: Option<String>,
}

impl Attempt {
    /// Whether the step still asks for what it did then.
    pub fn is_for(&self, step: &Step) -> bool {
        match &self.asked {
            Some(asked) => *asked == step.fingerprint(),
            None => true,
        }
    }
}

impl Store {
    pub fn beside(order_path: &Path) -> Self {
        Self {
            order_path: order_path.to_owned(),
            folder: order_path.with_extension("run"),
        }
    }

    pub fn done_path(&self) -> PathBuf {
        self.order_path.with_extension("done")
    }

    pub fn log_path(&self, id: &str) -> PathBuf {
        self.of_step("logs", id, "log")
    }

    /// A file of the run as a whole.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    fn of_step(&self, kind: &str, id: &str, extension: &str) -> PathBuf {
        self.folder
            .join(kind)
            .join(format!("{}.{extension}", file_stem(id)))
    }

    fn create(&self) -> Result<()> {
        for kind in ["logs", "reports", "attempts", "notes"] {
            fs::create_dir_all(self.path(kind)).with_context(|| cannot_write(&self.folder))?;
        }
        let ignore_all = self.path(".gitignore");
        if !ignore_all.exists() {
            files::write(&ignore_all, "*\n")?;
        }
        Ok(())
    }

    fn lock_file(&self) -> Result<File> {
        self.create()?;
        File::create(self.path("lock")).with_context(|| cannot_write(&self.path("lock")))
    }

    /// The right to write the order, unless another process has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let file = self.lock_file()?;
        if is_acquired(file.try_lock())? {
            Ok(Some(file))
        } else {
            Ok(None)
        }
    }

    pub async fn lock(&self) -> Result<File> {
        let file = self.lock_file()?;
        process::in_background(move || {
            file.lock()?;
            Ok(file)
        })
        .await
    }

    /// If the answer is no, the caller must start a dispatcher. Asking takes the lock for a moment,
    /// so one that was just starting may have found it taken and given up.
    pub fn has_dispatcher(&self) -> Result<bool> {
        Ok(!is_acquired(self.lock_file()?.try_lock_shared())?)
    }

    pub fn ask_detached_to_stop(&self) -> Result<()> {
        files::write(&self.path("stop"), "")
    }

    pub fn take_stop_request(&self) -> bool {
        fs::remove_file(self.path("stop")).is_ok()
    }

    /// A fingerprint of the order file as it is now, if it can be read.
    pub fn order_fingerprint(&self) -> Option<String> {
        let document = Document::open(&self.order_path, FILE_LIMIT).ok()?;
        Some(text::fingerprint(&document.text))
    }

    /// The attempts that lie beside the order, each with the index of its step.
    pub fn attempts(&self, steps: &[Step]) -> Vec<(usize, Attempt)> {
        // One listing saves a failed read for each of thousands of steps.
        let paths: HashSet<PathBuf> = self.files("attempts").collect();
        let mut attempts = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            let path = self.of_step("attempts", &step.id, "json");
            if paths.contains(&path)
                && let Some(attempt) = read_json(&path)
            {
                attempts.push((index, attempt));
            }
        }
        attempts
    }

    /// Removes the reports, notes and attempts of every step but these, and kills those steps'
    /// coders. The coders go first, so that none reports afterwards.
    pub fn forget_all_but<'a>(&self, kept: impl Iterator<Item = &'a Step>) -> Result<()> {
        let kept: HashSet<OsString> = kept.map(|step| file_stem(&step.id).into()).collect();
        let is_forgotten = |path: &PathBuf| !kept.contains(path.file_stem().unwrap_or_default());
        for path in self.files("attempts").filter(is_forgotten) {
            if let Some(attempt) = read_json::<Attempt>(&path)
                && attempt.status == Status::Running
            {
                process::kill_tagged(&attempt.tag);
            }
        }
        // The attempts go last: after a crash, only its attempt shows that a report is outdated.
        for kind in ["reports", "notes", "attempts"] {
            for path in self.files(kind).filter(is_forgotten) {
                remove(&path)?;
            }
        }
        Ok(())
    }

    pub fn every_attempt(&self) -> impl Iterator<Item = Attempt> {
        self.files("attempts").filter_map(|path| read_json(&path))
    }

    pub fn has_attempts(&self) -> bool {
        self.files("attempts").next().is_some()
    }

    pub fn has_reports(&self) -> bool {
        self.files("reports").next().is_some()
    }

    /// The files in one of the run's folders, without the half-written ones, whose names start with
    /// a dot.
    fn files(&self, kind: &str) -> impl Iterator<Item = PathBuf> + use<> {
        let entries = fs::read_dir(self.path(kind)).into_iter().flatten();
        entries
            .flatten()
            .filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'))
            .map(|entry| entry.path())
    }

    /// If both a failure and a success were reported, this is the failure.
    pub fn report(&self, id: &str) -> Option<Report> {
        let read = |kind| fs::read_to_string(self.of_step("reports", id, kind)).ok();
        match read("failed") {
            Some(reason) => Some(Report::Failed { reason }),
            None => read("done").map(|summary| Report::Done { summary }),
        }
    }

    pub fn is_reported_failed(&self, id: &str) -> bool {
        self.of_step("reports", id, "failed").exists()
    }

    /// Only a step's first success and its first failure are kept. Returns whether this is one.
    pub fn add_report(&self, id: &str, report: &Report) -> Result<bool> {
        let (kind, text) = match report {
            Report::Done { summary } => ("done", summary),
            Report::Failed { reason } => ("failed", reason),
        };
        self.create()?;
        Draft::new(&self.of_step("reports", id, kind), text)?.create()
    }

    pub fn drop_reports(&self, id: &str) -> Result<()> {
        remove(&self.of_step("reports", id, "done"))?;
        remove(&self.of_step("reports", id, "failed"))
    }

    pub fn attempt(&self, id: &str) -> Option<Attempt> {
        read_json(&self.of_step("attempts", id, "json"))
    }

    pub fn save_attempt(&self, id: &str, attempt: &Attempt) -> Result<()> {
        files::write(
            &self.of_step("attempts", id, "json"),
            serde_json::to_string(attempt)?,
        )
    }

    pub fn drop_attempt(&self, id: &str) -> Result<()> {
        remove(&self.of_step("attempts", id, "json"))
    }

    pub fn note(&self, id: &str) -> String {
        fs::read_to_string(self.of_step("notes", id, "txt")).unwrap_or_default()
    }

    pub fn save_note(&self, id: &str, note: &str) -> Result<()> {
        write_or_remove(&self.of_step("notes", id, "txt"), note)
    }

    /// Empty unless the last attempt that came to an end failed.
    pub fn last_failure(&self, id: &str) -> String {
        fs::read_to_string(self.of_step("notes", id, "retry")).unwrap_or_default()
    }

    pub fn save_last_failure(&self, id: &str, failure: &str) -> Result<()> {
        write_or_remove(&self.of_step("notes", id, "retry"), failure)
    }

    pub fn settings(&self) -> Option<DispatchConfig> {
        read_json(&self.path("settings.json"))
    }

    pub fn save_settings(&self, config: &DispatchConfig) -> Result<()> {
        files::write(&self.path("settings.json"), serde_json::to_string(config)?)
    }
}

fn write_or_remove(path: &Path, text: &str) -> Result<()> {
    if text.is_empty() {
        remove(path)
    } else {
        files::write(path, text)
    }
}

pub fn is_acquired(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).context("this file system cannot lock files"),
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// A step's name in file names: the id itself where every file system can tell that from other ids,
/// and otherwise its plain part with a fingerprint.
fn file_stem(id: &str) -> String {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    let plain: String = id
        .chars()
        .take(60)
        .map(|c| c.to_ascii_lowercase())
        .filter(|c| is_plain(*c))
        .collect();
    if plain == id {
        plain
    } else {
        format!("{plain}+{}", text::fingerprint(id))
    }
}
