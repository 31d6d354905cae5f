//! The parts of a request that a turn can do without, if a server refuses them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    StreamUsage,
    Streaming,
    CacheMarks,
    /// Having the server enforce the answer's schema.
    Schema,
    /// Having the server enforce the tools' schemas.
    StrictTools,
    Tools,
    ToolChoice,
    ReasoningEffort,
    /// Sending the model's reasoning back to it.
    ReasoningReplay,
    /// `max_tokens`, which `max_completion_tokens` stands in for.
    OldCapField,
}

impl Feature {
    /// The narrower first, since an error may name both.
    pub const ALL: [Self; 10] = [
        Self::StreamUsage,
        Self::CacheMarks,
        Self::Schema,
        Self::StrictTools,
        Self::ReasoningEffort,
        Self::ReasoningReplay,
        Self::OldCapField,
        Self::Streaming,
        Self::Tools,
        Self::ToolChoice,
    ];

    /// The words by which an error names it, in lower case and without quotes.
    pub fn signs(self) -> &'static [&'static str] {
        match self {
            Self::StreamUsage => &["stream_options", "include_usage"],
            Self::Streaming => &["stream", "streaming", "streamgeneratecontent"],
            Self::CacheMarks => &[
                "prompt_cache_breakpoint",
                "prompt_cache_key",
                "cache_control",
            ],
            Self::Schema => &[
                "response_format",
                "json_schema",
                "text.format",
                "output_config.format",
                "response_json_schema",
                "response mime type",
                "structured outputs",
                "grammar",
            ],
            Self::StrictTools => &["strict", "validated", "function_calling_config.mode"],
            // The bare word also stands in errors about one faulty call.
            Self::Tools => &[
                "not support tools",
                "not support function calling",
                "support tool use",
                "tools is not supported",
                "tools are not supported",
                "tools param requires",
                "enable-auto-tool-choice",
                "function calling is not enabled",
            ],
            Self::ToolChoice => &["tool_choice"],
            Self::ReasoningEffort => &["reasoning_effort", "not support thinking"],
            Self::ReasoningReplay => &[
                "reasoning_content",
                "reasoning_details",
                "property reasoning",
            ],
            Self::OldCapField => &["use max_completion_tokens"],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::StreamUsage => "stream_options",
            Self::Streaming => "streaming",
            Self::CacheMarks => "cache marks",
            Self::Schema => "an enforced schema",
            Self::StrictTools => "strict tools",
            Self::Tools => "tools",
            Self::ToolChoice => "tool_choice",
            Self::ReasoningEffort => "reasoning_effort",
            Self::ReasoningReplay => "the model's earlier reasoning",
            Self::OldCapField => "max_tokens",
        }
    }
}

/// All features, less those that the server has refused in this turn.
#[derive(Default)]
pub struct Features {
    refused: Vec<Feature>,
}

impl Features {
    pub fn has(&self, feature: Feature) -> bool {
        !self.refused.contains(&feature)
    }

    /// Gives up the first of `named` that is still in use.
    pub fn drop_one_of(&mut self, named: &[Feature]) -> Option<Feature> {
        let feature = *named.iter().find(|feature| self.has(**feature))?;
        self.refused.push(feature);
        Some(feature)
    }
}
