//! What settling in the thread comment and in a reply have in common.

use crate::agent::contract::{self, Verdict};
use crate::agent::decide::{Turn, labels};
use crate::agent::record::{Coding, Scope};
use crate::agent::turn::{Answer, Assignment, CommentChange, Delivery, Task};
use crate::agent::wording::{self, Coded, Next};
use crate::config::State;
use crate::github::LabelChange;
use crate::markdown::Safe;

/// The part of a transition that depends on where the turn is answered.
pub struct Settled {
    pub comment: Option<CommentChange>,
    pub on_issue: LabelChange,
    pub next: Option<Assignment>,
    /// The line of a new comment that tells a person that they are needed.
    pub notification: Option<Safe>,
}

impl Settled {
    pub fn only_labels(on_issue: LabelChange) -> Self {
        Self {
            comment: None,
            on_issue,
            next: None,
            notification: None,
        }
    }
}

/// Otherwise it is answered in the thread comment.
pub fn is_answered_in_reply(turn: Turn<'_>) -> bool {
    match turn.assignment.task {
        Task::Ask | Task::Review => true,
        Task::Code(_) => turn.before.is_on_any_pull(),
        Task::State(_) => false,
    }
}

/// The state that the turn ran in.
pub fn state_of(turn: Turn<'_>) -> State {
    match turn.assignment.task {
        Task::State(state) => state,
        Task::Ask | Task::Code(_) | Task::Review => turn.before.current_state(),
    }
}

pub fn judge(turn: Turn<'_>, answer: &Answer) -> Verdict {
    let now = turn.now();
    let state = state_of(turn);
    let forward = contract::forward(state, now.is_cody(), now.settings);
    let mut verdict = answer.contract.judge(state, forward, now.settings);
    if turn.before.is_by_outsider() {
        verdict
            .dropped
            .extend(std::mem::take(&mut verdict.labels).into_keys());
    }
    verdict.needs_human |= is_fruitless_repair(turn);
    verdict
}

/// Whether the branch has, or is getting, a commit of this turn's work.
pub fn has_work(turn: Turn<'_>) -> bool {
    let (Some(approval), Some(branch)) = (turn.assignment.task.approval(), &turn.after.branch)
    else {
        return false;
    };
    turn.has_edits || branch.has_work_under(approval)
}

/// A follow-up that only answers is settled like a question. So it approves nothing, and any
/// unfinished work stays there to be retried.
pub fn is_mere_answer(turn: Turn<'_>, answer: &Answer) -> bool {
    let Some(approval) = turn.assignment.task.approval() else {
        return turn.assignment.task == Task::Ask;
    };
    let is_retried = turn
        .after
        .codings()
        .any(|it| it.approval.is_same_as(approval));
    approval.scope == Scope::FollowUp
        && !has_work(turn)
        && !is_retried
        && !judge(turn, answer).needs_human
}

/// A repair that changed nothing. The checks would only fail again, so a person is asked.
fn is_fruitless_repair(turn: Turn<'_>) -> bool {
    turn.assignment.task.is_repair() && !has_work(turn)
}

/// The record of a coding turn, which `is_finished` if its answer asks for nobody.
pub fn coding_after(
    earlier: Option<&Coding>,
    is_finished: bool,
    turn: Turn<'_>,
    delivery: &Delivery,
) -> Option<Coding> {
    let approval = turn.assignment.task.approval()?;
    let mut coding = Coding::after(earlier, approval, delivery.commit.as_ref());
    coding.is_finished = is_finished;
    coding.repairs = turn.assignment.repairs;
    // A retry that only takes up an earlier run's commit has shown no model what was said since.
    let is_taken_up =
        !turn.has_edits && delivery.commit.is_some() && !turn.after.is_head_by(turn.before.trigger);
    if is_finished && !is_taken_up {
        coding.heard_until = coding.heard_until.max(turn.before.trigger.at);
    }
    Some(coding)
}

/// Who acts after a coding turn that was answered, and that leaves the issue with these `labels`.
pub fn after_coding(
    is_finished: bool,
    labels: &LabelChange,
    turn: Turn<'_>,
    delivery: &Delivery,
) -> Next {
    // Only a new commit's checks are sure to end later. And their end is ignored while the issue is
    // switched off or needs a person.
    let now = turn.now();
    let will_hear_of_checks = turn.hears_of_checks
        && turn.has_edits
        && !turn.after.issue.is_pull_request()
        && (now.has_switch() || now.switches_on())
        && !labels.after().has(&now.settings.agent.labels.needs_human);
    let coded = Coded {
        delivery,
        is_finished,
        has_work: has_work(turn),
        is_repair: turn.assignment.task.is_repair(),
        will_hear_of_checks,
    };
    wording::after_coding(&coded, turn.now())
}

/// What was left out of the turn, and how to cure that.
pub fn notes(turn: Turn<'_>, delivery: &Delivery) -> Safe {
    let mut notes: Vec<Safe> = turn.notes.iter().map(|note| Safe::text(note)).collect();
    notes.extend(delivery.notes.iter().cloned());
    if let Some(approval) = turn.assignment.task.approval()
        && turn.after.thread.record.plan.is_some()
        && turn.after.thread.record.plan_hash() != approval.plan.as_ref()
        && approval.scope != Scope::Plan
        && !turn.after.issue.is_pull_request()
    {
        notes.push(wording::newer_plan(turn.now()));
    }
    wording::notes(notes)
}

/// Takes the working label off the trigger's page. The second snapshot may have overtaken the
/// request that added it, so it counts as present.
pub fn stop_working(turn: Turn<'_>) -> LabelChange {
    let working = &turn.before.settings.agent.labels.working;
    let mut present = turn.now().page_labels().change();
    present.set(working, true);
    let mut change = present.after().change();
    change.set(working, false);
    change
}

/// The issue's labels. Only the page of the trigger has the working label.
pub fn without_working(turn: Turn<'_>) -> LabelChange {
    if turn.before.is_on_own_pull() {
        turn.now().labels().change()
    } else {
        stop_working(turn)
    }
}

/// The issue's labels once the trigger's work is over.
pub fn labels_after_work(turn: Turn<'_>) -> LabelChange {
    let mut change = without_working(turn);
    labels::switch_on(&mut change, turn.now());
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
    let mut change = labels_after_work(turn);
    if turn.assignment.task == Task::Ask {
        return change;
    }
    if now.states().is_empty() && !is_answered_in_reply(turn) {
        labels::set_state(&mut change, state_of(turn), now.settings);
    }
    change.set(&now.settings.agent.labels.needs_human, true);
    change
}
