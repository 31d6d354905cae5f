//! What the model says, as each provider's whole body and as its stream of events.

use serde_json::{Value, json};

use super::Tokens;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Ending {
    #[default]
    Answer,
    Calls,
    CutOff,
    Refusal,
}

#[derive(Default)]
pub struct Speech {
    pub text: Option<String>,
    /// A text in place of an object stands for arguments that are not JSON.
    pub calls: Vec<(&'static str, Value)>,
    pub ending: Ending,
    pub tokens: Option<Tokens>,
}

fn spelt(arguments: &Value) -> String {
    match arguments {
        Value::String(text) => text.clone(),
        object => object.to_string(),
    }
}

impl Speech {
    pub fn body(&self, provider: &str) -> Value {
        let mut body = match provider {
            "codex" => self.responses(),
            "claude" => self.messages(),
            "gemini" => self.gemini(),
            _ => self.chat(),
        };
        let written = if provider == "claude" { 10 } else { 0 };
        let usual = Tokens::Counted {
            input: 100,
            cached: 40,
            written,
            output: 10,
        };
        let key = if provider == "gemini" {
            "usageMetadata"
        } else {
            "usage"
        };
        match self.tokens.as_ref().unwrap_or(&usual) {
            Tokens::Missing => {}
            &Tokens::Counted {
                input,
                cached,
                written,
                output,
            } => {
                body[key] = usage(provider, input, cached, written, output);
            }
            Tokens::Absurd(count) => {
                body[key] = usage(provider, 0, 0, 0, 0);
                replace_numbers(&mut body[key], count);
            }
        }
        body
    }

    fn numbered_calls(&self) -> impl Iterator<Item = (String, &str, &Value)> {
        let numbered = self.calls.iter().enumerate();
        numbered.map(|(index, (name, arguments))| (format!("call_{index}"), *name, arguments))
    }

    fn responses(&self) -> Value {
        let mut output = vec![json!({
            "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed-thought",
        })];
        let mut content = Vec::new();
        if let Some(text) = &self.text {
            content.push(json!({ "type": "output_text", "text": text, "annotations": [] }));
        }
        if self.ending == Ending::Refusal {
            content.push(json!({ "type": "refusal", "refusal": "I cannot help with that" }));
        }
        if !content.is_empty() {
            output.push(json!({
                "type": "message", "id": "msg_1", "status": "completed", "role": "assistant",
                "phase": "final_answer", "content": content,
            }));
        }
        for (id, name, arguments) in self.numbered_calls() {
            output.push(json!({
                "type": "function_call", "call_id": id, "name": name, "arguments": spelt(arguments),
            }));
        }
        let mut body = json!({ "status": "completed", "output": output, "error": null });
        if self.ending == Ending::CutOff {
            body["status"] = "incomplete".into();
            body["incomplete_details"] = json!({ "reason": "max_output_tokens" });
        }
        body
    }

    fn messages(&self) -> Value {
        let mut content =
            vec![json!({ "type": "thinking", "thinking": "", "signature": "sealed-thought" })];
        if let Some(text) = &self.text {
            content.push(json!({ "type": "text", "text": text }));
        }
        for (id, name, arguments) in self.numbered_calls() {
            content.push(json!({ "type": "tool_use", "id": id, "name": name, "input": arguments }));
        }
        let reason = ["end_turn", "tool_use", "max_tokens", "refusal"][self.ending as usize];
        json!({ "content": content, "stop_reason": reason })
    }

    fn gemini(&self) -> Value {
        // Google's SDK reads a signature as Base64.
        let signature = "sealed-thought00";
        let mut parts =
            vec![json!({ "text": "Thinking", "thought": true, "thoughtSignature": signature })];
        if let Some(text) = &self.text {
            parts.push(json!({ "text": text }));
        }
        for (id, name, arguments) in self.numbered_calls() {
            parts.push(json!({ "functionCall": { "id": id, "name": name, "args": arguments } }));
        }
        let reason = ["STOP", "STOP", "MAX_TOKENS", "SAFETY"][self.ending as usize];
        let content = json!({ "role": "model", "parts": parts });
        json!({ "candidates": [{ "content": content, "finishReason": reason }] })
    }

    fn chat(&self) -> Value {
        let mut message = json!({
            "role": "assistant", "content": self.text, "reasoning_content": "sealed-thought",
        });
        let call = |(id, name, arguments)| {
            let function = json!({ "name": name, "arguments": spelt(arguments) });
            json!({ "id": id, "type": "function", "function": function })
        };
        message["tool_calls"] = self.numbered_calls().map(call).collect();
        let reason = ["stop", "tool_calls", "length", "content_filter"][self.ending as usize];
        json!({ "choices": [{ "message": message, "finish_reason": reason }] })
    }
}

fn usage(provider: &str, input: u64, cached: u64, written: u64, output: u64) -> Value {
    let details = json!({ "cached_tokens": cached, "cache_write_tokens": written });
    match provider {
        "codex" => json!({
            "input_tokens": input, "input_tokens_details": details, "output_tokens": output,
        }),
        "claude" => json!({
            "input_tokens": input - cached - written,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": cached,
            "output_tokens": output,
        }),
        "gemini" => json!({
            "promptTokenCount": input,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": output - output / 2,
            "thoughtsTokenCount": output / 2,
        }),
        _ => json!({
            "prompt_tokens": input, "prompt_tokens_details": details, "completion_tokens": output,
        }),
    }
}

fn replace_numbers(value: &mut Value, replacement: &Value) {
    match value {
        Value::Object(fields) => {
            for field in fields.values_mut() {
                replace_numbers(field, replacement);
            }
        }
        number => *number = replacement.clone(),
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Every text streams in two pieces.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2))
        .into()
}

