//! Reading a provider's error: whether it may pass, whether another request could do, and what to
//! tell a person. Servers share no codes, so most of this goes by their words.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use regex::Regex;
use serde_json::Value;

use super::feature::Feature;
use super::json::{items, text};
use super::{Failure, Provider};
use crate::http::{Retry, header, retry_after};
use crate::secrets;
use crate::text::cut;

const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
const BAD_AWS_KEYS: &[&str] = &["security token", "signature", "token has expired"];
const OUT_OF_MONEY: &[&str] = &[
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "usage_limit",
    "usage limits",
    "perday",
    "billing_error",
    "arrearage",
];
const ACCOUNT_BARRED: &[&str] = &[
    "on_hold",
    "account_deactivated",
    "billing_not_active",
    "organization has been disabled",
    "cmek_key_disabled",
    "failed_precondition",
];
const TOO_LONG: &[&str] = &[
    "context_length",
    "context_size",
    "context length",
    "context size",
    "context window",
    "context limit",
    "max_model_len",
    "prompt is too long",
    "input is too long",
    "input token count",
    "number of tokens allowed",
    "range of input length",
    "request_too_large",
];
const CAP_FIELDS: &[&str] = &[
    "max_tokens",
    "max_output_tokens",
    "max_completion_tokens",
    "maxoutputtokens",
];
const PASSING: &[&str] = &["server_error", "rate_limit", "overloaded"];
const FILTERED: &[&str] = &[
    "content_filter",
    "content_policy",
    "bio_policy",
    "policy_violation",
    "invalid_prompt",
    "data_inspection_failed",
];

/// A request that brought no reply from the model.
#[derive(Debug, thiserror::Error)]
#[error("{failure}")]
pub(super) struct Rejection {
    pub cause: Cause,
    /// How the turn ends if nothing can be done about the cause.
    pub failure: Failure,
}

#[derive(Debug, PartialEq)]
pub(super) enum Cause {
    TooLong {
        /// In tokens, if the server states it.
        window: Option<u64>,
        /// Whether the server counted the output cap against the window.
        counts_cap: bool,
    },
    /// The output cap is too high. One of these numbers may be the limit.
    Cap {
        numbers: Vec<u32>,
    },
    Features(Vec<Feature>),
    Other,
}

impl From<Failure> for Rejection {
    fn from(failure: Failure) -> Self {
        Self {
            cause: Cause::Other,
            failure,
        }
    }
}

/// Whether a body or an event reports an error. Some come with HTTP 200.
pub(super) fn is_error(body: &Value) -> bool {
    !body["error"].is_null() || body["type"] == "error" || body["object"] == "error"
}

/// Tries again after `failure` unless the server has said not to.
pub(super) fn passing(failure: Failure, headers: &HeaderMap) -> Retry<Rejection> {
    if header(headers, "x-should-retry") == Some("false") {
        return Retry::Never(failure.into());
    }
    Retry::Later(failure.into(), retry_after(headers))
}

pub(super) fn classify(
    provider: &Provider,
    status: StatusCode,
    headers: &HeaderMap,
    body: &Value,
) -> Retry<Rejection> {
    let error = ServerError::new(status, body);
    if let Some(failure) = error.of_the_account(provider) {
        return Retry::Never(failure.into());
    }
    if let Some(rejection) = error.of_the_request() {
        return Retry::Never(rejection);
    }
    if error.contains(FILTERED) {
        return Retry::Never(Failure::refusal(&error.summary).into());
    }
    if error.may_pass() || header(headers, "x-should-retry") == Some("true") {
        let failure = Failure::unavailable(format!(
            "the provider is overloaded, limiting requests or down ({})",
            error.summary
        ));
        return match passing(failure, headers) {
            Retry::Later(rejection, None) => Retry::Later(rejection, error.wait),
            verdict => verdict,
        };
    }
    Retry::Never(error.lasting(provider).into())
}

struct ServerError {
    status: u16,
    /// For people: the status and the server's message.
    summary: String,
    /// For matching: the start of the whole error, in lower case and without quotes.
    words: String,
    has_error_field: bool,
    /// Gemini puts the wait in the body.
    wait: Option<Duration>,
}

impl ServerError {
    fn new(status: StatusCode, body: &Value) -> Self {
        let has_error_field = !body["error"].is_null();
        let error = if has_error_field {
            &body["error"]
        } else {
            body
        };
        let status = match error["code"].as_u64() {
            Some(code @ 400..600) if status.is_success() => code as u16,
            _ => status.as_u16(),
        };
        let message = message(error).or_else(|| message(body));
        let message = secrets::redact(message.as_deref().unwrap_or("no explanation"));
        let message = cut(&message, 400);
        let words = format!("{message} {}", cut(&error.to_string(), 4_000));
        let wait = items(&error["details"]).iter().find_map(|detail| {
            let seconds = text(&detail["retryDelay"]).strip_suffix('s')?;
            Duration::try_from_secs_f64(seconds.parse().ok()?).ok()
        });
        Self {
            status,
            summary: format!("HTTP {status}: {message}"),
            words: words.to_lowercase().replace(['"', '\'', '`', '\\'], ""),
            has_error_field,
            wait,
        }
    }

