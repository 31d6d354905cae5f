//! Typed settings from bytes. Every file is optional, and overrides only the keys that it has.

mod agent;
mod cody;
mod fields;
mod labels;
mod meaning;
mod provider;
mod reader;
mod sandbox;
mod settings;
mod source;
mod state;
mod workflow;

pub use agent::{AgentConfig, CommentThread, ContextLimits};
pub use cody::{CodyConfig, LinkMode, PullRequestConfig};
pub use fields::{Version1, list, or_default};
pub use labels::{is_label_name, same_name};
pub use provider::{
    BUILT_IN_PROVIDERS, CapField, GeminiVersion, Prices, ProviderConfig, ProviderKind,
    RETIRED_MODELS, Via,
};
pub use reader::{Document, EVENT_LIMIT, FILE_LIMIT, read_file};
pub use sandbox::SandboxConfig;
pub use settings::{AGENT_PATH, Settings};
pub use source::{Folder, Source};
pub use state::{State, Step};
pub use workflow::{DispatchConfig, Notify, WORKFLOW_PATH, WorkflowConfig};

fn strings(items: &[&str]) -> Vec<String> {
    items.iter().map(|item| (*item).to_owned()).collect()
}

#[cfg(test)]
mod tests;
