//! Masking in a process of its own, for output that goes on after skflow has died.
//!
//! Its input starts with the secrets, as one line of JSON, so that its environment need not show
//! them.

use std::io::{self, BufRead, Write};

use super::known::known;
use super::{learn, read_masked};

/// Writes the first line of a masker's input.
pub fn hand_over(input: &mut impl Write) -> io::Result<()> {
    let line = format!("{}\n", serde_json::Value::from(known().secrets()));
    input.write_all(line.as_bytes())
}

pub fn run_masker(mut input: impl BufRead, mut log: impl Write) -> io::Result<()> {
    let mut first_line = String::new();
    input.read_line(&mut first_line)?;
    for secret in serde_json::from_str::<Vec<String>>(&first_line)? {
        learn(&secret);
    }
    let mut result = Ok(());
    read_masked(input, |masked| {
        // On a full disk the reading goes on, since a closed pipe would end the writer.
        if let Err(error) = log.write_all(masked).and_then(|()| log.flush()) {
            result = Err(error);
        }
        Ok(())
    })?;
    result
}
