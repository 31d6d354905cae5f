//! Requests to GitHub's API: octocrab on skflow's own HTTP client, with retries that never double a create.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use chrono::DateTime;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT, HeaderName};
use http::{HeaderValue, Method, StatusCode, Uri};
use http_body_util::{BodyExt, Full};
use octocrab::service::middleware::auth_header::AuthHeaderLayer;
use octocrab::service::middleware::extra_headers::ExtraHeadersLayer;
use octocrab::{AuthState, FromResponse, OctoBody, Octocrab, OctocrabBuilder, Page};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tower::BoxError;

use crate::error::invalid;
use crate::http::{
    Broken, Retry, base_url, exchange, header, retry_after, time_until, with_retries,
};
use crate::{env, secrets, text};

const PATIENCE: Duration = Duration::from_secs(300);
const REPLY_LIMIT: usize = 50 << 20;
const PAGES_AT_ONCE: usize = 12;

type Reply = http::Response<http_body_util::combinators::BoxBody<bytes::Bytes, octocrab::Error>>;

pub struct GitHub {
    /// Absent in a dry run without a token.
    octocrab: Option<Octocrab>,
    api: String,
    graphql: String,
    dry_run: bool,
}

/// GitHub's refusal of a request.
#[derive(Debug)]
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
}

impl fmt::Display for ApiError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "GitHub answered {} to {}: {}",
            self.status, self.request, self.message
        )?;
        if self.message.starts_with("Resource not accessible") {
            formatter.write_str(" (check the workflow's `permissions`)")?;
        }
        Ok(())
    }
}

impl std::error::Error for ApiError {}

impl GitHub {
    pub fn from_env(dry_run: bool) -> Result<Self> {
        Self::with_token("GITHUB_TOKEN", dry_run)
    }

    /// A client for the token in `variable`. Only a dry run may lack it.
    pub fn with_token(variable: &str, dry_run: bool) -> Result<Self> {
        let api = base_url("GITHUB_API_URL")?.unwrap_or_else(|| "https://api.github.com".into());
        let graphql = base_url("GITHUB_GRAPHQL_URL")?
            .unwrap_or_else(|| format!("{}/graphql", api.trim_end_matches("/v3")));
        let octocrab = match secrets::from_env(variable) {
            Some(token) => {
                let mut authorization =
                    HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                        .map_err(|_| invalid!("{variable} holds characters that no token has"))?;
                authorization.set_sensitive(true);
                Some(octocrab(AuthHeaderLayer::new(
                    Some(authorization),
                    api.parse()?,
                    graphql.parse()?,
                ))?)
            }
            None if dry_run => None,
            None => {
                return Err(invalid!(
                    "{variable} is not set; without a token, only --dry-run works"
                ));
            }
        };
        Ok(Self {
            octocrab,
            api,
            graphql,
            dry_run,
        })
    }

    pub fn has_token(&self) -> bool {
        self.octocrab.is_some()
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.send(Method::GET, route, None, async || Ok(None)).await
    }

    /// As [`Self::get`], with `None` for what is missing or deleted.
    pub async fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>> {
        match self.get(route).await {
            Err(error) if matches!(ApiError::status_of(&error), Some(404 | 410)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Every page of a list: the first, then all the others together.
    pub async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let page = async |number: usize| -> Result<Page<T>> {
            // Only the number is taken from a Link header, so the token stays on the API's own host.
            let url = format!("{}{route}{separator}per_page=100&page={number}", self.api);
            with_retries(PATIENCE, async || {
                let reply = self.attempt(&Method::GET, &url, None).await?;
                Page::from_response(reply)
                    .await
                    .map_err(|error| unreadable(&url, error.into()))
            })
            .await
        };
        let mut items = Vec::new();
        let mut numbers = 1..=1;
        loop {
            let read_up_to = *numbers.end();
            let mut pages = stream::iter(numbers).map(&page).buffered(PAGES_AT_ONCE);
            let mut last = None;
            while let Some(page) = pages.try_next().await? {
                last = page
                    .next
                    .as_ref()
                    .map(|_| page.number_of_pages().unwrap_or_default() as usize);
                items.extend(page.items);
            }
            let Some(last) = last else { return Ok(items) };
            numbers = read_up_to + 1..=last.max(read_up_to + 1);
        }
    }

    /// A POST that does no harm when it is repeated. For any other, use [`Self::create`].
    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        self.send(Method::POST, route, Some(body), async || Ok(None))
            .await
    }

    /// A POST whose reply may be lost after it took effect: before each further try, `look` searches for its result.
    pub async fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        look: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        self.send(Method::POST, route, Some(body), look).await
    }

