//! Sending one request, once.

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use reqwest::{Client, Url, redirect};

use super::retry::Retry;
use crate::env;

pub(super) const REDIRECT_LIMIT: usize = 5;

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
    /// Whether to try again, with `error` as the caller's words for this.
    pub fn verdict<E>(&self, error: E) -> Retry<E> {
        if self.transient {
            Retry::Later(error, None)
        } else {
            Retry::Never(error)
        }
    }

    fn late(host: &str) -> Self {
        Self {
            message: format!("{host} did not answer in time"),
            transient: true,
        }
    }

    pub(super) fn lasting(message: String) -> Self {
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
    pub(super) reply: reqwest::Response,
    /// How long to wait for each piece of the body.
    pub silence: Duration,
}

impl Incoming {
    pub(super) async fn of(request: reqwest::Request, silence: Duration) -> Result<Self, Broken> {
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
    let mut builder = Client::builder()
        .user_agent(concat!("skflow/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(15))
        .tcp_keepalive(Duration::from_secs(30))
        .redirect(redirect::Policy::custom(same_origin_only));
    if !tls {
        builder = builder.tls_certs_only([]);
    }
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
    // A job's log needs no token, even where the server keeps it at the API's own origin. So that
    // redirect is left to `download`, which sends none.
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
