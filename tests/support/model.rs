//! A model that says what the test tells it to, in whichever wire format it is asked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::server::{Reply, Request, Server};

/// Every reply reports 100 input tokens, 40 of them cached, and 10 output tokens.
#[derive(Clone)]
pub enum Say {
    Text(String),
    Tools(Vec<(&'static str, Value)>),
    CutOff,
    Refusal,
    Raw(Reply),
    /// Something happens while the model thinks.
    After(Arc<dyn Fn() + Send + Sync>, Box<Say>),
}

/// A valid contract that needs nobody.
pub fn answer(comment: &str, next_state: &str) -> Say {
    Say::json(
        &json!({ "comment_markdown": comment, "labels_add": [], "labels_remove": [], "next_state": next_state, "needs_human": false }),
    )
}

impl Say {
    pub fn json(value: &Value) -> Self {
        Self::Text(value.to_string())
    }

    pub fn tool(name: &'static str, arguments: Value) -> Self {
        Self::Tools(vec![(name, arguments)])
    }

    /// An HTTP error that asks for no wait.
    pub fn error(status: u16, error: Value) -> Self {
        Self::Raw(Reply::json(status, &json!({ "error": error })).header("retry-after", "0"))
    }

    /// Sets one field of a JSON answer.
    pub fn with(self, key: &str, value: Value) -> Self {
        let Self::Text(text) = self else {
            panic!("only an answer has fields")
        };
        let mut answer: Value = serde_json::from_str(&text).unwrap();
        answer[key] = value;
        Self::json(&answer)
    }

    pub fn needing_a_human(self) -> Self {
        self.with("needs_human", true.into())
    }

    pub fn after(self, happen: impl Fn() + Send + Sync + 'static) -> Self {
        Self::After(Arc::new(happen), Box::new(self))
    }
}

type Responder = Arc<dyn Fn(&Request) -> Say + Send + Sync>;

#[derive(Default)]
struct Script {
    queue: VecDeque<Say>,
    otherwise: Option<Responder>,
    requests: Vec<Request>,
}

pub struct Model {
    server: Server,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let shared = script.clone();
        let server = Server::start(move |request| {
            let (next, otherwise) = {
                let mut script = shared.lock().unwrap();
                script.requests.push(request.clone());
                (script.queue.pop_front(), script.otherwise.clone())
            };
            let say = next.or_else(|| otherwise.map(|respond| respond(&request)));
            render(
                say.unwrap_or_else(|| {
                    Say::error(
                        400,
                        json!({ "message": "the test scripted no further answer" }),
                    )
                }),
                &request,
            )
        });
        Self { server, script }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub fn will(&self, says: impl IntoIterator<Item = Say>) {
        self.script.lock().unwrap().queue.extend(says);
    }

    /// How it answers once the script has run out.
    pub fn always(&self, respond: impl Fn(&Request) -> Say + Send + Sync + 'static) {
        self.script.lock().unwrap().otherwise = Some(Arc::new(respond));
    }

    /// Every request so far, over all runs.
    pub fn requests(&self) -> Vec<Request> {
        self.script.lock().unwrap().requests.clone()
    }

    pub fn calls(&self) -> usize {
        self.script.lock().unwrap().requests.len()
    }

    /// The provider that each request was for.
    pub fn providers(&self) -> Vec<&'static str> {
        self.requests().iter().map(provider).collect()
    }

    /// All the text in the last request.
    pub fn last_prompt(&self) -> String {
        prompt(self.requests().last().expect("the model was not called"))
    }
}

pub fn provider(request: &Request) -> &'static str {
    let endings = [
        ("/responses", "codex"),
        ("/messages", "claude"),
        (":generateContent", "gemini"),
    ];
    endings
        .iter()
        .find(|(ending, _)| request.path.ends_with(ending))
        .map_or("local", |(_, name)| name)
}

pub fn prompt(request: &Request) -> String {
    fn texts(value: &Value) -> String {
        match value {
            Value::String(text) => format!("{text}\n"),
            Value::Array(items) => items.iter().map(texts).collect(),
            Value::Object(fields) => fields.values().map(texts).collect(),
            _ => String::new(),
        }
    }
    texts(&request.json())
}

