//! The one loop: ask, run tools, repair, and fail over.

use serde_json::Value;

use super::conversation::{Ending, Message, Reply, Request, ToolCall};
use super::{Failure, FailureKind, Meter, Prompt, Provider, Schema, Tools};
use crate::config::{ProviderKind, Step};
use crate::console;

const REPAIRS: usize = 2;
const PAUSES: usize = 5;
const NO_MORE_TOOLS: &str = "the tool calls for this turn are used up; give your final answer now";

pub enum Expected<'a> {
    Text,
    /// JSON that meets the schema, and in which `check` finds no fault.
    Json {
        schema: &'a Schema,
        check: &'a dyn Fn(&Value) -> Vec<String>,
    },
}

pub struct Turn<'a> {
    pub step: Step,
    pub prompt: Prompt,
    pub expected: Expected<'a>,
    pub tools: Option<&'a dyn Tools>,
    pub max_tool_calls: usize,
    pub meter: &'a Meter,
}

#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// A string, where text was expected.
    pub value: Value,
    pub provider: String,
    pub model: String,
    /// Each provider that should have answered, and why it did not.
    pub passed_over: Vec<String>,
}

/// Where one provider's attempt stands.
struct Progress {
    messages: Vec<Message>,
    cap: u32,
    tool_calls_left: usize,
    repairs: usize,
    pauses: usize,
    glitched: bool,
}

impl Turn<'_> {
    pub async fn take(&self, candidates: &[Provider]) -> Result<Answer, Failure> {
        let mut passed_over = Vec::new();
        for provider in candidates {
            let failure = match self.take_with(provider).await {
                Ok(value) => {
                    return Ok(Answer {
                        value,
                        provider: provider.name.clone(),
                        model: provider.model.clone(),
                        passed_over,
                    });
                }
                Err(failure) if failure.kind == FailureKind::BudgetSpent => return Err(failure),
                Err(failure) => failure,
            };
            let account = format!("{}: {failure}", provider.name);
            passed_over.push(account.clone());
            if failure.kind != FailureKind::Unavailable {
                return Err(Failure::new(failure.kind, passed_over.join("; then ")));
            }
            if passed_over.len() < candidates.len() {
                tracing::warn!("{account}; failing over");
            }
            self.tools.inspect(|tools| tools.reset());
        }
        Err(Failure::unavailable(passed_over.join("; then ")))
    }

    async fn take_with(&self, provider: &Provider) -> Result<Value, Failure> {
        provider.check_ready()?;
        tracing::info!(
            "{}: asking {} ({})",
            self.step.name(),
            provider.name,
            provider.model
        );
        let _spinner = console::spinner(format!(
            "{} is working on {}",
            provider.name,
            self.step.name()
        ));
        let tools = self
            .tools
            .filter(|_| self.max_tool_calls > 0)
            .map_or(&[][..], |tools| tools.specs());
        let tool_calls_left = if tools.is_empty() {
            0
        } else {
            self.max_tool_calls
        };
        let mut progress = Progress {
            messages: Vec::new(),
            cap: provider.cap(self.step),
            tool_calls_left,
            repairs: 0,
            pauses: 0,
            glitched: false,
        };
        loop {
            if self.meter.is_spent() {
                return Err(Failure::new(
                    FailureKind::BudgetSpent,
                    "the token budget (budget.max_tokens_per_issue) is spent",
                ));
            }
            let schema = if let Expected::Json { schema, .. } = self.expected {
                Some(schema)
            } else {
                None
            };
            let Progress {
                ref messages,
                cap,
                tool_calls_left,
                ..
            } = progress;
            let request = Request {
                provider,
                prompt: &self.prompt,
                messages,
                tools,
                may_call_tools: tool_calls_left > 0,
                schema,
                cap,
            };
            let reply = provider.call(&request).await?;
            self.meter.add(&provider.model, reply.usage);
            if let Some(answer) = self.advance(provider, reply, &mut progress).await? {
                return Ok(answer);
            }
        }
    }

    /// The answer, or `None` once `progress` is ready for the next request.
    async fn advance(
        &self,
        provider: &Provider,
        reply: Reply,
        progress: &mut Progress,
    ) -> Result<Option<Value>, Failure> {
        // A compatible server enforces the schema only once the tools are withdrawn.
        let is_unconstrained = provider.kind == ProviderKind::OpenaiCompatible
            && matches!(self.expected, Expected::Json { .. });
        let is_empty = reply.calls.is_empty() && reply.text.trim().is_empty();
        match reply.ending {
            Ending::Failed(failure) => return Err(failure),
            Ending::CutOff => progress.raise_cap(provider.ceiling)?,
            Ending::Glitch(reason) => progress.try_again(&reason)?,
            Ending::Paused => progress.go_on(reply.raw)?,
            Ending::Complete if is_empty => progress.try_again("an empty answer")?,
            Ending::Complete if !reply.calls.is_empty() => {
                progress.messages.push(Message::Model(reply.raw));
                return self.run_tools(reply.calls, progress).await.map(|()| None);
            }
            Ending::Complete => match self.read(&reply.text) {
                Ok(answer) => return Ok(Some(answer)),
                Err(faults) => {
                    progress.count_repair(&faults.join("; "))?;
                    let request = format!(
                        "That answer is not valid:\n- {}\n\nSend the whole answer again, corrected, as JSON only.",
                        faults.join("\n- ")
                    );
                    progress
                        .messages
                        .extend([Message::Model(reply.raw), Message::User(request)]);
                }
            },
        }
        if is_unconstrained && (self.step != Step::Code || progress.repairs > 0) {
            progress.tool_calls_left = 0;
        }
        Ok(None)
    }

    fn read(&self, text: &str) -> Result<Value, Vec<String>> {
        let Expected::Json { schema, check } = self.expected else {
            return Ok(text.into());
        };
        let answer = schema.read(text)?;
        let faults: Vec<String> = check(&answer).into_iter().take(20).collect();
        if faults.is_empty() {
            Ok(answer)
        } else {
            Err(faults)
        }
    }

    async fn run_tools(
        &self,
        calls: Vec<ToolCall>,
        progress: &mut Progress,
    ) -> Result<(), Failure> {
        if progress.tool_calls_left == 0 {
            progress.count_repair("it keeps calling tools past budget.max_tool_calls")?;
        }
        let allowed: Vec<(&str, &Value)> = calls
            .iter()
            .take(progress.tool_calls_left)
            .map(|call| (call.name.as_str(), &call.arguments))
            .collect();
        progress.tool_calls_left -= allowed.len();
        let mut results = match self.tools {
            Some(tools) => tools
                .run(&allowed)
                .await
                .map_err(|error| Failure::unanswered(format!("{error:#}")))?,
            None => Vec::new(),
        };
        if let Some(Ok(text) | Err(text)) =
            results.last_mut().filter(|_| progress.tool_calls_left == 0)
        {
            *text += &format!("\n[{NO_MORE_TOOLS}]");
        }
        results.resize(calls.len(), Err(NO_MORE_TOOLS.into()));
        progress
            .messages
            .push(Message::Results(calls.into_iter().zip(results).collect()));
        Ok(())
    }
}

