//! What the integration tests and the fuzzers reach directly. Any release may change it.

pub use crate::agent::context::citations::{Citation, citations};
pub use crate::agent::context::links::references;
pub use crate::agent::deliver::inert::inert;
pub use crate::agent::deliver::parts::{Editor as BodyEditor, Part};
pub use crate::agent::deliver::template::unticked;
pub use crate::agent::record::{Progress, Trailers};
pub use crate::agent::{Plan, Section, Thread};
pub use crate::checks::job_log::cause;
pub use crate::checks::results::parse as parse_results;
pub use crate::config::{
    AgentConfig, BUILT_IN_PROVIDERS, CapField, CodyConfig, Document, ProviderConfig, SandboxConfig,
    WorkflowConfig,
};
pub use crate::github::attachments::Attachment;
pub use crate::github::{Command, Comment, OwnLogins, User, find_command};
pub use crate::graph::mermaid::escape as escape_for_mermaid;
pub use crate::init::calls::recipes::{make_target, tox_environment};
pub use crate::init::calls::shell::{Piece, parse as parse_shell};
pub use crate::init::workflows::editor::Editor as WorkflowEditor;
pub use crate::locate::{File, Query, Text, rank};
pub use crate::markdown::{Safe, fence, image_sources, literal, visible};
pub use crate::model::feature::Features;
pub use crate::model::wire::{ChatCompletions, GenerateContent, Messages, Responses, Wire};
pub use crate::repo::merge::markers::{any_left, has_own};
pub use crate::review::anchor::{Fix, Source, Verdict, wording};
pub use crate::review::answer::{Claim, Severity};
pub use crate::review::{Diff, Status};
pub use crate::secrets::{learn, read_masked};
pub use crate::text::{fill, one_line};
pub use crate::tools::replace::replace;
