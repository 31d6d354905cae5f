//! Why a model gave no usable answer, in words that say what to do about it.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use super::Provider;
use super::conversation::{items, text};
use crate::http::{Response, Retry, header, retry_after};
use crate::secrets;
use crate::text::{cut, one_line};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// Another provider may do better.
    Unavailable,
    /// The request or the answer is the trouble, so asking elsewhere would only hide it.
    Unanswered,
    BudgetSpent,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub kind: FailureKind,
    message: String,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: cut(&one_line(&secrets::redact(message.as_ref())), 1_000).into_owned(),
        }
    }

    pub(super) fn unavailable(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Unavailable, message)
    }

    pub(super) fn unanswered(message: impl AsRef<str>) -> Self {
        Self::new(FailureKind::Unanswered, message)
    }

    pub(super) fn refusal(reason: &str) -> Self {
        Self::unanswered(format!(
            "the model refused to answer, or a safety filter blocked it ({reason})"
        ))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

/// Reads a provider's error. All four formats have an `error` object, and some servers send it with a 200.
pub(super) fn classify(provider: &Provider, response: &Response, body: &Value) -> Retry<Failure> {
    let error = &body.get(0).unwrap_or(body)["error"];
    let embedded = error["code"]
        .as_u64()
        .filter(|code| (400..600).contains(code) && response.status().is_success());
    let status = embedded.unwrap_or(response.status().as_u16().into());
    let said = [&error["message"], error, &body["message"]]
        .into_iter()
        .find_map(Value::as_str)
        .unwrap_or("no explanation");
    let said = format!("HTTP {status}: {}", cut(&secrets::redact(said), 400));
    let whole = error.to_string().to_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| whole.contains(sign));

    let out_of_money = [
        "insufficient_quota",
        "credit_balance",
        "credit balance",
        "spend_limit",
        "usage_limit",
        "usage limits",
        "perday",
    ];
    let too_long = [
        "context_length",
        "context_size",
        "context length",
        "context window",
        "prompt is too long",
        "input token count",
    ];
    let no_such_model = [
        "model_not_found",
        "retired",
        "deprecated",
        "does not exist",
        "not a valid model",
    ];
    let is_passing = matches!(status, 408 | 409 | 429 | 500..)
        || mentions(&["server_error", "rate_limit_exceeded", "overloaded"]);
    Retry::Never(
        if status == 401 || mentions(&["api_key_invalid", "invalid_api_key"]) {
            Failure::unavailable(format!(
                "the key in {} was rejected ({said})",
                provider.key_variable()
            ))
        } else if status == 402 || mentions(&out_of_money) {
            Failure::unavailable(format!(
                "the account's quota or credit is exhausted ({said})"
            ))
        } else if is_passing && header(response.headers(), "x-should-retry") != Some("false") {
            let wait = retry_after(response.headers()).or_else(|| retry_delay(error));
            return Retry::Later(
                Failure::unavailable(format!(
                    "the provider is overloaded, limiting requests or down ({said})"
                )),
                wait,
            );
        } else if mentions(&[
            "content_filter",
            "content_policy",
            "bio_policy",
            "policy_violation",
            "invalid_prompt",
        ]) {
            Failure::refusal(&said)
        } else if mentions(&too_long) {
            Failure::unanswered(format!(
                "the prompt is too long for this model; lower the `context` limits or `budget.max_tool_calls` ({said})"
            ))
        } else if (status == 404 && !error.is_null())
            || (whole.contains("model") && mentions(&no_such_model))
        {
            Failure::unavailable(format!("{} ({said})", provider.model_advice()))
        } else if status == 403 {
            Failure::unavailable(format!(
                "the key in {} may not do this ({said})",
                provider.key_variable()
            ))
        } else if error.is_null() {
            not_a_reply(provider, response)
        } else {
            Failure::new(
                if is_passing {
                    FailureKind::Unavailable
                } else {
                    FailureKind::Unanswered
                },
                format!("the request was refused ({said})"),
            )
        },
    )
}

/// The body is not quoted: it could be any server's page.
pub(super) fn not_a_reply(provider: &Provider, response: &Response) -> Failure {
    let what = match response.body().trim_ascii_start().first() {
        None => "an empty body",
        Some(b'<') => "HTML",
        Some(_) => "something other than its API's JSON",
    };
    Failure::unavailable(format!(
        "the server answered HTTP {} with {what}; check {}",
        response.status().as_u16(),
        provider.url_variable()
    ))
}

/// Gemini puts the wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let seconds = items(&error["details"])
        .iter()
        .find_map(|detail| text(&detail["retryDelay"]).strip_suffix('s')?.parse().ok());
    Duration::try_from_secs_f64(seconds?).ok()
}
