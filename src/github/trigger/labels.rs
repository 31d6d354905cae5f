//! Which labels call the agent when they are added.

use super::Cause;
use crate::config::{Settings, State, same_name};
use crate::github::Command;

/// The labels whose adding runs a turn and which then stay on: switches, providers and states.
pub fn lasting_labels(settings: &Settings) -> Vec<&str> {
    let agent = &settings.agent;
    let mut labels = vec![
        agent.labels.agent_on.as_str(),
        &settings.cody.labels.enabled,
    ];
    labels.extend(agent.provider_labels.iter().map(String::as_str));
    labels.extend(State::ALL.map(|state| agent.state_labels.of(state)));
    labels
}

/// Every label whose adding is a trigger, once each.
pub fn all_labels(settings: &Settings) -> Vec<&str> {
    let mut labels: Vec<&str> = Vec::new();
    for label in [lasting_labels(settings), settings.cody.buttons()].concat() {
        if !is_among(label, &labels) {
            labels.push(label);
        }
    }
    labels
}

fn is_among(label: &str, labels: &[&str]) -> bool {
    labels.iter().any(|other| same_name(other, label))
}

/// What adding this label means, if anything.
pub fn meaning_of(label: &str, settings: &Settings) -> Option<(Cause, Command)> {
    let buttons = &settings.cody.labels.triggers;
    let command = if same_name(label, &buttons.ask) {
        Command::Ask
    } else if same_name(label, &buttons.clarify) {
        Command::Clarify
    } else if same_name(label, &buttons.code) {
        Command::Code
    } else if is_among(label, &settings.cody.retry_labels()) {
        Command::Retry
    } else {
        Command::Plain
    };
    if is_among(label, &settings.cody.buttons()) {
        Some((Cause::Button(label.to_owned()), command))
    } else if is_among(label, &lasting_labels(settings)) {
        Some((Cause::Label(label.to_owned()), command))
    } else {
        None
    }
}
