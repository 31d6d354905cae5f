//! What GitHub's refusals mean, and which of them may pass.

use std::time::Duration;

use anyhow::anyhow;
use chrono::DateTime;
use http::{HeaderMap, StatusCode};
use serde::Deserialize;

use crate::http::{Retry, header, retry_after, time_until};
use crate::{secrets, text};

pub(super) const API_VERSION: &str = "2022-11-28";
/// What GitHub asks for when a rate limit names no wait.
const RATE_LIMIT_WAIT: Duration = Duration::from_secs(60);

/// GitHub's refusal of a request.
#[derive(Debug, thiserror::Error)]
#[error("GitHub answered {status} to {request}: {message}{}", self.advice())]
pub struct ApiError {
    pub status: u16,
    pub message: String,
    request: String,
}

impl ApiError {
    /// The HTTP status behind an error, if there is one.
    pub fn status_of(error: &anyhow::Error) -> Option<u16> {
        error.downcast_ref::<Self>().map(|error| error.status)
    }

    /// Many causes share one status, and only GitHub's words tell them apart.
    pub fn says(error: &anyhow::Error, words: &str) -> bool {
        error
            .downcast_ref::<Self>()
            .is_some_and(|error| error.message.contains(words))
    }

    /// Whether the token lacks a permission for this request, or the server lacks its API.
    pub fn is_out_of_reach(error: &anyhow::Error) -> bool {
        let is_refused = matches!(Self::status_of(error), Some(403 | 404));
        Self::says(error, "Resource not accessible")
            || (is_refused && !Self::says(error, "rate limit"))
    }

    fn advice(&self) -> &'static str {
        if self.message.starts_with("Resource not accessible") {
            " (check the workflow's `permissions`)"
        } else {
            ""
        }
    }
}

/// Says what was left out because of `error`, and names the cure. `permission` is such as
/// `actions: read`.
pub fn left_out(what: &str, permission: &str, error: &anyhow::Error) -> String {
    let is_graphql = error
        .downcast_ref::<ApiError>()
        .is_some_and(|error| error.request.ends_with("/graphql"));
    if is_graphql && ApiError::status_of(error) == Some(404) {
        format!("{what}: this server has no GraphQL API at GITHUB_GRAPHQL_URL.")
    } else if ApiError::is_out_of_reach(error) {
        format!("{what}: give skflow's token the permission `{permission}`.")
    } else {
        format!("{what}: {error:#}.")
    }
}

/// The part of a reply that says what went wrong. GraphQL sends it with the status 200.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ErrorBody {
    message: Option<String>,
    errors: Vec<Cause>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Cause {
    Text(String),
    Object {
        message: Option<String>,
        field: Option<String>,
        code: Option<String>,
    },
}

impl ErrorBody {
    /// A proxy's error page is no JSON, and then the status is all that is known.
    pub(super) fn read(body: &[u8]) -> Self {
        serde_json::from_slice(body).unwrap_or_default()
    }

    pub(super) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    fn words(self, status: StatusCode) -> String {
        let mut parts: Vec<String> = self.message.into_iter().collect();
        for cause in self.errors {
            match cause {
                Cause::Text(text)
                | Cause::Object {
                    message: Some(text),
                    ..
                } => parts.push(text),
                Cause::Object {
                    field: Some(field),
                    code: Some(code),
                    ..
                } => {
                    parts.push(format!("{field} is {code}"));
                }
                Cause::Object { code, .. } => parts.extend(code),
            }
        }
        if parts.is_empty() {
            parts.extend(status.canonical_reason().map(String::from));
        }
        text::cut(&secrets::redact(&parts.join(": ")), 500).into_owned()
    }

    /// The error for a `request` that was refused, and whether to send it again.
    pub(super) fn into_error(
        self,
        request: &str,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Retry<anyhow::Error> {
        let message = self.words(status);
        let lower_case = message.to_lowercase();
        // Callers take a 410 for a deleted issue or an expired log, but a retired API version gets it too.
        if status == StatusCode::GONE
            && !request.ends_with("/logs")
            && !lower_case.contains("deleted")
            && !lower_case.contains("disabled")
        {
            return Retry::Never(anyhow!(
                "GitHub answered 410 to {request}: {message} (if it has retired the API version \
                 {API_VERSION}, upgrade skflow)"
            ));
        }
        let asked_wait = retry_after(headers);
        let limit_wait = asked_wait.or_else(|| time_until_new_quota(headers));
        let is_rate_limit = match status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => limit_wait.is_some() || lower_case.contains("rate limit"),
            StatusCode::OK => lower_case.contains("rate limit"),
            _ => false,
        };
        let error = ApiError {
            status: status.as_u16(),
            message,
            request: request.to_owned(),
        };
        if is_rate_limit {
            Retry::Later(error.into(), Some(limit_wait.unwrap_or(RATE_LIMIT_WAIT)))
        } else if status.is_server_error() {
            Retry::Later(error.into(), asked_wait)
        } else {
            Retry::Never(error.into())
        }
    }
}

/// `None` unless the hour's quota is used up.
fn time_until_new_quota(headers: &HeaderMap) -> Option<Duration> {
    if header(headers, "x-ratelimit-remaining")? != "0" {
        return None;
    }
    let reset = DateTime::from_timestamp(header(headers, "x-ratelimit-reset")?.parse().ok()?, 0)?;
    Some(time_until(headers, reset) + Duration::from_secs(1))
}
