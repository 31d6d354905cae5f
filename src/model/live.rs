//! Proving a provider's key and model without spending a token.

use bytes::Bytes;
use chrono::Utc;
use http::Method;
use serde_json::Value;

use super::json::items;
use super::receive::{self, RETRY_TIME};
use super::{Failure, Provider};
use crate::http::with_retries;

impl Provider {
    pub async fn check_live(&self) -> Result<(), Failure> {
        self.check_ready()?;
        let path = self.wire.model_path(&self.model);
        let look_up = async || {
            let mut incoming = receive::send(self, Method::GET, &path, Bytes::new()).await?;
            receive::whole(self, &mut incoming).await
        };
        let found = with_retries(RETRY_TIME, look_up)
            .await
            .map_err(|rejection| rejection.failure)?;
        let is_served = if self.kind.is_vendor() {
            !self.has_retired_model() && !is_retired(&found)
        } else {
            is_listed(&self.model, &found)
        };
        if is_served {
            Ok(())
        } else {
            Err(Failure::unavailable(self.model_advice()))
        }
    }
}

/// Retired models can stay in a vendor's catalogue.
fn is_retired(model: &Value) -> bool {
    let now = Utc::now().to_rfc3339();
    let is_shut_down = model["shutdown_date"]
        .as_str()
        .is_some_and(|date| date < now.as_str());
    is_shut_down || model["lifecycle"] == "retired"
}

fn is_listed(model: &str, list: &Value) -> bool {
    // Ollama lists a model under its full tag.
    let tagged = format!("{model}:latest");
    items(&list["data"])
        .iter()
        .any(|listed| listed["id"] == model || listed["id"] == tagged)
}
