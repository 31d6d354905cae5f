//! From the ending of a turn to all that is written for it.

use super::admit::Turn;
use super::labels;
use super::unfinished::stays_held;
use crate::agent::contract::{self, Verdict};
use crate::agent::record::{Coding, DueLabels, Pending, ReplyRecord, ReplyStatus, Section};
use crate::agent::situation::states_on;
use crate::agent::thread::Thread;
use crate::agent::turn::{
    Answer, Assignment, CommentChange, Delivery, Ending, PullLink, Task, Transition,
};
use crate::agent::wording;
use crate::config::{State, Step};
use crate::github::runner::Outcome;
use crate::github::trigger::{self, Cause, TriggerId};
use crate::github::{Command, LabelChange};
use crate::markdown::Safe;

/// The part of a transition that depends on where the turn is answered.
struct Settled {
    comment: Option<CommentChange>,
    on_issue: LabelChange,
    next: Option<Assignment>,
}

pub fn settle(turn: Turn<'_>, ending: &Ending, delivery: &Delivery) -> Transition {
    let now = turn.now();
    let is_reply = now.is_on_pull() || turn.assignment.task == Task::Ask;
    let settled = match ending {
        Ending::Answered(answer) if is_reply => answer_in_reply(turn, answer, delivery),
        Ending::Answered(answer) => answer_in_thread(turn, answer, delivery),
        Ending::Failed(error) if is_reply => fail_in_reply(turn, error, delivery),
        Ending::Failed(error) => fail_in_thread(turn, error, delivery),
        Ending::Unrecorded(_) => fail_unrecorded(turn),
        Ending::SwitchedOff(..) => Settled {
            comment: None,
            on_issue: without_working(turn),
            next: None,
        },
    };
    let mut outcome =
        outcome(turn, ending).outputs(labels::outputs(settled.on_issue.after(), now.settings));
    if let Some(PullLink::Open { url }) = &delivery.pull {
        outcome = outcome.output("pr_url", url);
    }
    let mut labels = vec![(turn.after.issue.number, settled.on_issue)];
    labels.extend(on_pull(turn, delivery));
    Transition {
        comment: settled.comment,
        labels,
        next: settled.next,
        outcome,
    }
}

fn outcome(turn: Turn<'_>, ending: &Ending) -> Outcome {
    let step = turn.assignment.task.step();
    match ending {
        Ending::Answered(answer) => {
            let byline = wording::byline(&answer.author, turn.spend.total());
            Outcome::done(format!("{} is answered", step.name()))
                .outputs(answer.author.provider().map(|name| ("provider", name)))
                .summary(wording::summary_line(step, &byline))
                .summary(wording::dropped_labels(&judge(turn, answer).dropped))
        }
        Ending::Failed(error) | Ending::Unrecorded(error) | Ending::SwitchedOff(_, Some(error)) => {
            Outcome::failed(error)
        }
        Ending::SwitchedOff(why, None) => {
            let reason = wording::reason(why, turn.now());
            Outcome::skipped(format!("nothing was written, since by now {reason}"))
        }
    }
}

/// The state that the turn ran in.
fn state_of(turn: Turn<'_>) -> State {
    match turn.assignment.task {
        Task::State(state) => state,
        Task::Ask | Task::Code(_) => turn.before.current_state(),
    }
}

fn judge(turn: Turn<'_>, answer: &Answer) -> Verdict {
    let now = turn.now();
    let state = state_of(turn);
    let forward = contract::forward(state, now.is_cody(), now.settings);
    answer.contract.judge(state, forward, now.settings)
}

/// Takes the working label off the trigger's page. The second snapshot may have overtaken the
/// request that added it, so it counts as present.
fn stop_working(turn: Turn<'_>) -> LabelChange {
    let working = &turn.before.settings.agent.labels.working;
    let mut present = turn.after.labels_of(turn.before.trigger.number).change();
    present.set(working, true);
    let mut change = present.after().change();
    change.set(working, false);
    change
}

fn without_working(turn: Turn<'_>) -> LabelChange {
    if turn.before.is_on_pull() {
        turn.now().labels().change()
    } else {
        stop_working(turn)
    }
}

/// The issue's labels once the trigger's work is over.
fn finished(turn: Turn<'_>) -> LabelChange {
    let mut change = without_working(turn);
    if let Cause::Button(button) = &turn.before.trigger.cause {
        change.set(button, false);
    }
    change
}

