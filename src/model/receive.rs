//! Sending one request, and reading its reply as one JSON body, whether it streams or comes whole.

use std::num::NonZeroUsize;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode};
use serde_json::Value;
use sse_core::{SseDecoder, SseEvent};

use super::json::{BYTE_LIMIT, Parser, Size, VALUE_LIMIT};
use super::rejection::{Rejection, classify, is_error, passing};
use super::wire::Flow;
use super::{Failure, Provider};
use crate::env;
use crate::http::{self as client, Broken, Incoming, Retry, header};

/// How long failures that may pass are retried.
pub(super) const RETRY_TIME: Duration = Duration::from_secs(300);
/// How long to wait for the usage, once the model has finished.
const WAIT_FOR_USAGE: Duration = Duration::from_secs(30);
/// An event for each token takes a few hundred bytes, so a stream is much larger than its reply.
const STREAM_BYTES_PER_TOKEN: usize = 1_000;
/// The growing reply is measured after every so many bytes of the stream.
const MEASURE_EVERY: usize = 32 << 10;

pub(super) type Received<T> = Result<T, Retry<Rejection>>;

pub(super) async fn send(
    provider: &Provider,
    method: Method,
    target: &str,
    body: Bytes,
) -> Received<Incoming> {
    let incoming = send_once(provider, method.clone(), target, body.clone()).await?;
    // A token can be revoked, or end sooner than it said.
    if incoming.status() == StatusCode::UNAUTHORIZED && provider.endpoint.credential.renew().await {
        return send_once(provider, method, target, body).await;
    }
    Ok(incoming)
}

async fn send_once(
    provider: &Provider,
    method: Method,
    target: &str,
    body: Bytes,
) -> Received<Incoming> {
    let silence = env::seconds("SKFLOW_MODEL_TIMEOUT", 600)
        .map_err(|error| lasting(Failure::unanswered(error.to_string())))?;
    let endpoint = &provider.endpoint;
    let mut request = endpoint
        .request(method, target, provider.wire.headers(), body)
        .map_err(lasting)?;
    match endpoint.credential.add_to(&mut request).await {
        Ok(()) => {}
        Err(Retry::Never(failure)) => return Err(lasting(failure)),
        Err(Retry::Later(failure, wait)) => return Err(Retry::Later(failure.into(), wait)),
    }
    let incoming = client::open(request, silence).await;
    incoming.map_err(|error| broken(provider, error))
}

pub(super) fn is_stream(incoming: &Incoming) -> bool {
    let content_type = header(incoming.headers(), "content-type").unwrap_or_default();
    incoming.status().is_success() && content_type.starts_with("text/event-stream")
}

/// Reads a body that is no stream. An error in it is the result.
pub(super) async fn whole(provider: &Provider, incoming: &mut Incoming) -> Received<Value> {
    let bytes = incoming.whole(BYTE_LIMIT).await;
    let bytes = bytes.map_err(|error| broken(provider, error))?;
    let status = incoming.status();
    let mut parser = Parser::default();
    let body = parser.parse(&bytes).unwrap_or_default();
    // Gemini wraps the errors of its streaming method in a list.
    let first = body.get(0).unwrap_or(&body);
    if !status.is_success() || is_error(first) {
        return Err(classify(provider, status, incoming.headers(), first));
    }
    match body {
        Value::Object(_) => return Ok(body),
        // Gemini's stream comes so if a gateway has dropped `alt=sse`.
        Value::Array(events) if !events.is_empty() => {
            let mut folded = Value::Null;
            for event in events {
                add_event(provider, incoming, &mut folded, event)?;
            }
            return Ok(folded);
        }
        _ => {}
    }
    match bytes.trim_ascii_start().first() {
        None => Err(not_a_reply(provider, "an empty body")),
        Some(b'<') => Err(not_a_reply(provider, "HTML")),
        Some(_) if parser.is_over_limit() => Err(too_large()),
        Some(_) => Err(not_a_reply(provider, "something other than its API's JSON")),
    }
}

