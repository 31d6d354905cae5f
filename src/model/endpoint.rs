//! Where requests go, and the credential that goes with them. Both come from the environment
//! alone, so no file in a repository decides where a key is sent.

use anyhow::Result;
use bytes::Bytes;
use http::{HeaderValue, Method};
use reqwest::Url;
use secrecy::ExposeSecret;

use super::Failure;
use crate::{env, secrets};

#[derive(Clone, Debug)]
pub(super) struct Endpoint {
    pub url_variable: String,
    /// Absent if the variable is unset and there is no default.
    base_url: Option<Url>,
    pub key: Key,
}

#[derive(Clone, Debug)]
pub(super) struct Key {
    pub variable: String,
    pub header: KeyHeader,
    pub is_required: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum KeyHeader {
    Bearer,
    Named(&'static str),
}

impl Endpoint {
    pub fn from_env(url_variable: String, default_url: Option<&str>, key: Key) -> Result<Self> {
        let configured = crate::http::base_url(&url_variable)?;
        let base_url = configured.as_deref().or(default_url);
        Ok(Self {
            base_url: base_url.map(Url::parse).transpose()?,
            url_variable,
            key,
        })
    }

    pub fn missing_variables(&self) -> Vec<String> {
        let mut missing = Vec::new();
        if self.key.is_required && env::var(&self.key.variable).is_none() {
            missing.push(self.key.variable.clone());
        }
        if self.base_url.is_none() {
            missing.push(self.url_variable.clone());
        }
        missing
    }

    /// A request for `target`, which is a path below the base URL and perhaps a query.
    pub fn request(
        &self,
        method: Method,
        target: &str,
        headers: Vec<(&'static str, String)>,
        body: Bytes,
    ) -> Result<http::Request<Bytes>, Failure> {
        let Some(base_url) = &self.base_url else {
            return Err(Failure::unavailable(format!(
                "{} is not set",
                self.url_variable
            )));
        };
        let mut request = http::Request::builder()
            .method(method)
            .uri(join(base_url, target).as_str())
            .header("content-type", "application/json");
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if let Some((name, value)) = self.key.to_header()? {
            request = request.header(name, value);
        }
        request.body(body).map_err(|error| {
            Failure::unavailable(format!(
                "{} or the provider's `betas` cannot be sent: {error}",
                self.url_variable
            ))
        })
    }
}

impl Key {
    fn to_header(&self) -> Result<Option<(&'static str, HeaderValue)>, Failure> {
        let Some(key) = secrets::from_env(&self.variable) else {
            return Ok(None);
        };
        let (name, text) = match self.header {
            KeyHeader::Bearer => ("authorization", format!("Bearer {}", key.expose_secret())),
            KeyHeader::Named(name) => (name, key.expose_secret().to_owned()),
        };
        let Ok(mut value) = HeaderValue::try_from(text) else {
            let message = format!("{} cannot be sent in a header", self.variable);
            return Err(Failure::unavailable(message));
        };
        value.set_sensitive(true);
        Ok(Some((name, value)))
    }
}

/// A gateway's address may have a query of its own, such as `?api-version=1`, which is kept.
fn join(base_url: &Url, target: &str) -> Url {
    let (path, query) = match target.split_once('?') {
        Some((path, query)) => (path, Some(query)),
        None => (target, None),
    };
    let mut url = base_url.clone();
    url.set_path(&format!("{}{path}", base_url.path().trim_end_matches('/')));
    let queries: Vec<&str> = base_url.query().into_iter().chain(query).collect();
    if !queries.is_empty() {
        url.set_query(Some(&queries.join("&")));
    }
    url
}
