//! What the coder of a retry is told about the attempt before it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use crate::{console, text};

/// How much of a failed `verify`'s output it gets, in bytes.
const VERIFY_OUTPUT: u64 = 6_000;
/// And how much of any other failure, in characters.
const REASON_LIMIT: usize = 1_000;

#[derive(Debug, thiserror::Error)]
#[error("verify {how}")]
pub struct VerifyFailed {
    pub how: String,
    pub output: String,
}

pub fn for_retry(error: &anyhow::Error) -> String {
    match error.downcast_ref() {
        Some(VerifyFailed { how, output }) if output.is_empty() => {
            format!("Its coder reported success, but verify {how}.")
        }
        Some(VerifyFailed { how, output }) => format!(
            "Its coder reported success, but verify {how}. The output ended with:\n\n{output}"
        ),
        None => text::cut(&format!("{error:#}"), REASON_LIMIT).into_owned(),
    }
}

/// The last whole lines of a part of a log, without secrets.
pub fn last_lines(path: &Path, part: Range<u64>) -> io::Result<String> {
    let mut log = File::open(path)?;
    log.seek(SeekFrom::Start(
        part.end.saturating_sub(VERIFY_OUTPUT).max(part.start),
    ))?;
    let mut tail = Vec::new();
    log.take(VERIFY_OUTPUT).read_to_end(&mut tail)?;
    let tail = anstream::adapter::strip_str(&String::from_utf8_lossy(&tail)).to_string();
    // The first line is the log's heading, or else was cut and could start with the rest of a key.
    let (_, lines) = tail.split_once('\n').unwrap_or_default();
    Ok(console::inert(lines.trim_end()))
}
