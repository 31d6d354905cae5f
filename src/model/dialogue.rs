//! The loop with one provider: what each kind of reply or error leads to, until there is an answer.

use serde_json::Value;

use super::mishap::{Mishap, Mishaps, is_tool_call};
use super::rejection::{Cause, Rejection};
use super::session::{Progress, Session, Wanted};
use super::wire::{Ending, Reply};
use super::{Candidate, Failure, Turn, Usage, remarks};
use crate::text::cut;

struct Dialogue<'a> {
    turn: &'a Turn<'a>,
    session: Session<'a>,
    mishaps: Mishaps,
    configured_ceiling: u32,
}

pub(super) async fn until_answered(
    turn: &Turn<'_>,
    candidate: &Candidate<'_>,
    progress: &mut Progress,
) -> Result<Value, Failure> {
    let mut dialogue = Dialogue {
        turn,
        session: Session::start(turn, candidate, progress).await?,
        mishaps: Mishaps::default(),
        configured_ceiling: candidate.ceiling,
    };
    loop {
        match dialogue.session.ask().await {
            Err(rejection) => dialogue.after_rejection(rejection).await?,
            Ok(reply) => {
                if let Some(answer) = dialogue.after_reply(reply).await? {
                    return Ok(answer);
                }
            }
        }
    }
}

