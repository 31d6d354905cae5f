//! A trigger and a snapshot under some settings, and what the labels say in it.

use super::contract::is_provider_label;
use super::snapshot::Snapshot;
use super::turn::Decline;
use crate::config::{Settings, State, same_name};
use crate::github::Labels;
use crate::github::trigger::Trigger;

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
    pub fn labels(&self) -> &'a Labels {
        &self.snapshot.issue.labels
    }

    pub fn is_cody(&self) -> bool {
        self.labels().has(&self.settings.cody.labels.enabled)
    }

    /// Whether the command was typed on the issue's pull request. It is then answered there.
    pub fn is_on_pull(&self) -> bool {
        self.trigger.number != self.snapshot.issue.number
    }

    /// Why nothing may be done on the issue as it is, if anything.
    pub fn why_off(&self) -> Option<Decline> {
        if !self.snapshot.issue.is_open() {
            Some(Decline::Closed)
        } else if !self.labels().has(&self.settings.agent.labels.agent_on) && !self.is_cody() {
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
