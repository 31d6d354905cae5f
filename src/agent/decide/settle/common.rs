//! What settling in the thread comment and in a reply have in common.

use crate::agent::contract::{self, Verdict};
use crate::agent::decide::{Turn, labels};
use crate::agent::turn::{Answer, Assignment, CommentChange, Task};
use crate::config::State;
use crate::github::LabelChange;
use crate::github::trigger::Cause;

/// The part of a transition that depends on where the turn is answered.
pub struct Settled {
    pub comment: Option<CommentChange>,
    pub on_issue: LabelChange,
    pub next: Option<Assignment>,
}

/// The state that the turn ran in.
pub fn state_of(turn: Turn<'_>) -> State {
    match turn.assignment.task {
        Task::State(state) => state,
        Task::Ask | Task::Code(_) => turn.before.current_state(),
    }
}

pub fn judge(turn: Turn<'_>, answer: &Answer) -> Verdict {
    let now = turn.now();
    let state = state_of(turn);
    let forward = contract::forward(state, now.is_cody(), now.settings);
    answer.contract.judge(state, forward, now.settings)
}

/// Takes the working label off the trigger's page. The second snapshot may have overtaken the
/// request that added it, so it counts as present.
pub fn stop_working(turn: Turn<'_>) -> LabelChange {
    let working = &turn.before.settings.agent.labels.working;
    let mut present = turn.after.labels_of(turn.before.trigger.number).change();
    present.set(working, true);
    let mut change = present.after().change();
    change.set(working, false);
    change
}

pub fn without_working(turn: Turn<'_>) -> LabelChange {
    if turn.before.is_on_pull() {
        turn.now().labels().change()
    } else {
        stop_working(turn)
    }
}

/// The issue's labels once the trigger's work is over.
pub fn finished(turn: Turn<'_>) -> LabelChange {
    let mut change = without_working(turn);
    if let Cause::Button(button) = &turn.before.trigger.cause {
        change.set(button, false);
    }
    change
}

/// A person who asked for help during the turn, or a follow-up that failed during it, still needs
/// it.
pub fn set_hold(change: &mut LabelChange, hold: bool, turn: Turn<'_>) {
    let label = &turn.before.settings.agent.labels.needs_human;
    let came_meanwhile = turn.now().labels().has(label) && !turn.before.labels().has(label);
    labels::set_hold(change, hold || came_meanwhile, turn.now());
}

/// The issue's labels after a failure: a person is needed, and a state shows where.
pub fn labels_after_failure(turn: Turn<'_>) -> LabelChange {
    let now = turn.now();
    let mut change = finished(turn);
    if turn.assignment.task == Task::Ask {
        return change;
    }
    if now.states().is_empty() && !now.is_on_pull() {
        labels::set_state(&mut change, state_of(turn), now.settings);
    }
    change.set(&now.settings.agent.labels.needs_human, true);
    change
}