fn render(say: Say, request: &Request) -> Reply {
    let (text, calls, ending) = match say {
        Say::Raw(reply) => return reply,
        Say::After(happen, say) => {
            happen();
            return render(*say, request);
        }
        Say::Text(text) => (Some(text), Vec::new(), 0),
        Say::Tools(calls) => (None, calls, 1),
        Say::CutOff => (Some("{\"comment_mark".into()), Vec::new(), 2),
        Say::Refusal => (None, Vec::new(), 3),
    };
    // A text in place of an object stands for arguments that are not JSON.
    let spelt = |arguments: &Value| {
        arguments
            .as_str()
            .map_or_else(|| arguments.to_string(), str::to_owned)
    };
    let calls = calls
        .iter()
        .enumerate()
        .map(|(index, (name, arguments))| (format!("call_{index}"), name, arguments));
    let body = match provider(request) {
        "codex" => {
            let mut output = vec![
                json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed-thought" }),
            ];
            let refusal = (ending == 3)
                .then(|| json!({ "type": "refusal", "refusal": "I cannot help with that" }));
            let part = text
                .map(|text| json!({ "type": "output_text", "text": text }))
                .or(refusal);
            output.extend(part.map(
                |part| json!({ "type": "message", "role": "assistant", "phase": "final_answer", "content": [part] }),
            ));
            output.extend(calls.map(|(id, name, arguments)| json!({ "type": "function_call", "call_id": id, "name": name, "arguments": spelt(arguments) })));
            json!({
                "status": if ending == 2 { "incomplete" } else { "completed" }, "output": output,
                "incomplete_details": (ending == 2).then(|| json!({ "reason": "max_output_tokens" })),
                "usage": { "input_tokens": 100, "input_tokens_details": { "cached_tokens": 40 }, "output_tokens": 10 },
            })
        }
        "claude" => {
            let mut content =
                vec![json!({ "type": "thinking", "thinking": "", "signature": "sealed-thought" })];
            content.extend(text.map(|text| json!({ "type": "text", "text": text })));
            content.extend(calls.map(
                |(id, name, arguments)| json!({ "type": "tool_use", "id": id, "name": name, "input": arguments }),
            ));
            json!({
                "content": content, "stop_reason": (["end_turn", "tool_use", "max_tokens", "refusal"][ending]),
                "usage": { "input_tokens": 50, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 40, "output_tokens": 10 },
            })
        }
        "gemini" => {
            let mut parts = vec![
                json!({ "text": "Thinking", "thought": true, "thoughtSignature": "sealed-thought" }),
            ];
            parts.extend(text.map(|text| json!({ "text": text })));
            parts.extend(
                calls.map(
                    |(id, name, arguments)| json!({ "functionCall": { "id": id, "name": name, "args": arguments } }),
                ),
            );
            json!({
                "candidates": [{ "content": { "role": "model", "parts": parts }, "finishReason": (["STOP", "STOP", "MAX_TOKENS", "SAFETY"][ending]) }],
                "usageMetadata": { "promptTokenCount": 100, "cachedContentTokenCount": 40, "candidatesTokenCount": 6, "thoughtsTokenCount": 4 },
            })
        }
        _ => {
            let mut message = json!({ "role": "assistant", "content": text, "reasoning_content": "sealed-thought" });
            if ending == 1 {
                let call = |(id, name, arguments)| json!({ "id": id, "type": "function", "function": { "name": name, "arguments": spelt(arguments) } });
                message["tool_calls"] = calls.map(call).collect();
            }
            json!({
                "choices": [{ "message": message, "finish_reason": (["stop", "tool_calls", "length", "content_filter"][ending]) }],
                "usage": { "prompt_tokens": 100, "prompt_tokens_details": { "cached_tokens": 40 }, "completion_tokens": 10 },
            })
        }
    };
    Reply::json(200, &body)
}
