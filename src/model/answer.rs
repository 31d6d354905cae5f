//! What a model answered, and who it was.

use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// A string, where text was expected.
    pub value: Value,
    pub provider: String,
    pub model: String,
    /// Each provider that should have answered, and why it did not.
    pub passed_over: Vec<String>,
}
