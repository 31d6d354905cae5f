//! What a trigger leads to.

use chrono::TimeDelta;

use super::assignment::{Route, assignment, carried_on};
use super::meaning::is_revision;
use super::unfinished::{
    has_unfinished_coding, is_thread_held, is_waiting, unfinished_on_issue, unfinished_on_pull,
};
use super::{approval, checks, coding, review};
use crate::agent::record::{Approval, OUTSIDERS_ANSWERS, Pending, ReplyStatus};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Reply;
use crate::agent::turn::{Assignment, Decline, Task};
use crate::config::{State, Step, same_name};
use crate::github::Command;
use crate::github::trigger::Cause;

/// How long after its comment skflow may still be setting labels.
const LABELLING_TIME: TimeDelta = TimeDelta::seconds(10);

/// The checks that every command must pass.
pub fn gate(situation: Situation<'_>) -> Option<Decline> {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let is_authors_answer =
        trigger.command == Command::Answer && trigger.login() == Some(&snapshot.issue.user.login);
    if situation.is_by_outsider() && !is_authors_answer {
        return Some(Decline::NoAccess);
    }
    situation.why_off()
}

/// The trigger is one that `as_meant` gave.
pub fn route(situation: Situation<'_>) -> Route {
    let trigger = situation.trigger;
    if let Cause::Checks { head, .. } = &trigger.cause {
        return checks::route(head, situation);
    }
    if needs_unread_pull(situation) {
        return Route::Decline(Decline::PullUnread);
    }
    match gate(situation) {
        Some(Decline::NoAccess) => Route::Decline(Decline::NoAccess),
        _ if is_spent(situation) => Route::Spent,
        _ if trigger.command == Command::Answer && !is_awaited_answer(situation) => {
            Route::Decline(Decline::NotACall)
        }
        Some(decline) => Route::Decline(decline),
        None => match assign(situation) {
            // No event follows when a person clears the way, so a bare call looks again.
            Err(Decline::NothingOpen)
                if situation.is_on_own_pull() && checks::is_ready(situation) =>
            {
                Route::Ready
            }
            assigned => assigned.into(),
        },
    }
}

/// Without a token, the snapshot has only what the event says: no diff, branch or review.
fn needs_unread_pull(situation: Situation<'_>) -> bool {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let needs_pull = matches!(trigger.command, Command::Review | Command::Code)
        || matches!(trigger.cause, Cause::Review { .. });
    needs_pull && snapshot.issue.is_pull_request() && snapshot.changes.is_none()
}

/// A comment from before the question was asked is no answer to it.
fn is_awaited_answer(situation: Situation<'_>) -> bool {
    let record = &situation.snapshot.thread.record;
    let trigger = situation.trigger;
    let is_later = trigger.at.is_none() || trigger.at > record.written.not_before;
    let is_answer = record.has_open_question() && is_later && !situation.is_on_any_pull();
    is_answer || own_pending(situation).is_some()
}

/// The work on the issue that this very trigger left unfinished.
fn own_pending<'a>(situation: Situation<'a>) -> Option<&'a Pending> {
    let pending = situation.snapshot.thread.record.pending.as_ref();
    pending.filter(|pending| situation.trigger.is(pending.trigger.as_ref()))
}

fn is_spent(situation: Situation<'_>) -> bool {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    for Reply { record, .. } in snapshot.replies() {
        let approval = record.coding.as_ref().map(|it| &it.approval.request);
        let has_carried_it_on = approval.is_some_and(|it| trigger.is(it.trigger.as_ref()));
        if record.status == ReplyStatus::Answered
            && (trigger.is(record.trigger.as_ref()) || has_carried_it_on)
        {
            return true;
        }
    }
    if snapshot.has_review_for(trigger) {
        return true;
    }
    // With Cody, a trigger is spent by its first state's answer, and may have more states to go.
    own_pending(situation).is_none()
        && (snapshot.thread.record.spent.has(trigger) || is_own_labelling(situation))
}

/// With a person's token, the labels that skflow sets start runs in that person's name. They come
/// just after the comment whose record names them.
fn is_own_labelling(situation: Situation<'_>) -> bool {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    let Cause::Label(label) = &trigger.cause else {
        return false;
    };
    let record = &snapshot.thread.record;
    let Some(written_at) = record.spent.label_handled_at(label) else {
        return false;
    };
    let state_labels = &settings.agent.state_labels;
    let is_state = record
        .state
        .is_some_and(|it| same_name(state_labels.of(it), label));
    let mut others = record.due.others.iter();
    let is_other = others.any(|(other, is_wanted)| *is_wanted && same_name(other, label));
    (is_state || is_other)
        && trigger.login() == Some(&snapshot.own.token)
        && trigger.at <= Some(written_at + LABELLING_TIME)
}

