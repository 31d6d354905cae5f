//! A provider as configured: a model, the wire format that it speaks, and its endpoint.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::Result;

use super::Failure;
use super::catalog::{self, Tariff};
use super::endpoint::{Endpoint, Key, KeyHeader};
use super::wire::{ChatCompletions, GenerateContent, Messages, Responses, Wire};
use crate::config::{ProviderConfig, ProviderKind, RETIRED_MODELS, Settings, same_name};
use crate::env;
use crate::error::{did_you_mean, invalid};

#[derive(Clone, Debug)]
pub struct Provider {
    pub name: String,
    pub kind: ProviderKind,
    /// Empty if nothing names one.
    pub model: String,
    pub(super) wire: Arc<dyn Wire>,
    pub(super) endpoint: Endpoint,
    pub(super) reasoning_effort: Option<String>,
    /// In tokens, if it is known.
    pub(super) context_window: Option<u32>,
    pub(super) tariff: Option<Tariff>,
    /// Further variables that `check_mode` wants set.
    required_variables: Vec<String>,
}

impl Provider {
    pub fn named(name: &str, settings: &Settings) -> Result<Self> {
        let name = name.trim().to_lowercase();
        let config = settings.agent.provider(&name);
        let Some(kind) = config.kind_for(&name) else {
            let known = settings.provider_names();
            return Err(invalid!(
                "unknown provider `{name}`{}; expected one of {}",
                did_you_mean(&name, known.clone()),
                known.join(", ")
            ));
        };
        let model = match config.model.as_deref().or(kind.default_model()) {
            Some(model) => model.trim().to_owned(),
            None => env::var(&own_variable(&name, "MODEL")).unwrap_or_default(),
        };
        let known = catalog::look_up(&model);
        let configured_window = config.context_window.map(NonZeroU32::get);
        let configured_tariff = config.prices.map(Tariff::flat);
        Ok(Self {
            wire: wire(kind, &config),
            endpoint: endpoint(kind, &name)?,
            reasoning_effort: config.reasoning_effort,
            context_window: configured_window.or(known.map(|entry| entry.window)),
            tariff: configured_tariff.or(known.map(|entry| entry.tariff)),
            required_variables: required_variables(&name, settings),
            name,
            kind,
            model,
        })
    }

    pub fn key_variable(&self) -> String {
        self.endpoint.key.variable.clone()
    }

    pub fn is_offline(&self) -> bool {
        self.kind == ProviderKind::Offline
    }

    /// The variables that must be set before it can be called.
    pub fn missing_variables(&self) -> Vec<String> {
        let mut missing = Vec::new();
        if !self.is_offline() {
            missing = self.endpoint.missing_variables();
        }
        if self.model.is_empty() {
            missing.push(own_variable(&self.name, "MODEL"));
        }
        for variable in &self.required_variables {
            if env::var(variable).is_none() && !missing.contains(variable) {
                missing.push(variable.clone());
            }
        }
        missing
    }

    pub(super) fn check_ready(&self) -> Result<(), Failure> {
        let missing = self.missing_variables();
        if missing.is_empty() {
            return Ok(());
        }
        let names = missing.join(" and ");
        Err(Failure::unavailable(format!(
            "{names} is not set, or is empty"
        )))
    }

    pub fn has_retired_model(&self) -> bool {
        self.kind.is_vendor() && RETIRED_MODELS.contains(&self.model.as_str())
    }

    /// What to change when the provider does not serve this model.
    pub fn model_advice(&self) -> String {
        let fate = if self.has_retired_model() {
            "is retired"
        } else {
            "is unknown or retired"
        };
        let otherwise = match self.kind.default_model() {
            Some(default) => format!("; today's default is {default}"),
            None => format!(", or {}", own_variable(&self.name, "MODEL")),
        };
        format!(
            "the model {} {fate}: change providers.{}.model in agent.config.json{otherwise}",
            self.model, self.name
        )
    }
}

fn wire(kind: ProviderKind, config: &ProviderConfig) -> Arc<dyn Wire> {
    match kind {
        ProviderKind::Openai => Arc::new(Responses),
        ProviderKind::Anthropic => Arc::new(Messages {
            betas: config.betas.clone(),
        }),
        ProviderKind::Gemini => Arc::new(GenerateContent {
            version: config.api_version,
        }),
        ProviderKind::OpenaiCompatible | ProviderKind::Offline => Arc::new(ChatCompletions {
            cap_field: config.max_tokens_field,
        }),
    }
}

fn endpoint(kind: ProviderKind, name: &str) -> Result<Endpoint> {
    let key = |variable: &str, header| Key {
        variable: variable.to_owned(),
        header,
        is_required: kind.is_vendor(),
    };
    match kind {
        ProviderKind::Openai => Endpoint::from_env(
            "OPENAI_BASE_URL".into(),
            Some("https://api.openai.com/v1"),
            key("OPENAI_API_KEY", KeyHeader::Bearer),
        ),
        ProviderKind::Anthropic => Endpoint::from_env(
            "ANTHROPIC_BASE_URL".into(),
            Some("https://api.anthropic.com"),
            key("ANTHROPIC_API_KEY", KeyHeader::Named("x-api-key")),
        ),
        ProviderKind::Gemini => Endpoint::from_env(
            "GOOGLE_GEMINI_BASE_URL".into(),
            Some("https://generativelanguage.googleapis.com"),
            key("GEMINI_API_KEY", KeyHeader::Named("x-goog-api-key")),
        ),
        ProviderKind::OpenaiCompatible | ProviderKind::Offline => Endpoint::from_env(
            own_variable(name, "BASE_URL"),
            None,
            key(&own_variable(name, "API_KEY"), KeyHeader::Bearer),
        ),
    }
}

/// Such as `MY_LLM_MODEL` for the provider `my-llm`.
fn own_variable(name: &str, suffix: &str) -> String {
    format!("{}_{suffix}", name.to_uppercase().replace('-', "_"))
}

fn required_variables(name: &str, settings: &Settings) -> Vec<String> {
    let check_mode = &settings.cody.check_mode;
    let mut required = Vec::new();
    for (listed, variables) in &check_mode.required_secrets_by_provider {
        if check_mode.validate_required_secrets && same_name(listed, name) {
            required.extend_from_slice(variables);
        }
    }
    required
}
