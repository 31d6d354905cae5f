//! Which labels an issue should have after a turn. Nothing here makes a request.

use std::collections::BTreeMap;

use super::contract::{Verdict, is_provider_label};
use super::route::states_on;
use super::snapshot::Snapshot;
use crate::config::{Settings, State, same_name};
use crate::github::trigger::{Cause, Trigger};
use crate::github::{LabelChange, Labels};

/// The provider label that counts: `newest` while it is on, or else the first.
pub fn provider_label<'a>(
    newest: Option<&'a str>,
    labels: &'a Labels,
    settings: &Settings,
) -> Option<&'a str> {
    newest.filter(|label| labels.has(label)).or_else(|| {
        labels
            .iter()
            .find(|label| is_provider_label(label, settings))
    })
}

/// The answer's own wishes, and the removal of the provider labels that a newer one replaces.
pub fn wishes(
    verdict: &Verdict,
    newest: Option<&str>,
    seen: &Labels,
    settings: &Settings,
) -> BTreeMap<String, bool> {
    let kept = verdict
        .new_provider(settings)
        .or(provider_label(newest, seen, settings));
    let replaced = seen.iter().filter(|label| {
        is_provider_label(label, settings) && !kept.is_some_and(|kept| same_name(kept, label))
    });
    replaced
        .map(|label| (label.to_owned(), false))
        .chain(verdict.labels.clone())
        .collect()
}

/// A state label that a person added while the model was thinking. It outranks the model's wish.
pub fn state_added_meanwhile(seen: &Labels, now: &Labels, settings: &Settings) -> Option<State> {
    states_on(now, settings)
        .into_iter()
        .find(|state| !states_on(seen, settings).contains(state))
}

/// The labels whose adding is a trigger, apart from buttons.
pub fn triggers_among<'a>(
    labels: impl Iterator<Item = &'a str>,
    settings: &'a Settings,
) -> impl Iterator<Item = &'a str> {
    let states = State::ALL.map(|state| settings.agent.state_labels.of(state));
    let own = states.into_iter().chain([
        settings.agent.labels.agent_on.as_str(),
        &settings.cody.labels.enabled,
    ]);
    labels.filter(move |label| {
        is_provider_label(label, settings) || own.clone().any(|name| same_name(name, label))
    })
}

/// Ends a trigger's work without touching the state: the working label and the button come off.
pub fn finish(labels: &Labels, trigger: &Trigger, settings: &Settings) -> LabelChange {
    let mut change = labels.change();
    change.set(&settings.agent.labels.working, false);
    if let Cause::Button(button) = &trigger.cause {
        change.set(button, false);
    }
    change
}

pub fn set_state(change: &mut LabelChange, wanted: State, settings: &Settings) {
    State::ALL
        .into_iter()
        .for_each(|state| _ = change.set(settings.agent.state_labels.of(state), state == wanted));
}

/// The label stays while the checks report wants it too.
pub fn set_hold(change: &mut LabelChange, snapshot: &Snapshot, settings: &Settings) {
    let hold = snapshot.thread.record.hold;
    if hold || !snapshot.is_held_by_checks() {
        change.set(&settings.agent.labels.needs_human, hold);
    }
}

/// For a spent trigger. A label that a person has added since is left for its own event.
pub fn repair(
    trigger: &Trigger,
    snapshot: &Snapshot,
    added_since: &dyn Fn(&str) -> bool,
    settings: &Settings,
) -> LabelChange {
    let (record, labels) = (&snapshot.thread.record, &snapshot.issue.labels);
    let mut change = finish(labels, trigger, settings);
    let is_left_over = |state: &State| {
        record.due.left.contains(state) && !added_since(settings.agent.state_labels.of(*state))
    };
    let is_persons = |state: &State| Some(*state) != record.state && !is_left_over(state);
    if let Some(state) = record
        .state
        .filter(|_| !states_on(labels, settings).iter().any(is_persons))
    {
        set_state(&mut change, state, settings);
    }
    let is_last = record.due.trigger.is_some() && record.due.trigger == trigger.key();
    if is_last || record.hold {
        set_hold(&mut change, snapshot, settings);
    }
    record
        .due
        .others
        .iter()
        .filter(|_| is_last)
        .for_each(|(label, wanted)| _ = change.set(label, *wanted));
    let asked_again = |label: &&str| {
        (trigger.label().is_some_and(|own| same_name(own, label))
            || is_provider_label(label, settings))
            && added_since(label)
    };
    labels
        .iter()
        .filter(asked_again)
        .for_each(|label| _ = change.set(label, true));
    change
}
