//! The one HTTP client and the one retry policy.

use std::fmt;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use backon::{BackoffBuilder, ExponentialBuilder};
use bytes::Bytes;
use chrono::{DateTime, Utc};
use http::{HeaderMap, Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Client, Url, redirect};

use crate::env;
use crate::error::invalid;

const REDIRECT_LIMIT: usize = 5;

pub type Response = http::Response<Bytes>;

/// A request that got no complete reply.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Broken {
    message: String,
    /// Whether sending it again could help.
    pub transient: bool,
}

impl Broken {
    fn late(host: &str) -> Self {
        Self {
            message: format!("{host} did not answer in time"),
            transient: true,
        }
    }

    fn lasting(message: String) -> Self {
        Self {
            message,
            transient: false,
        }
    }
}

impl From<reqwest::Error> for Broken {
    fn from(error: reqwest::Error) -> Self {
        let host = error.url().map_or("the server", host).to_owned();
        if error.is_timeout() {
            return Self::late(&host);
        }
        let was_sendable = !error.is_builder() && !error.is_redirect();
        let cause = anyhow!(error.without_url()).root_cause().to_string();
        let message = format!("the connection to {host} failed: {cause}");
        if cause.contains("certificate") {
            let advice = "to trust a private authority, set SSL_CERT_FILE";
            return Self::lasting(format!("{message}; {advice}"));
        }
        Self {
            message,
            transient: was_sendable,
        }
    }
}

fn host(url: &Url) -> &str {
    url.host_str().unwrap_or("the server")
}

/// The base URL in a variable, without a trailing slash.
pub fn base_url(variable: &str) -> Result<Option<String>> {
    let Some(value) = env::var(variable) else {
        return Ok(None);
    };
    let url = parse_base_url(variable, &value)?;
    Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
}

pub fn parse_base_url(variable: &str, value: &str) -> Result<Url> {
    match Url::parse(value) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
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
    let mut incoming = Incoming::of(request, timeout).await?;
    let mut response = Response::new(incoming.whole(limit).await?.into());
    *response.status_mut() = incoming.status();
    *response.headers_mut() = std::mem::take(incoming.reply.headers_mut());
    Ok(response)
}

/// Sends one request, once. The reply may take any time, but may not pause for `silence`.
pub async fn open(request: http::Request<Bytes>, silence: Duration) -> Result<Incoming, Broken> {
    Incoming::of(request.try_into()?, silence).await
}

/// A reply whose body has yet to be read.
pub struct Incoming {
    reply: reqwest::Response,
    /// How long to wait for each piece of the body.
    pub silence: Duration,
}

impl Incoming {
    async fn of(request: reqwest::Request, silence: Duration) -> Result<Self, Broken> {
        let url = request.url().clone();
        let client = client(&url).map_err(|error| Broken::lasting(format!("{error:#}")))?;
        match tokio::time::timeout(silence, client.execute(request)).await {
            Ok(reply) => Ok(Self {
                reply: reply?,
                silence,
            }),
            Err(_) => Err(Broken::late(host(&url))),
        }
    }

    pub fn status(&self) -> StatusCode {
        self.reply.status()
    }

    pub fn headers(&self) -> &HeaderMap {
        self.reply.headers()
    }

    /// The next piece of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Broken> {
        match tokio::time::timeout(self.silence, self.reply.chunk()).await {
            Ok(chunk) => Ok(chunk?),
            Err(_) => Err(Broken::late(host(self.reply.url()))),
        }
    }

    /// The rest of the body, which may have at most `limit` bytes.
    pub async fn whole(&mut self, limit: usize) -> Result<Vec<u8>, Broken> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if body.len() + chunk.len() > limit {
                let message = format!("the reply is larger than {} MB", limit >> 20);
                return Err(Broken::lasting(message));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }
}

/// The most that one download may take, with all its redirects and tries.
#[derive(Clone, Copy)]
pub struct DownloadLimits {
    pub bytes: usize,
    pub time: Duration,
}