fn assign(situation: Situation<'_>) -> Result<Assignment, Decline> {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let pending = own_pending(situation);
    // A failed run has taken its button off and asked for a person. Neither stops its re-run.
    let is_re_run = pending.is_some()
        || snapshot
            .reply_to(trigger)
            .is_some_and(|it| it.record.status == ReplyStatus::Failed);
    if !is_re_run {
        if let Some(label) = trigger.label()
            && !situation.page_labels().has(label)
        {
            return Err(Decline::LabelGone);
        }
        if situation.is_by_outsider()
            && snapshot.thread.record.outsiders_answers.len() >= OUTSIDERS_ANSWERS
        {
            return Err(Decline::AnswersUsedUp);
        }
        if is_waiting(situation) && !resumes(situation) {
            return Err(Decline::Waiting);
        }
    }
    if let Some(pending) = pending
        && let Some(state) = pending.step.state()
    {
        return Ok(resume_state(state, pending, situation));
    }
    let task = match trigger.command {
        Command::Ask => Task::Ask,
        Command::Clarify | Command::Plan if situation.is_on_own_pull() => {
            return Err(Decline::PlanningOnPull);
        }
        Command::Clarify => Task::State(State::Understanding),
        Command::Plan => Task::State(State::Planning),
        Command::Code => return coding::approve(situation),
        Command::Review => return review::requested(situation),
        Command::Retry => return retry(situation),
        Command::Plain if is_follow_up(situation) => return coding::follow_up(situation),
        Command::Plain if is_question(situation) => Task::Ask,
        Command::Plain | Command::Dispatch if situation.is_on_own_pull() => {
            return Err(Decline::NoRequest);
        }
        Command::Plain if is_revision(situation) => Task::State(State::Planning),
        Command::Plain | Command::Dispatch | Command::Answer => {
            Task::State(situation.current_state())
        }
    };
    Ok(assignment(task, situation))
}

/// Whether a plain call asks for more work on skflow's open pull request.
fn is_follow_up(situation: Situation<'_>) -> bool {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    // On the issue, the words may be the answer to a question about a newer plan.
    let is_about_pull = situation.is_on_own_pull()
        || (snapshot.open_pull().is_some()
            && !snapshot.issue.is_pull_request()
            && !snapshot.thread.record.has_open_question()
            && trigger.state.is_none());
    settings.agent.conversation.follow_up
        && trigger.is_written()
        && !trigger.is_by_bot()
        && is_about_pull
}

/// Plain words on a pull request that start no follow-up.
fn is_question(situation: Situation<'_>) -> bool {
    let Situation {
        snapshot, settings, ..
    } = situation;
    let is_on_theirs = snapshot.issue.is_pull_request()
        && settings.agent.conversation.follow_up
        && !snapshot.thread.record.has_open_question();
    situation.has_words() && (situation.is_on_own_pull() || is_on_theirs)
}

/// Whether the trigger goes ahead although a person is needed.
fn resumes(situation: Situation<'_>) -> bool {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    let is_coding_unfinished = has_unfinished_coding(snapshot);
    let is_answer = settings.agent.conversation.resume
        && snapshot.thread.record.has_open_question()
        && trigger.is_written()
        && !trigger.is_by_bot();
    match trigger.command {
        Command::Ask | Command::Review | Command::Retry | Command::Plan | Command::Answer => true,
        Command::Code if is_coding_unfinished => true,
        Command::Plain if is_follow_up(situation) && is_coding_unfinished => true,
        Command::Plain if !is_follow_up(situation) && is_question(situation) => true,
        Command::Plain if !situation.is_on_own_pull() && (is_answer || is_revision(situation)) => {
            true
        }
        Command::Code | Command::Plain | Command::Clarify | Command::Dispatch => {
            !situation.is_cody() && !matches!(trigger.cause, Cause::Label(_))
        }
    }
}

fn retry(situation: Situation<'_>) -> Result<Assignment, Decline> {
    if let Some(approval) = coding_to_retry(situation) {
        return coding::code(approval.clone(), situation);
    }
    if let Some(assigned) = review::retried(situation) {
        return assigned;
    }
    if situation.is_on_own_pull() {
        return Err(Decline::NothingToRetry);
    }
    if let Some(pending) = &situation.snapshot.thread.record.pending
        && let Some(state) = pending.step.state()
        && !has_chosen_another_state(pending, situation)
    {
        return Ok(resume_state(state, pending, situation));
    }
    Ok(assignment(
        Task::State(situation.current_state()),
        situation,
    ))
}

fn has_chosen_another_state(pending: &Pending, situation: Situation<'_>) -> bool {
    situation.trigger.state.is_some() || pending.labelled != situation.states()
}

/// Each side's own unfinished work comes first, and then the other's.
fn coding_to_retry<'a>(situation: Situation<'a>) -> Option<&'a Approval> {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    if let Some(reply) = snapshot.reply_to(trigger)
        && let Some(coding) = &reply.record.coding
    {
        return Some(&coding.approval);
    }
    if situation.is_on_own_pull() {
        return unfinished_on_pull(snapshot).or(unfinished_on_issue(snapshot));
    }
    if let Some(pending) = &snapshot.thread.record.pending {
        if pending.step != Step::Code || has_chosen_another_state(pending, situation) {
            return None;
        }
        if let Some(approval) = unfinished_on_issue(snapshot) {
            return Some(approval);
        }
    }
    // A failed follow-up sets the issue's label. Without that, or with the model's own question
    // open, the retry is about something else.
    let is_for_follow_up =
        situation.labels().has(&settings.agent.labels.needs_human) && !is_thread_held(snapshot);
    if is_for_follow_up {
        unfinished_on_pull(snapshot)
    } else {
        None
    }
}

fn resume_state(state: State, pending: &Pending, situation: Situation<'_>) -> Assignment {
    let task = Task::State(state);
    if let Some(request) = &pending.request
        && let Ok(confirmed) = approval::confirm(request, situation)
    {
        return carried_on(task, request, confirmed.words, situation);
    }
    assignment(task, situation)
}
