//! Anthropic's Messages API.

use serde::Deserialize;
use serde::de::Error;
use serde_json::{Map, Value, json};

use super::format::{
    Ending, Flow, Frame, Opening, Reply, Request, ToolCall, Wire, count, result_text,
};
use crate::http::segment;
use crate::model::feature::{Feature, Features};
use crate::model::json::{Parser, append, field, list, update};
use crate::model::schema::{Dialect, adapt};
use crate::model::{Failure, ToolResult, ToolSpec, Usage};

const VERSION: &str = "2026-10-21";

#[derive(Debug, Default)]
pub struct Messages {
    pub betas: Vec<String>,
    /// Vertex takes the model in the path, and the version in the body.
    pub is_on_vertex: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Map<String, Value>,
    },
    ContentBlockStart {
        content_block: Value,
    },
    ContentBlockDelta {
        index: usize,
        delta: Delta,
    },
    MessageDelta {
        delta: Map<String, Value>,
        /// Running totals.
        usage: Option<Value>,
    },
    MessageStop,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Delta {
    #[serde(rename = "text_delta")]
    Text { text: String },
    #[serde(rename = "thinking_delta")]
    Thinking { thinking: String },
    #[serde(rename = "signature_delta")]
    Signature { signature: String },
    #[serde(rename = "input_json_delta")]
    Input { partial_json: String },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Message {
    content: Vec<Value>,
    stop_reason: Option<String>,
    stop_details: Option<StopDetails>,
}

#[derive(Deserialize)]
struct StopDetails {
    category: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: Option<String>,
        name: String,
        /// From a stream, it is still JSON in a string.
        #[serde(default)]
        input: Value,
    },
    #[serde(other)]
    Other,
}

impl Wire for Messages {
    fn takes_schema_with_tools(&self) -> bool {
        true
    }

    fn opening(&self, opening: &Opening<'_>) -> Vec<Value> {
        let mut content = Vec::new();
        for image in opening.images {
            let source = json!({
                "type": "base64",
                "media_type": image.media_type,
                "data": *image.base64,
            });
            content.push(json!({ "type": "text", "text": image.caption() }));
            content.push(json!({ "type": "image", "source": source }));
        }
        if !opening.shared.is_empty() {
            let mut shared = json!({ "type": "text", "text": opening.shared });
            if opening.marks_cache {
                shared["cache_control"] = json!({ "type": "ephemeral" });
            }
            content.push(shared);
        }
        content.push(json!({ "type": "text", "text": opening.task }));
        vec![json!({ "role": "user", "content": content })]
    }

    fn results(&self, results: &[(ToolCall, ToolResult)]) -> Vec<Value> {
        let block = |(call, result): &(ToolCall, ToolResult)| {
            json!({
                "type": "tool_result",
                "tool_use_id": call.id,
                "content": result_text(result),
                "is_error": result.is_err(),
            })
        };
        let content: Value = results.iter().map(block).collect();
        vec![json!({ "role": "user", "content": content })]
    }

    fn remark(&self, text: &str, _follows_reply: bool) -> Vec<Value> {
        vec![json!({ "role": "user", "content": text })]
    }

    fn frame(&self, request: &Request<'_>) -> Frame {
        let mut before = if self.is_on_vertex {
            json!({ "anthropic_version": VERSION })
        } else {
            json!({ "model": request.model })
        };
        before["system"] = request.prompt.system.into();
        if request.features.has(Feature::CacheMarks) {
            // This mark moves along with the last message.
            before["cache_control"] = json!({ "type": "ephemeral" });
        }
        if !request.tools.is_empty() {
            let is_strict = request.features.has(Feature::StrictTools);
            before["tools"] = request
                .tools
                .iter()
                .map(|spec| tool(spec, is_strict))
                .collect();
        }
        let mut after = json!({ "max_tokens": request.cap, "stream": request.streams() });
        if let Some(effort) = request.effort {
            after["output_config"]["effort"] = effort.to_lowercase().into();
        }
        if let Some(schema) = request.closed_schema(Dialect::Plain) {
            after["output_config"]["format"] = json!({ "type": "json_schema", "schema": schema });
        }
        if let Some(choice) = request.tool_choice() {
            after["tool_choice"] = json!({ "type": choice });
        }
        Frame {
            before,
            history_key: "messages",
            after,
        }
    }

