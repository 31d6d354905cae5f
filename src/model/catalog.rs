//! The prices and context windows of the vendors' current models.
//!
//! `tests/peers/test_prices.py` holds `catalog.json` against Pydantic's genai-prices.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::Usage;
use crate::config::Prices;

/// What Bedrock adds for a model that is kept within a region or a geography.
const BEDROCK_SURCHARGE: f64 = 0.1;

static CATALOG: LazyLock<BTreeMap<&str, Entry>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("catalog.json")).expect("the catalog is valid")
});

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Entry {
    pub window: u32,
    #[serde(flatten)]
    pub tariff: Tariff,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Tariff {
    prices: Prices,
    long: Option<LongPrices>,
    /// As a part of the price.
    #[serde(default)]
    surcharge: f64,
}

/// What a whole request costs once its input is `above` so many tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
struct LongPrices {
    above: u64,
    prices: Prices,
}

/// Bedrock puts the maker, and perhaps a geography, before the vendor's name for a model.
pub(super) fn look_up(model: &str) -> Option<Entry> {
    let on_bedrock = model
        .split_once("anthropic.")
        .or(model.split_once("openai."));
    let Some((geography, name)) = on_bedrock else {
        return by_vendors_name(model.trim_start_matches("models/"));
    };
    let mut entry = by_vendors_name(name.trim_end_matches(":0").trim_end_matches("-v1"))?;
    entry.tariff.surcharge = match geography {
        "global." => 0.0,
        "" | "us." | "eu." | "au." | "jp." => BEDROCK_SURCHARGE,
        _ => return None,
    };
    Some(entry)
}

/// A dated snapshot, such as `claude-haiku-4-5-20251001`, counts as its model. On Vertex the date
/// follows an `@`.
fn by_vendors_name(model: &str) -> Option<Entry> {
    let is_date = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '-');
    let name = match model.split_once("-20").or(model.split_once("@20")) {
        Some((name, rest)) if is_date(rest) => name,
        _ => model,
    };
    CATALOG.get(name).copied()
}

impl Tariff {
    pub fn flat(prices: Prices) -> Self {
        Self {
            prices,
            long: None,
            surcharge: 0.0,
        }
    }

    /// The price of one request. Dollars for a million tokens are millionths for one.
    pub fn micro_usd(&self, usage: Usage) -> u64 {
        let prices = match self.long {
            Some(long) if usage.input > long.above => long.prices,
            _ => self.prices,
        };
        let fresh = usage.input.saturating_sub(usage.cached + usage.cache_write);
        let sum = fresh as f64 * prices.input
            + usage.cached as f64 * prices.cached.unwrap_or(prices.input)
            + usage.cache_write as f64 * prices.cache_write.unwrap_or(prices.input)
            + usage.output as f64 * prices.output;
        (sum * (1.0 + self.surcharge)).round() as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::BUILT_IN_PROVIDERS;

    #[test]
    fn default_models_and_dated_snapshots_are_known_and_other_names_are_not() {
        for (_, kind, model) in BUILT_IN_PROVIDERS {
            assert_eq!(model.and_then(look_up).is_some(), kind.is_vendor());
        }
        assert!(look_up("claude-haiku-4-5-20251001").is_some());
        assert!(look_up("gpt-6.2-sol-2026-11-02").is_some());
        assert!(look_up("gpt-6.2-sol-20b").is_none());
    }

    #[test]
    fn the_clouds_names_are_known_and_bedrock_is_dearer_unless_it_may_route_anywhere() {
        let usage = Usage {
            input: 1_000,
            ..Usage::default()
        };
        for (model, price) in [
            ("claude-haiku-4-5@20251001", Some(1_000)),
            (
                "global.anthropic.claude-haiku-4-5-20251001-v1:0",
                Some(1_000),
            ),
            ("eu.anthropic.claude-opus-4-6-v1", Some(5_500)),
            ("openai.gpt-6.2-sol", Some(2_200)),
            ("us-gov.anthropic.claude-sonnet-5-6", None),
            ("my-deployment", None),
        ] {
            let found = look_up(model).map(|entry| entry.tariff.micro_usd(usage));
            assert_eq!(found, price, "{model}");
        }
    }

    #[test]
    fn a_long_request_is_dearer_as_a_whole() {
        let tariff = look_up("gpt-6.2-sol").unwrap().tariff;
        let price = |input| {
            tariff.micro_usd(Usage {
                input,
                output: 100,
                ..Usage::default()
            })
        };
        assert_eq!(price(272_000), 272_000 * 2 + 100 * 10);
        assert_eq!(price(272_001), 272_001 * 4 + 100 * 15);
    }
}
