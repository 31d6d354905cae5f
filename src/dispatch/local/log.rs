//! A step's log, which only its owner can read and which never holds a secret.
//!
//! A coder goes on if its dispatcher dies, so its output cannot pass through the dispatcher. It
//! passes through a masker: a small skflow of its own, which lives until the output ends. Where
//! there is no secret to mask, the coder writes the log directly.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, PipeWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use process_wrap::tokio::ChildWrapper;
use tokio::process::Command;

use super::store::cannot_write;
use crate::secrets::{self, Child};
use crate::{process, text};

const TAIL: u64 = 4096;

/// How long a masker may take once its command has ended. Only a process that got away, and still
/// holds the pipe, uses that up.
const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// The maskers that this process started, by their logs.
type Maskers = BTreeMap<PathBuf, Box<dyn ChildWrapper>>;

fn maskers() -> MutexGuard<'static, Maskers> {
    static MASKERS: Mutex<Maskers> = Mutex::new(BTreeMap::new());
    MASKERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends a command's output to the end of the log, under a heading.
pub fn attach(command: &mut Command, path: &Path, heading: &str) -> Result<()> {
    // The output of the command before belongs above the heading.
    finish(path)?;
    let log = open(path, heading).with_context(|| cannot_write(path))?;
    if secrets::is_none_known() {
        command.stdout(log.try_clone()?).stderr(log);
    } else {
        let pipe = start_masker(path, log).context("cannot start to mask its log")?;
        command.stdout(pipe.try_clone()?).stderr(pipe);
    }
    Ok(())
}

fn open(path: &Path, heading: &str) -> io::Result<File> {
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut log = options.open(path)?;
    writeln!(log, "--- {} {heading}", chrono::Utc::now().format("%FT%TZ"))?;
    Ok(log)
}

fn start_masker(path: &Path, log: File) -> io::Result<PipeWriter> {
    let (output, mut pipe) = io::pipe()?;
    let mut masker = Command::new(std::env::current_exe()?);
    secrets::withhold(&mut masker, Child::Check);
    masker
        .arg("mask")
        .stdin(output)
        .stdout(log)
        .stderr(Stdio::null());
    let masker = process::start_detached(masker)?;
    maskers().insert(path.to_owned(), masker);
    secrets::hand_over(&mut pipe)?;
    Ok(pipe)
}

/// Waits until all that an ended command printed is masked and in its log.
pub fn finish(path: &Path) -> io::Result<()> {
    let Some(mut masker) = maskers().remove(path) else {
        return Ok(());
    };
    let deadline = Instant::now() + LAST_OUTPUT;
    while masker.inner_mut().try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// The last line that is not blank, as plain text.
pub fn last_line(path: &Path) -> io::Result<String> {
    let mut log = File::open(path)?;
    let start = log.metadata()?.len().saturating_sub(TAIL);
    log.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    log.take(TAIL).read_to_end(&mut tail)?;
    let tail = String::from_utf8_lossy(&tail).replace('\r', "\n");
    let tail = anstream::adapter::strip_str(&tail).to_string();
    let mut lines = tail.lines().map(text::one_line);
    if start > 0 {
        // It was cut.
        lines.next();
    }
    Ok(lines.rfind(|line| !line.is_empty()).unwrap_or_default())
}
