//! Which labels should be on.

use std::collections::BTreeMap;

use super::unfinished::is_thread_held;
use crate::agent::contract::{Verdict, is_provider_label};
use crate::agent::situation::{Situation, states_on};
use crate::agent::turn::{Task, Writes};
use crate::checks::CheckResult;
use crate::config::{Settings, State, same_name};
use crate::github::trigger::Cause;
use crate::github::{LabelChange, Labels};
use crate::repo::Sha;

/// At the start of a trigger's first turn, on the page where it was given. A review leaves the
/// labels alone, since one may follow every push.
pub fn show_working(task: &Task, situation: Situation<'_>) -> LabelChange {
    let mut change = situation.page_labels().change();
    if *task == Task::Review {
        return change;
    }
    change.set(&situation.settings.agent.labels.working, true);
    switch_on(&mut change, situation);
    change
}

pub fn switch_on(change: &mut LabelChange, situation: Situation<'_>) {
    if situation.switches_on() {
        change.set(&situation.settings.cody.labels.enabled, true);
    }
}

/// The end of a trigger's work on a page with these `labels`: the working label and the button
/// come off.
pub fn finish(labels: &Labels, situation: Situation<'_>) -> LabelChange {
    let mut change = labels.change();
    change.set(&situation.settings.agent.labels.working, false);
    if let Cause::Button(button) = &situation.trigger.cause {
        change.set(button, false);
    }
    change
}

/// On whichever page it was pressed.
pub fn take_button_off(writes: &mut Writes, situation: Situation<'_>) {
    if let Cause::Button(button) = &situation.trigger.cause {
        change_of(situation.trigger.number, writes, situation).set(button, false);
    }
}

/// The change that `writes` makes to the labels of a page. It is begun if there is none yet.
pub fn change_of<'w>(
    page: u64,
    writes: &'w mut Writes,
    situation: Situation<'_>,
) -> &'w mut LabelChange {
    let changes = &mut writes.labels;
    let index = match changes.iter().position(|(number, _)| *number == page) {
        Some(index) => index,
        None => {
            changes.push((page, situation.snapshot.labels_of(page).change()));
            changes.len() - 1
        }
    };
    &mut changes[index].1
}

pub fn set_state(change: &mut LabelChange, wanted: State, settings: &Settings) {
    for state in State::ALL {
        change.set(settings.agent.state_labels.of(state), state == wanted);
    }
}

/// Adds or removes the label that asks for a person. It stays while the checks report wants it too.
pub fn set_hold(change: &mut LabelChange, hold: bool, situation: Situation<'_>) {
    if hold || !situation.snapshot.is_held_by_checks() {
        change.set(&situation.settings.agent.labels.needs_human, hold);
    }
}

/// The answer's own wishes, and the removal of the provider labels that a newer one replaces. A
/// label that a person added or removed during the turn stays as they left it.
pub fn wishes(verdict: &Verdict, before: Situation<'_>, now: &Labels) -> BTreeMap<String, bool> {
    let kept = verdict
        .new_provider(before.settings)
        .or(before.provider_label());
    let mut wishes = BTreeMap::new();
    for label in before.labels().iter() {
        if is_provider_label(label, before.settings) && !kept.is_some_and(|it| same_name(it, label))
        {
            wishes.insert(label.to_owned(), false);
        }
    }
    wishes.extend(verdict.labels.clone());
    wishes.retain(|label, _| before.labels().has(label) == now.has(label));
    wishes
}

/// Checks pass for one commit, so their label comes off a pull request whose head is another.
pub fn drop_stale_pass(change: &mut LabelChange, new_head: Option<&Sha>, situation: Situation<'_>) {
    let Some(branch) = &situation.snapshot.branch else {
        return;
    };
    let checks = branch.open_pull().and_then(|it| it.page.checks.as_ref());
    let result = match (checks, new_head.or(branch.head.as_ref())) {
        (Some(checks), Some(head)) => checks.result_of(head),
        _ => None,
    };
    if result != Some(&CheckResult::Passed) {
        change.set(&situation.settings.agent.labels.dev_checks, false);
    }
}

/// The labels as its record has them, for a trigger whose run may have died after the
/// comment. A label that a person has added since is left for its own event.
pub fn as_recorded(situation: Situation<'_>) -> LabelChange {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    let record = &snapshot.thread.record;
    let is_added_since = |label: &str| {
        let handled_at = record.spent.label_handled_at(label).max(trigger.at);
        snapshot.history.last_added_at(label) > handled_at
    };
    let mut change = finish(situation.labels(), situation);
    switch_on(&mut change, situation);

    let is_chosen_by_a_person = |state: &State| {
        let is_left_over = record.due.left.contains(state)
            && !is_added_since(settings.agent.state_labels.of(*state));
        Some(*state) != record.state && !is_left_over
    };
    if let Some(state) = record.state
        && !situation.states().iter().any(is_chosen_by_a_person)
    {
        set_state(&mut change, state, settings);
    }

    let is_held = is_thread_held(snapshot);
    let gave_last_answer = trigger.is(record.due.trigger.as_ref());
    let hold_label = &settings.agent.labels.needs_human;
    if is_held || (gave_last_answer && !is_added_since(hold_label)) {
        set_hold(&mut change, is_held, situation);
    }
    if gave_last_answer {
        for (label, is_wanted) in &record.due.others {
            change.set(label, *is_wanted);
        }
    }

    for label in situation.labels().iter() {
        let is_own = trigger.label().is_some_and(|own| same_name(own, label));
        if (is_own || is_provider_label(label, settings)) && is_added_since(label) {
            change.set(label, true);
        }
    }
    change
}

/// The outputs that tell how the issue stands once `labels` are on.
pub fn outputs(labels: &Labels, settings: &Settings) -> Vec<(&'static str, String)> {
    let needs_human = labels.has(&settings.agent.labels.needs_human);
    let mut outputs = vec![("needs_human", needs_human.to_string())];
    if let Some(state) = states_on(labels, settings).first() {
        outputs.push(("state", state.to_string()));
    }
    outputs
}
