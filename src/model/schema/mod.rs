//! A JSON Schema that answers must meet: reduced to what a provider accepts, and checked here in
//! full.

mod answer;
mod dialect;
mod expand;

use anyhow::{Result, anyhow};
use serde_json::Value;

pub(super) use dialect::{Dialect, adapt};

use crate::text::cut;

pub struct Schema {
    source: Value,
    /// Without references.
    expanded: Value,
    is_closed: bool,
    validator: jsonschema::Validator,
}

impl Schema {
    pub fn new(schema: &Value) -> Result<Self> {
        let expanded = expand::expand(schema)?;
        let validator = jsonschema::validator_for(schema).map_err(|error| {
            anyhow!(
                "not a valid JSON Schema at `{}`: {error}",
                error.instance_path()
            )
        })?;
        Ok(Self {
            source: schema.clone(),
            is_closed: dialect::is_closed(&expanded),
            expanded,
            validator,
        })
    }

    pub fn has_property(&self, name: &str) -> bool {
        self.expanded["properties"].get(name).is_some()
    }

    /// Whether it gives every value a type and every key a name. The vendors enforce no other.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(super) fn for_dialect(&self, dialect: Dialect) -> Value {
        adapt(&self.expanded, dialect)
    }

    /// For a prompt.
    pub(super) fn for_reading(&self) -> Value {
        if self.is_closed {
            self.for_dialect(Dialect::Plain)
        } else {
            self.source.clone()
        }
    }

    /// The answer in a model's text, or what is wrong with it.
    pub fn read(&self, text: &str) -> Result<Value, Vec<String>> {
        let mut answer =
            answer::find(text, |key| self.has_property(key)).map_err(|fault| vec![fault])?;
        dialect::restore(&mut answer, &self.expanded);
        let mut faults = Vec::new();
        for error in self.validator.iter_errors(&answer).take(10) {
            // Masked, because the errors may be posted and the invalid answer must not be.
            let fault = format!("at `{}`: {}", error.instance_path(), error.masked());
            faults.push(cut(&fault, 200).into_owned());
        }
        if faults.is_empty() {
            Ok(answer)
        } else {
            Err(faults)
        }
    }
}

#[cfg(test)]
mod tests;
