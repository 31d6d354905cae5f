//! Gemini's generateContent API.

use serde_json::{Value, json};

use super::ToolResult;
use super::conversation::{Ending, Message, Reply, Request, ToolCall, Wire, count, items, text};
use super::schema::Dialect;
use super::{Failure, Provider, Usage};
use crate::config::GeminiVersion;
use crate::http::segment;

pub(super) struct GenerateContent;

impl Wire for GenerateContent {
    fn request(&self, request: &Request<'_>) -> (String, Value) {
        let user = |text: &str| json!({ "role": "user", "parts": [{ "text": text }] });
        let mut contents = vec![user(&request.prompt.user_text())];
        contents.extend(request.messages.iter().map(|message| match message {
            Message::User(text) => user(text),
            Message::Model(content) => content.clone(),
            Message::Results(results) => {
                json!({ "role": "user", "parts": results.iter().map(function_response).collect::<Value>() })
            }
        }));
        let mut body = json!({
            "systemInstruction": { "parts": [{ "text": request.prompt.system }] },
            "contents": contents,
            "generationConfig": { "maxOutputTokens": request.cap },
        });
        if let Some(effort) = &request.provider.config.reasoning_effort {
            body["generationConfig"]["thinkingConfig"] =
                json!({ "thinkingLevel": effort.to_uppercase() });
        }
        if let Some(schema) = request.schema {
            body["generationConfig"]["responseMimeType"] = "application/json".into();
            body["generationConfig"]["responseJsonSchema"] = schema.for_dialect(Dialect::Plain);
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter();
            let declarations = tools.map(|tool| json!({ "name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters }));
            body["tools"] = json!([{ "functionDeclarations": declarations.collect::<Value>() }]);
            body["toolConfig"] = json!({ "functionCallingConfig": { "mode": if request.may_call_tools { "AUTO" } else { "NONE" } } });
        }
        (
            format!("{}:generateContent", self.model_path(request.provider)),
            body,
        )
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        ["candidates", "promptFeedback", "usageMetadata"]
            .iter()
            .find_map(|key| body.get(key))?;
        let candidate = &body["candidates"][0];
        let parts = items(&candidate["content"]["parts"]);
        let ending = match (
            body["promptFeedback"]["blockReason"].as_str(),
            text(&candidate["finishReason"]),
        ) {
            (Some(reason), _) => Ending::Failed(Failure::refusal(reason)),
            (_, "MAX_TOKENS" | "CONTINUATION") => Ending::CutOff,
            (_, reason) if is_block(reason) => Ending::Failed(Failure::refusal(reason)),
            (
                _,
                reason @ ("MALFORMED_FUNCTION_CALL"
                | "MALFORMED_RESPONSE"
                | "UNEXPECTED_TOOL_CALL"
                | "OTHER"
                | "FINISH_REASON_UNSPECIFIED"),
            ) => Ending::Glitch(reason.into()),
            (_, reason @ ("MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS")) => Ending::Failed(
                Failure::unanswered(format!("the response ended as {reason}")),
            ),
            _ => Ending::Complete,
        };
        let [input, cached, visible, thoughts] = [
            "promptTokenCount",
            "cachedContentTokenCount",
            "candidatesTokenCount",
            "thoughtsTokenCount",
        ]
        .map(|key| count(&body["usageMetadata"][key]));
        let calls = parts.iter().filter_map(|part| part.get("functionCall"));
        Some(Reply {
            raw: candidate["content"].clone(),
            text: parts
                .iter()
                .filter(|part| part["thought"] != true)
                .map(|part| text(&part["text"]))
                .collect(),
            calls: calls
                .map(|call| ToolCall::new(&call["id"], &call["name"], &call["args"]))
                .collect(),
            ending,
            usage: Usage {
                input,
                cached,
                output: visible + thoughts,
                ..Usage::default()
            },
        })
    }

    fn model_path(&self, provider: &Provider) -> String {
        let version = match provider.config.api_version {
            GeminiVersion::V1 => "v1",
            GeminiVersion::V1beta => "v1beta",
        };
        format!(
            "/{version}/models/{}",
            segment(provider.model.trim_start_matches("models/"))
        )
    }

    fn headers(&self, _provider: &Provider, key: &str) -> Vec<(&'static str, String)> {
        vec![("x-goog-api-key", key.to_owned())]
    }
}

fn is_block(reason: &str) -> bool {
    let reasons = [
        "SAFETY",
        "RECITATION",
        "LANGUAGE",
        "BLOCKLIST",
        "PROHIBITED_CONTENT",
        "SPII",
        "ESCALATION",
        "PUP_LIMITED_DISABLED",
        "MODEL_ARMOR",
    ];
    reasons.contains(&reason) || reason.starts_with("IMAGE_")
}

fn function_response((call, result): &(ToolCall, ToolResult)) -> Value {
    let response = result.as_ref().map_or_else(
        |error| json!({ "error": error }),
        |output| json!({ "output": output }),
    );
    let mut part = json!({ "functionResponse": { "name": call.name, "response": response } });
    if !call.id.is_null() {
        part["functionResponse"]["id"] = call.id.clone();
    }
    part
}
