//! Settling a turn that is answered in the issue's thread comment.

use super::common::{
    self, Settled, after_coding, coding_after, judge, labels_after_failure, labels_after_work,
    set_hold, state_of,
};
use crate::agent::contract::Verdict;
use crate::agent::decide::{Turn, labels, may_keep_plan, notes};
use crate::agent::record::{DueLabels, Pending, Scope, Section, ThreadRecord};
use crate::agent::situation::states_on;
use crate::agent::thread::Thread;
use crate::agent::turn::{Answer, Assignment, CommentChange, Delivery, PullLink, Task};
use crate::agent::wording;
use crate::config::{State, Step};
use crate::github::trigger::{self, Cause, TriggerId};
use crate::github::{Command, Labels};

pub fn answer_in_thread(turn: Turn<'_>, answer: &Answer, delivery: &Delivery) -> Settled {
    let now = turn.now();
    let verdict = judge(turn, answer);
    let keeps_plan = keeps_plan(turn, answer, &verdict);
    let (state, next) = if keeps_plan {
        (State::ReadyToCode, None)
    } else {
        state_after(turn, &verdict, delivery)
    };

    let wishes = labels::wishes(&verdict, turn.before, now.labels());
    let mut change = labels_after_work(turn);
    for (label, is_wanted) in &wishes {
        change.set(label, *is_wanted);
    }
    change.set(&now.settings.agent.labels.working, next.is_some());
    labels::set_state(&mut change, state, now.settings);
    set_hold(&mut change, verdict.needs_human, turn);

    let mut thread = thread_after(turn, !verdict.needs_human, delivery);
    show_answer(&mut thread, turn, answer, keeps_plan);
    let step = turn.assignment.task.step();
    let mut next_words = if step == Step::Code {
        after_coding(!verdict.needs_human, &change, turn, delivery)
    } else if next.is_some() {
        wording::going_on_to(state)
    } else if keeps_plan {
        wording::plan_is_kept(now)
    } else if verdict.needs_human {
        wording::after_question(step, &thread.record, now)
    } else {
        wording::after_answer(step, state, thread.record.plan.is_some(), now)
    };
    next_words.details = common::notes(turn, delivery);
    thread.set_next(next_words.shown());
    if !now.settings.cody.workflow.single_thread_comment {
        thread.comment = None;
    }
    let notified = notes::whom_to_notify(next_words.needed.as_ref(), &thread, now);

    let record = &mut thread.record;
    record.state = Some(state);
    record.hold = verdict.needs_human;
    record.pending = match &next {
        Some(next) => Some(pending(next, vec![state], turn)),
        // The trigger has its answer, so only a retry takes the work up, and no re-run.
        None if verdict.needs_human && step == Step::Code => Some(Pending {
            trigger: None,
            ..pending(turn.assignment, vec![state], turn)
        }),
        None => None,
    };
    spend_triggers(record, change.after(), turn);
    let mut left = now.states();
    left.retain(|other| *other != state);
    record.due = DueLabels::new(now.trigger.id(), left, &wishes);
    record.due.call.clone_from(&notified);

    Settled {
        comment: in_thread(thread, turn),
        on_issue: change,
        next,
        notification: notified.map(|_| next_words.line),
    }
}

/// The earlier answers stay. The trigger is not spent, so that a re-run tries again.
pub fn fail_in_thread(turn: Turn<'_>, error: &anyhow::Error, delivery: &Delivery) -> Settled {
    let now = turn.now();
    let change = labels_after_failure(turn);
    let mut thread = thread_after(turn, false, delivery);
    let next_words = wording::after_failure(
        turn.assignment.task.step(),
        error,
        delivery,
        turn.spend.total(),
        now,
    );
    thread.set_next(next_words.shown());
    let notified = notes::whom_to_notify(next_words.needed.as_ref(), &thread, now);
    thread.record.hold = true;
    thread.record.pending = Some(pending(
        turn.assignment,
        states_on(change.after(), now.settings),
        turn,
    ));
    Settled {
        comment: in_thread(thread, turn),
        on_issue: change,
        next: None,
        notification: notified.map(|_| next_words.line),
    }
}

fn keeps_plan(turn: Turn<'_>, answer: &Answer, verdict: &Verdict) -> bool {
    let has_tasks = answer
        .contract
        .plan
        .as_ref()
        .is_some_and(|it| !it.tasks.is_empty());
    may_keep_plan(turn.assignment, turn.before) && !has_tasks && !verdict.needs_human
}