/// Folds a stream into `body`, which keeps what has come if the stream fails.
pub(super) async fn stream(
    provider: &Provider,
    incoming: &mut Incoming,
    cap: u32,
    body: &mut Value,
) -> Received<()> {
    let mut decoder = SseDecoder::with_limit(const { NonZeroUsize::new(BYTE_LIMIT).unwrap() });
    let stream_limit = BYTE_LIMIT + cap as usize * STREAM_BYTES_PER_TOKEN;
    let mut streamed = 0;
    let mut unmeasured = 0;
    let mut is_complete = false;
    let mut is_open = true;
    while is_open {
        let mut chunk = match incoming.chunk().await {
            Ok(Some(chunk)) => chunk,
            // Some servers leave out the empty line after their last event.
            Ok(None) => {
                is_open = false;
                Bytes::from_static(b"\n\n")
            }
            Err(_) if is_complete => return Ok(()),
            Err(error) => return Err(interrupted(incoming, &error.to_string())),
        };
        streamed += chunk.len();
        if streamed > stream_limit {
            let message = "the reply goes on and on, far past its cap";
            return Err(lasting(Failure::unavailable(message)));
        }
        while let Some(event) = decoder.next(&mut chunk) {
            let SseEvent::Message(event) = event.map_err(|_| too_large())? else {
                continue;
            };
            unmeasured += event.data.len();
            let flow = add_data(provider, incoming, body, event.data)?;
            if unmeasured >= MEASURE_EVERY {
                unmeasured = 0;
                check_size(body)?;
            }
            match flow {
                Flow::Open => {}
                Flow::Complete => {
                    is_complete = true;
                    incoming.silence = incoming.silence.min(WAIT_FOR_USAGE);
                }
                Flow::Closed if body.is_null() => {
                    return Err(interrupted(incoming, "it was empty"));
                }
                Flow::Closed => return Ok(()),
            }
        }
    }
    if is_complete {
        Ok(())
    } else {
        Err(interrupted(incoming, "the server closed it"))
    }
}

fn add_data(
    provider: &Provider,
    incoming: &Incoming,
    body: &mut Value,
    data: String,
) -> Received<Flow> {
    match data.trim() {
        "" => return Ok(Flow::Open),
        "[DONE]" => return Ok(provider.wire.after_done_mark()),
        _ => {}
    }
    let mut parser = Parser::default();
    let event = match parser.parse(data.as_bytes()) {
        Ok(event) => event,
        Err(_) if parser.is_over_limit() => return Err(too_large()),
        Err(_) => return Err(interrupted(incoming, "an event is not JSON")),
    };
    // An event may be megabytes long, and folding it makes another copy.
    drop(data);
    add_event(provider, incoming, body, event)
}

fn add_event(
    provider: &Provider,
    incoming: &Incoming,
    body: &mut Value,
    event: Value,
) -> Received<Flow> {
    let rejection =
        |error: &Value| classify(provider, incoming.status(), incoming.headers(), error);
    if is_error(&event) {
        return Err(rejection(&event));
    }
    let Ok(flow) = provider.wire.fold(body, event) else {
        return Err(interrupted(incoming, "an event does not fit the API"));
    };
    if is_error(body) {
        return Err(rejection(body));
    }
    Ok(flow)
}

fn check_size(body: &Value) -> Received<()> {
    let size = Size::of(body);
    if size.bytes > BYTE_LIMIT || size.values > VALUE_LIMIT {
        return Err(too_large());
    }
    Ok(())
}

pub(super) fn lasting(failure: Failure) -> Retry<Rejection> {
    Retry::Never(failure.into())
}

/// The body is not quoted, since it could be any server's page.
pub(super) fn not_a_reply(provider: &Provider, what: &str) -> Retry<Rejection> {
    let variable = &provider.endpoint.address_variables;
    lasting(Failure::unavailable(format!(
        "the server answered with {what}; check {variable}"
    )))
}

fn too_large() -> Retry<Rejection> {
    lasting(Failure::unavailable(format!(
        "the reply is larger than {} MB, or has more than {VALUE_LIMIT} JSON values",
        BYTE_LIMIT >> 20
    )))
}

fn interrupted(incoming: &Incoming, reason: &str) -> Retry<Rejection> {
    let failure = Failure::unavailable(format!("the reply broke off ({reason})"));
    passing(failure, incoming.headers())
}

fn broken(provider: &Provider, error: Broken) -> Retry<Rejection> {
    let failure = Failure::unavailable(provider.with_address_advice(error.to_string()));
    error.verdict(failure.into())
}
