//! Where a trigger can lead, and putting a task together with its request and its budget.

use crate::agent::record::{Approval, Grant, Request};
use crate::agent::situation::Situation;
use crate::agent::turn::{Assignment, Decline, NoRepair, Task, Words};
use crate::github::Command;
use crate::github::trigger::Cause;

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    Decline(Decline),
    /// The trigger was paid for already; only its labels may be missing.
    Spent,
    Take(Box<Assignment>),
    /// The head's checks have given no verdict yet.
    Await,
    /// They have passed, and the pull request goes to its reviewer.
    Ready,
    /// They have failed, and a person is asked. A retry would repair them under this approval.
    Stop(NoRepair, Box<Approval>),
}

impl From<Result<Assignment, Decline>> for Route {
    fn from(assigned: Result<Assignment, Decline>) -> Self {
        match assigned {
            Ok(assignment) => Self::Take(Box::new(assignment)),
            Err(why) => Self::Decline(why),
        }
    }
}

/// A task that the trigger itself asks for.
pub fn assignment(task: Task, situation: Situation<'_>) -> Assignment {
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
        repairs: 0,
    }
}

/// A task that carries on an earlier request, with the trigger's own words after that one's.
pub fn carried_on(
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
pub fn grant(situation: Situation<'_>) -> Grant {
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
