//! What a model is given for one turn. The agent, `skflow plan` and the kit's one turn all ask
//! through a [`Brief`].

mod briefing;
mod caps;
mod choice;
mod map;
mod parts;
mod ranking;
mod template;

pub use briefing::{Briefing, Focus, Topic};
pub use choice::{Candidates, choose};
pub use parts::data;
pub use template::Template;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::config::{Settings, Step};
use crate::model::{
    self, Answer, Charge, Expected, Extras, Failure, Inspector, Meter, Prompt, Tools, Turn,
};
use crate::secrets;

/// Coding reads and writes many more files than the other steps look at.
const CODING_TOOL_CALLS_FACTOR: usize = 5;

/// The end of `budget.max_minutes` is kept for committing: this long, or a tenth if that is less.
const TIME_TO_COMMIT: Duration = Duration::from_secs(120);

/// When the run began, which is the first time that this is called.
pub fn start_clock() -> Instant {
    static STARTED: OnceLock<Instant> = OnceLock::new();
    *STARTED.get_or_init(Instant::now)
}

/// The meter for one turn, where earlier turns have `used` that much of the budget.
pub fn meter(settings: &Settings, used: Charge) -> Meter {
    let budget = &settings.agent.budget;
    let granted = Charge {
        tokens: budget.max_tokens_per_issue,
        micro_usd: (budget.max_cost_per_issue * 1e6).ceil() as u64,
    };
    let time = Duration::from_millis((budget.max_minutes * 60_000.0) as u64);
    Meter::new(
        granted.since(used),
        start_clock(),
        time - TIME_TO_COMMIT.min(time / 10),
    )
}

pub struct Brief<'a> {
    pub step: Step,
    pub briefing: &'a Briefing,
    /// The parts that every step of a run sees. They come first, so that a provider's cache
    /// serves them from step to step.
    pub shared: Vec<String>,
    /// The parts that only this step sees.
    pub task: Vec<String>,
    pub expected: Expected<'a>,
    pub tools: Option<&'a dyn Tools>,
    pub inspector: Option<&'a dyn Inspector>,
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
        let makes_edits = self.step == Step::Code;
        let mut max_tool_calls = settings.agent.budget.max_tool_calls;
        if makes_edits {
            max_tool_calls = max_tool_calls.saturating_mul(CODING_TOOL_CALLS_FACTOR);
        }
        let turn = Turn {
            name: self.step.name(),
            prompt: self.prompt(),
            expected: self.expected,
            tools: self.tools,
            inspector: self.inspector,
            makes_edits,
            max_tool_calls,
            meter,
        };
        let candidates: Vec<_> = candidates
            .0
            .iter()
            .map(|provider| caps::with_caps(provider, self.step, settings))
            .collect();
        model::take_turn(&turn, &candidates).await
    }

    fn prompt(&self) -> Prompt {
        let Briefing {
            intro,
            ranked,
            recalled,
            images,
            ..
        } = self.briefing;
        Prompt {
            system: include_str!("../../prompts/system.md"),
            shared: join(&[intro, &self.shared, &ranked.parts]),
            task: join(&[&recalled.parts, &self.task]),
            extras: Extras {
                images: images.clone(),
                shared_excerpts: ranked.excerpts.text.clone(),
                task_excerpts: recalled.excerpts.text.clone(),
            },
        }
    }
}

fn join(groups: &[&[String]]) -> String {
    secrets::redact(groups.concat().join("\n\n").trim()).into_owned()
}
