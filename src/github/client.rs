//! Requests to GitHub's API: octocrab on skflow's own HTTP client, with retries that never create
//! anything twice.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{ACCEPT, HeaderName};
use http::{HeaderValue, Method, StatusCode, Uri};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use octocrab::service::middleware::auth_header::AuthHeaderLayer;
use octocrab::service::middleware::extra_headers::ExtraHeadersLayer;
use octocrab::{AuthState, FromResponse, OctoBody, Octocrab, OctocrabBuilder, Page};
use reqwest::Url;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};
use tower::BoxError;

use super::error::{API_VERSION, ApiError, ErrorBody};
use crate::error::invalid;
use crate::http::{Broken, Retry, base_url, exchange, github_timeout, header, with_retries};
use crate::secrets;

/// How long one request may be retried.
const PATIENCE: Duration = Duration::from_secs(300);
const REPLY_LIMIT: usize = 50 << 20;
const PAGES_AT_ONCE: usize = 12;

type Reply = http::Response<BoxBody<Bytes, octocrab::Error>>;
/// The result of one try.
type Tried<T> = Result<T, Retry<anyhow::Error>>;

/// The kind of reply that a request is for.
#[derive(Clone, Copy)]
enum Wanted {
    Json,
    JsonWithHtml,
    Redirect,
}

pub struct GitHub {
    /// Absent in a dry run without a token.
    octocrab: Option<Octocrab>,
    api_url: String,
    graphql_url: String,
    dry_run: bool,
}

impl GitHub {
    pub fn from_env(dry_run: bool) -> Result<Self> {
        Self::with_token("GITHUB_TOKEN", dry_run)
    }

