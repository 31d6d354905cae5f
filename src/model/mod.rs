//! Talking to models: one conversation type, a file per wire format, and one loop of tools, repair, retry and failover.

mod anthropic;
mod call;
mod compatible;
mod conversation;
mod failure;
mod gemini;
mod openai;
mod provider;
mod schema;
mod spend;
mod tools;
mod turn;

pub use conversation::Prompt;
pub use failure::{Failure, FailureKind};
pub use provider::Provider;
pub use schema::Schema;
pub use spend::{Charge, Meter, Spend, Usage};
pub use tools::{ToolResult, ToolSpec, Tools};
pub use turn::{Answer, Expected, Turn};
