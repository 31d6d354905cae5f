//! `config/workflow.yaml`. Doc comments here become the descriptions in its schema.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Document, Source, or_default, strings};

pub const WORKFLOW_PATH: &str = "config/workflow.yaml";

/// Where skflow finds recipes, and how it dispatches. Other tools may keep their own top-level keys here.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct WorkflowConfig {
    /// The folder of recipes, from the repository's root.
    pub recipes_dir: String,
    #[serde(deserialize_with = "or_default")]
    pub dispatch: DispatchConfig,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct DispatchConfig {
    /// The coder and its arguments; no shell reads them. Without {prompt}, the prompt comes on standard input.
    pub command: Vec<String>,
    /// How many coders run at once.
    #[cfg_attr(test, schemars(range(min = 1)))]
    pub jobs: usize,
    /// How long one coder, or one `verify`, may run.
    pub timeout_minutes: f64,
    /// Who is told when every step is done, besides the order's .done file.
    pub notify: Notify,
    /// The repositories, as OWNER/NAME, in which `/agent dispatch` may open issues.
    #[serde(deserialize_with = "super::list")]
    pub repos: Vec<String>,
    /// Whether a private ticket may open issues in a public repository.
    pub allow_public: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Notify {
    File,
    Claude,
}

impl WorkflowConfig {
    pub fn load(source: &dyn Source) -> Result<Self> {
        source
            .document(WORKFLOW_PATH)?
            .as_ref()
            .map_or_else(|| Ok(Self::default()), Self::parse)
    }

    pub fn parse(document: &Document) -> Result<Self> {
        let config: Self = document
            .shared_yaml::<Option<_>>(&["recipes_dir", "dispatch"])?
            .unwrap_or_default();
        let dispatch = &config.dispatch;
        let fault = if dispatch
            .command
            .first()
            .is_none_or(|program| program.trim().is_empty())
        {
            "dispatch.command: expected a program and its arguments, such as [opencode, run, \"{prompt}\"]"
        } else if dispatch.jobs == 0 {
            "dispatch.jobs: expected 1 or more"
        } else if !(dispatch.timeout_minutes > 0.0 && dispatch.timeout_minutes <= 525_600.0) {
            "dispatch.timeout_minutes: expected a number of minutes above 0, and a year at most"
        } else {
            return Ok(config);
        };
        Err(document.error(fault))
    }
}

impl DispatchConfig {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout_minutes * 60.0)
    }
}

impl Default for WorkflowConfig {
    fn default() -> Self {
        Self {
            recipes_dir: "recipes".into(),
            dispatch: DispatchConfig::default(),
        }
    }
}

impl Default for DispatchConfig {
    fn default() -> Self {
        Self {
            command: strings(&["opencode", "run", "{prompt}"]),
            jobs: 4,
            timeout_minutes: 60.0,
            notify: Notify::File,
            repos: Vec::new(),
            allow_public: false,
        }
    }
}
