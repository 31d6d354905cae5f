//! `.github/ai/cody.json`. Doc comments here become the descriptions in its schema.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CommentThread, State, Step, Version1};

/// How skflow moves an issue along, which provider takes each step, and how it opens pull requests.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CodyConfig {
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub version: Version1,
    pub labels: CodyLabels,
    pub workflow: Flow,
    pub providers: ProviderChoice,
    pub pull_request: PullRequestConfig,
    pub check_mode: CheckMode,
    /// Takes the place of `comment_thread` in agent.config.json on issues with the `enabled` label.
    pub comment_thread: CommentThread,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CodyLabels {
    /// Switches the agent on, and lets one trigger run several states.
    pub enabled: String,
    pub triggers: Buttons,
}

/// Labels that act as buttons: each is removed once it is handled.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Buttons {
    pub ask: String,
    pub clarify: String,
    pub code: String,
    pub retry: String,
    pub evaluate: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Flow {
    /// The states that one trigger runs through, in their natural order.
    pub default_sequence: Vec<State>,
    /// Whether a state that moves forward starts the next one.
    pub auto_transition: bool,
    /// The buttons that resume after a person was needed. By default, `retry` and `evaluate`.
    pub manual_retry_labels: Option<Vec<String>>,
    /// Whether each answer updates the thread comment, or posts a new one.
    pub single_thread_comment: bool,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ProviderChoice {
    /// The provider for steps that `by_step` does not name.
    pub default: Option<String>,
    pub by_step: BTreeMap<Step, String>,
    /// Who takes over when the chosen provider has no key or is unavailable.
    pub fallback_order: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PullRequestConfig {
    /// Whether skflow may write code at all.
    pub enabled: bool,
    /// Whether coding needs a plan on record.
    pub require_plan: bool,
    pub link_mode: LinkMode,
    /// Takes the place of the keyword in `link_template` when merging should close the issue.
    pub closing_keyword: String,
    /// Like the other templates, it may use {title}, {issue_number} and {issue_title}.
    pub link_template: String,
    /// The branch is this, followed by the number.
    pub branch_prefix: String,
    pub commit_message_template: String,
    pub title_template: String,
    /// Globs that the model may not write to, besides the built-in ones.
    pub protected_paths: Vec<String>,
    /// Added to the pull request when it is opened.
    pub labels: Vec<String>,
    /// How often failing checks are repaired unasked, for each request of a person.
    pub max_repairs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum LinkMode {
    Close,
    Reference,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CheckMode {
    /// Whether a missing secret fails `skflow --check`, and whether the list below applies.
    pub validate_required_secrets: bool,
    /// Variables that must be set for a provider, besides its key. Their values are sent nowhere.
    #[serde(deserialize_with = "super::fields::by_name")]
    pub required_secrets_by_provider: BTreeMap<String, Vec<String>>,
}

impl CodyConfig {
    pub fn retry_labels(&self) -> Vec<&str> {
        match &self.workflow.manual_retry_labels {
            Some(labels) => labels.iter().map(String::as_str).collect(),
            None => vec![&self.labels.triggers.retry, &self.labels.triggers.evaluate],
        }
    }

    pub fn buttons(&self) -> Vec<&str> {
        let own = &self.labels.triggers;
        let mut buttons: Vec<&str> =
            vec![&own.ask, &own.clarify, &own.code, &own.retry, &own.evaluate];
        buttons.extend(self.retry_labels());
        buttons
    }
}

impl Default for CodyLabels {
    fn default() -> Self {
        Self {
            enabled: "cody:enabled".into(),
            triggers: Buttons::default(),
        }
    }
}

impl Default for Buttons {
    fn default() -> Self {
        Self {
            ask: "cody:ask".into(),
            clarify: "cody:clarify".into(),
            code: "cody:code".into(),
            retry: "cody:retry".into(),
            evaluate: "cody:evaluate".into(),
        }
    }
}

impl Default for Flow {
    fn default() -> Self {
        Self {
            default_sequence: State::ALL.into(),
            auto_transition: true,
            manual_retry_labels: None,
            single_thread_comment: true,
        }
    }
}

impl Default for PullRequestConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            require_plan: true,
            link_mode: LinkMode::Close,
            closing_keyword: "Closes".into(),
            link_template: "Closes #{issue_number}".into(),
            branch_prefix: "cody/issue-".into(),
            commit_message_template: "{title} (#{issue_number})".into(),
            title_template: "{title}".into(),
            protected_paths: Vec::new(),
            labels: Vec::new(),
            max_repairs: 2,
        }
    }
}

impl Default for CheckMode {
    fn default() -> Self {
        Self {
            validate_required_secrets: true,
            required_secrets_by_provider: BTreeMap::new(),
        }
    }
}
