//! An error with one step or one ticket stops no other, so a run may end with several.

use anyhow::{Error, Result, anyhow};

use crate::error::{Invalid, invalid};
use crate::github::ApiError;

/// False for an outage or a rate limit, which passes by itself and is not worth a notification.
pub fn needs_a_person(error: &Error) -> bool {
    match error.downcast_ref::<ApiError>() {
        Some(refusal) if refusal.status < 429 && !refusal.message.contains("rate limit") => true,
        _ => error.is::<Invalid>(),
    }
}

/// Fails with one error that names every failure among `results`. It is the user's mistake, with
/// exit code 2, if any of them is.
pub fn check_all(results: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let mut errors: Vec<Error> = results.into_iter().filter_map(Result::err).collect();
    if errors.len() <= 1 {
        return match errors.pop() {
            Some(only) => Err(only),
            None => Ok(()),
        };
    }
    let lines: Vec<String> = errors.iter().map(|error| format!("{error:#}")).collect();
    let message = lines.join("\n");
    if errors.iter().any(Error::is::<Invalid>) {
        Err(invalid!("{message}"))
    } else {
        Err(anyhow!(message))
    }
}
