//! `config/workflow.yaml`. Doc comments here become the descriptions in its schema.

use std::time::Duration;

use anyhow::Result;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Document, Source, or_default, strings};

pub const WORKFLOW_PATH: &str = "config/workflow.yaml";

/// Those of [`DispatchConfig`].
const DISPATCH_KEYS: [&str; 6] = [
    "command",
    "jobs",
    "timeout_minutes",
    "notify",
    "repos",
    "allow_public",
];
/// Other tools' keys count too. Each takes up to a hundred bytes while the file is read.
const VALUE_LIMIT: usize = 40_000;
const MINUTES_IN_A_YEAR: f64 = 525_600.0;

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
    /// The defaults, if the file is missing or is wholly another tool's.
    pub fn load(source: &dyn Source) -> Result<Self> {
        match source.own_documents(&[WORKFLOW_PATH], &is_ours)?.first() {
            Some(document) => Self::parse(document),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(document: &Document) -> Result<Self> {
        // This reading keeps nothing. It only refuses a file that would take too much memory.
        document.yaml_within::<IgnoredAny>(VALUE_LIMIT)?;
        let config: Option<Self> = document.shared_yaml(&["recipes_dir", "dispatch"])?;
        let config = config.unwrap_or_default();
        let dispatch = &config.dispatch;
        if dispatch
            .command
            .first()
            .is_none_or(|program| program.trim().is_empty())
        {
            return Err(document.error(
                "dispatch.command: expected a program and its arguments, such as \
                 [opencode, run, \"{prompt}\"]",
            ));
        }
        if dispatch.jobs == 0 {
            return Err(document.error("dispatch.jobs: expected 1 or more"));
        }
        if !(dispatch.timeout_minutes > 0.0 && dispatch.timeout_minutes <= MINUTES_IN_A_YEAR) {
            return Err(document.error(
                "dispatch.timeout_minutes: expected a number of minutes above 0, and a year at \
                 most",
            ));
        }
        Ok(config)
    }
}

/// Symfony and others keep a file of the same name, and may have a `dispatch` of their own. It is
/// skflow's if it has one of skflow's keys, or if the file has nothing else.
fn is_ours(document: &Document) -> bool {
    let mut has_dispatch = false;
    let mut has_other_keys = false;
    // While the keys under `dispatch` are read: the column of that word.
    let mut dispatch_column = None;
    for key in document.keys() {
        if key.resembles("recipes_dir") {
            return true;
        }
        if dispatch_column.is_some_and(|column| key.column > column) {
            if DISPATCH_KEYS.iter().any(|own| key.resembles(own)) {
                return true;
            }
        } else if key.resembles("dispatch") {
            has_dispatch = true;
            dispatch_column = Some(key.column);
        } else {
            has_other_keys = true;
            dispatch_column = None;
        }
    }
    if has_dispatch && has_other_keys {
        tracing::warn!(
            "{WORKFLOW_PATH}: `dispatch` has none of skflow's keys, so it is left to another tool"
        );
    }
    has_dispatch && !has_other_keys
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_key_of_dispatch_claims_a_shared_file() {
        let defaults = serde_json::json!(DispatchConfig::default());
        for key in defaults.as_object().unwrap().keys() {
            let document = Document {
                name: WORKFLOW_PATH.into(),
                text: format!("other: 1\ndispatch:\n  {key}: 1\n").into(),
            };
            assert!(is_ours(&document), "{key}");
        }
    }
}
