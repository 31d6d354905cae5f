//! A provider as configured: a model, the wire format that it speaks, and its endpoint.

use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::Result;

use super::Failure;
use super::catalog::{self, Tariff};
use super::endpoint::{Endpoint, OAUTH_BETA, endpoint, own_variable};
use super::wire::{ChatCompletions, GenerateContent, Messages, Responses, Wire};
use crate::config::{ProviderConfig, ProviderKind, RETIRED_MODELS, Settings, Via, same_name};
use crate::env;
use crate::error::{did_you_mean, invalid};

#[derive(Clone, Debug)]
pub struct Provider {
    pub name: String,
    pub kind: ProviderKind,
    pub via: Option<Via>,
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
        let model = match config.model.clone().or(default_model(kind, config.via)) {
            Some(model) => model.trim().to_owned(),
            None => env::var(&own_variable(&name, "MODEL")).unwrap_or_default(),
        };
        let known = catalog::look_up(&model);
        let configured_window = config.context_window.map(NonZeroU32::get);
        let configured_tariff = config.prices.map(Tariff::flat);
        Ok(Self {
            wire: wire(kind, &config),
            endpoint: endpoint(&name, kind, &config, &env::var)?,
            via: config.via,
            reasoning_effort: config.reasoning_effort,
            context_window: configured_window.or(known.map(|entry| entry.window)),
            tariff: configured_tariff.or(known.map(|entry| entry.tariff)),
            required_variables: required_variables(&name, settings),
            name,
            kind,
            model,
        })
    }

    /// The variable that holds its secret, if one does.
    pub fn key_variable(&self) -> Option<&str> {
        if self.is_offline() {
            return None;
        }
        self.endpoint.credential.variable()
    }

    /// Whether Bedrock, Vertex or Azure serves it.
    pub fn is_in_cloud(&self) -> bool {
        self.via.is_some_and(Via::is_cloud)
    }

    /// In a cloud, `trouble` may come from a wrong region, project or resource, so their variables
    /// are named.
    pub(super) fn with_address_advice(&self, trouble: String) -> String {
        if self.is_in_cloud() {
            format!("{trouble}; check {}", self.endpoint.address_variables)
        } else {
            trouble
        }
    }

    pub fn is_offline(&self) -> bool {
        self.kind == ProviderKind::Offline
    }

    /// The variables and permissions that must be set before it can be called.
    pub fn missing_variables(&self) -> Vec<String> {
        let mut missing = Vec::new();
        if !self.is_offline() {
            missing = self.endpoint.missing.clone();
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
        Err(Failure::unset(&missing))
    }

    pub fn has_retired_model(&self) -> bool {
        // A cloud retires models on days of its own.
        let is_vendors = self.kind.is_vendor() && !self.is_in_cloud();
        is_vendors && RETIRED_MODELS.contains(&self.model.as_str())
    }

    /// What to change when the provider does not serve this model.
    pub fn model_advice(&self) -> String {
        if self.is_in_cloud() {
            return format!(
                "no model or deployment {} is served there: change providers.{}.model in \
                 agent.config.json, or check {}",
                self.model, self.name, self.endpoint.address_variables
            );
        }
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

fn default_model(kind: ProviderKind, via: Option<Via>) -> Option<String> {
    let maker = match (via, kind) {
        (Some(Via::Bedrock), ProviderKind::Openai) => "openai.",
        (Some(Via::Bedrock), ProviderKind::Anthropic) => "anthropic.",
        _ => "",
    };
    Some(format!("{maker}{}", kind.default_model()?))
}

fn wire(kind: ProviderKind, config: &ProviderConfig) -> Arc<dyn Wire> {
    let is_on_vertex = config.via == Some(Via::Vertex);
    match kind {
        ProviderKind::Openai => Arc::new(Responses),
        ProviderKind::Anthropic => {
            let mut betas = config.betas.clone();
            if config.via == Some(Via::Federation) && !betas.iter().any(|it| it == OAUTH_BETA) {
                betas.push(OAUTH_BETA.to_owned());
            }
            Arc::new(Messages {
                betas,
                is_on_vertex,
            })
        }
        ProviderKind::Gemini if is_on_vertex => Arc::new(GenerateContent { version: None }),
        ProviderKind::Gemini => Arc::new(GenerateContent {
            version: Some(config.api_version),
        }),
        ProviderKind::OpenaiCompatible | ProviderKind::Offline => Arc::new(ChatCompletions {
            cap_field: config.max_tokens_field,
        }),
    }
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
