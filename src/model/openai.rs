//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::conversation::{
    Ending, Message, Reply, Request, ToolCall, Wire, count, items, result_text, text,
};
use super::schema::{Dialect, adapt};
use super::{Failure, Provider, Usage};
use crate::http::segment;
use crate::text::fingerprint;

pub(super) struct Responses;

impl Wire for Responses {
    fn request(&self, request: &Request<'_>) -> (String, Value) {
        let mut input = vec![json!({ "role": "user", "content": request.prompt.user_text() })];
        for message in request.messages {
            match message {
                Message::User(text) => input.push(json!({ "role": "user", "content": text })),
                Message::Model(output) => input.extend_from_slice(items(output)),
                Message::Results(results) => input.extend(results.iter().map(|(call, result)| {
                    json!({ "type": "function_call_output", "call_id": call.id, "output": result_text(result) })
                })),
            }
        }
        let mut body = json!({
            "model": request.provider.model,
            "instructions": request.prompt.system,
            "input": input,
            "max_output_tokens": request.cap,
            "store": false,
            "prompt_cache_key": fingerprint(&request.prompt.shared),
        });
        if let Some(effort) = &request.provider.config.reasoning_effort {
            body["reasoning"] = json!({ "effort": effort.to_lowercase() });
        }
        if let Some(schema) = request.schema {
            let schema = schema.for_dialect(Dialect::AllRequired);
            body["text"] = json!({ "format": { "type": "json_schema", "name": "answer", "strict": true, "schema": schema } });
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                let parameters = adapt(&tool.parameters, Dialect::AllRequired);
                json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": parameters, "strict": true })
            });
            body["tools"] = tools.collect();
            body["tool_choice"] = if request.may_call_tools {
                "auto"
            } else {
                "none"
            }
            .into();
        }
        ("/responses".into(), body)
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let output = body["output"].as_array()?;
        let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
        let answer = of_type("message")
            .filter(|message| message["phase"] != "commentary")
            .max_by_key(|message| message["phase"] == "final_answer");
        let parts = answer.map_or(&[][..], |message| items(&message["content"]));
        let refusal = parts.iter().find_map(|part| part["refusal"].as_str());
        let ending = match (
            refusal,
            text(&body["status"]),
            text(&body["incomplete_details"]["reason"]),
        ) {
            (Some(refusal), ..) => Ending::Failed(Failure::refusal(refusal)),
            (_, "completed" | "", _) => Ending::Complete,
            (_, "incomplete", "max_output_tokens" | "") => Ending::CutOff,
            (_, _, "content_filter") => Ending::Failed(Failure::refusal("content_filter")),
            (_, _, "reasoning_deadline_exceeded") => Ending::Failed(Failure::unanswered(
                "it reasoned for too long; lower `reasoning_effort`",
            )),
            (_, status, reason) => Ending::Failed(Failure::unanswered(format!(
                "the response ended as {status} {reason}"
            ))),
        };
        let usage = &body["usage"];
        Some(Reply {
            raw: body["output"].clone(),
            text: parts.iter().map(|part| text(&part["text"])).collect(),
            calls: of_type("function_call")
                .map(|call| ToolCall::new(&call["call_id"], &call["name"], &call["arguments"]))
                .collect(),
            ending,
            usage: Usage {
                input: count(&usage["input_tokens"]),
                cached: count(&usage["input_tokens_details"]["cached_tokens"]),
                output: count(&usage["output_tokens"]),
                ..Usage::default()
            },
        })
    }

    fn model_path(&self, provider: &Provider) -> String {
        format!("/models/{}", segment(&provider.model))
    }
}
