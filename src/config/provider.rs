//! A provider's part of `agent.config.json`, and the providers that are built in. Doc comments on
//! the types become the descriptions in the file's schema.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

use super::Step;

/// The providers that need no configuration: name, kind and default model, in order of preference.
pub const BUILT_IN_PROVIDERS: [(&str, ProviderKind, Option<&str>); 5] = [
    ("codex", ProviderKind::Openai, Some("gpt-6.2-sol")),
    ("claude", ProviderKind::Anthropic, Some("claude-sonnet-5-6")),
    ("gemini", ProviderKind::Gemini, Some("gemini-4-hydrogen")),
    ("local", ProviderKind::OpenaiCompatible, None),
    ("offline", ProviderKind::Offline, Some("none")),
];

/// Models that the Node kit's configuration names and that their vendors no longer serve.
pub const RETIRED_MODELS: [&str; 3] =
    ["gpt-5.1-codex-max", "claude-sonnet-4-5", "gemini-2.5-flash"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ProviderKind {
    Openai,
    Anthropic,
    Gemini,
    OpenaiCompatible,
    Offline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, clap::ValueEnum)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Via {
    Federation,
    Bedrock,
    Vertex,
    Azure,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ProviderConfig {
    /// The wire format. A new provider needs one.
    pub kind: Option<ProviderKind>,
    /// How a vendor's model is reached without the vendor's own key.
    pub via: Option<Via>,
    pub model: Option<String>,
    /// How hard the model thinks, in the vendor's own words, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// The cap on the visible answer, by step.
    pub max_output_tokens_by_state: BTreeMap<Step, NonZeroU32>,
    /// The same as `max_output_tokens_by_state`.
    pub max_tokens_by_state: BTreeMap<Step, NonZeroU32>,
    /// Overrides the top-level `max_output_tokens_ceiling`.
    pub max_output_tokens_ceiling: Option<NonZeroU32>,
    /// The model's context window in tokens, where skflow does not know it.
    pub context_window: Option<NonZeroU32>,
    /// Takes the place of the prices that skflow knows.
    pub prices: Option<Prices>,
    /// Anthropic only: beta features to ask for.
    pub betas: Vec<String>,
    /// Gemini only: the API version in the URL.
    pub api_version: GeminiVersion,
    /// Compatible servers only: the request field that carries the cap.
    pub max_tokens_field: CapField,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum GeminiVersion {
    V1,
    #[default]
    V1beta,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum CapField {
    #[default]
    MaxTokens,
    MaxCompletionTokens,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    /// Input that is read from the cache. As `input` unless set.
    // Without the alias, the hint for this likely guess would be `cache_write`.
    #[serde(alias = "cache_read")]
    pub cached: Option<f64>,
    /// Input that is written to the cache. As `input` unless set.
    pub cache_write: Option<f64>,
    pub output: f64,
}

impl ProviderKind {
    pub fn default_model(self) -> Option<&'static str> {
        let (.., model) = BUILT_IN_PROVIDERS
            .iter()
            .find(|(_, kind, _)| *kind == self)?;
        *model
    }

    /// Whether it is a vendor's own API, which has a known address and needs a key.
    pub fn is_vendor(self) -> bool {
        matches!(self, Self::Openai | Self::Anthropic | Self::Gemini)
    }
}

impl Via {
    /// Whether someone other than the vendor serves the model.
    pub fn is_cloud(self) -> bool {
        self != Self::Federation
    }
}

impl ProviderConfig {
    /// The configured kind, or else that of the built-in provider called `name`.
    pub fn kind_for(&self, name: &str) -> Option<ProviderKind> {
        if self.kind.is_some() {
            return self.kind;
        }
        let (_, kind, _) = BUILT_IN_PROVIDERS
            .into_iter()
            .find(|(built_in, ..)| *built_in == name)?;
        Some(kind)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Prices;

    #[test]
    fn the_price_of_cached_input_has_two_spellings() {
        for key in ["cached", "cache_read"] {
            let prices = json!({ "input": 3, key: 1, "output": 20 });
            let prices: Prices = serde_json::from_value(prices).unwrap();
            assert_eq!((prices.cached, prices.cache_write), (Some(1.0), None));
        }
    }
}
