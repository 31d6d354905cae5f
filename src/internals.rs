//! What the integration tests and the fuzzers reach directly. Any release may change it.

pub use crate::agent::{Plan, Section, Thread};
pub use crate::checks::results::parse as parse_results;
pub use crate::config::{
    AgentConfig, BUILT_IN_PROVIDERS, CodyConfig, Document, ProviderConfig, SandboxConfig,
    WorkflowConfig,
};
pub use crate::github::{Command, Comment, OwnLogins, User, find_command};
pub use crate::graph::mermaid::escape as escape_for_mermaid;
pub use crate::markdown::{Safe, fence, visible};
pub use crate::text::{fill, one_line};
