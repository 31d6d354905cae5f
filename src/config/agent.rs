//! `.github/ai/agent.config.json`. Doc comments here become the descriptions in its schema.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::{BUILT_IN_PROVIDERS, ProviderConfig, SandboxConfig, State, Version1, strings};

/// skflow's providers, labels, triggers and limits.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct AgentConfig {
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    pub version: Version1,
    /// Providers by name, laid over the built-in ones key by key.
    #[serde(deserialize_with = "super::fields::by_name")]
    pub providers: BTreeMap<String, ProviderConfig>,
    pub labels: Labels,
    /// Labels that choose the provider of the same name.
    pub provider_labels: Vec<String>,
    pub state_labels: StateLabels,
    /// The prefix of labels with which the model says what an issue needs. They authorise nothing.
    pub capability_label_prefix: String,
    /// The model may add and remove labels that start with one of these.
    pub label_allowlist_prefixes: Vec<String>,
    /// The model may add and remove these labels.
    pub label_allowlist_exact: Vec<String>,
    /// Words in a comment that call the agent.
    pub trigger_phrases: Vec<String>,
    /// Bots that may trigger the agent. They can never approve code.
    pub allowed_bots: Vec<String>,
    pub comment_thread: CommentThread,
    pub context: ContextLimits,
    pub budget: Budget,
    /// Without this, coding runs no command.
    pub sandbox: Option<SandboxConfig>,
    pub conversation: Conversation,
    pub review: Review,
    /// The output cap for coding, and for asking again after an answer was cut off. Unless set,
    /// it is 64,000 for the three vendors and 20,000 for compatible servers.
    pub max_output_tokens_ceiling: Option<NonZeroU32>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Labels {
    /// Switches the agent on for an issue.
    pub agent_on: String,
    /// Present during a turn.
    pub working: String,
    /// Present while a person is needed.
    pub needs_human: String,
    /// Present while a pull request's checks pass.
    pub dev_checks: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields, rename_all = "SCREAMING_SNAKE_CASE")]
pub struct StateLabels {
    pub understanding: String,
    pub planning: String,
    pub ready_to_code: String,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CommentThread {
    /// The HTML comment that the thread comment starts with.
    pub marker: Option<String>,
    /// The thread comment's heading.
    pub title: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ContextLimits {
    /// How many of the latest comments the model sees.
    pub max_comments: usize,
    pub max_chars_per_comment: usize,
    pub max_body_chars: usize,
    /// How much of a pull request's diff the model sees.
    pub max_diff_chars: usize,
    /// How many of the images in the issue and its comments the model sees.
    pub max_images: usize,
}

/// Ways of talking to the agent that go beyond the Node kit's.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Conversation {
    /// A writer's command needs no switch label.
    pub start: bool,
    /// Once the pull request is open, a writer's words and requests for changes are acted on.
    pub follow_up: bool,
    /// An answer to the model's question resumes its work.
    pub resume: bool,
    /// A new comment mentions the person who is needed.
    pub notify: bool,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// How many findings become comments on lines, the worst first. The others go into the
    /// review's text.
    pub max_comments: usize,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Uncached input plus output, across all runs on an issue.
    pub max_tokens_per_issue: u64,
    /// US dollars, across all runs on an issue. A model without a price counts nothing.
    pub max_cost_per_issue: f64,
    /// How long one run may take. The model is stopped early enough to commit its work.
    pub max_minutes: f64,
    /// Tool calls in one turn; coding gets five times as many. 0 offers no tools.
    pub max_tool_calls: usize,
}

impl AgentConfig {
    /// Built-in providers first, in lower case.
    pub fn provider_names(&self) -> Vec<&str> {
        let mut names = BUILT_IN_PROVIDERS.map(|(name, ..)| name).to_vec();
        for name in self.providers.keys() {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        names
    }

    /// What the file says of a provider, which may be nothing.
    pub fn provider(&self, name: &str) -> ProviderConfig {
        self.providers.get(name).cloned().unwrap_or_default()
    }
}

impl StateLabels {
    pub fn of(&self, state: State) -> &str {
        match state {
            State::Understanding => &self.understanding,
            State::Planning => &self.planning,
            State::ReadyToCode => &self.ready_to_code,
        }
    }
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            schema: None,
            version: Version1,
            providers: BTreeMap::new(),
            labels: Labels::default(),
            provider_labels: strings(&["codex", "claude", "gemini"]),
            state_labels: StateLabels::default(),
            capability_label_prefix: "cap:".into(),
            label_allowlist_prefixes: strings(&["agent:", "cap:"]),
            label_allowlist_exact: strings(&["codex", "claude", "gemini"]),
            trigger_phrases: strings(&["/agent", "@agent"]),
            allowed_bots: Vec::new(),
            comment_thread: CommentThread::default(),
            context: ContextLimits::default(),
            budget: Budget::default(),
            sandbox: None,
            conversation: Conversation::default(),
            review: Review::default(),
            max_output_tokens_ceiling: None,
        }
    }
}

impl Default for Labels {
    fn default() -> Self {
        Self {
            agent_on: "agent:on".into(),
            working: "agent:working".into(),
            needs_human: "agent:needs_human".into(),
            dev_checks: "agent:DEV_CHECKS".into(),
        }
    }
}

impl Default for StateLabels {
    fn default() -> Self {
        Self {
            understanding: "agent:UNDERSTANDING".into(),
            planning: "agent:PLANNING".into(),
            ready_to_code: "agent:READY_TO_CODE".into(),
        }
    }
}

impl Default for ContextLimits {
    fn default() -> Self {
        Self {
            max_comments: 30,
            max_chars_per_comment: 2_500,
            max_body_chars: 12_000,
            max_diff_chars: 60_000,
            max_images: 4,
        }
    }
}

impl Default for Review {
    fn default() -> Self {
        Self { max_comments: 15 }
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            max_tokens_per_issue: 2_000_000,
            max_cost_per_issue: 20.0,
            max_minutes: 50.0,
            max_tool_calls: 40,
        }
    }
}