fn on_pull(turn: Turn<'_>, delivery: &Delivery) -> Option<(u64, LabelChange)> {
    let now = turn.now();
    let (number, mut change) = if now.is_on_pull() {
        (now.trigger.number, stop_working(turn))
    } else {
        let open = &turn.after.branch.as_ref()?.open_pull()?.pull;
        (open.number, open.labels.change())
    };
    if let Some(commit) = &delivery.commit {
        labels::drop_stale_pass(&mut change, Some(commit), now);
    }
    Some((number, change))
}

/// A person who asked for help during the turn, or a follow-up that failed during it, still needs it.
fn set_hold(change: &mut LabelChange, hold: bool, turn: Turn<'_>) {
    let label = &turn.before.settings.agent.labels.needs_human;
    let came_meanwhile = turn.now().labels().has(label) && !turn.before.labels().has(label);
    labels::set_hold(change, hold || came_meanwhile, turn.now());
}

/// The thread with what every turn records, however it ended.
fn thread_after(turn: Turn<'_>, delivery: &Delivery) -> Thread {
    let before = &turn.before.snapshot.thread;
    let id = |thread: &Thread| thread.comment.as_ref().map(|comment| comment.id);
    let mut thread = turn.after.thread.clone();
    if id(&thread) < id(before) {
        // Somebody deleted the comment during the turn. It is posted again, since it has the budget.
        thread = before.clone();
        thread.comment = None;
        thread.mark_plan_as_new();
    }
    let record = &mut thread.record;
    record.spend.add_all(turn.spend);
    record.grant = record.grant.or_later(turn.assignment.grant);
    record.seen = turn.seen.clone();
    record.written.not_before = turn.after.issue.updated_at.max(turn.before.trigger.at);
    if let Some(approval) = turn.assignment.task.approval() {
        record.coding = Some(Coding::after(
            record.coding.as_ref(),
            approval,
            delivery.commit.as_ref(),
        ));
    }
    thread
}

fn in_thread(thread: Thread, turn: Turn<'_>) -> Option<CommentChange> {
    Some(CommentChange::Thread {
        thread: Box::new(thread),
        is_cody: turn.now().is_cody(),
    })
}

