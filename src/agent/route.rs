//! What a trigger leads to. Nothing here makes a request.

use super::contract::Verdict;
use super::snapshot::Snapshot;
use crate::config::{Settings, State, Step, same_name};
use crate::github::trigger::{Cause, Command, Trigger};
use crate::github::{Issue, Labels};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    Decline(Decline),
    /// The trigger was paid for already; only the labels may need repair.
    Spent,
    Take(Step),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decline {
    NoAccess,
    Closed,
    SwitchedOff,
    LabelGone,
    Waiting,
    BotApproval,
    CodingDisabled,
    CodingOnPullRequest,
    PlanIsNewer,
}

/// Whether Cody drives this issue.
pub fn is_cody(labels: &Labels, settings: &Settings) -> bool {
    labels.has(&settings.cody.labels.enabled)
}

/// Why nothing may be written to the issue as it is, if anything.
pub fn stopped(issue: &Issue, settings: &Settings) -> Option<Decline> {
    let is_on =
        issue.labels.has(&settings.agent.labels.agent_on) || is_cody(&issue.labels, settings);
    if issue.is_open() {
        (!is_on).then_some(Decline::SwitchedOff)
    } else {
        Some(Decline::Closed)
    }
}

/// The checks that every command must pass.
pub fn gate(snapshot: &Snapshot, settings: &Settings) -> Option<Decline> {
    if snapshot.actor_may_write {
        stopped(&snapshot.issue, settings)
    } else {
        Some(Decline::NoAccess)
    }
}

pub fn states_on(labels: &Labels, settings: &Settings) -> Vec<State> {
    State::ALL
        .into_iter()
        .filter(|state| labels.has(settings.agent.state_labels.of(*state)))
        .collect()
}

/// Of several state labels, the one that a person added counts, rather than the one on record.
pub fn current_state(trigger: &Trigger, snapshot: &Snapshot, settings: &Settings) -> State {
    let labels = &snapshot.issue.labels;
    let added = trigger.label().and_then(|label| {
        State::ALL
            .into_iter()
            .find(|state| same_name(settings.agent.state_labels.of(*state), label))
    });
    let labelled = states_on(labels, settings)
        .into_iter()
        .min_by_key(|state| Some(*state) == snapshot.thread.record.state);
    let first = settings
        .cody
        .workflow
        .default_sequence
        .first()
        .copied()
        .filter(|_| is_cody(labels, settings));
    trigger
        .state
        .or(added)
        .or(labelled)
        .or(first)
        .unwrap_or_default()
}

pub fn route(trigger: &Trigger, snapshot: &Snapshot, settings: &Settings) -> Route {
    let record = &snapshot.thread.record;
    let reply = snapshot.reply_to(trigger).map(|(_, reply)| reply);
    let unfinished = record
        .open_step(trigger)
        .or(reply.filter(|reply| reply.failed).map(|_| Step::Ask));
    // With a person's token, skflow's own labels start runs in that person's name.
    let is_echo =
        trigger.is_by(&snapshot.login) && record.is_echo(trigger, &settings.agent.state_labels);
    let is_spent = unfinished.is_none() && (record.is_spent(trigger) || reply.is_some() || is_echo);
    match gate(snapshot, settings) {
        Some(Decline::NoAccess) => return Route::Decline(Decline::NoAccess),
        _ if is_spent => return Route::Spent,
        Some(decline) => return Route::Decline(decline),
        None => {}
    }
    if let Some(step) = unfinished {
        return if step == Step::Code {
            coding(trigger, snapshot, settings)
        } else {
            Route::Take(step)
        };
    }
    if trigger
        .label()
        .is_some_and(|label| !snapshot.issue.labels.has(label))
    {
        return Route::Decline(Decline::LabelGone);
    }
    let held_in_coding = record.hold
        && record.open.as_ref().map(|open| open.step).or(record.newest) == Some(Step::Code);
    let resumes = match trigger.command {
        Command::Ask | Command::Retry => true,
        Command::Code if held_in_coding => true,
        _ => {
            !is_cody(&snapshot.issue.labels, settings) && !matches!(trigger.cause, Cause::Label(_))
        }
    };
    match trigger.command {
        _ if !resumes && is_waiting(trigger, snapshot, settings) => {
            Route::Decline(Decline::Waiting)
        }
        Command::Ask => Route::Take(Step::Ask),
        Command::Clarify => Route::Take(Step::Understanding),
        Command::Code => coding(trigger, snapshot, settings),
        Command::Retry if held_in_coding => coding(trigger, snapshot, settings),
        Command::Retry if let Some(failed) = failed_step(trigger, snapshot, settings) => {
            Route::Take(failed)
        }
        Command::Plain | Command::Retry | Command::Dispatch => {
            Route::Take(current_state(trigger, snapshot, settings).step())
        }
    }
}

/// The state whose turn was left unfinished, unless a person has asked for another since.
fn failed_step(trigger: &Trigger, snapshot: &Snapshot, settings: &Settings) -> Option<Step> {
    let open = snapshot.thread.record.open.as_ref()?;
    (trigger.state.is_none() && open.labelled == states_on(&snapshot.issue.labels, settings))
        .then_some(open.step.state()?.step())
}

/// With Cody, a state that moved forward starts the next. A `code` command that had to plan first stops for approval.
pub fn next_step(
    step: Step,
    verdict: &Verdict,
    trigger: &Trigger,
    cody: bool,
    settings: &Settings,
) -> Option<Step> {
    let flow = &settings.cody.workflow;
    let moved_forward = step.state().is_some_and(|state| verdict.state > state);
    let goes_on = cody
        && flow.auto_transition
        && flow.default_sequence.contains(&verdict.state)
        && trigger.command != Command::Code;
    (moved_forward && goes_on).then(|| verdict.state.step())
}

fn is_waiting(trigger: &Trigger, snapshot: &Snapshot, settings: &Settings) -> bool {
    let label = &settings.agent.labels.needs_human;
    // A label that came after the trigger, with no record, is from a run of it that could not write the comment.
    let was_there = trigger
        .seen
        .as_ref()
        .is_none_or(|seen| seen.labels.has(label));
    snapshot.thread.record.hold
        || (snapshot.issue.labels.has(label) && was_there && !snapshot.is_held_by_checks())
}

fn coding(trigger: &Trigger, snapshot: &Snapshot, settings: &Settings) -> Route {
    let config = &settings.cody.pull_request;
    match snapshot.thread.plan_written_at() {
        _ if trigger.is_by_bot() => Route::Decline(Decline::BotApproval),
        _ if !config.enabled => Route::Decline(Decline::CodingDisabled),
        _ if snapshot.issue.is_pull_request() => Route::Decline(Decline::CodingOnPullRequest),
        None if config.require_plan => Route::Take(Step::Planning),
        // GitHub's times are whole seconds, and nobody reads a plan within the second of its writing.
        Some(written)
            if !is_on_this_machine(trigger) && (written.is_none() || written >= trigger.at) =>
        {
            Route::Decline(Decline::PlanIsNewer)
        }
        _ => Route::Take(Step::Code),
    }
}

/// `--issue` is typed now, so whatever plan is on record came before it.
fn is_on_this_machine(trigger: &Trigger) -> bool {
    trigger.actor.is_none()
}
