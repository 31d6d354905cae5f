//! Requests and replies in skflow's own terms, and what a format must do to translate them.

use std::fmt::Debug;

use serde_json::{Value, json};

use crate::model::feature::{Feature, Features};
use crate::model::json::Parser;
use crate::model::schema::Dialect;
use crate::model::{Failure, Image, Schema, ToolResult, ToolSpec, Usage};

/// Ordered from the most stable part to the least, so that providers' caches hit.
pub struct Prompt {
    pub system: &'static str,
    /// What other turns start with too. It may be empty.
    pub shared: String,
    pub task: String,
    pub extras: Extras,
}

/// What helps a model, but is left out rather than let a turn fail.
#[derive(Default)]
pub struct Extras {
    /// They come before all text.
    pub images: Vec<Image>,
    /// Lines of files, which the tools could give too. They end the shared part.
    pub shared_excerpts: String,
    /// More such lines, which start the task.
    pub task_excerpts: String,
}

/// How a conversation starts.
pub struct Opening<'a> {
    pub system: &'a str,
    pub images: &'a [&'a Image],
    pub shared: &'a str,
    /// The task, with whatever this conversation is told besides.
    pub task: &'a str,
    /// Whether to mark the end of `shared` for the cache.
    pub marks_cache: bool,
}

impl Opening<'_> {
    pub fn joined(&self) -> String {
        format!("{}\n\n{}", self.shared, self.task)
            .trim_start()
            .to_owned()
    }
}

/// All of a request but its history.
pub struct Request<'a> {
    pub model: &'a str,
    pub effort: Option<&'a str>,
    pub prompt: &'a Prompt,
    /// They stay declared to the end of a conversation, since earlier messages refer to them.
    pub tools: &'a [ToolSpec],
    pub may_call_tools: bool,
    /// The schema for the server to enforce.
    pub schema: Option<&'a Schema>,
    pub cap: u32,
    pub features: &'a Features,
}

impl Request<'_> {
    pub fn streams(&self) -> bool {
        self.features.has(Feature::Streaming)
    }

    /// The schema for a vendor, whose enforcement would refuse or mangle an open one.
    pub fn closed_schema(&self, dialect: Dialect) -> Option<Value> {
        match self.schema {
            Some(schema) if schema.is_closed() => Some(schema.for_dialect(dialect)),
            _ => None,
        }
    }

    /// `auto` or `none`, if it is to be sent.
    pub fn tool_choice(&self) -> Option<&'static str> {
        if self.tools.is_empty() || !self.features.has(Feature::ToolChoice) {
            None
        } else if self.may_call_tools {
            Some("auto")
        } else {
            Some("none")
        }
    }
}

/// A request's fields around its history. Whatever may change within a conversation comes after
/// it, so that each request starts with the bytes of the last one.
pub struct Frame {
    /// An object.
    pub before: Value,
    pub history_key: &'static str,
    /// An object that is not empty.
    pub after: Value,
}

pub struct Reply {
    /// What goes into the history. Reasoning stays as it came, because it is signed.
    pub items: Vec<Value>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub ending: Ending,
    pub usage: Usage,
}

impl Reply {
    pub fn is_empty(&self) -> bool {
        self.calls.is_empty() && self.text.trim().is_empty()
    }
}

pub enum Ending {
    Complete,
    /// At the output cap.
    CutOff,
    WindowFull,
    /// The provider wants its own message back in order to go on.
    Paused,
    /// A second try may go better.
    Garbled(String),
    Failed(Failure),
}

pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    /// An object, unless the model erred. Then the tool refuses it, and the model is told.
    pub arguments: Value,
}

impl ToolCall {
    /// The arguments may be JSON inside a string. All calls of a reply share one `parser`.
    pub fn new(id: Option<String>, name: String, arguments: Value, parser: &mut Parser) -> Self {
        let arguments = match arguments {
            Value::Null => json!({}),
            Value::String(text) if text.trim().is_empty() => json!({}),
            Value::String(text) => parser.parse(text.as_bytes()).unwrap_or(Value::String(text)),
            other => other,
        };
        Self {
            id,
            name,
            arguments,
        }
    }

    /// The arguments for the history. Servers refuse every later request for broken ones.
    pub fn replayed_arguments(&self) -> Value {
        if self.arguments.is_object() {
            self.arguments.clone()
        } else {
            json!({})
        }
    }
}

/// Where a stream stands after an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Open,
    /// The model has finished, but its usage or a signature may follow.
    Complete,
    Closed,
}

pub trait Wire: Debug + Send + Sync {
    /// Whether a schema can be enforced while tools may be called.
    fn takes_schema_with_tools(&self) -> bool;

    /// A server or a model may still refuse one that the format takes.
    fn takes_image(&self, _image: &Image) -> bool {
        true
    }

    /// The first items of the history.
    fn opening(&self, opening: &Opening<'_>) -> Vec<Value>;

    fn results(&self, results: &[(ToolCall, ToolResult)]) -> Vec<Value>;

    /// A message from skflow, which `follows_reply` or else another of its own.
    fn remark(&self, text: &str, follows_reply: bool) -> Vec<Value>;

    fn frame(&self, request: &Request<'_>) -> Frame;

    /// The path below the base URL, with any query.
    fn target(&self, request: &Request<'_>) -> String;

    /// Where a GET describes the model, at no cost.
    fn model_path(&self, model: &str) -> String;

    /// Besides the credential.
    fn headers(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Adds one event to `body`, which is null at first. Unknown events are skipped.
    fn fold(&self, body: &mut Value, event: Value) -> serde_json::Result<Flow>;

    /// What the event `[DONE]` means. Gateways add it to any stream, even to a broken one.
    fn after_done_mark(&self) -> Flow {
        Flow::Open
    }

    /// The counts as the server gave them, with 0 for what is missing or no count.
    fn usage(&self, body: &Value) -> Usage;

    /// Fails if the body is not this format's reply at all.
    fn reply(&self, body: Value, features: &Features) -> serde_json::Result<Reply>;
}

/// Kept too small to overflow a sum.
pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(u32::MAX.into())
}

pub fn result_text(result: &ToolResult) -> String {
    match result {
        Ok(output) => output.clone(),
        Err(error) => format!("Error: {error}"),
    }
}
