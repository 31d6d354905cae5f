//! A check's output on its way to its log and to the console, without secrets and in bounded memory.

use std::io::{self, Read, Write};

use super::excerpt::without_colour;
use crate::{console, secrets};

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 10;
/// The end of such a piece may be the start of a secret, so it waits for what follows.
const HELD_BACK: usize = 8 << 10;

/// Copies `output` until it ends. On the console, each line starts with `prefix`.
pub fn copy(mut output: impl Read, mut log: impl Write, prefix: &str) -> io::Result<()> {
    let mut pending = Vec::new();
    let mut chunk = vec![0; LONGEST_LINE];
    loop {
        let count = match output.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            count => count?,
        };
        pending.extend_from_slice(&chunk[..count]);
        let has_line = chunk[..count].contains(&b'\n');
        if count > 0 && !has_line && pending.len() < LONGEST_LINE {
            continue;
        }
        pending = redact(&pending);
        let ready = match memchr::memrchr(b'\n', &pending) {
            _ if count == 0 => pending.len(),
            Some(end) => end + 1,
            None => pending.len().saturating_sub(HELD_BACK),
        };
        log.write_all(&pending[..ready])?;
        show(&pending[..ready], prefix);
        pending.drain(..ready);
        if count == 0 {
            return Ok(());
        }
    }
}

/// Bytes that are not UTF-8 stay as they are.
fn redact(bytes: &[u8]) -> Vec<u8> {
    let mut masked = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        masked.extend_from_slice(secrets::redact(chunk.valid()).as_bytes());
        masked.extend_from_slice(chunk.invalid());
    }
    masked
}

fn show(bytes: &[u8], prefix: &str) {
    let text = String::from_utf8_lossy(bytes);
    let lines: String = text
        .lines()
        .map(|line| format!("{prefix}{}\n", without_colour(line)))
        .collect();
    if !lines.is_empty() {
        console::print(&lines);
    }
}
