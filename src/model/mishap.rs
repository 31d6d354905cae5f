//! Replies that bring a turn no further. A few are forgiven; only too many in a row end it.

use super::{Failure, ToolSpec};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mishap {
    /// Empty, or garbled on the provider's side.
    NoAnswer,
    Invalid,
    CutOff,
    Paused,
    TooLong,
}

impl Mishap {
    /// How many of its kind in a row are forgiven.
    pub fn forgiven(self) -> usize {
        match self {
            Self::NoAnswer | Self::Invalid | Self::CutOff => 2,
            Self::Paused | Self::TooLong => 5,
        }
    }
}

/// Those since the last round of tool calls.
#[derive(Default)]
pub(super) struct Mishaps(Vec<Mishap>);

impl Mishaps {
    pub fn count(&self, kind: Mishap) -> usize {
        self.0.iter().filter(|mishap| **mishap == kind).count()
    }

    /// Notes one more, and gives `failure` back if that is one too many.
    pub fn forgive(&mut self, kind: Mishap, failure: &Failure) -> Result<(), Failure> {
        if self.count(kind) == kind.forgiven() {
            return Err(failure.clone());
        }
        self.0.push(kind);
        Ok(())
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Whether `text` is a tool call in a model's own notation, which the server failed to recognise.
pub(super) fn is_tool_call(text: &str, tools: &[ToolSpec]) -> bool {
    let text = text.trim();
    if !tools.iter().any(|tool| text.contains(tool.name)) {
        return false;
    }
    let starts = ["<tool_call", "<function", "[TOOL_CALLS]", "<|", "<｜"];
    let ends = ["</tool_call>", "</function>", "｜>"];
    if starts.iter().any(|mark| text.starts_with(mark))
        || ends.iter().any(|mark| text.ends_with(mark))
    {
        return true;
    }
    let has_arguments = text.contains("\"arguments\"") || text.contains("\"parameters\"");
    let ends_in_json = text.trim_end_matches(['`', '\n', ']']).ends_with('}');
    text.contains("\"name\"") && has_arguments && ends_in_json
}
