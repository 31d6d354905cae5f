//! Folding a stream of Chat Completions. Servers differ most in how they split tool calls.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::format::Flow;
use crate::model::json::{append, field, is_json, list, text, update};

#[derive(Deserialize)]
struct Chunk {
    choices: Option<Vec<Choice>>,
    usage: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Delta>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta {
    content: Option<Content>,
    tool_calls: Option<Vec<CallDelta>>,
    /// OpenRouter's.
    reasoning_details: Option<Vec<Map<String, Value>>>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum Content {
    Text(String),
    /// Mistral's, where thoughts are parts of their own.
    Parts(Vec<Value>),
}

#[derive(Deserialize)]
struct CallDelta {
    index: Option<i64>,
    id: Option<String>,
    function: Option<Function>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Default, Deserialize)]
pub(super) struct Function {
    pub name: Option<String>,
    /// JSON in a string, though some servers send the object.
    #[serde(default)]
    pub arguments: Value,
}

impl Content {
    pub fn into_text(self) -> String {
        match self {
            Self::Text(text) => text,
            Self::Parts(parts) => parts
                .iter()
                .filter(|part| part["type"] == "text")
                .map(|part| text(&part["text"]))
                .collect(),
        }
    }
}

pub(super) fn fold(body: &mut Value, event: Value) -> serde_json::Result<Flow> {
    let chunk: Chunk = serde_json::from_value(event)?;
    if let Some(usage) = chunk.usage {
        *field(body, "usage") = usage;
    }
    let choices = list(field(body, "choices"));
    choices.resize(1, json!({ "message": {} }));
    let Some(new) = chunk.choices.into_iter().flatten().next() else {
        return Ok(Flow::Open);
    };
    if let Some(delta) = new.delta {
        add_delta(field(&mut choices[0], "message"), delta);
    }
    match new.finish_reason {
        Some(reason) if !reason.is_empty() => {
            *field(&mut choices[0], "finish_reason") = reason.into();
            Ok(Flow::Complete)
        }
        _ => Ok(Flow::Open),
    }
}

fn add_delta(message: &mut Value, delta: Delta) {
    if let Some(content) = delta.content {
        append(field(message, "content"), &content.into_text());
    }
    for call in delta.tool_calls.into_iter().flatten() {
        add_call(list(field(message, "tool_calls")), call);
    }
    for detail in delta.reasoning_details.into_iter().flatten() {
        add_detail(list(field(message, "reasoning_details")), detail);
    }
    merge(
        message,
        delta.other,
        &["refusal", "reasoning", "reasoning_content"],
    );
}

/// The texts under the keys in `growing` are continued, and all other fields replaced.
fn merge(object: &mut Value, mut fields: Map<String, Value>, growing: &[&str]) {
    for key in growing {
        if let Some(Value::String(piece)) = fields.shift_remove(*key) {
            append(field(object, key), &piece);
        }
    }
    update(object, fields);
}

fn add_detail(details: &mut Vec<Value>, detail: Map<String, Value>) {
    let continues = |last: &Value| {
        detail.get("type") == last.get("type")
            && detail.get("index") == last.get("index")
            && !detail.contains_key("data")
    };
    match details.last_mut() {
        Some(last) if continues(last) => merge(last, detail, &["text", "summary", "signature"]),
        _ => details.push(detail.into()),
    }
}

/// The index alone does not tell calls apart: Ollama has sent none, and 0 for every call.
fn add_call(calls: &mut Vec<Value>, delta: CallDelta) {
    let function = delta.function.unwrap_or_default();
    let name = function.name.unwrap_or_default();
    let id = delta.id.unwrap_or_default();
    let piece = match function.arguments {
        Value::Null => String::new(),
        Value::String(piece) => piece,
        whole => whole.to_string(),
    };
    let is_another_call = |call: &Value| {
        let arguments = text(&call["function"]["arguments"]);
        let has_new_id = !id.is_empty() && call["id"].is_string() && call["id"] != id;
        let starts_again = piece.starts_with('{') && arguments.ends_with('}') && is_json(arguments);
        !name.is_empty() && (has_new_id || starts_again)
    };
    let latest = calls
        .iter()
        .rposition(|call| delta.index.is_none() || call["index"].as_i64() == delta.index);
    let place = match latest {
        Some(place) if !is_another_call(&calls[place]) => place,
        _ => {
            calls.push(json!({ "index": delta.index }));
            calls.len() - 1
        }
    };
    let call = &mut calls[place];
    update(call, delta.other);
    // Later pieces may repeat the id and the name, or leave them empty.
    if !id.is_empty() && call["id"].is_null() {
        *field(call, "id") = id.into();
    }
    let function = field(call, "function");
    if !name.is_empty() {
        *field(function, "name") = name.into();
    }
    append(field(function, "arguments"), &piece);
}