impl Progress {
    fn raise_cap(&mut self, ceiling: u32) -> Result<(), Failure> {
        if self.cap >= ceiling {
            return Err(Failure::unanswered(format!(
                "the answer was cut off at {} tokens; raise max_output_tokens_ceiling",
                self.cap
            )));
        }
        tracing::warn!(
            "the answer was cut off at {} tokens; asking again with {ceiling}",
            self.cap
        );
        self.cap = ceiling;
        Ok(())
    }

    fn try_again(&mut self, reason: &str) -> Result<(), Failure> {
        if std::mem::replace(&mut self.glitched, true) {
            return Err(Failure::unavailable(format!(
                "the model gave no answer twice ({reason})"
            )));
        }
        tracing::warn!("the model gave no answer ({reason}); asking again");
        Ok(())
    }

    fn go_on(&mut self, paused: Value) -> Result<(), Failure> {
        self.pauses += 1;
        self.messages.push(Message::Model(paused));
        if self.pauses > PAUSES {
            Err(Failure::unanswered(
                "the model keeps pausing without an answer",
            ))
        } else {
            Ok(())
        }
    }

    fn count_repair(&mut self, faults: &str) -> Result<(), Failure> {
        if self.repairs == REPAIRS {
            return Err(Failure::unanswered(format!(
                "the answer was still invalid after {REPAIRS} repairs: {faults}"
            )));
        }
        tracing::warn!(
            "the answer is invalid, so it goes back: {}",
            crate::text::cut(faults, 500)
        );
        self.repairs += 1;
        Ok(())
    }
}