fn event(data: &Value) -> String {
    match data["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {data}\n\n"),
        None => format!("data: {data}\r\n\r\n"),
    }
}

pub fn events(provider: &str, body: Value) -> Vec<String> {
    let events = match provider {
        "codex" => responses_events(body),
        "claude" => messages_events(&body),
        "gemini" => gemini_events(&body),
        _ => chat_events(&body),
    };
    let mut events: Vec<String> = events.iter().map(event).collect();
    if provider == "local" {
        events.push("data: [DONE]\n\n".into());
    }
    events
}

pub fn error_event(provider: &str) -> String {
    let message = "Try again";
    event(&match provider {
        "codex" => json!({ "type": "error", "code": "server_error", "message": message }),
        "claude" => {
            json!({ "type": "error", "error": { "type": "overloaded_error", "message": message } })
        }
        _ => json!({ "error": { "code": 503, "message": message } }),
    })
}

fn responses_events(body: Value) -> Vec<Value> {
    let started = json!({ "status": "in_progress", "output": [], "error": null });
    let mut events = vec![json!({ "type": "response.created", "response": started })];
    for item in items(&body["output"]) {
        let texts = [
            ("response.output_text.delta", &item["content"][0]["text"]),
            ("response.function_call_arguments.delta", &item["arguments"]),
        ];
        for (name, text) in texts {
            for half in text.as_str().into_iter().flat_map(halves) {
                events.push(json!({ "type": name, "delta": half }));
            }
        }
        events.push(json!({ "type": "response.output_item.done", "item": item }));
    }
    let name = format!("response.{}", body["status"].as_str().unwrap());
    events.push(json!({ "type": name, "response": body }));
    events
}

fn messages_events(body: &Value) -> Vec<Value> {
    let mut shell = json!({ "content": [], "stop_reason": null, "usage": body["usage"] });
    let mut totals = Value::Null;
    if body["usage"].is_object() {
        shell["usage"]["output_tokens"] = 1.into();
        totals = json!({ "input_tokens": null, "output_tokens": body["usage"]["output_tokens"] });
    }
    let mut events = vec![
        json!({ "type": "message_start", "message": shell }),
        json!({ "type": "ping" }),
    ];
    for (index, block) in items(&body["content"]).iter().enumerate() {
        let mut start = block.clone();
        let deltas = if block["type"] == "thinking" {
            let signature = std::mem::replace(&mut start["signature"], "".into());
            vec![json!({ "type": "signature_delta", "signature": signature })]
        } else if block["type"] == "text" {
            start["text"] = "".into();
            let delta = |half| json!({ "type": "text_delta", "text": half });
            halves(block["text"].as_str().unwrap()).map(delta).into()
        } else {
            start["input"] = json!({});
            let delta = |half| json!({ "type": "input_json_delta", "partial_json": half });
            halves(&spelt(&block["input"])).map(delta).into()
        };
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": start }));
        for delta in deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let delta = json!({ "stop_reason": body["stop_reason"] });
    events.push(json!({ "type": "message_delta", "delta": delta, "usage": totals }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn gemini_events(body: &Value) -> Vec<Value> {
    let candidate = &body["candidates"][0];
    let with = |part: Value| {
        json!({
            "candidates": [{ "content": { "role": "model", "parts": [part] } }],
        })
    };
    let mut events = Vec::new();
    for part in items(&candidate["content"]["parts"]) {
        match part["text"].as_str() {
            Some(text) if part["thought"].is_null() => {
                events.extend(halves(text).map(|half| with(json!({ "text": half }))));
            }
            _ => events.push(with(part.clone())),
        }
    }
    let mut last = with(json!({ "text": "" }));
    last["candidates"][0]["finishReason"] = candidate["finishReason"].clone();
    last["usageMetadata"] = body["usageMetadata"].clone();
    events.push(last);
    events
}

fn chat_events(body: &Value) -> Vec<Value> {
    let choice = &body["choices"][0];
    let message = &choice["message"];
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    for key in ["reasoning_content", "content"] {
        for half in message[key].as_str().into_iter().flat_map(halves) {
            deltas.push(json!({ key: half }));
        }
    }
    for (index, call) in items(&message["tool_calls"]).iter().enumerate() {
        let [start, rest] = halves(call["function"]["arguments"].as_str().unwrap());
        let mut first = call.clone();
        first["index"] = index.into();
        first["function"]["arguments"] = start.into();
        let second = json!({ "index": index, "function": { "arguments": rest } });
        deltas.extend([first, second].map(|piece| json!({ "tool_calls": [piece] })));
    }
    let mut events = Vec::new();
    for delta in deltas {
        events.push(json!({ "choices": [{ "delta": delta, "finish_reason": null }] }));
    }
    events.push(json!({ "choices": [{ "delta": {}, "finish_reason": choice["finish_reason"] }] }));
    events.push(json!({ "choices": [], "usage": body["usage"] }));
    events
}
