//! Trading the job's OIDC token for a vendor's short-lived one.
//!
//! Both tokens stay in this process's memory, and are masked from the moment that they arrive.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use http::request::Builder;
use http::{HeaderValue, Request};
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::address::below;
use super::variables::Variables;
use crate::error::invalid;
use crate::http::{self as client, Retry, retry_after};
use crate::model::Failure;
use crate::secrets;

/// Anthropic takes a bearer token only from a request that names this beta.
pub const OAUTH_BETA: &str = "oauth-2025-04-20";

/// The runner sets these two in a job that may have an OIDC token.
const JOB_URL: &str = "ACTIONS_ID_TOKEN_REQUEST_URL";
const JOB_TOKEN: &str = "ACTIONS_ID_TOKEN_REQUEST_TOKEN";
const PERMISSION: &str = "the job's permission `id-token: write`";

const TIMEOUT: Duration = Duration::from_secs(30);
const REPLY_LIMIT: usize = 1 << 20;
/// A token is renewed this long before its end, or halfway if its life is short.
const MARGIN: Duration = Duration::from_secs(60);

/// By identity. Every provider and every turn of the run shares them.
static TOKENS: Mutex<BTreeMap<&str, Token>> = Mutex::const_new(BTreeMap::new());

struct Token {
    value: SecretString,
    asked_at: Instant,
    useful_life: Duration,
}

#[derive(Clone, Debug)]
pub struct Federation {
    /// The variables that say who the job acts as, as a message names them.
    pub identity: &'static str,
    /// Where the job's token is to be had, for the vendor's audience.
    job_url: Option<Url>,
    exchange_url: Url,
    headers: Vec<(&'static str, String)>,
    /// The exchange's body, but for the job's token.
    fields: Value,
    job_token_field: &'static str,
}

impl Federation {
    pub fn anthropic(variables: &mut Variables, base_url: &Url) -> Result<Self> {
        let mut fields = json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
            "federation_rule_id": variables.required("ANTHROPIC_FEDERATION_RULE_ID"),
            "organization_id": variables.required("ANTHROPIC_ORGANIZATION_ID"),
        });
        if let Some(account) = variables.optional("ANTHROPIC_SERVICE_ACCOUNT_ID") {
            fields["service_account_id"] = account.into();
        }
        if let Some(workspace) = variables.optional("ANTHROPIC_WORKSPACE_ID") {
            fields["workspace_id"] = workspace.into();
        }
        let betas = format!("{OAUTH_BETA},oidc-federation-2026-04-01");
        Ok(Self {
            identity: "ANTHROPIC_FEDERATION_RULE_ID, ANTHROPIC_ORGANIZATION_ID, \
                       ANTHROPIC_SERVICE_ACCOUNT_ID and ANTHROPIC_WORKSPACE_ID",
            job_url: job_url(variables, "https://api.anthropic.com")?,
            exchange_url: encrypted("ANTHROPIC_BASE_URL", below(base_url, "/v1/oauth/token"))?,
            headers: vec![("anthropic-beta", betas)],
            fields,
            job_token_field: "assertion",
        })
    }

    pub fn openai(variables: &mut Variables) -> Result<Self> {
        const EXCHANGE_URL: &str = "OPENAI_TOKEN_EXCHANGE_URL";
        let fields = json!({
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
            "identity_provider_id": variables.required("OPENAI_IDENTITY_PROVIDER_ID"),
            "service_account_id": variables.required("OPENAI_SERVICE_ACCOUNT_ID"),
        });
        let exchange_url = match variables.url(EXCHANGE_URL)? {
            Some(url) => encrypted(EXCHANGE_URL, url)?,
            None => Url::parse("https://auth.openai.com/oauth/token")?,
        };
        let audience = variables.optional("OPENAI_WIF_AUDIENCE");
        let audience = audience.as_deref().unwrap_or("https://api.openai.com/v1");
        Ok(Self {
            identity: "OPENAI_IDENTITY_PROVIDER_ID and OPENAI_SERVICE_ACCOUNT_ID",
            job_url: job_url(variables, audience)?,
            exchange_url,
            headers: Vec::new(),
            fields,
            job_token_field: "subject_token",
        })
    }

    pub async fn token(&self) -> Result<SecretString, Retry<Failure>> {
        // The lock is held throughout, so that requests at the same time share one exchange.
        let mut tokens = TOKENS.lock().await;
        if let Some(token) = tokens.get(self.identity)
            && token.asked_at.elapsed() < token.useful_life
        {
            return Ok(token.value.clone());
        }
        let token = self.exchange().await?;
        let value = token.value.clone();
        tokens.insert(self.identity, token);
        Ok(value)
    }

    pub async fn forget_token(&self) {
        TOKENS.lock().await.remove(self.identity);
    }

    /// A vendor takes each of the job's tokens once, so every try gets a new one.
    async fn exchange(&self) -> Result<Token, Retry<Failure>> {
        let mut body = self.fields.clone();
        body[self.job_token_field] = self.job_token().await?.expose_secret().into();
        let mut request =
            Request::post(self.exchange_url.as_str()).header("content-type", "application/json");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        let trouble = format!(
            "the job's OIDC token was not exchanged; check {}, and that the vendor trusts this \
             repository and event",
            self.identity
        );
        let asked_at = Instant::now();
        let (value, reply) = ask(request, body.to_string(), "access_token", &trouble).await?;
        // A token whose life is not stated serves until it is rejected.
        let life = reply["expires_in"].as_f64().unwrap_or(f64::MAX);
        let life = Duration::try_from_secs_f64(life.max(0.0)).unwrap_or(Duration::MAX);
        Ok(Token {
            value,
            asked_at,
            useful_life: life - MARGIN.min(life / 2),
        })
    }

    async fn job_token(&self) -> Result<SecretString, Retry<Failure>> {
        let trouble = format!("GitHub gave no OIDC token; check {PERMISSION}");
        let bearer = secrets::from_env(JOB_TOKEN).unwrap_or_default();
        let bearer = HeaderValue::try_from(format!("Bearer {}", bearer.expose_secret()));
        let (Some(url), Ok(mut bearer)) = (&self.job_url, bearer) else {
            return Err(Retry::Never(Failure::unavailable(trouble)));
        };
        bearer.set_sensitive(true);
        let request = Request::get(url.as_str()).header("authorization", bearer);
        let (token, _) = ask(request, String::new(), "value", &trouble).await?;
        Ok(token)
    }
}

