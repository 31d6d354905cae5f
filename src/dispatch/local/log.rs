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

use crate::files::cannot_write;
use crate::process::{self, LAST_OUTPUT};
use crate::secrets::{self, Child};
use crate::text;

/// How much of a log's end is read to find its last line.
const TAIL: u64 = 4096;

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

/// At most `limit` bytes from the log's end, and none before `earliest`, without colour codes. The
/// first line is left out: it is a heading, or else it was cut and could start with half a key.
pub fn last_lines(path: &Path, earliest: u64, limit: u64) -> io::Result<String> {
    let tail = read_tail(path, earliest, limit)?;
    let (_, whole_lines) = tail.split_once('\n').unwrap_or_default();
    Ok(whole_lines.to_owned())
}

/// The last line that is not blank, as plain text. Of a progress bar, that is its last state.
pub fn last_line(path: &Path) -> io::Result<String> {
    let tail = read_tail(path, 0, TAIL)?;
    // As in `last_lines`, the first line is left out.
    let (_, whole_lines) = tail.split_once(['\n', '\r']).unwrap_or_default();
    let mut lines = whole_lines.split(['\n', '\r']).map(text::one_line);
    Ok(lines.rfind(|line| !line.is_empty()).unwrap_or_default())
}

fn read_tail(path: &Path, earliest: u64, limit: u64) -> io::Result<String> {
    let mut log = File::open(path)?;
    let start = log.metadata()?.len().saturating_sub(limit).max(earliest);
    log.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    log.take(limit).read_to_end(&mut tail)?;
    Ok(anstream::adapter::strip_str(&String::from_utf8_lossy(&tail)).to_string())
}
