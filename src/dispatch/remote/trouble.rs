//! What goes wrong with one step or one ticket, and stops no other.

use anyhow::{Error, Result};

use crate::error::{Invalid, invalid};
use crate::github::ApiError;

/// An outage or a rate limit passes by itself, and is not worth a mention.
pub fn needs_a_person(trouble: &Error) -> bool {
    let is_refusal = |error: &ApiError| error.status < 429 && !error.message.contains("rate limit");
    trouble.is::<Invalid>() || trouble.downcast_ref().is_some_and(is_refusal)
}

/// One error that names every failed check.
pub fn every_fault(checks: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut faults: Vec<Error> = checks.into_iter().filter_map(Result::err).collect();
    match faults.len() {
        0 => Ok(()),
        1 => Err(faults.remove(0)),
        _ => Err(invalid!("{}", lines(&faults))),
    }
}

pub fn lines(errors: &[Error]) -> String {
    let lines: Vec<String> = errors.iter().map(|error| format!("{error:#}")).collect();
    lines.join("\n")
}
