//! The key `sandbox` of `agent.config.json`.

use serde::{Deserialize, Serialize};

/// The commands that skflow may run while it codes.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// Installs what the project needs. Only these commands have the network.
    pub setup: Vec<String>,
    /// Formats the files that the model changed.
    pub format: Vec<String>,
    /// Each is `Name: command`, and must pass on what is committed.
    pub checks: Vec<String>,
    /// For one command.
    pub timeout_minutes: f64,
    /// More folders of tools, which commands may read.
    pub read_only: Vec<String>,
    /// Whether to stop and ask where no sandbox can be had, instead of coding untested.
    pub required: bool,
}

impl Default for SandboxConfig {
    fn default() -> Self {
        Self {
            setup: Vec::new(),
            format: Vec::new(),
            checks: Vec::new(),
            timeout_minutes: 10.0,
            read_only: Vec::new(),
            required: false,
        }
    }
}
