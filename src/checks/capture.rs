//! A check's output on its way to its log and to the console, without secrets and in bounded memory.

use std::io::{self, Read, Write};

use super::excerpt::without_colour;
use crate::{console, secrets};

/// Copies `output` until it ends. On the console, each line starts with `prefix`.
pub fn copy(output: impl Read, mut log: impl Write, prefix: &str) -> io::Result<()> {
    secrets::read_masked(output, |lines| {
        log.write_all(lines)?;
        show(lines, prefix);
        Ok(())
    })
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
