//! Chat Completions, as llama.cpp, Ollama, vLLM, OpenRouter and others serve it.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::chat_stream::{self, Content, Function};
use super::format::{
    Ending, Flow, Frame, Opening, Reply, Request, ToolCall, Wire, count, result_text,
};
use crate::config::CapField;
use crate::model::feature::{Feature, Features};
use crate::model::json::{Parser, is_json};
use crate::model::schema::{Dialect, adapt};
use crate::model::{Failure, ToolResult, ToolSpec, Usage};

#[derive(Debug)]
pub struct ChatCompletions {
    pub cap_field: CapField,
}

#[derive(Deserialize)]
struct Completion {
    choices: Vec<Choice>,
}

#[derive(Default, Deserialize)]
struct Choice {
    #[serde(default)]
    message: Message,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Message {
    content: Option<Content>,
    refusal: Option<String>,
    tool_calls: Option<Vec<Call>>,
    /// Such as `reasoning_content`, which DeepSeek must get back.
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Deserialize)]
struct Call {
    id: Option<String>,
    function: Function,
    /// Gemini's signature, where it is served in this format.
    extra_content: Option<Value>,
}

impl Wire for ChatCompletions {
    /// On most of these servers a response format silently suppresses tool calls.
    fn takes_schema_with_tools(&self) -> bool {
        false
    }

    fn opening(&self, opening: &Opening<'_>) -> Vec<Value> {
        let mut parts = Vec::new();
        for image in opening.images {
            parts.push(json!({ "type": "text", "text": image.caption() }));
            parts.push(json!({ "type": "image_url", "image_url": { "url": image.data_url() } }));
        }
        // Servers that take no images often take no list of parts either.
        let content = if parts.is_empty() {
            Value::String(opening.joined())
        } else {
            parts.push(json!({ "type": "text", "text": opening.joined() }));
            Value::Array(parts)
        };
        vec![
            json!({ "role": "system", "content": opening.system }),
            json!({ "role": "user", "content": content }),
        ]
    }

    fn results(&self, results: &[(ToolCall, ToolResult)]) -> Vec<Value> {
        let message = |(call, result): &(ToolCall, ToolResult)| {
            let content = result_text(result);
            json!({ "role": "tool", "tool_call_id": call.id, "content": content })
        };
        results.iter().map(message).collect()
    }

    fn remark(&self, text: &str, follows_reply: bool) -> Vec<Value> {
        let mut messages = Vec::new();
        // Mistral's API and many chat templates refuse a user after a tool or another user.
        if !follows_reply {
            messages.push(json!({ "role": "assistant", "content": "Noted." }));
        }
        messages.push(json!({ "role": "user", "content": text }));
        messages
    }

    fn frame(&self, request: &Request<'_>) -> Frame {
        let mut before = json!({ "model": request.model });
        if !request.tools.is_empty() {
            before["tools"] = request.tools.iter().map(tool).collect();
        }
        let cap_field = match self.cap_field {
            CapField::MaxTokens if request.features.has(Feature::OldCapField) => "max_tokens",
            _ => "max_completion_tokens",
        };
        let mut after = json!({ cap_field: request.cap, "stream": request.streams() });
        if request.streams() && request.features.has(Feature::StreamUsage) {
            after["stream_options"] = json!({ "include_usage": true });
        }
        if let Some(effort) = request.effort {
            after["reasoning_effort"] = effort.to_lowercase().into();
        }
        if let Some(schema) = request.schema {
            let format = json!({
                "name": "answer",
                "strict": schema.is_closed(),
                "schema": schema.for_dialect(Dialect::Grammar),
            });
            after["response_format"] = json!({ "type": "json_schema", "json_schema": format });
        }
        if let Some(choice) = request.tool_choice() {
            after["tool_choice"] = choice.into();
        }
        Frame {
            before,
            history_key: "messages",
            after,
        }
    }

    fn target(&self, _request: &Request<'_>) -> String {
        "/chat/completions".into()
    }

    fn model_path(&self, _model: &str) -> String {
        "/models".into()
    }