/// The issue's state after an answer and, with Cody, the turn that follows.
fn state_after(
    turn: Turn<'_>,
    verdict: &Verdict,
    delivery: &Delivery,
) -> (State, Option<Assignment>) {
    let now = turn.now();
    // A state that a person chose during the turn outranks the model's, and has its own event.
    let states_before = turn.before.states();
    if let Some(chosen) = now
        .states()
        .into_iter()
        .find(|it| !states_before.contains(it))
    {
        return (chosen, None);
    }
    let Task::State(state) = turn.assignment.task else {
        let is_done = !verdict.needs_human && delivery.pull.is_some();
        if is_done {
            return (State::ReadyToCode, None);
        }
        return (state_of(turn), None);
    };
    let flow = &now.settings.cody.workflow;
    let goes_on = verdict.state > state
        && now.is_cody()
        && flow.auto_transition
        && flow.default_sequence.contains(&verdict.state)
        // A `code` command that had to plan first stops for approval.
        && now.trigger.command != Command::Code;
    if !goes_on {
        return (verdict.state, None);
    }
    let next = Assignment {
        task: Task::State(verdict.state),
        ..turn.assignment.clone()
    };
    (verdict.state, Some(next))
}

/// The thread with what every turn records, however it ended.
fn thread_after(turn: Turn<'_>, is_finished: bool, delivery: &Delivery) -> Thread {
    let before = &turn.before.snapshot.thread;
    let id = |thread: &Thread| thread.comment.as_ref().map(|comment| comment.id);
    let mut thread = turn.after.thread.clone();
    if id(&thread) < id(before) {
        // Somebody deleted the comment during the turn. It is posted again, since it has the
        // budget.
        thread = before.clone();
        thread.comment = None;
        thread.mark_plan_as_new();
    }
    let record = &mut thread.record;
    record.spend.add_all(turn.spend);
    record.grant = record.grant.or_later(turn.assignment.grant);
    record.seen = turn.seen.clone();
    if !turn.places.is_empty() {
        record.places = turn.places.clone();
    }
    record.written.not_before = turn.after.issue.updated_at.max(turn.before.trigger.at);
    if let Cause::Comment { id } = turn.before.trigger.cause
        && turn.before.is_by_outsider()
    {
        record.outsiders_answers.insert(id);
    } else if let Some(maintainer) = turn.before.maintainer() {
        record.maintainer = Some(maintainer.clone());
    }
    if let Some(coding) = coding_after(record.coding.as_ref(), is_finished, turn, delivery) {
        let approves_plan = coding.approval.scope == Scope::Plan;
        record.coding = Some(coding);
        if approves_plan {
            thread.forget_earlier_plan();
        }
    }
    if !turn.after.issue.is_pull_request() {
        if let Some(PullLink::Open { url }) = &delivery.pull {
            thread.set_pull_link(wording::link_to_pull(url));
        } else if let Some(open) = turn.after.open_pull() {
            thread.set_pull_link(wording::link_to_pull(&open.pull.html_url));
        }
    }
    thread
}

/// `labels` are those that the issue will have.
fn spend_triggers(record: &mut ThreadRecord, labels: &Labels, turn: Turn<'_>) {
    let now = turn.now();
    record.spent.add(now.trigger);
    // A retry has answered the request that it carried on, so that one's job needs no re-run.
    if let Some(TriggerId::Comment(id)) = turn.assignment.request.trigger {
        record.spent.add_comment(id);
    }
    // Labels that were added together cost one turn, and those that skflow sets cost none.
    for label in trigger::lasting_labels(now.settings) {
        let is_own_switch = turn.before.switches_on() && *label == now.settings.cody.labels.enabled;
        let is_set_now = labels.has(label) && (is_own_switch || !now.labels().has(label));
        if turn.before.labels().has(label) || is_set_now {
            record.spent.add_label(label);
        }
    }
}

fn show_answer(thread: &mut Thread, turn: Turn<'_>, answer: &Answer, keeps_plan: bool) {
    let section = match turn.assignment.task {
        Task::State(State::Understanding) => Section::Understanding,
        Task::State(State::Planning) if keeps_plan => Section::Reply,
        Task::State(State::Planning) if answer.contract.plan.is_none() => Section::Question,
        Task::State(State::Planning) => Section::Planning,
        Task::State(State::ReadyToCode) => Section::ReadyToCode,
        Task::Code(_) | Task::Ask | Task::Review => Section::Code,
    };
    let byline = wording::byline(&answer.author, turn.spend.total());
    match &answer.contract.plan {
        Some(plan) if section == Section::Planning => thread.set_plan(plan.clone(), byline),
        _ => thread.set_answer(section, &answer.contract.comment_markdown, byline),
    }
    let comments = &turn.before.snapshot.page.comments;
    let newest = comments.last().map_or(0, |it| it.id);
    thread.record.answered_after.insert(section, newest);
}

fn pending(assignment: &Assignment, labelled: Vec<State>, turn: Turn<'_>) -> Pending {
    let request = match assignment.task {
        Task::State(_) if !assignment.words.is_empty() => Some(assignment.request.clone()),
        Task::State(_) | Task::Ask | Task::Review | Task::Code(_) => None,
    };
    Pending {
        trigger: turn.before.trigger.id(),
        step: assignment.task.step(),
        labelled,
        request,
    }
}

fn in_thread(thread: Thread, turn: Turn<'_>) -> Option<CommentChange> {
    Some(CommentChange::Thread {
        thread: Box::new(thread),
        is_cody: turn.now().is_cody(),
    })
}