    fn contains(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.words.contains(sign))
    }

    /// As whole words, so that `upstream` does not name `stream`.
    fn names(&self, signs: &[&str]) -> bool {
        let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
        signs.iter().any(|sign| {
            self.words.match_indices(sign).any(|(at, _)| {
                !self.words[..at].ends_with(is_in_word)
                    && !self.words[at + sign.len()..].starts_with(is_in_word)
            })
        })
    }

    fn of_the_account(&self, provider: &Provider) -> Option<Failure> {
        let is_bad_for_aws = self.status == 403 && self.contains(BAD_AWS_KEYS);
        let trouble = if self.status == 401 || self.contains(BAD_KEY) || is_bad_for_aws {
            provider.with_address_advice(provider.endpoint.credential.rejected())
        } else if self.status == 402 || self.contains(OUT_OF_MONEY) {
            "the account's quota or credit is exhausted".to_owned()
        } else if self.contains(ACCOUNT_BARRED) {
            provider
                .with_address_advice("the account is on hold, or may not use this API".to_owned())
        } else {
            return None;
        };
        Some(Failure::unavailable(format!(
            "{trouble} ({})",
            self.summary
        )))
    }

    /// Trouble that a changed request may not have.
    fn of_the_request(&self) -> Option<Rejection> {
        if self.is_too_long() {
            let cause = Cause::TooLong {
                window: self.stated_window(),
                counts_cap: self.names(CAP_FIELDS)
                    || self.contains(&["in the completion", "output tokens", "in the output"]),
            };
            return Some(Rejection {
                cause,
                failure: Failure::too_long(&self.summary),
            });
        }
        let mut features = Feature::ALL.to_vec();
        features.retain(|feature| self.names(feature.signs()));
        // A server without tools says so under any status. Other features count only if the status
        // blames the request, since an outage's message may name them by chance.
        let is_about_request = matches!(self.status, 400 | 404 | 422 | 501);
        let cause = if features.contains(&Feature::Tools) {
            Cause::Features(vec![Feature::Tools])
        } else if !is_about_request {
            return None;
        } else if self.names(CAP_FIELDS) && !features.contains(&Feature::OldCapField) {
            let numbers = self.summary.split(|c: char| !c.is_ascii_digit());
            Cause::Cap {
                numbers: numbers.filter_map(|digits| digits.parse().ok()).collect(),
            }
        } else if !features.is_empty() && !self.contains(FILTERED) && self.status != 404 {
            Cause::Features(features)
        } else {
            return None;
        };
        Some(Rejection {
            cause,
            failure: self.refused(),
        })
    }

    fn is_too_long(&self) -> bool {
        match self.status {
            413 => true,
            // A request that is larger than a whole minute's quota never passes.
            429 => self.contains(&["request too large"]),
            _ => self.contains(TOO_LONG),
        }
    }

    fn stated_window(&self) -> Option<u64> {
        let pattern = r"(?:maximum context length is |n_ctx:|tokens > |tokens allowed \()(\d{3,})";
        let found = Regex::new(pattern).ok()?.captures(&self.words)?;
        found[1].parse().ok()
    }

    fn may_pass(&self) -> bool {
        match self.status {
            // How llama.cpp and Ollama say that a model has no vision.
            500 if self.contains(&["image input"]) => false,
            408 | 409 | 429 | 500.. => true,
            // The server had accepted the request, and then failed.
            200..300 => !self.contains(&["invalid_", "not_found", "permission"]),
            _ => self.contains(PASSING),
        }
    }

    fn lasting(&self, provider: &Provider) -> Failure {
        let trouble = if self.is_about_the_model(&provider.model) {
            provider.model_advice()
        } else if self.status == 403 {
            let credential = provider.endpoint.credential.name();
            provider.with_address_advice(format!("{credential} may not do this"))
        } else if matches!(self.status, 300..400 | 404 | 405) {
            format!(
                "the API is not there; check {}",
                provider.endpoint.address_variables
            )
        } else {
            return self.refused();
        };
        Failure::unavailable(format!("{trouble} ({})", self.summary))
    }

    /// It is the model that must be gone, and not a parameter that "is deprecated for this model".
    fn is_about_the_model(&self, model: &str) -> bool {
        if self.status == 404 && (self.has_error_field || self.contains(&["model"])) {
            return true;
        }
        for subject in ["model", &model.to_lowercase()] {
            for verb in ["is", "was", "has been"] {
                for fate in ["retired", "deprecated", "decommissioned"] {
                    if self.words.contains(&format!("{subject} {verb} {fate}")) {
                        return true;
                    }
                }
            }
            if self.words.contains(&format!("{subject} does not exist")) {
                return true;
            }
        }
        self.contains(&[
            "model_not_found",
            "not a valid model",
            "invalid_model",
            "model not exist",
            "model identifier is invalid",
            "unknown_model",
        ])
    }

    fn refused(&self) -> Failure {
        Failure::unanswered(format!("the request was refused ({})", self.summary))
    }
}

fn message(error: &Value) -> Option<String> {
    // OpenRouter's own message only says that a provider failed, and `raw` has that one's words.
    let places = [
        &error["metadata"]["raw"],
        &error["message"],
        &error["Message"],
        &error["detail"],
    ];
    match places.into_iter().find(|place| !place.is_null()) {
        Some(Value::String(message)) => Some(message.clone()),
        Some(structured) => Some(structured.to_string()),
        None => error.as_str().map(str::to_owned),
    }
}
