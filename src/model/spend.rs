//! What requests to models have cost.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::text::thousands;

/// The tokens and the money of one request, or a sum of them. Records store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Includes `cached` and `cache_write`.
    pub input: u64,
    pub cached: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cache_write: u64,
    /// Includes reasoning.
    pub output: u64,
    /// In millionths of a US dollar, so that sums are exact. Absent without a price.
    #[serde(default, skip_serializing_if = "is_default")]
    pub micro_usd: Option<u64>,
    /// A server reported no usage, so some of these numbers come from the size of the text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_estimated: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Usage {
    /// As the action's outputs.
    pub fn outputs(self) -> Vec<(&'static str, String)> {
        let cost = match self.dollars() {
            Some(dollars) => format!("{dollars:.6}"),
            None => String::new(),
        };
        vec![
            ("input_tokens", self.input.to_string()),
            ("cached_tokens", self.cached.to_string()),
            ("output_tokens", self.output.to_string()),
            ("cost_usd", cost),
        ]
    }

    fn dollars(self) -> Option<f64> {
        Some(self.micro_usd? as f64 / 1e6)
    }

    pub fn charge(self) -> Charge {
        let uncached = self.input.saturating_sub(self.cached);
        Charge {
            tokens: uncached.saturating_add(self.output),
            micro_usd: self.micro_usd.unwrap_or(0),
        }
    }
}

/// The part of a usage that the budgets count. Records store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    /// Uncached input plus output.
    pub tokens: u64,
    pub micro_usd: u64,
}

impl Charge {
    /// How much has been added to `earlier`.
    pub fn since(self, earlier: Charge) -> Charge {
        Charge {
            tokens: self.tokens.saturating_sub(earlier.tokens),
            micro_usd: self.micro_usd.saturating_sub(earlier.micro_usd),
        }
    }
}

/// The numbers may come from an edited record, so a sum never overflows.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let micro_usd = match (self.micro_usd, other.micro_usd) {
            (Some(own), Some(added)) => Some(own.saturating_add(added)),
            (own, added) => own.or(added),
        };
        Self {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            cache_write: self.cache_write.saturating_add(other.cache_write),
            output: self.output.saturating_add(other.output),
            micro_usd,
            is_estimated: self.is_estimated || other.is_estimated,
        }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} tokens in ({} cached), {} out",
            thousands(self.input),
            thousands(self.cached),
            thousands(self.output)
        )?;
        if self.is_estimated {
            formatter.write_str(" (estimated)")?;
        }
        match self.dollars() {
            None => Ok(()),
            // In cents, a small amount would read as nothing.
            Some(dollars) if dollars < 0.1 => write!(formatter, ", about ${dollars:.4}"),
            Some(dollars) => write!(formatter, ", about ${dollars:.2}"),
        }
    }
}

/// Usage by the name of the model. Records store it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend(BTreeMap<String, Usage>);

impl Spend {
    /// Stands for a model whose name is not known, or no longer fits.
    pub const OTHER_MODELS: &str = "other";
    /// With these two limits a spend always fits its record.
    const MODELS_NAMED: usize = 6;
    const LONGEST_NAME: usize = 64;

    pub fn add(&mut self, model: &str, usage: Usage) {
        if usage == Usage::default() {
            return;
        }
        let has_room = self.0.contains_key(model) || self.0.len() < Self::MODELS_NAMED;
        let name = if has_room && model.len() <= Self::LONGEST_NAME {
            model
        } else {
            Self::OTHER_MODELS
        };
        let sum = self.0.entry(name.to_owned()).or_default();
        *sum = *sum + usage;
    }

    pub fn add_all(&mut self, other: &Spend) {
        for (model, usage) in &other.0 {
            self.add(model, *usage);
        }
    }

    pub fn total(&self) -> Usage {
        self.0.values().copied().fold(Usage::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usage_shows_its_price_if_it_has_one_and_says_when_it_is_estimated() {
        let mut usage = Usage {
            input: 12_000,
            cached: 9_000,
            output: 5,
            ..Usage::default()
        };
        assert_eq!(usage.to_string(), "12,000 tokens in (9,000 cached), 5 out");
        usage.micro_usd = Some(1_234_567);
        assert!(usage.to_string().ends_with("5 out, about $1.23"));
        usage.micro_usd = Some(2_360);
        usage.is_estimated = true;
        assert!(
            usage
                .to_string()
                .ends_with("5 out (estimated), about $0.0024")
        );
    }
}
