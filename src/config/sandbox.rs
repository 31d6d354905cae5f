//! The key `sandbox` of `agent.config.json`.

use std::time::Duration;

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

impl SandboxConfig {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_minutes * 60.0)
    }

    /// What is well formed, but makes no sense.
    pub(super) fn faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        if self.timeout_minutes <= 0.0 || self.timeout_minutes > 1_440.0 {
            faults.push("sandbox.timeout_minutes: expected above 0 and at most 1440".to_owned());
        }
        for folder in &self.read_only {
            let is_whole = folder.starts_with('/') || folder.starts_with("~/");
            if !is_whole || folder.split('/').any(|name| name == "..") {
                faults.push(format!(
                    "sandbox.read_only: `{folder}` must start with `/` or `~/`, and hold no `..`"
                ));
            }
        }
        for (key, commands) in [
            ("setup", &self.setup),
            ("format", &self.format),
            ("checks", &self.checks),
        ] {
            let is_unusable =
                |command: &String| command.trim().is_empty() || command.contains('\0');
            if commands.iter().any(is_unusable) {
                faults.push(format!("sandbox.{key}: a command is empty or holds a NUL"));
            }
        }
        faults
    }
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
