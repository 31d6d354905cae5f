//! Gemini's generateContent API.

use serde::Deserialize;
use serde::de::Error;
use serde_json::{Map, Value, json};

use super::format::{Ending, Flow, Frame, Opening, Reply, Request, ToolCall, Wire, count};
use crate::config::GeminiVersion;
use crate::http::segment;
use crate::model::feature::{Feature, Features};
use crate::model::json::{Parser, append, field, list, text, update};
use crate::model::schema::{Dialect, adapt};
use crate::model::{Failure, Image, ToolResult, ToolSpec, Usage};

#[derive(Debug)]
pub struct GenerateContent {
    /// Absent on Vertex, where the endpoint's address has it.
    pub version: Option<GeminiVersion>,
}

/// A whole reply, and also one event of a stream.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Response {
    candidates: Option<Vec<Candidate>>,
    prompt_feedback: Option<Feedback>,
    usage_metadata: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate {
    content: Option<Content>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Content {
    #[serde(default)]
    parts: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Feedback {
    block_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    text: Option<String>,
    thought: Option<bool>,
    function_call: Option<FunctionCall>,
}

#[derive(Deserialize)]
struct FunctionCall {
    id: Option<String>,
    name: String,
    #[serde(default)]
    args: Value,
}

impl Response {
    /// Why the prompt was blocked, if it was.
    fn block_reason(&self) -> Option<&str> {
        self.prompt_feedback.as_ref()?.block_reason.as_deref()
    }

    /// Only one is ever asked for.
    fn take_candidate(&mut self) -> Option<Candidate> {
        self.candidates.take()?.into_iter().next()
    }
}

impl Wire for GenerateContent {
    /// With both, models have been seen to call tools without end.
    fn takes_schema_with_tools(&self) -> bool {
        false
    }

    /// GIF is not among the types that Google lists.
    fn takes_image(&self, image: &Image) -> bool {
        image.media_type != "image/gif"
    }

    fn opening(&self, opening: &Opening<'_>) -> Vec<Value> {
        let mut parts = Vec::new();
        for image in opening.images {
            let data = json!({ "mimeType": image.media_type, "data": *image.base64 });
            parts.push(json!({ "text": image.caption() }));
            parts.push(json!({ "inlineData": data }));
        }
        parts.push(json!({ "text": opening.joined() }));
        vec![json!({ "role": "user", "parts": parts })]
    }

    fn results(&self, results: &[(ToolCall, ToolResult)]) -> Vec<Value> {
        let parts: Value = results.iter().map(function_response).collect();
        vec![json!({ "role": "user", "parts": parts })]
    }

    fn remark(&self, text: &str, _follows_reply: bool) -> Vec<Value> {
        vec![json!({ "role": "user", "parts": [{ "text": text }] })]
    }

    fn frame(&self, request: &Request<'_>) -> Frame {
        let mut before = json!({
            "systemInstruction": { "parts": [{ "text": request.prompt.system }] },
        });
        let mut config = json!({ "maxOutputTokens": request.cap });
        if let Some(effort) = request.effort {
            config["thinkingConfig"] = json!({ "thinkingLevel": effort.to_uppercase() });
        }
        if request.schema.is_some() {
            config["responseMimeType"] = "application/json".into();
        }
        if let Some(schema) = request.closed_schema(Dialect::Plain) {
            config["responseJsonSchema"] = schema;
        }
        let mut after = json!({ "generationConfig": config });
        if !request.tools.is_empty() {
            let declarations: Value = request.tools.iter().map(declaration).collect();
            before["tools"] = json!([{ "functionDeclarations": declarations }]);
            let mode = if !request.may_call_tools {
                "NONE"
            } else if request.features.has(Feature::StrictTools) {
                "VALIDATED"
            } else {
                "AUTO"
            };
            after["toolConfig"] = json!({ "functionCallingConfig": { "mode": mode } });
        }
        Frame {
            before,
            history_key: "contents",
            after,
        }
    }

    fn target(&self, request: &Request<'_>) -> String {
        let method = if request.streams() {
            "streamGenerateContent?alt=sse"
        } else {
            "generateContent"
        };
        format!("{}:{method}", self.model_path(request.model))
    }

    fn model_path(&self, model: &str) -> String {
        let version = match self.version {
            Some(GeminiVersion::V1) => "/v1",
            Some(GeminiVersion::V1beta) => "/v1beta",
            None => "",
        };
        format!(
            "{version}/models/{}",
            segment(model.trim_start_matches("models/"))
        )
    }

    fn fold(&self, body: &mut Value, event: Value) -> serde_json::Result<Flow> {
        let mut event: Response = serde_json::from_value(event)?;
        let mut flow = Flow::Open;
        if let Some(Value::Object(totals)) = event.usage_metadata.take() {
            update(field(body, "usageMetadata"), totals);
        }
        if let Some(reason) = event.block_reason() {
            *field(body, "promptFeedback") = json!({ "blockReason": reason });
            flow = Flow::Complete;
        }
        if let Some(new) = event.take_candidate() {
            let candidates = list(field(body, "candidates"));
            candidates.resize(1, Map::new().into());
            let parts = list(field(field(&mut candidates[0], "content"), "parts"));
            for part in new.content.unwrap_or_default().parts {
                add_part(parts, part);
            }
            if let Some(reason) = new.finish_reason {
                *field(&mut candidates[0], "finishReason") = reason.into();
                flow = Flow::Complete;
            }
        }
        Ok(flow)
    }

    fn usage(&self, body: &Value) -> Usage {
        let usage = &body["usageMetadata"];
        Usage {
            input: count(&usage["promptTokenCount"]),
            cached: count(&usage["cachedContentTokenCount"]),
            output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
            ..Usage::default()
        }
    }

    fn reply(&self, body: Value, _features: &Features) -> serde_json::Result<Reply> {
        let usage = self.usage(&body);
        let mut response: Response = serde_json::from_value(body)?;
        if response.candidates.is_none()
            && response.prompt_feedback.is_none()
            && response.usage_metadata.is_none()
        {
            return Err(Error::missing_field("candidates"));
        }
        let candidate = response.take_candidate().unwrap_or_default();
        let ending = match response.block_reason() {
            Some(reason) => Ending::Failed(Failure::refusal(reason)),
            None => ending(candidate.finish_reason.as_deref().unwrap_or("STOP")),
        };
        let parts = candidate.content.unwrap_or_default().parts;
        let mut parser = Parser::default();
        let mut answer = String::new();
        let mut calls = Vec::new();
        for part in &parts {
            let part = Part::deserialize(part)?;
            if let Some(call) = part.function_call {
                calls.push(ToolCall::new(call.id, call.name, call.args, &mut parser));
            } else if part.thought != Some(true) {
                answer.push_str(&part.text.unwrap_or_default());
            }
        }
        let mut item = json!({ "role": "model" });
        item["parts"] = parts.into();
        Ok(Reply {
            items: vec![item],
            text: answer,
            calls,
            ending,
            usage,
        })
    }
}

/// Pieces of plain text are joined. A part with a signature stays as it came, even if it is empty.
fn add_part(parts: &mut Vec<Value>, part: Value) {
    let is_plain = |part: &Value| {
        let mut keys = part.as_object().into_iter().flat_map(Map::keys);
        part["text"].is_string() && keys.all(|key| key == "text" || key == "thought")
    };
    if !is_plain(&part) {
        parts.push(part);
    } else if let Some(last) = parts.last_mut()
        && is_plain(last)
        && last["thought"] == part["thought"]
    {
        append(field(last, "text"), text(&part["text"]));
    } else if part["text"] != "" {
        parts.push(part);
    }
}

fn ending(reason: &str) -> Ending {
    match reason {
        "MAX_TOKENS" | "CONTINUATION" => Ending::CutOff,
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
        | "ESCALATION" | "MODEL_ARMOR" => Ending::Failed(Failure::refusal(reason)),
        _ if reason.starts_with("IMAGE_") => Ending::Failed(Failure::refusal(reason)),
        "PUP_LIMITED_DISABLED" => Ending::Failed(Failure::unavailable(format!(
            "the account is on hold ({reason})"
        ))),
        "MALFORMED_FUNCTION_CALL"
        | "MALFORMED_RESPONSE"
        | "UNEXPECTED_TOOL_CALL"
        | "OTHER"
        | "FINISH_REASON_UNSPECIFIED" => Ending::Garbled(reason.into()),
        "MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS" => Ending::Failed(Failure::unanswered(
            format!("the response ended as {reason}"),
        )),
        _ => Ending::Complete,
    }
}

fn declaration(spec: &ToolSpec) -> Value {
    json!({
        "name": spec.name,
        "description": spec.description,
        "parametersJsonSchema": adapt(&spec.parameters, Dialect::Plain),
    })
}

fn function_response((call, result): &(ToolCall, ToolResult)) -> Value {
    let response = match result {
        Ok(output) => json!({ "output": output }),
        Err(error) => json!({ "error": error }),
    };
    let mut part = json!({ "functionResponse": { "name": call.name, "response": response } });
    if let Some(id) = &call.id {
        part["functionResponse"]["id"] = id.as_str().into();
    }
    part
}