impl Dialogue<'_> {
    /// Changes the request so that the server may take it, or fails.
    async fn after_rejection(&mut self, rejection: Rejection) -> Result<(), Failure> {
        let Rejection { cause, failure } = rejection;
        match cause {
            Cause::TooLong { window, counts_cap } => {
                self.mishaps.forgive(Mishap::TooLong, &failure)?;
                self.session.make_room(window, counts_cap, failure).await
            }
            Cause::Cap { numbers } => self.session.lower_cap(&numbers, failure),
            Cause::Features(named) => self.session.drop_feature(&named, failure).await,
            Cause::Other => Err(failure),
        }
    }

    /// The answer, or `None` once the next request is ready.
    async fn after_reply(&mut self, reply: Reply) -> Result<Option<Value>, Failure> {
        if self.session.wanted == Wanted::Notes {
            self.session.hand_over(reply).await?;
            return Ok(None);
        }
        match reply.ending {
            Ending::Failed(failure) => return Err(failure),
            Ending::Garbled(reason) => self.ask_again(&reason)?,
            Ending::CutOff => self.after_cut_off(reply.usage).await?,
            Ending::WindowFull => self.after_full_window(None).await?,
            Ending::Paused => {
                let failure = Failure::unanswered("the model keeps pausing without an answer");
                self.mishaps.forgive(Mishap::Paused, &failure)?;
                self.session.keep(&reply);
            }
            Ending::Complete if reply.is_empty() => self.ask_again("an empty answer")?,
            Ending::Complete if reply.calls.is_empty() => return self.read_answer(&reply).await,
            Ending::Complete => {
                if self.session.has_tool_calls_left() {
                    self.mishaps.clear();
                } else {
                    self.count_repair("it keeps calling tools past budget.max_tool_calls")?;
                }
                self.session.keep(&reply);
                self.session.answer_calls(reply.calls).await?;
            }
        }
        Ok(None)
    }

    fn ask_again(&mut self, reason: &str) -> Result<(), Failure> {
        let message = format!("the model gave no answer three times in a row ({reason})");
        self.mishaps
            .forgive(Mishap::NoAnswer, &Failure::unavailable(message))?;
        tracing::warn!("the model gave no answer ({reason}); asking again");
        Ok(())
    }

    async fn read_answer(&mut self, reply: &Reply) -> Result<Option<Value>, Failure> {
        let read = self.turn.expected.read(&reply.text);
        // Any text passes for a free answer, but one that meets a schema is surely no call.
        let meets_schema = read.is_ok() && self.turn.expected.schema().is_some();
        if !meets_schema && is_tool_call(&reply.text, self.session.tools()) {
            self.count_repair("it writes its tool calls as text; the server may lack a parser")?;
            self.session.keep(reply);
            self.session.say(if self.session.may_call_tools() {
                remarks::CALL_AS_TEXT
            } else {
                remarks::NO_MORE_TOOLS
            });
            return Ok(None);
        }
        let faults = match read {
            Ok(answer) => return self.inspect(answer, reply).await,
            Err(faults) => faults,
        };
        self.count_repair(&faults.join("; "))?;
        // Without tools the server enforces the schema. But while a model edits, its prose is often
        // only a remark between two calls, so it keeps its tools until the last repair.
        let is_last_repair = self.mishaps.count(Mishap::Invalid) == Mishap::Invalid.forgiven();
        if self.session.tools_hold_schema_back() && (is_last_repair || !self.turn.makes_edits) {
            self.session.wanted = Wanted::Answer;
        }
        let may_go_on = self.turn.makes_edits && self.session.may_call_tools();
        self.session.keep(reply);
        self.session.say(&remarks::repair(&faults, may_go_on));
        Ok(None)
    }

    /// Gives the inspector the last word on a valid answer.
    async fn inspect(&mut self, answer: Value, reply: &Reply) -> Result<Option<Value>, Failure> {
        let Some(inspector) = self.turn.inspector else {
            return Ok(Some(answer));
        };
        let can_go_on = self.session.has_tool_calls_left() && self.turn.meter.check().is_ok();
        let remark = inspector.inspect(&answer, can_go_on).await;
        let Some(remark) = remark.map_err(Failure::of_tools)? else {
            return Ok(Some(answer));
        };
        self.session.progress.sent_back = Some(answer);
        self.mishaps.clear();
        self.session.wanted = Wanted::Work;
        self.session.keep(reply);
        self.session.say(&remark);
        Ok(None)
    }

    fn count_repair(&mut self, faults: &str) -> Result<(), Failure> {
        let repairs = Mishap::Invalid.forgiven();
        let message = format!("the answer was still invalid after {repairs} repairs: {faults}");
        self.mishaps
            .forgive(Mishap::Invalid, &Failure::unanswered(message))?;
        tracing::warn!(
            "the answer is invalid, so it goes back: {}",
            cut(faults, 500)
        );
        Ok(())
    }

    /// Nothing of the reply is kept: its last tool call may be half written.
    async fn after_cut_off(&mut self, usage: Usage) -> Result<(), Failure> {
        let cap = self.session.cap();
        // llama.cpp reports a full window as a cut-off, which then comes far short of the cap.
        let is_short = !usage.is_estimated && usage.output < u64::from(cap / 2);
        let is_crowded = usage.input > 2_000 && usage.input > usage.output * 4;
        let is_repeat = self.mishaps.count(Mishap::CutOff) > 0;
        if is_short && is_crowded && is_repeat && self.session.has_replies() {
            return self
                .after_full_window(Some(usage.input + usage.output))
                .await;
        }

        let advice = if cap >= self.configured_ceiling {
            "raise max_output_tokens_ceiling"
        } else {
            "the model or its context window allows no more"
        };
        let trouble = format!("the answer was cut off at {cap} tokens");
        let failure = Failure::unanswered(format!("{trouble}; {advice}"));
        self.mishaps.forgive(Mishap::CutOff, &failure)?;
        if self.session.raise_cap() {
            tracing::warn!("{trouble}; asking again with {}", self.session.cap());
        } else if self.turn.makes_edits {
            tracing::warn!("{trouble}; asking for smaller edits");
            self.session.say(remarks::SMALLER_EDITS);
        } else if self.session.tools_hold_schema_back() {
            // A small model may ramble until the schema is enforced.
            tracing::warn!("{trouble}; asking again without tools");
            self.session.wanted = Wanted::Answer;
        } else {
            return Err(failure);
        }
        Ok(())
    }

    async fn after_full_window(&mut self, size: Option<u64>) -> Result<(), Failure> {
        let failure = Failure::too_long("its window filled while it answered");
        self.mishaps.forgive(Mishap::TooLong, &failure)?;
        self.session.make_room(size, false, failure).await
    }
}
