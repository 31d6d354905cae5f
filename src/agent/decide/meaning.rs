//! What a person meant, where the event alone cannot tell.

use crate::agent::situation::Situation;
use crate::agent::turn::{Assignment, Task};
use crate::config::State;
use crate::github::trigger::{Cause, Trigger};
use crate::github::{Command, find_command};

/// The trigger with its real command. A review has that in any of its comments, and an outsider
/// gives none, whatever they write. Checks get the number of their pull request.
pub fn as_meant(situation: Situation<'_>) -> Trigger {
    let Situation {
        snapshot, settings, ..
    } = situation;
    let mut trigger = situation.trigger.clone();
    let call = match trigger.cause {
        Cause::Review { id } => call_in_review(id, situation),
        Cause::Comment { id }
            if situation.is_by_outsider() && settings.agent.conversation.resume =>
        {
            let record = &snapshot.thread.record;
            if !record.has_open_question() && !record.outsiders_answers.contains(&id) {
                return trigger;
            }
            None
        }
        Cause::Checks { .. } => {
            if let Some(open) = snapshot.open_pull() {
                trigger.number = open.pull.number;
            }
            return trigger;
        }
        _ => return trigger,
    };
    match call {
        Some((command, words)) => {
            trigger.command = command;
            trigger.words = Some(words.to_owned());
        }
        None => {
            trigger.command = Command::Answer;
            trigger.words = None;
        }
    }
    trigger
}

fn call_in_review<'a>(id: u64, situation: Situation<'a>) -> Option<(Command, &'a str)> {
    let activity = &*situation.snapshot.activity;
    let (command, words) = activity.call_in(activity.review(id)?, situation.settings)?;
    // On somebody else's pull request, asking for changes asks its author.
    let has_phrase = find_command(words, &situation.settings.agent.trigger_phrases).is_some();
    if has_phrase || situation.is_on_own_pull() {
        Some((command, words))
    } else {
        None
    }
}

fn is_plan_under_discussion(situation: Situation<'_>) -> bool {
    let Situation {
        snapshot, trigger, ..
    } = situation;
    snapshot.thread.record.plan_awaits_approval()
        && situation.current_state() == State::ReadyToCode
        && trigger.state.is_none()
        && snapshot.open_pull().is_none()
        && !snapshot.issue.is_pull_request()
}

/// Whether a plain call has words about the plan that awaits approval.
pub fn is_revision(situation: Situation<'_>) -> bool {
    situation.has_words() && is_plan_under_discussion(situation)
}

/// Plain words may only agree with the plan, or ask about it. The model tells, by giving no tasks.
pub fn may_keep_plan(assignment: &Assignment, situation: Situation<'_>) -> bool {
    let phrases = &situation.settings.agent.trigger_phrases;
    let command = assignment
        .words
        .first()
        .and_then(|it| find_command(&it.text, phrases));
    assignment.task == Task::State(State::Planning)
        && command == Some(Command::Plain)
        && is_plan_under_discussion(situation)
}
