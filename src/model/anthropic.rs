//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::conversation::{
    Ending, Message, Reply, Request, ToolCall, Wire, count, result_text, text,
};
use super::schema::Dialect;
use super::{Failure, Provider, Usage};
use crate::http::segment;

pub(super) struct Messages;

impl Wire for Messages {
    fn request(&self, request: &Request<'_>) -> (String, Value) {
        let cache = json!({ "type": "ephemeral" });
        let block = |text: &str| json!({ "type": "text", "text": text });
        // One breakpoint ends what the steps of a run share; the top-level one follows the tool rounds.
        let mut shared = block(&request.prompt.shared);
        shared["cache_control"] = cache.clone();
        let mut messages =
            vec![json!({ "role": "user", "content": [shared, block(&request.prompt.task)] })];
        messages.extend(request.messages.iter().map(|message| match message {
            Message::User(text) => json!({ "role": "user", "content": text }),
            Message::Model(content) => json!({ "role": "assistant", "content": content }),
            Message::Results(results) => {
                let results = results.iter().map(|(call, result)| {
                    json!({ "type": "tool_result", "tool_use_id": call.id, "content": result_text(result), "is_error": result.is_err() })
                });
                json!({ "role": "user", "content": results.collect::<Value>() })
            }
        }));
        let mut body = json!({
            "model": request.provider.model,
            "max_tokens": request.cap,
            "system": request.prompt.system,
            "messages": messages,
            "cache_control": cache,
        });
        if let Some(effort) = &request.provider.config.reasoning_effort {
            body["output_config"]["effort"] = effort.to_lowercase().into();
        }
        if let Some(schema) = request.schema {
            body["output_config"]["format"] =
                json!({ "type": "json_schema", "schema": schema.for_dialect(Dialect::Plain) });
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter();
            body["tools"] = tools.map(|tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.parameters, "strict": true })).collect();
            body["tool_choice"] =
                json!({ "type": if request.may_call_tools { "auto" } else { "none" } });
        }
        ("/v1/messages".into(), body)
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let content = body["content"].as_array()?;
        let of_type =
            |kind: &'static str| content.iter().filter(move |block| block["type"] == kind);
        let ending = match text(&body["stop_reason"]) {
            "max_tokens" => Ending::CutOff,
            "pause_turn" => Ending::Paused,
            "refusal" => Ending::Failed(Failure::refusal(
                body["stop_details"]["category"]
                    .as_str()
                    .unwrap_or("refusal"),
            )),
            reason @ "schema_enforcement_failed" => Ending::Glitch(reason.into()),
            "model_context_window_exceeded" => Ending::Failed(Failure::unanswered(
                "the model's context is full; lower the `context` limits or `budget.max_tool_calls`",
            )),
            _ => Ending::Complete,
        };
        let [fresh, written, cached, output] = [
            "input_tokens",
            "cache_creation_input_tokens",
            "cache_read_input_tokens",
            "output_tokens",
        ]
        .map(|key| count(&body["usage"][key]));
        Some(Reply {
            raw: body["content"].clone(),
            text: of_type("text").map(|block| text(&block["text"])).collect(),
            calls: of_type("tool_use")
                .map(|call| ToolCall::new(&call["id"], &call["name"], &call["input"]))
                .collect(),
            ending,
            usage: Usage {
                input: fresh + written + cached,
                cached,
                output,
                ..Usage::default()
            },
        })
    }

    fn model_path(&self, provider: &Provider) -> String {
        format!("/v1/models/{}", segment(&provider.model))
    }

    fn headers(&self, provider: &Provider, key: &str) -> Vec<(&'static str, String)> {
        let betas = Some(provider.config.betas.join(",")).filter(|betas| !betas.is_empty());
        let always = [
            ("x-api-key", key.to_owned()),
            ("anthropic-version", "2026-10-21".to_owned()),
        ];
        always
            .into_iter()
            .chain(betas.map(|betas| ("anthropic-beta", betas)))
            .collect()
    }
}
