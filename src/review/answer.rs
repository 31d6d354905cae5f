//! A review as the model gives it. Nothing in it has been held against the code yet.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Clone, Debug, Deserialize)]
pub struct Answer {
    pub summary: String,
    pub findings: Vec<Claim>,
}

/// A finding whose place may be wrong.
#[derive(Clone, Debug, Deserialize)]
pub struct Claim {
    pub path: String,
    pub line: usize,
    pub start_line: Option<usize>,
    pub quote: String,
    pub severity: Severity,
    pub body: String,
    pub suggestion: Option<String>,
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Blocker,
    ShouldFix,
    Nit,
}

impl Severity {
    pub const ALL: [Self; 3] = [Self::Blocker, Self::ShouldFix, Self::Nit];

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocker => "blocker",
            Self::ShouldFix => "should fix",
            Self::Nit => "nit",
        }
    }
}

/// What the fields mean. It follows any template, so a custom one need not repeat it.
pub const RULES: &str = "# Your answer\n\n\
    Answer with one JSON object: `summary`, in Markdown, and `findings`, which may be empty. Each \
    finding has:\n\
    - `path` and `line`: a line of the file as it is after the change, by the number that the diff \
    and `read_file` show. Choose a line of the diff if one will do. For code that was removed, \
    choose a line next to the gap, or one that still needs that code.\n\
    - `quote`: that one line, copied whole, without its number and its `+`. It is checked, and a \
    finding whose quote is not in the file is lost. Never choose an empty line.\n\
    - `start_line`: only for several lines, of which `line` is then the last.\n\
    - `severity`: `blocker`, `should_fix` or `nit`.\n\
    - `body`: the finding, in Markdown.\n\
    - `suggestion`: only if you are sure of a fix that changes nothing but those lines. It is the \
    text that replaces them, all of them, with its indentation and without a fence.";

pub fn schema() -> Value {
    let finding = json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["path", "line", "quote", "severity", "body"],
        "properties": {
            "path": { "type": "string" },
            "line": { "type": "integer", "minimum": 0 },
            "start_line": { "type": "integer", "minimum": 0 },
            "quote": { "type": "string" },
            "severity": { "type": "string", "enum": Severity::ALL },
            "body": { "type": "string" },
            "suggestion": { "type": "string" },
        },
    });
    json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["summary", "findings"],
        "properties": {
            "summary": { "type": "string" },
            "findings": { "type": "array", "items": finding },
        },
    })
}

impl Answer {
    /// Reads JSON that meets the [`schema`]. The error is for the model.
    pub fn read(json: &Value) -> Result<Self, String> {
        let mut answer = Self::deserialize(json).map_err(|error| error.to_string())?;
        if answer.summary.trim().is_empty() {
            return Err("`summary` is empty".to_owned());
        }
        for claim in &mut answer.findings {
            claim.path = claim.path.trim_start_matches("./").to_owned();
            // Models fill in a field that they mean to leave out. Taken at its word, an empty
            // suggestion would delete the line.
            claim.start_line.take_if(|start| *start == 0);
            claim.suggestion.take_if(|text| text.trim().is_empty());
        }
        Ok(answer)
    }
}
