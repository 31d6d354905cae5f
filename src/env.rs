//! Reading environment variables.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::error::invalid;

/// A trimmed variable. An empty one counts as unset, since Actions makes a missing secret empty.
pub fn var(name: &str) -> Option<String> {
    match std::env::var(name).ok()?.trim() {
        "" => None,
        value => Some(value.to_owned()),
    }
}

pub fn number(name: &str) -> Option<u64> {
    var(name)?.parse().ok()
}

pub fn seconds(name: &str, default: u64) -> Result<Duration> {
    let Some(value) = var(name) else {
        return Ok(Duration::from_secs(default));
    };
    match value.parse() {
        Ok(seconds @ 0.001..=86_400.0) => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(invalid!(
            "{name} must be a number of seconds, above 0 and up to 86400, not `{value}`"
        )),
    }
}

pub fn in_actions() -> bool {
    var("GITHUB_ACTIONS").as_deref() == Some("true")
}

/// Where temporary folders go. A runner empties its own after each job.
pub fn temp_dir() -> PathBuf {
    match var("RUNNER_TEMP") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::temp_dir(),
    }
}
