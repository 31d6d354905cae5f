//! What a model is given for one turn. The agent, `skflow plan` and the kit's one turn all ask
//! through a [`Brief`].

mod choice;
mod parts;
mod template;

pub use choice::{Candidates, choose};
pub use parts::{data, repository_briefing};
pub use template::Template;

use crate::config::{Settings, Step};
use crate::model::{Answer, Charge, Expected, Failure, Meter, Prompt, Tools, Turn};

/// Coding reads and writes many more files than the other steps look at.
const CODING_TOOL_CALLS_FACTOR: usize = 5;

/// The meter for one turn, where earlier turns have `used` that much of the budget.
pub fn meter(settings: &Settings, used: Charge) -> Meter {
    let budget = &settings.agent.budget;
    Meter::new(budget.max_tokens_per_issue.saturating_sub(used.tokens))
}

pub struct Brief<'a> {
    pub step: Step,
    /// The parts that every step of a run sees. They come first, so that a provider's cache
    /// serves them from step to step.
    pub shared: Vec<String>,
    /// The parts that only this step sees.
    pub task: Vec<String>,
    pub expected: Expected<'a>,
    pub tools: Option<&'a dyn Tools>,
}

impl Brief<'_> {
    /// Has the first of `candidates` that can answer do so. `meter` counts what that costs,
    /// whether or not it succeeds.
    pub async fn ask(
        self,
        candidates: &Candidates,
        settings: &Settings,
        meter: &Meter,
    ) -> Result<Answer, Failure> {
        let mut max_tool_calls = settings.agent.budget.max_tool_calls;
        if self.step == Step::Code {
            max_tool_calls = max_tool_calls.saturating_mul(CODING_TOOL_CALLS_FACTOR);
        }
        let turn = Turn {
            step: self.step,
            prompt: Prompt::new(self.shared, self.task),
            expected: self.expected,
            tools: self.tools,
            max_tool_calls,
            meter,
        };
        turn.take(&candidates.0).await
    }
}
