//! The files of one order. Each appears whole or not at all, so `kill -9` can come at any moment.
//!
//! ```text
//! dispatch-order.yaml
//! dispatch-order.done
//! dispatch-order.run/
//!   lock, settings.json     the dispatcher's
//!   logs/STEP.log
//!   reports/STEP.done       from `chain`, until the dispatcher has judged the step (or STEP.failed)
//!   attempts/STEP.json      from the start of a step until the order file has its end
//!   notes/STEP.txt          what the step reported, or why it failed
//! ```

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::config::{DispatchConfig, Document, FILE_LIMIT};
use crate::dispatch::order::Step;
use crate::graph::Status;
use crate::text;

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

/// A step that a dispatcher took up. It is newer than the order file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub status: Status,
    /// The tag and the first process of its coder or its `verify`.
    pub tag: String,
    pub process: Option<u32>,
    /// Seconds since 1970.
    pub started: i64,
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
        let create = |kind| fs::create_dir_all(self.path(kind));
        let created = ["logs", "reports", "attempts", "notes"]
            .into_iter()
            .try_for_each(create);
        created
            .and_then(|()| fs::write(self.path(".gitignore"), "*\n"))
            .with_context(|| cannot_write(&self.folder))
    }

    fn lock_file(&self) -> Result<File> {
        self.create()?;
        File::create(self.path("lock")).with_context(|| cannot_write(&self.path("lock")))
    }

    /// The right to write the order, unless another process has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let file = self.lock_file()?;
        Ok(is_acquired(file.try_lock())?.then_some(file))
    }

    pub async fn lock(&self) -> Result<File> {
        let file = self.lock_file()?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// A caller that hears no must start one: its look may have turned a new dispatcher away.
    pub fn has_dispatcher(&self) -> Result<bool> {
        Ok(!is_acquired(self.lock_file()?.try_lock_shared())?)
    }

    pub fn ask_detached_to_stop(&self) -> Result<()> {
        self.replace(&self.path("stop"), "")
    }

    pub fn take_stop_request(&self) -> bool {
        fs::remove_file(self.path("stop")).is_ok()
    }

    /// Whether the order file still has this text, and nothing newer lies beside it.
    pub fn is_unchanged(&self, order_text: Option<&str>) -> bool {
        let now = Document::open(&self.order_path, FILE_LIMIT).ok();
        now.as_ref().map(|document| &*document.text) == order_text
            && self.stems("attempts").is_empty()
    }

    /// Forgets an earlier order of this name.
    pub fn clear(&self) -> Result<()> {
        let entries = ["reports", "attempts", "notes"]
            .into_iter()
            .filter_map(|kind| fs::read_dir(self.path(kind)).ok());
        entries
            .flatten()
            .flatten()
            .try_for_each(|entry| remove(&entry.path()))
    }

    /// Brings the statuses of an order file up to date with what lies beside it.
    pub fn catch_up(&self, steps: &mut [Step]) {
        let touched: HashSet<String> = self.stems("attempts").into_iter().collect();
        for step in steps
            .iter_mut()
            .filter(|step| touched.contains(&file_stem(&step.id)))
        {
            step.status = self
                .attempt(&step.id)
                .map_or(step.status, |attempt| attempt.status);
        }
    }

    pub fn has_reports(&self) -> bool {
        !self.stems("reports").is_empty()
    }

    fn stems(&self, kind: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(kind))
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter_map(|entry| Some(entry.path().file_stem()?.to_str()?.to_owned()))
            .collect()
    }

    /// A failure outweighs a success.
    pub fn report(&self, id: &str) -> Option<Report> {
        let read = |kind| fs::read_to_string(self.of_step("reports", id, kind)).ok();
        read("failed")
            .map(|reason| Report::Failed { reason })
            .or_else(|| {
                Some(Report::Done {
                    summary: read("done")?,
                })
            })
    }

    pub fn is_reported_failed(&self, id: &str) -> bool {
        self.of_step("reports", id, "failed").exists()
    }

    /// Tells whether it is the first of its kind, which alone is kept.
    pub fn add_report(&self, id: &str, report: &Report) -> Result<bool> {
        let (kind, text) = match report {
            Report::Done { summary } => ("done", summary),
            Report::Failed { reason } => ("failed", reason),
        };
        self.create()?;
        let path = self.of_step("reports", id, kind);
        let mut file =
            tempfile::NamedTempFile::new_in(&self.folder).with_context(|| cannot_write(&path))?;
        file.write_all(text.as_bytes())
            .with_context(|| cannot_write(&path))?;
        match file.persist_noclobber(&path) {
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            result => result.map(|_| true).with_context(|| cannot_write(&path)),
        }
    }

    pub fn drop_reports(&self, id: &str) -> Result<()> {
        ["done", "failed"]
            .into_iter()
            .try_for_each(|kind| remove(&self.of_step("reports", id, kind)))
    }

    pub fn attempt(&self, id: &str) -> Option<Attempt> {
        read_json(&self.of_step("attempts", id, "json"))
    }

    pub fn save_attempt(&self, id: &str, attempt: &Attempt) -> Result<()> {
        self.replace(
            &self.of_step("attempts", id, "json"),
            &serde_json::to_string(attempt)?,
        )
    }

    pub fn drop_attempt(&self, id: &str) -> Result<()> {
        remove(&self.of_step("attempts", id, "json"))
    }

    pub fn note(&self, id: &str) -> String {
        fs::read_to_string(self.of_step("notes", id, "txt")).unwrap_or_default()
    }

    pub fn save_note(&self, id: &str, note: &str) -> Result<()> {
        let path = self.of_step("notes", id, "txt");
        if note.is_empty() {
            remove(&path)
        } else {
            self.replace(&path, note)
        }
    }

    pub fn settings(&self) -> Option<DispatchConfig> {
        read_json(&self.path("settings.json"))
    }

    pub fn save_settings(&self, config: &DispatchConfig) -> Result<()> {
        self.replace(&self.path("settings.json"), &serde_json::to_string(config)?)
    }

    pub fn replace(&self, path: &Path, content: &str) -> Result<()> {
        let draft = self.path(&format!("draft-{}", std::process::id()));
        fs::write(&draft, content)
            .and_then(|()| fs::rename(&draft, path))
            .with_context(|| cannot_write(path))
    }
}

pub fn is_acquired(attempt: Result<(), TryLockError>) -> Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error).context("this file system cannot lock files"),
    }
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// The id itself where every file system can tell it from other ids.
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
