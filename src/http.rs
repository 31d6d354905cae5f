//! The one HTTP client and the one retry policy.

use std::fmt;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use http::HeaderMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Url, redirect};

use crate::env;
use crate::error::invalid;

pub type Response = http::Response<Bytes>;

/// A request that got no complete reply.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Broken {
    message: String,
    /// Whether sending it again could help.
    pub transient: bool,
}

impl From<reqwest::Error> for Broken {
    fn from(error: reqwest::Error) -> Self {
        let host = error
            .url()
            .and_then(Url::host_str)
            .unwrap_or("the server")
            .to_owned();
        if error.is_timeout() {
            return Self {
                message: format!("{host} did not answer in time"),
                transient: true,
            };
        }
        let was_sendable = !error.is_builder() && !error.is_redirect();
        let cause = anyhow!(error.without_url()).root_cause().to_string();
        let is_untrusted = cause.contains("certificate");
        let advice = if is_untrusted {
            "; to trust a private authority, set SSL_CERT_FILE"
        } else {
            ""
        };
        Self {
            message: format!("the connection to {host} failed: {cause}{advice}"),
            transient: was_sendable && !is_untrusted,
        }
    }
}

/// The base URL in a variable, without a trailing slash.
pub fn base_url(variable: &str) -> Result<Option<String>> {
    let Some(value) = env::var(variable) else {
        return Ok(None);
    };
    match Url::parse(&value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => {
            Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
        }
        _ => Err(invalid!(
            "{variable} must be a URL that starts with http:// or https://"
        )),
    }
}

/// Any text as one segment of a path, or as one value of a query.
pub fn segment(text: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Sends one request, once, and reads at most `limit` bytes of the reply.
pub async fn exchange(
    request: http::Request<Bytes>,
    timeout: Duration,
    limit: usize,
) -> Result<Response, Broken> {
    let mut request = reqwest::Request::try_from(request)?;
    *request.timeout_mut() = Some(timeout);
    let client = client(request.url()).map_err(|error| Broken {
        message: format!("{error:#}"),
        transient: false,
    })?;
    let mut reply = client.execute(request).await?;
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Broken {
                message: format!("the reply is larger than {} MB", limit >> 20),
                transient: false,
            });
        }
        body.extend_from_slice(&chunk);
    }
    let mut response = Response::new(body.into());
    *response.status_mut() = reply.status();
    *response.headers_mut() = std::mem::take(reply.headers_mut());
    Ok(response)
}

/// Loading the system's root certificates takes milliseconds, so it waits for the first request that needs TLS.
fn client(url: &Url) -> Result<&'static Client> {
    static WITH_TLS: OnceLock<Client> = OnceLock::new();
    static PLAIN: OnceLock<Client> = OnceLock::new();
    let proxies = ["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"];
    let tls = url.scheme() == "https" || proxies.iter().any(|name| env::var(name).is_some());
    let cell = if tls { &WITH_TLS } else { &PLAIN };
    if let Some(client) = cell.get() {
        return Ok(client);
    }
    let builder = Client::builder()
        .user_agent(concat!("skflow/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .tcp_keepalive(Duration::from_secs(30))
        .redirect(redirect::Policy::custom(same_origin_only));
    let builder = if tls {
        builder
    } else {
        builder.tls_certs_only([])
    };
    let client = builder
        .build()
        .context("cannot set up HTTPS; install CA certificates or set SSL_CERT_FILE")?;
    Ok(cell.get_or_init(|| client))
}

/// Vendors' key headers would otherwise follow a redirect to any host.
fn same_origin_only(attempt: redirect::Attempt<'_>) -> redirect::Action {
    let same_origin = attempt
        .previous()
        .iter()
        .all(|earlier| earlier.origin() == attempt.url().origin());
    if same_origin && attempt.previous().len() <= 5 {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

/// A failed attempt, and whether to make another.
pub enum Retry<E> {
    Never(E),
    /// With the wait that the server asked for, if it did.
    Later(E, Option<Duration>),
}

/// Repeats `attempt` after failures that may pass: five tries at most, and no wait that would outlast `patience`.
pub async fn with_retries<T, E: fmt::Display>(
    patience: Duration,
    mut attempt: impl AsyncFnMut() -> Result<T, Retry<E>>,
) -> Result<T, E> {
    let started = Instant::now();
    let mut delays = backoff().build();
    loop {
        let (error, asked) = match attempt().await {
            Ok(value) => return Ok(value),
            Err(Retry::Never(error)) => return Err(error),
            Err(Retry::Later(error, asked)) => (error, asked),
        };
        match delays.next().map(|delay| asked.unwrap_or(delay)) {
            Some(delay) if delay <= patience.saturating_sub(started.elapsed()) => {
                tracing::warn!("{error}; trying again in {:.1} s", delay.as_secs_f64());
                tokio::time::sleep(delay).await;
            }
            _ => return Err(error),
        }
    }
}

/// About 0.1, 0.5, 2.5 and 12.5 seconds: a blip costs little, and an overload gets time to pass.
pub fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_factor(5.0)
        .with_max_times(4)
        .with_jitter()
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

/// The wait that a reply asks for, in milliseconds, in seconds or as a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| header(headers, name)?.parse::<f64>().ok();
    if let Some(seconds) = number("retry-after-ms")
        .map(|millis| millis / 1000.0)
        .or_else(|| number("retry-after"))
    {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    Some(time_until(
        headers,
        DateTime::parse_from_rfc2822(header(headers, "retry-after")?)
            .ok()?
            .to_utc(),
    ))
}

/// How far off a server's `moment` is, by that server's own clock.
pub fn time_until(headers: &HeaderMap, moment: DateTime<Utc>) -> Duration {
    let server_time =
        header(headers, "date").and_then(|date| DateTime::parse_from_rfc2822(date).ok());
    (moment - server_time.map_or_else(Utc::now, |time| time.to_utc()))
        .to_std()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_requested_wait_is_read() {
        let wait = |pairs: &[(&'static str, &str)]| {
            retry_after(
                &pairs
                    .iter()
                    .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
                    .collect(),
            )
        };
        assert_eq!(wait(&[("retry-after", "3")]), Some(Duration::from_secs(3)));
        assert_eq!(
            wait(&[("retry-after", "3"), ("retry-after-ms", "250")]),
            Some(Duration::from_millis(250))
        );
        let dated = [
            ("retry-after", "Sat, 02 Jan 2027 10:00:09 GMT"),
            ("date", "Sat, 02 Jan 2027 10:00:00 GMT"),
        ];
        assert_eq!(wait(&dated), Some(Duration::from_secs(9)));
        assert_eq!(wait(&[("retry-after", "-1")]), None);
    }
}