    fn target(&self, request: &Request<'_>) -> String {
        if !self.is_on_vertex {
            return "/v1/messages".into();
        }
        let method = if request.streams() {
            "streamRawPredict"
        } else {
            "rawPredict"
        };
        format!("{}:{method}", self.model_path(request.model))
    }

    fn model_path(&self, model: &str) -> String {
        if self.is_on_vertex {
            // There, a snapshot's date follows an `@`.
            format!("/models/{}", segment(model).replace("%40", "@"))
        } else {
            format!("/v1/models/{}", segment(model))
        }
    }

    fn headers(&self) -> Vec<(&'static str, String)> {
        let mut headers = Vec::new();
        if !self.is_on_vertex {
            headers.push(("anthropic-version", VERSION.to_owned()));
        }
        if !self.betas.is_empty() {
            headers.push(("anthropic-beta", self.betas.join(",")));
        }
        headers
    }

    fn fold(&self, body: &mut Value, event: Value) -> serde_json::Result<Flow> {
        match serde_json::from_value(event)? {
            Event::MessageStart { message } => {
                *body = message.into();
                *field(body, "content") = json!([]);
            }
            Event::ContentBlockStart { content_block } => {
                list(field(body, "content")).push(content_block);
            }
            Event::ContentBlockDelta { index, delta } => {
                let Some(block) = list(field(body, "content")).get_mut(index) else {
                    return Err(Error::custom("a delta for a block that has not started"));
                };
                match delta {
                    Delta::Text { text } => append(field(block, "text"), &text),
                    Delta::Thinking { thinking } => append(field(block, "thinking"), &thinking),
                    Delta::Signature { signature } => *field(block, "signature") = signature.into(),
                    Delta::Input { partial_json } if !partial_json.is_empty() => {
                        append(field(block, "input"), &partial_json);
                    }
                    Delta::Input { .. } | Delta::Other => {}
                }
            }
            Event::MessageDelta { delta, usage } => {
                update(body, delta);
                if let Some(Value::Object(totals)) = usage {
                    update(field(body, "usage"), totals);
                }
            }
            Event::MessageStop => return Ok(Flow::Closed),
            Event::Other => {}
        }
        Ok(Flow::Open)
    }

    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usage"];
        let cached = count(&usage["cache_read_input_tokens"]);
        let cache_write = count(&usage["cache_creation_input_tokens"]);
        Usage {
            input: count(&usage["input_tokens"]) + cached + cache_write,
            cached,
            cache_write,
            output: count(&usage["output_tokens"]),
            ..Usage::default()
        }
    }

    fn reply(&self, body: Value, _features: &Features) -> serde_json::Result<Reply> {
        let usage = self.usage(&body);
        let message: Message = serde_json::from_value(body)?;
        let ending = ending(&message);
        let mut parser = Parser::default();
        let mut answer = String::new();
        let mut calls = Vec::new();
        let mut content = Vec::new();
        for mut block in message.content {
            match Block::deserialize(&block)? {
                // The API sends empty text, but refuses to take it back.
                Block::Text { text } if text.is_empty() => continue,
                Block::Text { text } => answer.push_str(&text),
                Block::ToolUse { id, name, input } => {
                    let call = ToolCall::new(id, name, input, &mut parser);
                    *field(&mut block, "input") = call.replayed_arguments();
                    calls.push(call);
                }
                Block::Other => {}
            }
            content.push(block);
        }
        let mut item = json!({ "role": "assistant" });
        item["content"] = content.into();
        Ok(Reply {
            items: vec![item],
            text: answer,
            calls,
            ending,
            usage,
        })
    }
}

fn tool(spec: &ToolSpec, is_strict: bool) -> Value {
    let mut tool = json!({
        "name": spec.name,
        "description": spec.description,
        "input_schema": adapt(&spec.parameters, Dialect::Plain),
    });
    if is_strict {
        tool["strict"] = true.into();
    }
    tool
}

fn ending(message: &Message) -> Ending {
    match message.stop_reason.as_deref() {
        Some("max_tokens") => Ending::CutOff,
        Some("model_context_window_exceeded") => Ending::WindowFull,
        Some("pause_turn") => Ending::Paused,
        Some(reason @ "schema_enforcement_failed") => Ending::Garbled(reason.into()),
        Some("refusal") => {
            let details = message.stop_details.as_ref();
            let category = details.and_then(|details| details.category.as_deref());
            Ending::Failed(Failure::refusal(category.unwrap_or("refusal")))
        }
        _ => Ending::Complete,
    }
}