    pub async fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        self.send(Method::PATCH, route, Some(body), async || Ok(None))
            .await
    }

    /// What is already gone counts as deleted.
    pub async fn delete(&self, route: &str) -> Result<()> {
        match self
            .send::<Value>(Method::DELETE, route, None, async || Ok(None))
            .await
        {
            Err(error) if ApiError::status_of(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whose token this is. REST does not tell an installation token, so GraphQL is asked first.
    pub async fn own_login(&self) -> Result<String> {
        let query = json!({ "query": "{ viewer { login } }" });
        let viewer = with_retries(PATIENCE, async || {
            read(
                &self.graphql,
                self.attempt(&Method::POST, &self.graphql, Some(&query))
                    .await?,
            )
            .await
        });
        let viewer: Value = match viewer.await {
            Err(error) if ApiError::status_of(&error) == Some(404) => Value::Null,
            viewer => viewer?,
        };
        match viewer["data"]["viewer"]["login"].as_str() {
            Some(login) => Ok(login.to_owned()),
            None => Ok(self
                .get::<super::User>("/user")
                .await
                .context("cannot tell whose token this is")?
                .login),
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
        look: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        if self.dry_run && method != Method::GET {
            bail!("a dry run must not {method} {route}");
        }
        let url = format!("{}{route}", self.api);
        let mut tried = false;
        with_retries(PATIENCE, async || {
            if std::mem::replace(&mut tried, true)
                && let Some(found) = look().await.map_err(Retry::Never)?
            {
                return Ok(found);
            }
            read(&url, self.attempt(&method, &url, body).await?).await
        })
        .await
    }

    async fn attempt(
        &self,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Retry<anyhow::Error>> {
        let octocrab = self
            .octocrab
            .as_ref()
            .ok_or_else(|| Retry::Never(invalid!("this needs GITHUB_TOKEN")))?;
        let uri: Uri = url
            .parse()
            .map_err(|error| Retry::Never(anyhow!("{url} is not a URL: {error}")))?;
        let name = format!("{method} {}", uri.path());
        tracing::debug!("{name}");
        let request =
            octocrab.build_request(http::Request::builder().method(method).uri(uri), body);
        let reply = match octocrab
            .execute(request.map_err(|error| Retry::Never(error.into()))?)
            .await
        {
            Ok(reply) => reply,
            Err(error) => {
                let error = anyhow::Error::new(error);
                let is_final = error
                    .root_cause()
                    .downcast_ref::<Broken>()
                    .is_some_and(|broken| !broken.transient);
                let error = anyhow!("{name}: {}", error.root_cause());
                return Err(if is_final {
                    Retry::Never(error)
                } else {
                    Retry::Later(error, None)
                });
            }
        };
        if reply.status().is_success() {
            Ok(reply)
        } else {
            Err(refusal(name, reply).await)
        }
    }
}

fn octocrab(authorization: AuthHeaderLayer) -> Result<Octocrab> {
    let timeout = env::seconds("SKFLOW_GITHUB_TIMEOUT", 30)?;
    let transport = tower::service_fn(move |request: http::Request<OctoBody>| async move {
        let (head, body) = request.into_parts();
        let request = http::Request::from_parts(head, body.collect().await?.to_bytes());
        Ok::<_, BoxError>(
            exchange(request, timeout, REPLY_LIMIT)
                .await?
                .map(Full::new),
        )
    });
    let headers = vec![
        (
            ACCEPT,
            HeaderValue::from_static("application/vnd.github+json"),
        ),
        (
            HeaderName::from_static("x-github-api-version"),
            HeaderValue::from_static("2022-11-28"),
        ),
    ];
    let builder = OctocrabBuilder::new_empty()
        .with_service(transport)
        .with_layer(&ExtraHeadersLayer::new(Arc::new(headers)));
    Ok(builder
        .with_layer(&authorization)
        .with_auth(AuthState::None)
        .build()?)
}

async fn read<T: DeserializeOwned>(url: &str, reply: Reply) -> Result<T, Retry<anyhow::Error>> {
    let body = reply
        .into_body()
        .collect()
        .await
        .map_err(|error| unreadable(url, error.into()))?
        .to_bytes();
    serde_json::from_slice(if body.is_empty() { b"null" } else { &body })
        .map_err(|error| unreadable(url, error.into()))
}

fn unreadable(url: &str, error: anyhow::Error) -> Retry<anyhow::Error> {
    Retry::Never(anyhow!(
        "the reply from {url} is not what GitHub's API sends: {}",
        error.root_cause()
    ))
}

async fn refusal(request: String, reply: Reply) -> Retry<anyhow::Error> {
    let (head, body) = reply.into_parts();
    let body = body
        .collect()
        .await
        .map(|body| body.to_bytes())
        .unwrap_or_default();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let details = body["errors"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|error| error["message"].as_str());
    let summary = body["message"].as_str().or(head.status.canonical_reason());
    let message = summary
        .into_iter()
        .chain(details)
        .collect::<Vec<_>>()
        .join(": ");
    let message = text::cut(&secrets::redact(&message), 500).into_owned();

    let quota_reset = (header(&head.headers, "x-ratelimit-remaining") == Some("0"))
        .then(|| {
            DateTime::from_timestamp(header(&head.headers, "x-ratelimit-reset")?.parse().ok()?, 0)
        })
        .flatten();
    let asked = retry_after(&head.headers);
    let limit_wait = asked
        .or(quota_reset.map(|reset| time_until(&head.headers, reset) + Duration::from_secs(1)));
    let rate_limited = head.status == StatusCode::TOO_MANY_REQUESTS
        || (head.status == StatusCode::FORBIDDEN
            && (limit_wait.is_some() || message.contains("rate limit")));
    let error = ApiError {
        status: head.status.as_u16(),
        message,
        request,
    }
    .into();
    if rate_limited {
        Retry::Later(error, limit_wait.or(Some(Duration::from_secs(60))))
    } else if head.status.is_server_error() {
        Retry::Later(error, asked)
    } else {
        Retry::Never(error)
    }
}
