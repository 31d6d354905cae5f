//! A step's log. The coder writes it directly, so that it goes on if the dispatcher dies.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::store::cannot_write;
use crate::{secrets, text};

const TAIL: u64 = 4096;
const LONGEST_LINE: u64 = 4 << 20;

/// Sends a command's output to the end of the log, under a heading.
pub fn attach(command: &mut Command, path: &Path, heading: &str) -> Result<()> {
    let mut log = File::options()
        .create(true)
        .append(true)
        .open(path)
        .with_context(|| cannot_write(path))?;
    writeln!(log, "--- {} {heading}", chrono::Utc::now().format("%FT%TZ"))
        .with_context(|| cannot_write(path))?;
    command.stdout(log.try_clone()?).stderr(log);
    Ok(())
}

pub fn last_line(path: &Path) -> io::Result<String> {
    let mut log = File::open(path)?;
    let start = log.metadata()?.len().saturating_sub(TAIL);
    log.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::new();
    log.take(TAIL).read_to_end(&mut tail)?;
    let tail = anstream::adapter::strip_str(&String::from_utf8_lossy(&tail).replace('\r', "\n"))
        .to_string();
    // A line that was cut could start with the rest of a key.
    let lines = tail.lines().skip(usize::from(start > 0));
    Ok(lines
        .map(text::one_line)
        .filter(|line| !line.is_empty())
        .last()
        .unwrap_or_default())
}

/// Masks the keys that a coder printed, once it has stopped writing.
pub fn mask_secrets(path: &Path) -> io::Result<()> {
    let mut leaks = false;
    each_line(path, |line| {
        leaks |= secrets::holds_secret(line);
        Ok(())
    })?;
    if leaks {
        let draft = path.with_extension("draft");
        let mut masked = BufWriter::new(File::create(&draft)?);
        each_line(path, |line| {
            masked.write_all(secrets::redact(line).as_bytes())
        })?;
        masked.flush()?;
        std::fs::rename(draft, path)?;
    }
    Ok(())
}

fn each_line(path: &Path, mut visit: impl FnMut(&str) -> io::Result<()>) -> io::Result<()> {
    let mut log = BufReader::new(File::open(path)?);
    let mut line = Vec::new();
    while log
        .by_ref()
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)?
        > 0
    {
        visit(&String::from_utf8_lossy(&line))?;
        line.clear();
    }
    Ok(())
}
