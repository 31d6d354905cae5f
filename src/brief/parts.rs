//! Parts that many prompts have.

use crate::markdown::fence;
use crate::text::one_line;

/// Somebody's text under a heading, in a fence that it cannot close.
pub fn data(heading: &str, content: &str) -> String {
    format!("## {}\n{}", one_line(heading), fence("data", content))
}
