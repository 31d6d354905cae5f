//! What people and CI do in a history.

use super::github::{ISSUE, PULL, REPORTER, TOKENS_OWNER, time};
use super::state::{History, plan};
use crate::agent::thread::Thread;
use crate::agent::turn::CommentChange;
use crate::checks::CiState::{AwaitingApproval, Cancelled, Failed, Passed, Pending};
use crate::github::trigger::{self, Cause, Trigger};
use crate::github::{Command, Login, ReviewState, User, find_command};
use crate::markdown::Safe;

impl History<'_> {
    /// Gives the event that follows.
    pub fn act(&mut self) -> usize {
        let has_pull = !self.github.now.pulls().is_empty();
        let has_question = self.github.now.thread.record.has_open_question();
        let actor = self.pick(&[
            "first", "first", "first", "first", "first", "second", "second", "stranger",
        ]);
        if has_pull && self.chance(50) {
            self.end_checks()
        } else if has_pull && self.chance(20) {
            self.review(actor)
        } else if has_pull && self.chance(25) {
            self.ask_for_review(actor)
        } else if self.chance(if has_question { 80 } else { 3 }) {
            let actor = self.pick(&[REPORTER, REPORTER, REPORTER, REPORTER, "first", "stranger"]);
            let text = self.pick(&["It is the total.", "/agent code: mine", "/agent retry"]);
            self.comment(ISSUE, actor, text.to_owned())
        } else {
            self.give_command(actor, has_pull)
        }
    }

    fn trigger(&self, page: u64, cause: Cause, actor: &str, at: u64) -> Trigger {
        Trigger {
            actor: Some(User::named(Login::new(actor))),
            at: time(at),
            issue: Some(self.github.now.issue.clone()),
            ..Trigger::new(page, cause)
        }
    }

    fn give_command(&mut self, actor: &str, has_pull: bool) -> usize {
        let page = if has_pull && self.chance(45) {
            PULL
        } else {
            ISSUE
        };
        let mut commands = [("code:", "cody:code"), ("retry:", "cody:retry")].repeat(3);
        commands.extend([
            ("", "agent:PLANNING"),
            ("", "agent:UNDERSTANDING"),
            ("plan:", "agent:PLANNING"),
            ("ask", "cody:ask"),
        ]);
        let (word, label) = self.pick(&commands);
        if page == ISSUE && !self.github.now.issue.labels.has(label) && self.chance(25) {
            let at = self.github.set_label(label, true, actor);
            return self.label_event(label, actor, at).unwrap();
        }
        let text = if word.is_empty() && self.chance(40) {
            "/agent".to_owned()
        } else {
            format!("/agent {word} request {}", self.events.len())
        };
        self.comment(page, actor, text)
    }

    fn label_event(&mut self, label: &str, actor: &str, at: u64) -> Option<usize> {
        let (cause, command) = trigger::meaning_of(label, self.settings)?;
        let trigger = Trigger {
            command,
            ..self.trigger(ISSUE, cause, actor, at)
        };
        Some(self.add_event(trigger, at))
    }

    /// With a person's token, each label that skflow adds comes back as an event.
    pub fn hear_own_labels(&mut self, added: Vec<(String, u64)>) -> Vec<usize> {
        let mut events = Vec::new();
        for (label, at) in added {
            if let Some(event) = self.label_event(&label, TOKENS_OWNER, at) {
                self.events[event].is_own_doing = true;
                events.push(event);
            }
        }
        events
    }

    fn comment(&mut self, page: u64, actor: &str, text: String) -> usize {
        let id = self.github.comment(page, actor, &text);
        let mut trigger = self.trigger(page, Cause::Comment { id }, actor, id);
        match find_command(&text, &self.settings.agent.trigger_phrases) {
            Some(command) => {
                trigger.command = command;
                trigger.words = Some(text);
            }
            // Without the setting, this event would be skipped at the door.
            None if !self.settings.agent.conversation.resume => {
                return self.give_command(actor, false);
            }
            None => trigger.command = Command::Answer,
        }
        self.add_event(trigger, id)
    }

    fn review(&mut self, actor: &str) -> usize {
        let state = self.pick(&[ReviewState::ChangesRequested, ReviewState::Commented]);
        let body = self.pick(&[
            "",
            "Not like this.",
            "/agent code: see below",
            "/agent why?",
        ]);
        let id = self.github.review(actor, state, body);
        self.story.push(format!("a review: {state:?}, {body:?}"));
        self.add_event(self.trigger(PULL, Cause::Review { id }, actor, id), id)
    }

    /// With a command, or by an event that the workflow subscribes to.
    fn ask_for_review(&mut self, actor: &str) -> usize {
        if self.chance(50) {
            let text = self.pick(&["/agent review", "/agent review: the totals"]);
            return self.comment(PULL, actor, text.to_owned());
        }
        self.github.branch().pulls[0].pull.draft = self.chance(20);
        let at = self.github.tick();
        let trigger = Trigger {
            command: Command::Review,
            ..self.trigger(PULL, Cause::PullChanged, actor, at)
        };
        self.add_event(trigger, at)
    }

    fn end_checks(&mut self) -> usize {
        let first = self.pick(&[Failed, Failed, Failed, Failed, Passed, Passed, Cancelled]);
        let second = self.pick(&[
            Passed,
            Passed,
            Passed,
            Passed,
            Passed,
            Failed,
            Pending,
            AwaitingApproval,
        ]);
        let on_base = self.pick(&[Passed, Passed, Passed, Passed, Passed, Failed]);
        let back = if self.chance(10) { 1 } else { 0 };
        let commits = &self.github.branch().commits;
        let head = commits[(commits.len() - 1).saturating_sub(back)]
            .sha
            .clone();
        self.github.set_checks([first, second], on_base);
        self.story.push(format!(
            "checks: {first:?}, {second:?}; {on_base:?} on the base"
        ));
        let run = self.github.tick();
        self.add_event(
            Trigger::new(
                PULL,
                Cause::Checks {
                    run,
                    attempt: 1,
                    head,
                },
            ),
            run,
        )
    }

    pub fn write_plan_by_hand(&mut self) {
        let mut thread = Box::new(self.github.now.thread.clone());
        thread.set_plan(plan(self.github.tick()), Safe::default());
        self.plan_written_at = Some(self.github.write(CommentChange::Thread {
            thread,
            is_cody: false,
        }));
    }

    /// Somebody does something other than give a command.
    pub fn meddle(&mut self) {
        let has_head = self.github.branch().head.is_some();
        let what = match self.random.u8(..12) {
            0 | 1 if self.plan_written_at.is_some() => {
                self.write_plan_by_hand();
                "the plan is edited"
            }
            2 => {
                self.github.now.thread = Thread::default();
                self.plan_written_at = None;
                self.thread_tokens = 0;
                self.outsiders_turns.clear();
                // The manual says that this forgets which triggers were handled.
                for event in &mut self.events {
                    event.is_answered = false;
                    event.budgets_granted = 0;
                }
                "the thread is deleted"
            }
            3..=5 if !self.events.is_empty() => self.withdraw_a_comment(),
            6 => {
                self.github.now.writers.retain(|it| it.as_str() != "second");
                "second loses write access"
            }
            7 if has_head => {
                self.github.push(None);
                "somebody pushes"
            }
            8 if self.github.branch().commits.len() > 1 => {
                self.github.force_last_commit_away();
                "somebody force-pushes"
            }
            9 if !self.github.now.pulls().is_empty() => {
                self.github.branch().pulls[0].pull.state = "closed".into();
                "the pull request is closed"
            }
            10 => {
                let is_on = self.chance(50);
                self.github.set_label("agent:on", is_on, "first");
                if !is_on {
                    self.github.set_label("cody:enabled", false, "first");
                }
                "the switch is flipped"
            }
            _ => return,
        };
        self.story.push(what.to_owned());
    }

    fn withdraw_a_comment(&mut self) -> &'static str {
        let index = self.events.len() - 1 - self.random.usize(..self.events.len().min(3));
        let is_deleted = self.chance(50);
        let event = &mut self.events[index];
        if let Cause::Review { id } = event.trigger.cause {
            event.is_withdrawn = true;
            for review in &mut self.github.activity().reviews.reviews {
                if review.id == id {
                    review.state = ReviewState::Dismissed;
                }
            }
            return "a review is dismissed";
        }
        let Cause::Comment { id } = event.trigger.cause else {
            return "nothing";
        };
        event.is_withdrawn = true;
        self.story.push(format!("event {index}:"));
        let comments = self.github.comments(event.trigger.number);
        if is_deleted {
            comments.retain(|comment| comment.id != id);
            return "its comment is deleted";
        }
        for comment in comments.iter_mut().filter(|comment| comment.id == id) {
            comment.body = "/agent code: something else".into();
        }
        "its comment is edited"
    }
}
