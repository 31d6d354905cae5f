//! A provider as configured. Its endpoint and its key come from the environment alone, and always as a pair.

use anyhow::Result;

use super::conversation::Wire;
use super::{anthropic, compatible, gemini, openai};
use crate::config::{
    BUILT_IN_PROVIDERS, ProviderConfig, ProviderKind, RETIRED_MODELS, Settings, Step, same_name,
};
use crate::error::{did_you_mean, invalid};
use crate::{env, http};

/// Vendors count reasoning against the output cap, which is configured for the visible answer.
const REASONING_ROOM: u32 = 8_000;

#[derive(Clone, Debug)]
pub struct Provider {
    pub name: String,
    pub kind: ProviderKind,
    /// Empty if nothing names one.
    pub model: String,
    pub(super) base_url: Option<String>,
    pub(super) config: ProviderConfig,
    pub(super) ceiling: u32,
    /// Further variables that `check_mode` wants set.
    required: Vec<String>,
}

impl Provider {
    pub fn named(name: &str, settings: &Settings) -> Result<Self> {
        let name = name.trim().to_lowercase();
        let config = settings
            .agent
            .providers
            .get(&name)
            .cloned()
            .unwrap_or_default();
        let built_in = BUILT_IN_PROVIDERS
            .iter()
            .find(|(built_in, ..)| *built_in == name);
        let Some(kind) = config.kind.or(built_in.map(|(_, kind, _)| *kind)) else {
            let known = settings.provider_names();
            return Err(invalid!(
                "unknown provider `{name}`{}; expected one of {}",
                did_you_mean(&name, known.clone()),
                known.join(", ")
            ));
        };
        let ceiling = config
            .max_output_tokens_ceiling
            .unwrap_or(settings.agent.max_output_tokens_ceiling)
            .get();
        let check_mode = &settings.cody.check_mode;
        let listed = check_mode
            .required_secrets_by_provider
            .iter()
            .filter(|(listed, _)| check_mode.validate_required_secrets && same_name(listed, &name));
        let required = listed
            .flat_map(|(_, variables)| variables.clone())
            .collect();
        let mut provider = Self {
            name,
            kind,
            model: String::new(),
            base_url: None,
            config,
            ceiling,
            required,
        };
        let unconfigured = || {
            provider
                .default_model()
                .map(str::to_owned)
                .or_else(|| env::var(&provider.own_variable("MODEL")))
        };
        provider.model = provider
            .config
            .model
            .clone()
            .or_else(unconfigured)
            .unwrap_or_default()
            .trim()
            .to_owned();
        provider.base_url = http::base_url(&provider.url_variable())?
            .or(provider.vendor().map(|(.., url)| url.to_owned()));
        Ok(provider)
    }

    /// The key's variable, the URL's variable and the default URL.
    fn vendor(&self) -> Option<(&'static str, &'static str, &'static str)> {
        match self.kind {
            ProviderKind::Openai => Some((
                "OPENAI_API_KEY",
                "OPENAI_BASE_URL",
                "https://api.openai.com/v1",
            )),
            ProviderKind::Anthropic => Some((
                "ANTHROPIC_API_KEY",
                "ANTHROPIC_BASE_URL",
                "https://api.anthropic.com",
            )),
            ProviderKind::Gemini => Some((
                "GEMINI_API_KEY",
                "GOOGLE_GEMINI_BASE_URL",
                "https://generativelanguage.googleapis.com",
            )),
            ProviderKind::OpenaiCompatible | ProviderKind::Offline => None,
        }
    }

    pub(super) fn wire(&self) -> &'static dyn Wire {
        match self.kind {
            ProviderKind::Openai => &openai::Responses,
            ProviderKind::Anthropic => &anthropic::Messages,
            ProviderKind::Gemini => &gemini::GenerateContent,
            ProviderKind::OpenaiCompatible | ProviderKind::Offline => &compatible::ChatCompletions,
        }
    }

    fn own_variable(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name.to_uppercase().replace('-', "_"))
    }

    pub fn key_variable(&self) -> String {
        self.vendor()
            .map_or_else(|| self.own_variable("API_KEY"), |(key, ..)| key.to_owned())
    }

    pub(super) fn url_variable(&self) -> String {
        self.vendor().map_or_else(
            || self.own_variable("BASE_URL"),
            |(_, url, _)| url.to_owned(),
        )
    }

    pub fn is_offline(&self) -> bool {
        self.kind == ProviderKind::Offline
    }

    /// The variables that must be set before it can be called.
    pub fn missing_variables(&self) -> Vec<String> {
        let needs = [
            (
                self.vendor().is_some() && env::var(&self.key_variable()).is_none(),
                self.key_variable(),
            ),
            (self.base_url.is_none(), self.url_variable()),
            (self.model.is_empty(), self.own_variable("MODEL")),
        ];
        let mut missing: Vec<String> = needs
            .into_iter()
            .filter(|(missing, _)| *missing && !self.is_offline())
            .map(|(_, variable)| variable)
            .collect();
        let unset: Vec<String> = self
            .required
            .iter()
            .filter(|variable| env::var(variable).is_none() && !missing.contains(variable))
            .cloned()
            .collect();
        missing.extend(unset);
        missing
    }

    fn default_model(&self) -> Option<&'static str> {
        BUILT_IN_PROVIDERS
            .iter()
            .find(|(_, kind, _)| *kind == self.kind)
            .and_then(|(.., model)| *model)
    }

    pub fn has_retired_model(&self) -> bool {
        self.vendor().is_some() && RETIRED_MODELS.contains(&self.model.as_str())
    }

    /// What to change when the provider does not serve this model.
    pub fn model_advice(&self) -> String {
        let fate = if self.has_retired_model() {
            "is retired"
        } else {
            "is unknown or retired"
        };
        let otherwise = match self.default_model() {
            Some(default) => format!("; today's default is {default}"),
            None => format!(", or {}", self.own_variable("MODEL")),
        };
        format!(
            "the model {} {fate}: change providers.{}.model in agent.config.json{otherwise}",
            self.model, self.name
        )
    }

    /// The output cap of a step's first request.
    pub(super) fn cap(&self, step: Step) -> u32 {
        let room = if self.vendor().is_some() {
            REASONING_ROOM
        } else {
            0
        };
        let configured = self
            .config
            .max_output_tokens_by_state
            .get(&step)
            .or(self.config.max_tokens_by_state.get(&step));
        match (step, configured) {
            (Step::Code, _) => self.ceiling,
            (_, Some(cap)) => cap.get().saturating_add(room),
            (Step::Planning, None) => self.ceiling.min(6_000 + room),
            (_, None) => self.ceiling.min(2_000 + room),
        }
    }
}