fn job_url(variables: &mut Variables, audience: &str) -> Result<Option<Url>> {
    if let Some(mut url) = variables.url(JOB_URL)?
        && variables.has(JOB_TOKEN)
    {
        url.query_pairs_mut().append_pair("audience", audience);
        return Ok(Some(url));
    }
    variables.missing.push(PERMISSION.to_owned());
    Ok(None)
}

/// Whoever reads the job's token on its way can act as the job.
fn encrypted(variable: &str, url: Url) -> Result<Url> {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    if url.scheme() == "https" || is_local {
        return Ok(url);
    }
    Err(invalid!(
        "{variable} must start with https://, because the job's OIDC token goes there"
    ))
}

/// The token in the `field` of a service's reply, and that reply. A failure starts with `trouble`.
async fn ask(
    request: Builder,
    body: String,
    field: &str,
    trouble: &str,
) -> Result<(SecretString, Value), Retry<Failure>> {
    let failure = |cause: &str| Failure::unavailable(format!("{trouble} ({cause})"));
    let request = request
        .body(Bytes::from(body))
        .map_err(|error| Retry::Never(failure(&error.to_string())))?;
    let response = match client::exchange(request, TIMEOUT, REPLY_LIMIT).await {
        Ok(response) => response,
        Err(broken) => return Err(broken.verdict(failure(&broken.to_string()))),
    };
    let status = response.status();
    let reply: Value = serde_json::from_slice(response.body()).unwrap_or_default();
    let token = reply[field].as_str().unwrap_or_default().trim();
    if status.is_success() && !token.is_empty() {
        secrets::learn(token);
        return Ok((token.into(), reply));
    }
    let failure = failure(&format!("HTTP {}: {}", status.as_u16(), reason(&reply)));
    if status.is_server_error() || matches!(status.as_u16(), 408 | 429) {
        return Err(Retry::Later(failure, retry_after(response.headers())));
    }
    Err(Retry::Never(failure))
}

/// Only these fields are quoted, since another could hold a token that is not known yet.
fn reason(reply: &Value) -> &str {
    let places = [
        &reply["error_description"],
        &reply["error"]["message"],
        &reply["error"],
        &reply["message"],
    ];
    let reason = places.into_iter().find_map(Value::as_str);
    reason.unwrap_or("the reply holds no token")
}