    /// A client for the token in `variable`. Only a dry run may lack it.
    pub fn with_token(variable: &str, dry_run: bool) -> Result<Self> {
        let api_url =
            base_url("GITHUB_API_URL")?.unwrap_or_else(|| "https://api.github.com".into());
        // Enterprise Server has `/api/graphql` beside `/api/v3`.
        let graphql_url = base_url("GITHUB_GRAPHQL_URL")?
            .unwrap_or_else(|| format!("{}/graphql", api_url.trim_end_matches("/v3")));
        let octocrab = match secrets::from_env(variable) {
            Some(token) => {
                let mut bearer = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                    .map_err(|_| invalid!("{variable} holds characters that no token has"))?;
                bearer.set_sensitive(true);
                Some(octocrab(AuthHeaderLayer::new(
                    Some(bearer),
                    api_url.parse()?,
                    graphql_url.parse()?,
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
            api_url,
            graphql_url,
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
        self.send(Method::GET, route, None).await
    }

    /// As [`Self::get`], with `None` for what is missing or deleted.
    pub async fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>> {
        match self.get(route).await {
            Ok(found) => Ok(Some(found)),
            Err(error) if matches!(ApiError::status_of(&error), Some(404 | 410)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Every page of a list. The first tells how many there are, and the others come together.
    pub async fn list<T: DeserializeOwned>(&self, route: &str) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.for_each(route, |item| items.push(item)).await?;
        Ok(items)
    }

    /// As [`Self::list`], for a list that is too large to keep.
    pub(super) async fn for_each<T: DeserializeOwned>(
        &self,
        route: &str,
        mut visit: impl FnMut(T),
    ) -> Result<()> {
        let mut pages_read = 0;
        let mut pages_known = 1;
        // The list can grow while it is read, so the last page may tell of more.
        while pages_read < pages_known {
            let mut pages = stream::iter(pages_read + 1..=pages_known)
                .map(|number| self.page::<T>(route, number))
                .buffered(PAGES_AT_ONCE);
            while let Some(page) = pages.try_next().await? {
                pages_read += 1;
                if page.next.is_some() {
                    let last = page.number_of_pages().unwrap_or(0);
                    pages_known = pages_known.max(last).max(pages_read + 1);
                }
                page.items.into_iter().for_each(&mut visit);
            }
        }
        Ok(())
    }

    /// The address is built here and never taken from a `Link` header, so that the token stays on
    /// the API's own host.
    async fn page<T: DeserializeOwned>(&self, route: &str, number: u32) -> Result<Page<T>> {
        let separator = if route.contains('?') { '&' } else { '?' };
        let url = format!(
            "{}{route}{separator}per_page=100&page={number}",
            self.api_url
        );
        with_retries(PATIENCE, async || {
            let reply = self.try_once(&Method::GET, &url, None).await?;
            Page::from_response(reply)
                .await
                .map_err(|error| unreadable(&url, error))
        })
        .await
    }

    /// A POST that does no harm when it is repeated. For any other, use [`Self::create`].
    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        self.send(Method::POST, route, Some(body)).await
    }

    /// A POST whose reply may be lost after it took effect. Before each further try, `look`
    /// searches for its result.
    pub async fn create<T: DeserializeOwned>(
        &self,
        route: &str,
        body: &Value,
        look: impl AsyncFn() -> Result<Option<T>>,
    ) -> Result<T> {
        let url = self.url_for(&Method::POST, route)?;
        let mut was_sent = false;
        with_retries(PATIENCE, async || {
            if was_sent && let Some(found) = look().await.map_err(Retry::Never)? {
                return Ok(found);
            }
            was_sent = true;
            let reply = self.try_once(&Method::POST, &url, Some(body)).await?;
            parse(&url, &bytes_of(reply).await)
        })
        .await
    }

    pub async fn patch<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        self.send(Method::PATCH, route, Some(body)).await
    }

    pub(super) async fn put<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        self.send(Method::PUT, route, Some(body)).await
    }

    /// What is already gone counts as deleted.
    pub async fn delete(&self, route: &str) -> Result<()> {
        match self.send::<IgnoredAny>(Method::DELETE, route, None).await {
            Err(error) if ApiError::status_of(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// The `data` of a GraphQL query. A partial answer is an error.
    pub async fn query<T: DeserializeOwned>(&self, query: &str, variables: Value) -> Result<T> {
        #[derive(Deserialize)]
        struct Answer<T> {
            data: T,
        }
        let url = &self.graphql_url;
        let request = json!({ "query": query, "variables": variables });
        with_retries(PATIENCE, async || {
            let reply = self.try_once(&Method::POST, url, Some(&request)).await?;
            let status = reply.status();
            let headers = reply.headers().clone();
            let body = bytes_of(reply).await;
            let error_body = ErrorBody::read(&body);
            if error_body.has_errors() {
                return Err(error_body.into_error("a GraphQL query", status, &headers));
            }
            Ok(parse::<Answer<T>>(url, &body)?.data)
        })
        .await
    }

    /// A GraphQL mutation that does no harm when it is repeated.
    pub(super) async fn mutate(&self, mutation: &str, variables: Value) -> Result<()> {
        if self.dry_run {
            bail!("a dry run must not send a GraphQL mutation");
        }
        self.query::<IgnoredAny>(mutation, variables).await?;
        Ok(())
    }

    /// The text of an issue or a comment as GitHub shows it, with its images' addresses signed.
    pub async fn body_html(&self, route: &str) -> Result<String> {
        #[derive(Deserialize)]
        struct Rendered {
            body_html: Option<String>,
        }
        let url = self.url_for(&Method::GET, route)?;
        with_retries(PATIENCE, async || {
            let reply = self
                .try_for(Wanted::JsonWithHtml, &Method::GET, &url, None)
                .await?;
            let rendered: Rendered = parse(&url, &bytes_of(reply).await)?;
            Ok(rendered.body_html.unwrap_or_default())
        })
        .await
    }

    /// The signed address that a route redirects to.
    pub(super) async fn location(&self, route: &str) -> Result<Url> {
        let url = self.url_for(&Method::GET, route)?;
        with_retries(PATIENCE, async || {
            let reply = self
                .try_for(Wanted::Redirect, &Method::GET, &url, None)
                .await?;
            let location = header(reply.headers(), "location").unwrap_or_default();
            Url::parse(location).map_err(|error| unreadable(&url, error))
        })
        .await
    }

    /// Whether `url` is a web address that is no less private than the API's own.
    pub(super) fn is_as_secure(&self, url: &Url) -> bool {
        url.scheme() == "https" || (url.scheme() == "http" && self.api_url.starts_with("http:"))
    }

    /// The code that writes prints instead in a dry run. This refusal holds if any forgets to.
    fn url_for(&self, method: &Method, route: &str) -> Result<String> {
        if self.dry_run && method != Method::GET {
            bail!("a dry run must not {method} {route}");
        }
        Ok(format!("{}{route}", self.api_url))
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<T> {
        let url = self.url_for(&method, route)?;
        with_retries(PATIENCE, async || {
            let reply = self.try_once(&method, &url, body).await?;
            parse(&url, &bytes_of(reply).await)
        })
        .await
    }

    async fn try_once(&self, method: &Method, url: &str, body: Option<&Value>) -> Tried<Reply> {
        self.try_for(Wanted::Json, method, url, body).await
    }

    async fn try_for(
        &self,
        wanted: Wanted,
        method: &Method,
        url: &str,
        body: Option<&Value>,
    ) -> Tried<Reply> {
        let Some(octocrab) = &self.octocrab else {
            return Err(Retry::Never(invalid!("this needs GITHUB_TOKEN")));
        };
        let uri: Uri = url
            .parse()
            .map_err(|error| Retry::Never(anyhow!("{url} is not a URL: {error}")))?;
        let name = format!("{method} {}", uri.path());
        tracing::debug!("{name}");
        let media_type = match wanted {
            Wanted::Json | Wanted::Redirect => "application/vnd.github+json",
            Wanted::JsonWithHtml => "application/vnd.github.full+json",
        };
        let head = http::Request::builder().method(method).uri(uri);
        let request = octocrab
            .build_request(head.header(ACCEPT, media_type), body)
            .map_err(|error| Retry::Never(error.into()))?;
        let reply = match octocrab.execute(request).await {
            Ok(reply) => reply,
            Err(error) => return Err(no_reply(&name, &error.into())),
        };
        let status = reply.status();
        let is_wanted = match wanted {
            Wanted::Json | Wanted::JsonWithHtml => status.is_success(),
            Wanted::Redirect => status == StatusCode::FOUND,
        };
        if is_wanted {
            return Ok(reply);
        }
        let headers = reply.headers().clone();
        Err(ErrorBody::read(&bytes_of(reply).await).into_error(&name, status, &headers))
    }
}

fn octocrab(authorization: AuthHeaderLayer) -> Result<Octocrab> {
    let timeout = github_timeout()?;
    let transport = tower::service_fn(move |request: http::Request<OctoBody>| async move {
        let (head, body) = request.into_parts();
        let request = http::Request::from_parts(head, body.collect().await?.to_bytes());
        let reply = exchange(request, timeout, REPLY_LIMIT).await?;
        Ok::<_, BoxError>(reply.map(Full::new))
    });
    let headers = vec![(
        HeaderName::from_static("x-github-api-version"),
        HeaderValue::from_static(API_VERSION),
    )];
    let octocrab = OctocrabBuilder::new_empty()
        .with_service(transport)
        .with_layer(&ExtraHeadersLayer::new(Arc::new(headers)))
        .with_layer(&authorization)
        .with_auth(AuthState::None)
        .build()?;
    Ok(octocrab)
}

/// The transport has read the whole body already, so this cannot fail.
async fn bytes_of(reply: Reply) -> Bytes {
    let body = reply.into_body().collect().await;
    body.map(|body| body.to_bytes()).unwrap_or_default()
}

fn parse<T: DeserializeOwned>(url: &str, body: &[u8]) -> Tried<T> {
    // A 204 has no body.
    let json = if body.is_empty() { b"null" } else { body };
    serde_json::from_slice(json).map_err(|error| unreadable(url, error))
}

fn unreadable(url: &str, error: impl Into<anyhow::Error>) -> Retry<anyhow::Error> {
    Retry::Never(anyhow!(
        "the reply from {url} is not what GitHub's API sends: {}",
        error.into().root_cause()
    ))
}

fn no_reply(request: &str, error: &anyhow::Error) -> Retry<anyhow::Error> {
    let cause = error.root_cause();
    let error = anyhow!("{request}: {cause}");
    match cause.downcast_ref::<Broken>() {
        Some(broken) if !broken.transient => Retry::Never(error),
        _ => Retry::Later(error, None),
    }
}
