//! Chat Completions, as llama.cpp, Ollama, vLLM, OpenRouter and others serve it.

use serde_json::{Value, json};

use super::conversation::{
    Ending, Message, Reply, Request, ToolCall, Wire, count, items, result_text, text,
};
use super::schema::Dialect;
use super::{Failure, Provider, Usage};
use crate::config::CapField;

pub(super) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn request(&self, request: &Request<'_>) -> (String, Value) {
        let mut prompt = request.prompt.user_text();
        if let Some(schema) = request.schema {
            // These servers enforce a schema without showing it to the model.
            prompt += &format!(
                "\n\nYour final answer is one JSON object with this schema:\n{}",
                schema.for_dialect(Dialect::Plain)
            );
        }
        let mut messages = vec![
            json!({ "role": "system", "content": request.prompt.system }),
            json!({ "role": "user", "content": prompt }),
        ];
        for message in request.messages {
            match message {
                Message::User(text) => messages.push(json!({ "role": "user", "content": text })),
                Message::Model(message) => messages.push(message.clone()),
                Message::Results(results) => messages.extend(results.iter().map(
                    |(call, result)| json!({ "role": "tool", "tool_call_id": call.id, "content": result_text(result) }),
                )),
            }
        }
        let config = &request.provider.config;
        let cap_field = match config.max_tokens_field {
            CapField::MaxTokens => "max_tokens",
            CapField::MaxCompletionTokens => "max_completion_tokens",
        };
        let mut body = json!({ "model": request.provider.model, "messages": messages, cap_field: request.cap });
        if let Some(effort) = &config.reasoning_effort {
            body["reasoning_effort"] = effort.to_lowercase().into();
        }
        // On most of these servers a response format silently suppresses tool calls, so it waits until those are over.
        if let Some(schema) = request.schema.filter(|_| !request.may_call_tools) {
            let schema = schema.for_dialect(Dialect::Grammar);
            body["response_format"] = json!({ "type": "json_schema", "json_schema": { "name": "answer", "strict": true, "schema": schema } });
        }
        if !request.tools.is_empty() {
            let tools = request.tools.iter().map(|tool| {
                json!({ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.parameters } })
            });
            body["tools"] = tools.collect();
            body["tool_choice"] = if request.may_call_tools {
                "auto"
            } else {
                "none"
            }
            .into();
        }
        ("/chat/completions".into(), body)
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let choice = body["choices"].get(0)?;
        let message = &choice["message"];
        let ending = match (text(&message["refusal"]), text(&choice["finish_reason"])) {
            ("", "length") => Ending::CutOff,
            ("", reason @ "error") => Ending::Glitch(reason.into()),
            ("", reason @ "content_filter") => Ending::Failed(Failure::refusal(reason)),
            ("", _) => Ending::Complete,
            (refusal, _) => Ending::Failed(Failure::refusal(refusal)),
        };
        let content = text(&message["content"]).trim_start();
        let after_thoughts = content
            .strip_prefix("<think>")
            .and_then(|rest| rest.split_once("</think>"))
            .map(|(_, answer)| answer);
        let call = |call: &Value| {
            ToolCall::new(
                &call["id"],
                &call["function"]["name"],
                &call["function"]["arguments"],
            )
        };
        let usage = &body["usage"];
        Some(Reply {
            raw: message.clone(),
            text: after_thoughts.unwrap_or(content).to_owned(),
            calls: items(&message["tool_calls"]).iter().map(call).collect(),
            ending,
            usage: Usage {
                input: count(&usage["prompt_tokens"]),
                cached: count(&usage["prompt_tokens_details"]["cached_tokens"]),
                output: count(&usage["completion_tokens"]),
                ..Usage::default()
            },
        })
    }

    fn model_path(&self, _provider: &Provider) -> String {
        "/models".into()
    }
}
