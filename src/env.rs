//! Reading environment variables.

use std::time::Duration;

use anyhow::Result;

use crate::error::invalid;

/// A trimmed variable. An empty one is unset, because that is what Actions makes of a missing secret.
pub fn var(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .map(|value| value.trim().to_owned())
        .filter(|value| !value.is_empty())
}

pub fn seconds(name: &str, default: u64) -> Result<Duration> {
    let Some(value) = var(name) else {
        return Ok(Duration::from_secs(default));
    };
    let parsed = value
        .parse()
        .ok()
        .filter(|seconds| (0.001..=86_400.0).contains(seconds));
    parsed
        .map(Duration::from_secs_f64)
        .ok_or_else(|| invalid!("{name} must be a number of seconds, not `{value}`"))
}

pub fn in_actions() -> bool {
    var("GITHUB_ACTIONS").as_deref() == Some("true")
}
