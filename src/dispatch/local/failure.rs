//! What the coder of a retry is told about the attempt before it.

use std::path::Path;

use super::log;
use crate::{console, text};

/// How much of a failed `verify`'s output the coder gets, in bytes.
const VERIFY_OUTPUT: u64 = 6_000;
/// How much of any other failure's reason it gets, in characters.
const REASON_LIMIT: usize = 1_000;

#[derive(Debug, thiserror::Error)]
#[error("verify {how}")]
pub struct VerifyFailed {
    how: String,
    /// The last whole lines that it printed.
    output: String,
}

impl VerifyFailed {
    /// `start` is where the heading of the `verify` stands in the step's log.
    pub fn new(how: String, log_path: &Path, start: u64) -> Self {
        let lines = log::last_lines(log_path, start, VERIFY_OUTPUT).unwrap_or_default();
        Self {
            how,
            output: console::inert(lines.trim_end()),
        }
    }
}

pub fn for_retry(error: &anyhow::Error) -> String {
    let Some(VerifyFailed { how, output }) = error.downcast_ref() else {
        return text::cut(&format!("{error:#}"), REASON_LIMIT).into_owned();
    };
    let mut text = format!("Its coder reported success, but verify {how}.");
    if !output.is_empty() {
        text += &format!(" The output ended with:\n\n{output}");
    }
    text
}
