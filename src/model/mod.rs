//! Talking to models: one conversation type, a file per wire format, and one loop of tools, repair, retry and failover.

mod anthropic;
mod call;
mod choice;
mod compatible;
mod conversation;
mod failure;
mod gemini;
mod openai;
mod prompt;
mod provider;
mod schema;
mod turn;

pub use choice::{Candidates, choose};
pub use conversation::{Meter, Prompt, Usage};
pub use failure::{Failure, FailureKind};
pub use prompt::{Template, data, repository_briefing};
pub use provider::Provider;
pub use schema::Schema;
pub use turn::{Answer, Expected, Turn};
