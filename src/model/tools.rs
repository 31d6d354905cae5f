//! What a turn needs to know of the tools that it offers to a model.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

/// How a tool is described to the model.
#[derive(Clone)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    /// A JSON Schema.
    pub parameters: Value,
}

/// A tool's output, or why it refused. Both go back to the model as text.
pub type ToolResult = Result<String, String>;

pub trait Tools {
    fn specs(&self) -> &[ToolSpec];

    /// Runs one round of calls, each a tool's name and its arguments, and gives a result for each.
    ///
    /// An error is a fault that the model cannot mend, such as a git server that went away. It
    /// ends the turn.
    fn run<'a>(
        &'a self,
        calls: &'a [(&'a str, &'a Value)],
    ) -> LocalBoxFuture<'a, anyhow::Result<Vec<ToolResult>>>;

    /// What the calls so far have changed, as a patch. It is empty if nothing has.
    fn changes(&self) -> LocalBoxFuture<'_, anyhow::Result<String>>;

    /// A new conversation begins, in which the model has seen no earlier result.
    fn start_over(&self);
}