    fn fold(&self, body: &mut Value, event: Value) -> serde_json::Result<Flow> {
        chat_stream::fold(body, event)
    }

    fn after_done_mark(&self) -> Flow {
        Flow::Closed
    }

    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usage"];
        let details = &usage["prompt_tokens_details"];
        Usage {
            input: count(&usage["prompt_tokens"]),
            // The second is DeepSeek's name for it.
            cached: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
            cache_write: count(&details["cache_write_tokens"]),
            output: count(&usage["completion_tokens"]),
            ..Usage::default()
        }
    }

    fn reply(&self, body: Value, features: &Features) -> serde_json::Result<Reply> {
        let usage = self.usage(&body);
        let completion: Completion = serde_json::from_value(body)?;
        let Choice {
            message,
            finish_reason,
        } = completion.choices.into_iter().next().unwrap_or_default();
        let ending = match message.refusal.as_deref() {
            None | Some("") => ending(finish_reason.as_deref().unwrap_or("stop")),
            Some(refusal) => Ending::Failed(Failure::refusal(refusal)),
        };
        let content = message.content.map(Content::into_text).unwrap_or_default();
        let text = without_thoughts(&content).to_owned();

        let mut item = json!({ "role": "assistant" });
        item["content"] = content.into();
        if features.has(Feature::ReasoningReplay) {
            for (key, value) in message.other {
                // Strict servers refuse the empty fields that they send themselves.
                if key != "role" && !value.is_null() && value != json!([]) {
                    item[key] = value;
                }
            }
        }
        let mut parser = Parser::default();
        let (calls, replayed): (Vec<ToolCall>, Vec<Value>) = message
            .tool_calls
            .into_iter()
            .flatten()
            .map(|call| read_call(call, &mut parser))
            .unzip();
        if !replayed.is_empty() {
            item["tool_calls"] = replayed.into();
        }
        Ok(Reply {
            items: vec![item],
            text,
            calls,
            ending,
            usage,
        })
    }
}

fn tool(spec: &ToolSpec) -> Value {
    let function = json!({
        "name": spec.name,
        "description": spec.description,
        "parameters": adapt(&spec.parameters, Dialect::Plain),
    });
    json!({ "type": "function", "function": function })
}

/// A call, and its form for the history, which strict servers check.
fn read_call(sent: Call, parser: &mut Parser) -> (ToolCall, Value) {
    let id = match sent.id {
        Some(id) if !id.is_empty() => id,
        // Mistral's templates take only nine letters and digits.
        _ => std::iter::repeat_with(fastrand::alphanumeric)
            .take(9)
            .collect(),
    };
    let name = sent.function.name.unwrap_or_default();
    let call = ToolCall::new(Some(id), name, sent.function.arguments, parser);
    let mut replayed = json!({
        "id": call.id,
        "type": "function",
        "function": { "name": call.name, "arguments": call.replayed_arguments().to_string() },
    });
    if let Some(extra) = sent.extra_content {
        replayed["extra_content"] = extra;
    }
    (call, replayed)
}

fn ending(reason: &str) -> Ending {
    match reason {
        "length" => Ending::CutOff,
        "model_length" | "model_context_window_exceeded" => Ending::WindowFull,
        "error" | "abort" | "insufficient_system_resource" => Ending::Garbled(reason.into()),
        "content_filter" => Ending::Failed(Failure::refusal(reason)),
        _ => Ending::Complete,
    }
}

/// Some servers leave a model's thoughts in front of its answer. The opening tag may be missing,
/// because the chat template wrote it.
fn without_thoughts(content: &str) -> &str {
    let content = content.trim_start();
    for (opening, closing) in [("<think>", "</think>"), ("[THINK]", "[/THINK]")] {
        let split = content.split_once(closing);
        if content.starts_with(opening) {
            return split.map_or("", |(_, answer)| answer.trim_start());
        }
        if let Some((before, answer)) = split {
            // An answer may also speak of the tags.
            let is_quoted = before.contains(opening) || before.ends_with('`') || is_json(content);
            if !is_quoted {
                return answer.trim_start();
            }
        }
    }
    content
}
