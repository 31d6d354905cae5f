//! Typed settings from bytes. Every file is optional, and overrides only the keys that it has.

mod agent;
mod cody;
mod meaning;
mod reader;
mod source;
mod state;
mod workflow;

use anyhow::Result;

pub use agent::{
    AgentConfig, CapField, CommentThread, ContextLimits, GeminiVersion, ProviderConfig,
    ProviderKind, StateLabels,
};
pub use cody::{CodyConfig, LinkMode, PullRequestConfig};
pub use reader::{Document, EVENT_LIMIT, FILE_LIMIT, Version1, list, or_default};
pub use source::{Folder, Source};
pub use state::{State, Step};
pub use workflow::{DispatchConfig, Notify, WORKFLOW_PATH, WorkflowConfig};

pub const AGENT_PATH: &str = ".github/ai/agent.config.json";
pub const CODY_PATH: &str = ".github/ai/cody.json";

/// The providers that need no configuration: name, kind and default model, in order of preference.
pub const BUILT_IN_PROVIDERS: [(&str, ProviderKind, Option<&str>); 5] = [
    ("codex", ProviderKind::Openai, Some("gpt-6.2-sol")),
    ("claude", ProviderKind::Anthropic, Some("claude-sonnet-5-6")),
    ("gemini", ProviderKind::Gemini, Some("gemini-4-hydrogen")),
    ("local", ProviderKind::OpenaiCompatible, None),
    ("offline", ProviderKind::Offline, Some("none")),
];

/// Models that the Node kit's configuration names and that their vendors no longer serve.
pub const RETIRED_MODELS: [&str; 3] =
    ["gpt-5.1-codex-max", "claude-sonnet-4-5", "gemini-2.5-flash"];

const DEFAULT_MARKER: &str = "<!-- AI_MULTI_AGENT_THREAD v1 -->";

/// The two files under `.github/ai`, checked against each other.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub agent: AgentConfig,
    pub cody: CodyConfig,
}

impl Settings {
    pub fn load(source: &dyn Source) -> Result<Self> {
        let mut documents = source.documents(&[AGENT_PATH, CODY_PATH])?.into_iter();
        Self::parse(
            documents.next().flatten().as_ref(),
            documents.next().flatten().as_ref(),
        )
    }

    pub fn parse(agent: Option<&Document>, cody: Option<&Document>) -> Result<Self> {
        let mut settings = Self {
            agent: agent.map(Document::json).transpose()?.unwrap_or_default(),
            cody: cody.map(Document::json).transpose()?.unwrap_or_default(),
        };
        let providers = std::mem::take(&mut settings.agent.providers);
        settings.agent.providers = providers
            .into_iter()
            .map(|(name, config)| (name.to_lowercase(), config))
            .collect();
        let agent_file = agent.map_or(AGENT_PATH, |document| &document.name);
        let cody_file = cody.map_or(CODY_PATH, |document| &document.name);
        meaning::check(&settings, agent_file, cody_file)?;
        Ok(settings)
    }

    /// Built-in providers first, in lower case.
    pub fn provider_names(&self) -> Vec<&str> {
        let built_in = BUILT_IN_PROVIDERS.map(|(name, ..)| name);
        let added = self
            .agent
            .providers
            .keys()
            .map(String::as_str)
            .filter(|name| !built_in.contains(name));
        built_in.into_iter().chain(added).collect()
    }

    /// Every marker that a thread comment of this repository may start with.
    pub fn markers(&self) -> [&str; 2] {
        [self.marker(false), self.marker(true)]
    }

    pub fn marker(&self, cody: bool) -> &str {
        self.thread_setting(cody, |thread| &thread.marker)
            .unwrap_or(DEFAULT_MARKER)
    }

    pub fn title(&self, cody: bool) -> &str {
        self.thread_setting(cody, |thread| &thread.title)
            .unwrap_or("skflow")
    }

    fn thread_setting(
        &self,
        cody: bool,
        key: fn(&CommentThread) -> &Option<String>,
    ) -> Option<&str> {
        key(&self.cody.comment_thread)
            .as_deref()
            .filter(|_| cody)
            .or(key(&self.agent.comment_thread).as_deref())
    }

    /// The labels that only skflow and people may set, each with the key that names it.
    pub fn own_labels(&self) -> [(&'static str, &str); 13] {
        let (labels, states, cody) = (
            &self.agent.labels,
            &self.agent.state_labels,
            &self.cody.labels,
        );
        [
            ("labels.agent_on", &labels.agent_on),
            ("labels.working", &labels.working),
            ("labels.needs_human", &labels.needs_human),
            ("labels.dev_checks", &labels.dev_checks),
            ("state_labels.UNDERSTANDING", &states.understanding),
            ("state_labels.PLANNING", &states.planning),
            ("state_labels.READY_TO_CODE", &states.ready_to_code),
            ("labels.enabled", &cody.enabled),
            ("labels.triggers.ask", &cody.triggers.ask),
            ("labels.triggers.clarify", &cody.triggers.clarify),
            ("labels.triggers.code", &cody.triggers.code),
            ("labels.triggers.retry", &cody.triggers.retry),
            ("labels.triggers.evaluate", &cody.triggers.evaluate),
        ]
    }
}

/// GitHub compares labels and logins without case.
pub fn same_name(a: &str, b: &str) -> bool {
    a.chars()
        .flat_map(char::to_lowercase)
        .eq(b.chars().flat_map(char::to_lowercase))
}

/// Whether GitHub can store this label and address it in a URL.
pub fn is_label_name(name: &str) -> bool {
    (1..=50).contains(&name.chars().count())
        && name.trim() == name
        && !matches!(name, "." | "..")
        && !name.contains(char::is_control)
}

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

#[cfg(test)]
mod tests;
