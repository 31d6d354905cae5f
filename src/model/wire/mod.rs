//! The four wire formats. Each only translates: it does no I/O and decides nothing.
//!
//! A stream is folded into the body that the same request would have got whole, so each format
//! reads one shape of reply.

mod chat;
mod chat_stream;
mod format;
mod gemini;
mod messages;
mod responses;

pub use chat::ChatCompletions;
pub use format::{Ending, Extras, Flow, Frame, Opening, Prompt, Reply, Request, ToolCall, Wire};
pub use gemini::GenerateContent;
pub use messages::Messages;
pub use responses::Responses;

#[cfg(test)]
mod tests;
