//! The last word on a model's answer.

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

pub trait Inspector {
    /// Looks at the work behind a valid answer. `None` accepts it, and a remark sends the model
    /// back to work. Unless it `can_go_on`, the model is out of tool calls or of budget.
    fn inspect<'a>(
        &'a self,
        answer: &'a Value,
        can_go_on: bool,
    ) -> LocalBoxFuture<'a, Result<Option<String>>>;
}
