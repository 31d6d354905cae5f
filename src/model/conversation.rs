//! A conversation in skflow's own terms. A wire format only translates to and from these.

use serde_json::Value;

use super::{Failure, Provider, ToolResult, ToolSpec, Usage};

/// Ordered from the most stable part to the least, so that providers' caches hit.
pub struct Prompt {
    pub(super) system: &'static str,
    pub(super) shared: String,
    pub(super) task: String,
}

impl Prompt {
    /// `shared` is what every step of a run sees, and `task` what only this one does.
    pub fn new(
        shared: impl IntoIterator<Item = String>,
        task: impl IntoIterator<Item = String>,
    ) -> Self {
        let join =
            |pieces: Vec<String>| crate::secrets::redact(pieces.join("\n\n").trim()).into_owned();
        let (shared, task) = (
            join(shared.into_iter().collect()),
            join(task.into_iter().collect()),
        );
        Self {
            system: include_str!("../../prompts/system.md"),
            shared,
            task,
        }
    }

    pub(super) fn user_text(&self) -> String {
        format!("{}\n\n{}", self.shared, self.task)
    }
}

/// What follows the prompt.
pub(super) enum Message {
    User(String),
    /// Exactly as the provider sent it: reasoning items are signed.
    Model(Value),
    Results(Vec<(ToolCall, ToolResult)>),
}

#[derive(Clone, Debug)]
pub(super) struct ToolCall {
    pub id: Value,
    pub name: String,
    pub arguments: Value,
}

impl ToolCall {
    /// Some formats send the arguments as JSON inside a string. Text that is no JSON is left for the tool to refuse.
    pub fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let arguments = match arguments {
            Value::String(text) if !text.trim().is_empty() => {
                serde_json::from_str(text).unwrap_or_else(|_| arguments.clone())
            }
            Value::String(_) | Value::Null => serde_json::json!({}),
            _ => arguments.clone(),
        };
        Self {
            id: id.clone(),
            name: text(name).to_owned(),
            arguments,
        }
    }
}

pub(super) struct Request<'a> {
    pub provider: &'a Provider,
    pub prompt: &'a Prompt,
    pub messages: &'a [Message],
    /// They stay declared to the end of a turn, since earlier messages refer to them.
    pub tools: &'a [ToolSpec],
    pub may_call_tools: bool,
    pub schema: Option<&'a super::Schema>,
    pub cap: u32,
}

pub(super) struct Reply {
    pub raw: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub ending: Ending,
    pub usage: Usage,
}

pub(super) enum Ending {
    Complete,
    CutOff,
    /// The provider wants its own message back in order to go on.
    Paused,
    /// A mishap that a second try may not have.
    Glitch(String),
    Failed(Failure),
}

/// A wire format.
pub(super) trait Wire {
    /// The path after the base URL, and the body.
    fn request(&self, request: &Request<'_>) -> (String, Value);

    /// `None` if the body is not this format's reply at all.
    fn reply(&self, body: &Value) -> Option<Reply>;

    /// Where a GET describes the model, at no cost.
    fn model_path(&self, provider: &Provider) -> String;

    fn headers(&self, _provider: &Provider, key: &str) -> Vec<(&'static str, String)> {
        vec![("authorization", format!("Bearer {key}"))]
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Token counts are whatever a server says, so they are kept too small to overflow a sum.
pub(super) fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}

pub(super) fn result_text(result: &ToolResult) -> String {
    result
        .clone()
        .unwrap_or_else(|error| format!("Error: {error}"))
}