fn answer_in_thread(turn: Turn<'_>, answer: &Answer, delivery: &Delivery) -> Settled {
    let now = turn.now();
    let verdict = judge(turn, answer);
    let (state, next) = state_after(turn, &verdict, delivery);

    let mut thread = thread_after(turn, delivery);
    show_answer(&mut thread, turn, answer);
    thread.set_next(match (&turn.assignment.task, &next) {
        (Task::Code(_), _) => wording::after_coding(delivery, !verdict.needs_human, now),
        (_, Some(_)) => wording::going_on_to(state),
        (task, None) => {
            let has_plan = thread.record.plan.is_some();
            wording::after_answer(task.step(), state, verdict.needs_human, has_plan, now)
        }
    });
    if !now.settings.cody.workflow.single_thread_comment {
        thread.comment = None;
    }

    let wishes = labels::wishes(&verdict, turn.before, now.labels());
    let mut change = finished(turn);
    for (label, is_wanted) in &wishes {
        change.set(label, *is_wanted);
    }
    change.set(&now.settings.agent.labels.working, next.is_some());
    labels::set_state(&mut change, state, now.settings);
    set_hold(&mut change, verdict.needs_human, turn);

    let record = &mut thread.record;
    record.state = Some(state);
    record.hold = verdict.needs_human;
    if turn.assignment.task.step() == Step::Code
        && let Some(coding) = &mut record.coding
    {
        coding.is_finished = !verdict.needs_human;
    }
    record.pending = match &next {
        Some(next) => Some(pending(next, vec![state], turn)),
        None if verdict.needs_human && turn.assignment.task.step() == Step::Code => Some(Pending {
            trigger: None,
            ..pending(turn.assignment, vec![state], turn)
        }),
        None => None,
    };
    record.spent.add(now.trigger);
    // A retry has answered the request that it carried on, so that one's job needs no re-run.
    if let Some(TriggerId::Comment(id)) = turn.assignment.request.trigger {
        record.spent.add_comment(id);
    }
    // Labels that were added together cost one turn, and those that skflow sets cost none.
    for label in trigger::lasting_labels(now.settings) {
        let is_set_now = change.after().has(label) && !now.labels().has(label);
        if turn.before.labels().has(label) || is_set_now {
            record.spent.add_label(label);
        }
    }
    let mut left = now.states();
    left.retain(|other| *other != state);
    record.due = DueLabels::new(now.trigger.id(), left, &wishes);

    Settled {
        comment: in_thread(thread, turn),
        on_issue: change,
        next,
    }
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
        return (
            if is_done {
                State::ReadyToCode
            } else {
                state_of(turn)
            },
            None,
        );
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

fn show_answer(thread: &mut Thread, turn: Turn<'_>, answer: &Answer) {
    let byline = wording::byline(&answer.author, turn.spend.total());
    let section = match turn.assignment.task {
        Task::State(State::Understanding) => Section::Understanding,
        Task::State(State::Planning) => match &answer.contract.plan {
            Some(plan) => return thread.set_plan(plan.clone(), byline),
            None => Section::Question,
        },
        Task::State(State::ReadyToCode) => Section::ReadyToCode,
        Task::Code(_) | Task::Ask => Section::Code,
    };
    thread.set_answer(section, &answer.contract.comment_markdown, byline);
}

fn pending(assignment: &Assignment, labelled: Vec<State>, turn: Turn<'_>) -> Pending {
    let request = match assignment.task {
        Task::State(_) if !assignment.words.is_empty() => Some(assignment.request.clone()),
        Task::State(_) | Task::Ask | Task::Code(_) => None,
    };
    Pending {
        trigger: turn.before.trigger.id(),
        step: assignment.task.step(),
        labelled,
        request,
    }
}

/// The issue's labels after a failure: a person is needed, and a state shows where.
fn labels_after_failure(turn: Turn<'_>) -> LabelChange {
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

/// The earlier answers stay. The trigger is not spent, so that a re-run tries again.
fn fail_in_thread(turn: Turn<'_>, error: &anyhow::Error, delivery: &Delivery) -> Settled {
    let now = turn.now();
    let change = labels_after_failure(turn);
    let mut thread = thread_after(turn, delivery);
    thread.set_next(wording::after_failure(
        turn.assignment.task.step(),
        error,
        delivery,
        now,
    ));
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
    }
}

fn fail_unrecorded(turn: Turn<'_>) -> Settled {
    let mut change = labels_after_failure(turn);
    // Without a record of the failure, only the button itself lets a re-run try again.
    if let Cause::Button(button) = &turn.before.trigger.cause {
        change.set(button, turn.now().labels().has(button));
    }
    Settled {
        comment: None,
        on_issue: change,
        next: None,
    }
}

fn answer_in_reply(turn: Turn<'_>, answer: &Answer, delivery: &Delivery) -> Settled {
    let now = turn.now();
    let mut change = finished(turn);
    let mut record = reply_record(ReplyStatus::Answered, turn, delivery);
    let mut next_words = Safe::default();
    if let Some(coding) = &mut record.coding {
        let is_finished = !answer.contract.asks_for_a_person(now.settings);
        coding.is_finished = is_finished;
        next_words = wording::after_coding(delivery, is_finished, now);
        let thread_stays_held = stays_held(&coding.approval, delivery.commit.is_some(), turn.after);
        set_hold(&mut change, !is_finished || thread_stays_held, turn);
    }
    let text = wording::reply(
        turn.assignment.task.step(),
        answer,
        next_words,
        turn.spend.total(),
    );
    Settled {
        comment: in_reply(record, text, turn),
        on_issue: change,
        next: None,
    }
}

fn fail_in_reply(turn: Turn<'_>, error: &anyhow::Error, delivery: &Delivery) -> Settled {
    let text = wording::after_failure(turn.assignment.task.step(), error, delivery, turn.now());
    Settled {
        comment: in_reply(
            reply_record(ReplyStatus::Failed, turn, delivery),
            text,
            turn,
        ),
        on_issue: labels_after_failure(turn),
        next: None,
    }
}

fn reply_record(status: ReplyStatus, turn: Turn<'_>, delivery: &Delivery) -> ReplyRecord {
    let trigger = turn.before.trigger;
    let earlier = turn.after.reply_to(trigger);
    let mut spend = turn.spend.clone();
    if let Some(earlier) = earlier {
        spend.add_all(&earlier.record.spend);
    }
    let earlier_coding = earlier.and_then(|earlier| earlier.record.coding.as_ref());
    let approval = turn.assignment.task.approval();
    ReplyRecord {
        trigger: trigger.id(),
        status,
        spend,
        grant: turn.assignment.grant,
        coding: approval.map(|it| Coding::after(earlier_coding, it, delivery.commit.as_ref())),
    }
}

fn in_reply(record: ReplyRecord, text: Safe, turn: Turn<'_>) -> Option<CommentChange> {
    let trigger = turn.before.trigger;
    let earlier = turn.after.reply_to(trigger);
    Some(CommentChange::Reply {
        page: trigger.number,
        existing: earlier.map(|earlier| earlier.comment.clone()),
        record: Box::new(record),
        text,
    })
}
