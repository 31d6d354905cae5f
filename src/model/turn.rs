//! What is asked of a model, and who may answer.

use serde_json::Value;

use super::{Inspector, Meter, Prompt, Provider, Schema, Tools};

pub struct Turn<'a> {
    /// What the log calls it.
    pub name: &'a str,
    pub prompt: Prompt,
    pub expected: Expected<'a>,
    pub tools: Option<&'a dyn Tools>,
    pub inspector: Option<&'a dyn Inspector>,
    /// Whether the work is done with the tools, so that an answer without them is worth little.
    pub makes_edits: bool,
    /// For each provider that takes the turn.
    pub max_tool_calls: usize,
    pub meter: &'a Meter,
}

pub enum Expected<'a> {
    Text,
    /// JSON that meets the schema, and in which `check` finds no fault.
    Json {
        schema: &'a Schema,
        check: &'a dyn Fn(&Value) -> Vec<String>,
    },
}

/// A provider with its output caps for one turn, in tokens.
pub struct Candidate<'a> {
    pub provider: &'a Provider,
    pub first_cap: u32,
    /// The cap after a reply was cut off.
    pub ceiling: u32,
}

impl<'a> Expected<'a> {
    pub(super) fn schema(&self) -> Option<&'a Schema> {
        match self {
            Self::Text => None,
            Self::Json { schema, .. } => Some(schema),
        }
    }

    /// The answer in a model's text, or what is wrong with it.
    pub(super) fn read(&self, text: &str) -> Result<Value, Vec<String>> {
        let Self::Json { schema, check } = self else {
            return Ok(text.into());
        };
        let answer = schema.read(text)?;
        let mut faults = check(&answer);
        faults.truncate(20);
        if faults.is_empty() {
            Ok(answer)
        } else {
            Err(faults)
        }
    }
}
