//! A model that says what the test tells it to, in whichever wire format it is asked.

mod formats;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use super::server::{Reply, Request, Server, Then};
use formats::{Ending, Speech};

/// skflow retries an outage for minutes. To keep tests short, the model asks for no wait until
/// this many requests in a row have failed, and then for an hour, which skflow does not grant.
const OUTAGE_LENGTH: usize = 5;

/// Unless told otherwise, a reply streams if it is asked to, and reports 100 input tokens, 40 of
/// them cached, and 10 output tokens. Claude also reports 10 as written to its cache.
#[derive(Clone)]
pub enum Say {
    Text(String),
    Tools(Vec<(&'static str, Value)>),
    CutOff,
    Refusal,
    /// A status and the `error` of the body.
    Error(u16, Value),
    /// The connection closes before any reply. If that repeats, a gateway answers 502.
    Dropped,
    /// The first half of a stream.
    Broken(Break, Box<Say>),
    /// In one piece, as from a server that cannot stream.
    Whole(Box<Say>),
    /// With other token counts.
    Counting(Tokens, Box<Say>),
    Raw(Reply),
    /// Something happens while the model thinks.
    After(Arc<dyn Fn() + Send + Sync>, Box<Say>),
}

/// What comes in place of a stream's second half.
#[derive(Clone)]
pub enum Break {
    /// The body ends properly.
    End,
    Cut,
    Error,
    Garbage,
    /// One event that never ends.
    Flood,
    /// Nothing, until skflow's time-out.
    Silence,
    /// A comment now and then, until skflow's time is over.
    Drip,
}

#[derive(Clone)]
pub enum Tokens {
    /// `input` includes `cached` and `written`. Gemini has no place for the latter.
    Counted {
        input: u64,
        cached: u64,
        written: u64,
        output: u64,
    },
    /// This in the place of every count.
    Absurd(Value),
    Missing,
}

/// Every way in which a provider can fail a request. None makes a test wait, however often it is
/// repeated, so a silent or dripping server is not among them. None calls a tool that works.
pub fn faults() -> Vec<(&'static str, Say)> {
    let error = |status, message: &str| Say::error(status, json!({ "message": message }));
    let stray = || {
        Say::tool(
            "write_file",
            json!({ "path": "stray.txt", "content": "stray" }),
        )
    };
    let broken = |how| Say::Broken(how, Box::new(stray()));
    let empty = || Say::Text(String::new());
    let as_text = r#"<tool_call>{"name": "list_files", "arguments": {}}</tool_call>"#;
    vec![
        ("overloaded", error(529, "Overloaded")),
        ("server error", error(500, "Internal error")),
        ("rate limit", error(429, "Slow down")),
        (
            "error under a 200",
            Say::error(200, json!({ "code": 502, "message": "Upstream" })),
        ),
        ("bad key", error(401, "Invalid key")),
        (
            "no credit",
            Say::error(429, json!({ "type": "insufficient_quota" })),
        ),
        (
            "account on hold",
            Say::error(400, json!({ "code": "organization_on_hold" })),
        ),
        ("forbidden", error(403, "Not allowed")),
        (
            "unknown model",
            Say::error(404, json!({ "code": "model_not_found" })),
        ),
        ("bad request", error(400, "Something is wrong")),
        (
            "too long",
            error(400, "This model's maximum context length is 32768 tokens"),
        ),
        ("cap refused", error(400, "max_tokens is too large")),
        (
            "schema refused",
            error(400, "This response_format type is unavailable now"),
        ),
        (
            "filtered",
            Say::error(400, json!({ "code": "content_filter" })),
        ),
        ("a web page", Say::Raw(Reply::bytes(200, "<html>Sign in"))),
        ("no body", Say::Raw(Reply::bytes(200, ""))),
        ("connection dropped", Say::Dropped),
        ("stream ends early", broken(Break::End)),
        ("stream cut", broken(Break::Cut)),
        ("error in the stream", broken(Break::Error)),
        ("garbage in the stream", broken(Break::Garbage)),
        ("endless stream", broken(Break::Flood)),
        ("empty", empty()),
        ("no usage", empty().counting(Tokens::Missing)),
        (
            "absurd usage",
            empty().counting(Tokens::Absurd(u64::MAX.into())),
        ),
        ("cut off", Say::CutOff),
        ("refusal", Say::Refusal),
        ("invalid answer", Say::Text("Sure!".into())),
        ("tool call as text", Say::Text(as_text.into())),
    ]
}

/// A valid contract that needs nobody.
pub fn answer(comment: &str, next_state: &str) -> Say {
    Say::json(&json!({
        "comment_markdown": comment,
        "labels_add": [],
        "labels_remove": [],
        "next_state": next_state,
        "needs_human": false,
    }))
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
        Self::Error(status, error)
    }

    pub fn broken(self, how: Break) -> Self {
        Self::Broken(how, Box::new(self))
    }

    pub fn whole(self) -> Self {
        Self::Whole(Box::new(self))
    }

    pub fn counting(self, tokens: Tokens) -> Self {
        Self::Counting(tokens, Box::new(self))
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
    failures_in_a_row: usize,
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
            let say = match (next, otherwise) {
                (Some(say), _) => say,
                (None, Some(respond)) => respond(&request),
                (None, None) => Say::error(
                    400,
                    json!({ "message": "the test scripted no further answer" }),
                ),
            };
            let (reply, is_failure) = render(say, &request);
            let mut script = shared.lock().unwrap();
            if !is_failure {
                script.failures_in_a_row = 0;
                return reply;
            }
            script.failures_in_a_row += 1;
            as_part_of_an_outage(reply, script.failures_in_a_row)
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

    /// Frees the requests so far.
    pub fn forget(&self) {
        self.script.lock().unwrap().requests.clear();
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
        (":streamRawPredict", "claude"),
        (":generateContent", "gemini"),
        (":streamGenerateContent", "gemini"),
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

/// The first user message of a request to `codex`: the shared part of the prompt, then the task.
pub fn opening(request: &Request) -> String {
    let body = request.json();
    let parts = body["input"][0]["content"].as_array().unwrap();
    let texts: Vec<&str> = parts
        .iter()
        .filter_map(|part| part["text"].as_str())
        .collect();
    texts.join("\n\n")
}

/// The end of a request, from the last bytes of its history on. Long bodies are slow to parse.
fn tail(request: &Request) -> String {
    String::from_utf8_lossy(&request.body[request.body.len().saturating_sub(8_000)..]).into_owned()
}

/// Whether a request that declares tools has switched them off.
pub fn has_tools_off(request: &Request) -> bool {
    let tail = tail(request);
    [
        r#""tool_choice":"none""#,
        r#""tool_choice":{"type":"none"}"#,
        r#""mode":"NONE""#,
    ]
    .iter()
    .any(|sign| tail.contains(sign))
}

fn asks_for_a_stream(request: &Request) -> bool {
    let sign = br#""stream":true"#;
    request.query.contains("alt=sse") || memchr::memmem::rfind(&request.body, sign).is_some()
}

fn as_part_of_an_outage(reply: Reply, failure: usize) -> Reply {
    let reply = match reply {
        Reply::Cut if failure > 1 => Reply::bytes(502, "Bad gateway"),
        reply => reply,
    };
    let wait = if failure.is_multiple_of(OUTAGE_LENGTH) {
        "3600"
    } else {
        "0"
    };
    reply.header("retry-after", wait)
}

/// The reply, and whether it is a failure that skflow may retry.
fn render(mut say: Say, request: &Request) -> (Reply, bool) {
    let mut speech = Speech::default();
    let mut streams = asks_for_a_stream(request);
    let mut break_off = None;
    speech.ending = loop {
        say = match say {
            Say::Raw(reply) => return (reply, false),
            Say::Error(status, error) => {
                let may_pass = matches!(status, 200 | 408 | 409 | 429 | 500..);
                return (Reply::json(status, &json!({ "error": error })), may_pass);
            }
            Say::Dropped => return (Reply::Cut, true),
            Say::After(happen, say) => {
                happen();
                *say
            }
            Say::Broken(how, say) => {
                break_off = Some(how);
                *say
            }
            Say::Whole(say) => {
                streams = false;
                *say
            }
            Say::Counting(tokens, say) => {
                speech.tokens = Some(tokens);
                *say
            }
            Say::Text(text) => {
                speech.text = Some(text);
                break Ending::Answer;
            }
            Say::Tools(calls) => {
                speech.calls = calls;
                break Ending::Calls;
            }
            Say::CutOff => {
                speech.text = Some("{\"comment_mark".into());
                break Ending::CutOff;
            }
            Say::Refusal => break Ending::Refusal,
        };
    };
    let provider = provider(request);
    let body = speech.body(provider);
    if !streams {
        return (Reply::json(200, &body), false);
    }
    let mut events = formats::events(provider, body);
    let Some(how) = break_off else {
        return (Reply::events(events, Then::End), false);
    };
    events.truncate(events.len() / 2);
    let (last, then) = match how {
        Break::End => (None, Then::End),
        Break::Cut => (None, Then::Cut),
        Break::Error => (Some(formats::error_event(provider)), Then::End),
        Break::Garbage => (Some("data: {\"cho\n\n".into()), Then::End),
        Break::Flood => (
            Some("data: ".into()),
            Then::Repeat("a".repeat(1 << 20), Duration::ZERO),
        ),
        Break::Silence => (None, Then::Hang),
        Break::Drip => (
            None,
            Then::Repeat(": wait\n\n".into(), Duration::from_millis(20)),
        ),
    };
    events.extend(last);
    (Reply::events(events, then), true)
}
