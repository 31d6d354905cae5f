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

pub(super) use chat::ChatCompletions;
pub(super) use format::{Ending, Flow, Frame, Opening, Reply, Request, ToolCall, Wire};
pub use format::{Extras, Prompt};
pub(super) use gemini::GenerateContent;
pub(super) use messages::Messages;
pub(super) use responses::Responses;

#[cfg(test)]
mod tests;
