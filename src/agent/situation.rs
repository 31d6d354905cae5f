//! A trigger and a snapshot under some settings, and what the labels say in it.

use super::contract::is_provider_label;
use super::record::ReplyRecord;
use super::snapshot::Snapshot;
use super::turn::{CommentChange, Decline};
use crate::config::{Settings, State, same_name};
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Command, Labels, Login, Pull, is_bare_command};
use crate::markdown::Safe;

/// All that a decision may look at.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub settings: &'a Settings,
    pub trigger: &'a Trigger,
    pub snapshot: &'a Snapshot,
}

/// In their natural order.
pub fn states_on(labels: &Labels, settings: &Settings) -> Vec<State> {
    let mut states = State::ALL.to_vec();
    states.retain(|state| labels.has(settings.agent.state_labels.of(*state)));
    states
}

impl<'a> Situation<'a> {
    /// The issue's, wherever the trigger happened.
    pub fn labels(&self) -> &'a Labels {
        &self.snapshot.issue.labels
    }

    /// Those of the issue or pull request on which the trigger happened.
    pub fn page_labels(&self) -> &'a Labels {
        self.snapshot.labels_of(self.trigger.number)
    }

    /// The issue's labels as the actor saw them. An event on the pull request does not show them.
    pub fn labels_in_event(&self) -> Option<&'a Labels> {
        match &self.trigger.issue {
            Some(issue) if !self.is_on_own_pull() => Some(&issue.labels),
            _ => None,
        }
    }

    pub fn is_cody(&self) -> bool {
        self.labels().has(&self.settings.cody.labels.enabled) || self.switches_on()
    }

    fn switches(&self) -> [&'a str; 2] {
        [
            &self.settings.agent.labels.agent_on,
            &self.settings.cody.labels.enabled,
        ]
    }

    pub fn has_switch(&self) -> bool {
        self.switches().iter().any(|it| self.labels().has(it))
    }

    /// With `conversation.start`, a person's command needs no switch.
    pub fn may_start_unswitched(&self) -> bool {
        let trigger = self.trigger;
        let is_command = trigger.is_written() || matches!(trigger.cause, Cause::Button(_));
        self.settings.agent.conversation.start
            && is_command
            && trigger.command != Command::Answer
            && !trigger.is_by_bot()
            && !self.has_switch()
    }

    /// Whether a switch was on when the command was given, or later, and was then taken off.
    fn was_switched_off(&self) -> bool {
        self.switches().iter().any(|switch| {
            let was_on = self.labels_in_event().is_some_and(|it| it.has(switch));
            let removed_at = self.snapshot.history.last_removed_at(switch);
            was_on || self.trigger.at.is_some_and(|at| removed_at >= Some(at))
        })
    }

    fn starts_unswitched(&self) -> bool {
        self.may_start_unswitched() && !self.was_switched_off()
    }

    /// Whether this command puts Cody's switch on the issue.
    pub fn switches_on(&self) -> bool {
        self.starts_unswitched()
            && !self.is_on_any_pull()
            && !matches!(self.trigger.command, Command::Ask | Command::Review)
    }

    /// Whether the call says anything besides the phrase and its command.
    pub fn has_words(&self) -> bool {
        let Some(words) = &self.trigger.words else {
            return false;
        };
        !words.trim().is_empty() && !is_bare_command(words, &self.settings.agent.trigger_phrases)
    }

    /// Whether a person who cannot write has acted. Only an answer to a question gets any further.
    pub fn is_by_outsider(&self) -> bool {
        // A bot that got this far is in `allowed_bots`, and on a terminal the token's own rights
        // decide.
        match &self.trigger.actor {
            Some(actor) => !actor.is_bot() && !self.snapshot.writers.contains(&actor.login),
            None => false,
        }
    }

    /// The writer to tell when a person is needed.
    pub fn maintainer(&self) -> Option<&'a Login> {
        if let Cause::Checks { head, .. } = &self.trigger.cause {
            return self.snapshot.coding_of(head)?.committed_for.by.as_ref();
        }
        if self.is_by_outsider() {
            return self.snapshot.thread.record.maintainer.as_ref();
        }
        if self.trigger.is_by_bot() {
            None
        } else {
            self.trigger.login()
        }
    }

    /// Whether it happened on the pull request that skflow opened for the issue. It is then answered there.
    pub fn is_on_own_pull(&self) -> bool {
        self.trigger.number != self.snapshot.issue.number
    }

    /// The same, or on somebody else's.
    pub fn is_on_any_pull(&self) -> bool {
        self.is_on_own_pull() || self.snapshot.issue.is_pull_request()
    }

    /// The pull request on which it happened.
    pub fn pull(&self) -> Option<&'a Pull> {
        let snapshot = self.snapshot;
        match &snapshot.changes {
            Some(changes) => Some(&changes.pull),
            None => Some(&snapshot.branch.as_ref()?.pull(self.trigger.number)?.pull),
        }
    }

    /// Why nothing may be done on the issue as it is, if anything.
    pub fn why_off(&self) -> Option<Decline> {
        // An automatic review needs no switch, since the workflow has subscribed to its event. And
        // skflow's own pull request may outlive its issue.
        if self.trigger.is_automatic() && (self.is_on_own_pull() || self.snapshot.issue.is_open()) {
            None
        } else if !self.snapshot.issue.is_open() {
            Some(Decline::Closed)
        } else if !self.has_switch() && !self.starts_unswitched() {
            Some(Decline::SwitchedOff)
        } else {
            None
        }
    }

    pub fn states(&self) -> Vec<State> {
        states_on(self.labels(), self.settings)
    }

    pub fn current_state(&self) -> State {
        if let Some(forced) = self.trigger.state {
            return forced;
        }
        let names = &self.settings.agent.state_labels;
        if let Some(added) = self.trigger.label()
            && let Some(state) = State::ALL
                .into_iter()
                .find(|it| same_name(names.of(*it), added))
        {
            return state;
        }
        // Of several state labels, skflow set the one on record, so a person chose the other.
        let states = self.states();
        let on_record = self.snapshot.thread.record.state;
        let chosen = states.iter().find(|state| Some(**state) != on_record);
        if let Some(state) = chosen.or(states.first()) {
            return *state;
        }
        match self.settings.cody.workflow.default_sequence.first() {
            Some(first) if self.is_cody() => *first,
            _ => State::Understanding,
        }
    }

    /// The provider that a person has chosen, for this run or with a label.
    pub fn named_provider(&self) -> Option<&'a str> {
        self.trigger.provider.as_deref().or(self.provider_label())
    }

    /// The reply to the trigger, on its page. It replaces that of an earlier run.
    pub fn reply(&self, record: ReplyRecord, text: Safe) -> CommentChange {
        let earlier = self.snapshot.reply_to(self.trigger);
        CommentChange::Reply {
            page: self.trigger.number,
            existing: earlier.map(|earlier| earlier.comment.clone()),
            record: Box::new(record),
            text,
        }
    }

    /// Of the provider labels, the one that was added last.
    pub fn provider_label(&self) -> Option<&'a str> {
        let labels = self.labels().iter();
        let present: Vec<&str> = labels
            .filter(|it| is_provider_label(it, self.settings))
            .collect();
        if let Some(added) = self.trigger.label()
            && let Some(label) = present.iter().find(|label| same_name(label, added))
        {
            return Some(label);
        }
        let history = &self.snapshot.history;
        present
            .into_iter()
            .max_by_key(|label| history.last_added_at(label))
    }
}