/// Why a file could not be had. It never holds the address, which may be signed.
#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("the server answered {0}")]
    Refused(u16),
    #[error("it is larger than {} MB", .0 >> 20)]
    TooLarge(usize),
    #[error("it did not arrive within {} s", .0.as_secs())]
    TooSlow(Duration),
    #[error("its address leads to a place that skflow does not download from")]
    Elsewhere,
    #[error(transparent)]
    Broken(#[from] Broken),
    #[error("it cannot be stored: {0}")]
    Unstored(#[from] io::Error),
}

/// Writes a file from GitHub's storage into `sink`, and sends no credential. `is_allowed` is asked
/// about `url`, and about each redirect to another origin.
pub async fn download(
    url: &Url,
    limits: DownloadLimits,
    is_allowed: impl Fn(&Url) -> bool,
    sink: &mut impl Write,
) -> Result<(), DownloadError> {
    let transfer = async {
        let mut file =
            with_retries(limits.time, async || find_file(url, &is_allowed).await).await?;
        let announced = file.reply.content_length().unwrap_or(0);
        if announced > limits.bytes as u64 {
            return Err(DownloadError::TooLarge(limits.bytes));
        }
        let mut size = 0;
        while let Some(chunk) = file.chunk().await? {
            size += chunk.len();
            if size > limits.bytes {
                return Err(DownloadError::TooLarge(limits.bytes));
            }
            sink.write_all(&chunk)?;
        }
        Ok(())
    };
    match tokio::time::timeout(limits.time, transfer).await {
        Ok(result) => result,
        Err(_) => Err(DownloadError::TooSlow(limits.time)),
    }
}

/// Follows redirects up to the reply that has the file.
async fn find_file(
    url: &Url,
    is_allowed: &impl Fn(&Url) -> bool,
) -> Result<Incoming, Retry<DownloadError>> {
    let silence = github_timeout()
        .map_err(|error| Retry::Never(Broken::lasting(error.to_string()).into()))?;
    let mut url = url.clone();
    for _ in 0..=REDIRECT_LIMIT {
        if !is_allowed(&url) {
            break;
        }
        let request = reqwest::Request::new(Method::GET, url);
        let incoming = match Incoming::of(request, silence).await {
            Ok(incoming) => incoming,
            Err(broken) if broken.transient => return Err(Retry::Later(broken.into(), None)),
            Err(broken) => return Err(Retry::Never(broken.into())),
        };
        let status = incoming.status();
        if status.is_success() {
            return Ok(incoming);
        }
        let refused = DownloadError::Refused(status.as_u16());
        let asked_wait = retry_after(incoming.headers());
        if status.is_server_error() || asked_wait.is_some() {
            return Err(Retry::Later(refused, asked_wait));
        }
        let location = header(incoming.headers(), "location");
        match location.map(|location| incoming.reply.url().join(location)) {
            Some(Ok(next)) if status.is_redirection() => url = next,
            _ => return Err(Retry::Never(refused)),
        }
    }
    Err(Retry::Never(DownloadError::Elsewhere))
}

/// How long GitHub, or its storage, may keep a request waiting.
pub fn github_timeout() -> Result<Duration> {
    env::seconds("SKFLOW_GITHUB_TIMEOUT", 30)
}

/// Loading the system's root certificates takes milliseconds, so it waits for the first request
/// that needs TLS.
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
    // A server may keep its jobs' logs at the API's own origin, and they need no token either.
    let leads_to_log = attempt.status() == StatusCode::FOUND
        && attempt
            .previous()
            .iter()
            .any(|it| it.path().ends_with("/logs"));
    if same_origin && !leads_to_log && attempt.previous().len() <= REDIRECT_LIMIT {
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

/// How long to go on after the first failure. No wait is begun that was asked to outlast it.
#[derive(Clone, Copy)]
pub enum Patience {
    FiveTriesWithin(Duration),
    /// For when giving up would waste work that is paid for.
    AllOf(Duration),
}

impl Patience {
    /// The wait after the failure with this number, from 1, or `None` to give up.
    fn wait(self, failure: usize, elapsed: Duration, asked: Option<Duration>) -> Option<Duration> {
        let (Self::FiveTriesWithin(limit) | Self::AllOf(limit)) = self;
        let left = limit.checked_sub(elapsed)?;
        let wait = match (backoff().build().nth(failure - 1), self) {
            (Some(delay), Self::FiveTriesWithin(_)) => asked.unwrap_or(delay),
            (Some(delay), Self::AllOf(_)) => asked.unwrap_or(delay.min(left)),
            (None, Self::FiveTriesWithin(_)) => return None,
            // A server that keeps asking for no wait must not get a flood of requests.
            (None, Self::AllOf(_)) => {
                let seconds = (1 << (failure - 5).min(5)).min(30);
                let delay = Duration::from_secs(seconds).min(left);
                delay.max(asked.unwrap_or_default())
            }
        };
        if wait <= left { Some(wait) } else { None }
    }

    /// Repeats `attempt` after failures that may pass.
    pub async fn retry<T, E: fmt::Display>(
        self,
        mut attempt: impl AsyncFnMut() -> Result<T, Retry<E>>,
    ) -> Result<T, E> {
        let mut first_failure = None;
        let mut failures = 0;
        loop {
            let (error, asked) = match attempt().await {
                Ok(value) => return Ok(value),
                Err(Retry::Never(error)) => return Err(error),
                Err(Retry::Later(error, asked)) => (error, asked),
            };
            failures += 1;
            let elapsed = first_failure.get_or_insert_with(Instant::now).elapsed();
            let Some(wait) = self.wait(failures, elapsed, asked) else {
                return Err(error);
            };
            tracing::warn!("{error}; trying again in {:.1} s", wait.as_secs_f64());
            tokio::time::sleep(wait).await;
        }
    }
}

/// Repeats `attempt` after failures that may pass: five tries at most, within `patience`.
pub async fn with_retries<T, E: fmt::Display>(
    patience: Duration,
    attempt: impl AsyncFnMut() -> Result<T, Retry<E>>,
) -> Result<T, E> {
    Patience::FiveTriesWithin(patience).retry(attempt).await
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
    if let Some(millis) = header(headers, "retry-after-ms")
        && let Ok(millis) = millis.parse::<f64>()
    {
        return Duration::try_from_secs_f64(millis / 1000.0).ok();
    }
    let asked = header(headers, "retry-after")?;
    if let Ok(seconds) = asked.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let moment = DateTime::parse_from_rfc2822(asked).ok()?;
    Some(time_until(headers, moment.to_utc()))
}

/// How far off a server's `moment` is, by that server's own clock.
pub fn time_until(headers: &HeaderMap, moment: DateTime<Utc>) -> Duration {
    let now = match header(headers, "date").map(DateTime::parse_from_rfc2822) {
        Some(Ok(server_time)) => server_time.to_utc(),
        _ => Utc::now(),
    };
    (moment - now).to_std().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many tries a server that always fails gets, and when the last one is made.
    fn tries(patience: Patience, asked: Option<Duration>) -> (usize, Duration) {
        let mut elapsed = Duration::ZERO;
        let mut tries = 1;
        // Each try takes a moment.
        while let Some(wait) = patience.wait(tries, elapsed, asked) {
            elapsed += wait + Duration::from_millis(1);
            tries += 1;
        }
        (tries, elapsed)
    }

    #[test]
    fn full_patience_lasts_its_whole_time_with_few_requests() {
        let minutes = Duration::from_secs(300);
        for asked in [None, Some(Duration::ZERO), Some(Duration::from_secs(1))] {
            let (count, last) = tries(Patience::AllOf(minutes), asked);
            assert_eq!(last.as_secs(), 300);
            assert!(count < 25, "{count}");
            assert_eq!(tries(Patience::FiveTriesWithin(minutes), asked).0, 5);
        }
        let an_hour = Some(Duration::from_secs(3_600));
        assert_eq!(tries(Patience::AllOf(minutes), an_hour).0, 1);
    }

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
