//! What a trigger leads to.

use chrono::TimeDelta;

use super::approval;
use super::unfinished::{is_thread_held, unfinished_on_issue, unfinished_on_pull};
use crate::agent::record::{Approval, Grant, Pending, ReplyStatus, Request, Scope};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Reply;
use crate::agent::turn::{Assignment, Decline, Lapse, Task, Words};
use crate::config::{State, Step, same_name};
use crate::github::Command;
use crate::github::trigger::Cause;

/// How long after its comment skflow may still be setting labels.
const LABELLING_TIME: TimeDelta = TimeDelta::seconds(10);

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Decline(Decline),
    /// The trigger was paid for already; only the labels may need repair.
    Spent,
    Take(Box<Assignment>),
}

/// The checks that every command must pass.
pub fn gate(situation: Situation<'_>) -> Option<Decline> {
    // A bot that got this far is on the list, and on a terminal the token's own rights decide.
    if let Some(actor) = &situation.trigger.actor
        && !actor.is_bot()
        && !situation.snapshot.writers.contains(&actor.login)
    {
        return Some(Decline::NoAccess);
    }
    situation.why_off()
}

/// Whether a command on the issue's pull request is about the issue's coding.
pub fn is_follow_up(situation: Situation<'_>) -> bool {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    trigger.command == Command::Code
        || snapshot.reply_to(trigger).is_some()
        || coding_to_retry(situation).is_some()
}

pub fn route(situation: Situation<'_>) -> Route {
    match gate(situation) {
        Some(Decline::NoAccess) => Route::Decline(Decline::NoAccess),
        _ if is_spent(situation) => Route::Spent,
        Some(decline) => Route::Decline(decline),
        None => match assign(situation) {
            Ok(assignment) => Route::Take(Box::new(assignment)),
            Err(decline) => Route::Decline(decline),
        },
    }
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
        if trigger
            .label()
            .is_some_and(|label| !situation.labels().has(label))
        {
            return Err(Decline::LabelGone);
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
        Command::Clarify => Task::State(State::Understanding),
        Command::Code => return approve(situation),
        Command::Retry => return retry(situation),
        Command::Plain | Command::Dispatch => Task::State(situation.current_state()),
    };
    Ok(assignment(task, situation))
}

fn is_waiting(situation: Situation<'_>) -> bool {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    if is_thread_held(snapshot) {
        return true;
    }
    // A person may set the label too. But one that came after the trigger, with no record, is from
    // a run of this trigger that could not write the comment.
    let label = &settings.agent.labels.needs_human;
    let came_later = !situation.is_on_pull()
        && trigger
            .issue
            .as_ref()
            .is_some_and(|seen| !seen.labels.has(label));
    situation.labels().has(label) && !came_later && !snapshot.is_held_by_checks()
}

/// Whether the trigger goes ahead although a person is needed.
fn resumes(situation: Situation<'_>) -> bool {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let is_coding_unfinished =
        unfinished_on_issue(snapshot).is_some() || unfinished_on_pull(snapshot).is_some();
    match trigger.command {
        Command::Ask | Command::Retry => true,
        Command::Code if is_coding_unfinished => true,
        Command::Code | Command::Plain | Command::Clarify | Command::Dispatch => {
            !situation.is_cody() && !matches!(trigger.cause, Cause::Label(_))
        }
    }
}

/// A task that the trigger itself asks for.
fn assignment(task: Task, situation: Situation<'_>) -> Assignment {
    let trigger = situation.trigger;
    let mut words = Vec::new();
    if let Some(text) = &trigger.words {
        let comment_id = match trigger.cause {
            Cause::Comment { id } => Some(id),
            _ => None,
        };
        words.push(Words {
            comment_id,
            author: trigger.login().cloned(),
            text: text.clone(),
        });
    }
    Assignment {
        task,
        request: Request::of(trigger),
        words,
        grant: grant(situation),
    }
}

/// A task that carries on an earlier request, with the trigger's own words after that one's.
fn carried_on(
    task: Task,
    request: &Request,
    words: Option<Words>,
    situation: Situation<'_>,
) -> Assignment {
    let mut assignment = assignment(task, situation);
    if request.trigger != assignment.request.trigger {
        assignment.request = request.clone();
        assignment.words.splice(..0, words);
    }
    assignment
}

/// A retry grants a new budget once, however often its job is run.
fn grant(situation: Situation<'_>) -> Grant {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let current = snapshot.grant();
    let is_new = trigger.at.is_none() || trigger.at > current.asked_at;
    if trigger.command == Command::Retry && is_new {
        current.or_later(Grant {
            asked_at: trigger.at,
            charged: snapshot.spend().total().charge(),
        })
    } else {
        current
    }
}

fn retry(situation: Situation<'_>) -> Result<Assignment, Decline> {
    if let Some(approval) = coding_to_retry(situation) {
        may_code(situation)?;
        return code(approval.clone(), situation);
    }
    if situation.is_on_pull() {
        return Err(Decline::Lapsed(Lapse::Withdrawn));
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
    if situation.is_on_pull() {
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

fn may_code(situation: Situation<'_>) -> Result<(), Decline> {
    if situation.trigger.is_by_bot() {
        Err(Decline::BotApproval)
    } else if !situation.settings.cody.pull_request.enabled {
        Err(Decline::CodingDisabled)
    } else if situation.snapshot.issue.is_pull_request() {
        Err(Decline::CodingOnPullRequest)
    } else {
        Ok(())
    }
}

/// `/agent code` approves the plan on record. Without one it plans, and stops for approval.
fn approve(situation: Situation<'_>) -> Result<Assignment, Decline> {
    may_code(situation)?;
    let plan = situation.snapshot.thread.record.plan_hash().cloned();
    if plan.is_none() && situation.settings.cody.pull_request.require_plan {
        if situation.is_on_pull() {
            return Err(Decline::NoPlan);
        }
        return Ok(assignment(Task::State(State::Planning), situation));
    }
    code(
        Approval {
            request: Request::of(situation.trigger),
            plan,
            scope: Scope::Plan,
        },
        situation,
    )
}

fn code(approval: Approval, situation: Situation<'_>) -> Result<Assignment, Decline> {
    let words = approval::check(&approval, situation).map_err(Decline::Lapsed)?;
    let request = approval.request.clone();
    Ok(carried_on(Task::Code(approval), &request, words, situation))
}
