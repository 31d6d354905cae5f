//! One request to a provider, with retries.

use std::time::Duration;

use http::{HeaderValue, Method};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::conversation::{Reply, Request, items, text};
use super::failure::{classify, not_a_reply};
use super::{Failure, Provider};
use crate::config::ProviderKind;
use crate::http::{Response, Retry, exchange, with_retries};
use crate::{env, secrets};

const REPLY_LIMIT: usize = 10 << 20;
const PATIENCE: Duration = Duration::from_secs(300);

impl Provider {
    /// The offline preflight.
    pub(super) fn check_ready(&self) -> Result<(), Failure> {
        match self.missing_variables().join(" and ") {
            missing if missing.is_empty() => Ok(()),
            missing => Err(Failure::unavailable(format!(
                "{missing} is not set, or is empty"
            ))),
        }
    }

    pub(super) async fn call(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let (path, body) = self.wire().request(request);
        let (response, reply) = self.send(Method::POST, &path, body.to_string()).await?;
        self.wire()
            .reply(&reply)
            .ok_or_else(|| not_a_reply(self, &response))
    }

    /// Proves the key and the model's name without spending a token.
    pub async fn check_live(&self) -> Result<(), Failure> {
        self.check_ready()?;
        let (_, found) = self
            .send(Method::GET, &self.wire().model_path(self), String::new())
            .await?;
        let has_passed = |date: &Value| {
            date.as_str()
                .is_some_and(|date| *date < *chrono::Utc::now().to_rfc3339())
        };
        let is_served = if self.kind == ProviderKind::OpenaiCompatible {
            // Ollama lists a model under its full tag.
            items(&found["data"]).iter().any(|model| {
                [&*self.model, &format!("{}:latest", self.model)].contains(&text(&model["id"]))
            })
        } else {
            // Retired models can stay in a vendor's catalogue.
            !(found["lifecycle"] == "retired"
                || has_passed(&found["shutdown_date"])
                || self.has_retired_model())
        };
        if is_served {
            Ok(())
        } else {
            Err(Failure::unavailable(self.model_advice()))
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> Result<(Response, Value), Failure> {
        let timeout = env::seconds("SKFLOW_MODEL_TIMEOUT", 600)
            .map_err(|error| Failure::unanswered(error.to_string()))?;
        let url = format!("{}{path}", self.base_url.as_deref().unwrap_or_default());
        let mut builder = http::Request::builder()
            .method(method)
            .uri(url)
            .header("content-type", "application/json");
        for (name, value) in secrets::from_env(&self.key_variable())
            .iter()
            .flat_map(|key| self.wire().headers(self, key.expose_secret()))
        {
            let unusable = |_| {
                Failure::unavailable(format!(
                    "{} or the provider's `betas` cannot be sent in a header",
                    self.key_variable()
                ))
            };
            let mut value = HeaderValue::try_from(value).map_err(unusable)?;
            value.set_sensitive(true);
            builder = builder.header(name, value);
        }
        let request = builder
            .body(body.into())
            .map_err(|error| Failure::unavailable(format!("{}: {error}", self.url_variable())))?;
        with_retries(PATIENCE, async || {
            let response = exchange(request.clone(), timeout, REPLY_LIMIT)
                .await
                .map_err(|broken| {
                    let failure = Failure::unavailable(broken.to_string());
                    if broken.transient {
                        Retry::Later(failure, None)
                    } else {
                        Retry::Never(failure)
                    }
                })?;
            let reply: Value = serde_json::from_slice(response.body()).unwrap_or_default();
            let is_fine =
                response.status().is_success() && reply.is_object() && reply["error"].is_null();
            if is_fine {
                Ok((response, reply))
            } else {
                Err(classify(self, &response, &reply))
            }
        })
        .await
    }
}
