//! Whether an approval stands.

use crate::agent::record::{Approval, Request, Scope};
use crate::agent::situation::Situation;
use crate::agent::turn::{Lapse, Words};
use crate::github::trigger::{Cause, TriggerId};
use crate::github::{Command, Timestamp, find_command};

/// A stored request, as GitHub shows it.
pub struct Confirmed {
    pub command: Command,
    pub at: Option<Timestamp>,
    /// Absent for a label.
    pub words: Option<Words>,
}

/// Anybody who can make the job's bot post a comment can forge a record. So a stored request counts
/// only while GitHub shows that a person made it, unedited, and that they can still write.
pub fn confirm(request: &Request, situation: Situation<'_>) -> Result<Confirmed, Lapse> {
    let Situation {
        snapshot, settings, ..
    } = situation;
    let (author, confirmed) = match &request.trigger {
        Some(TriggerId::Comment(id)) => {
            let comment = snapshot.comment(*id).ok_or(Lapse::Withdrawn)?;
            let is_as_written = match &request.text {
                Some(hash) => *hash == Request::fingerprint(&comment.body),
                None => comment.changed_at() == comment.created_at,
            };
            let command = find_command(&comment.body, &settings.agent.trigger_phrases);
            let Some(command) = command else {
                return Err(Lapse::Withdrawn);
            };
            if !is_as_written {
                return Err(Lapse::Withdrawn);
            }
            let words = Words {
                comment_id: Some(*id),
                author: Some(comment.user.login.clone()),
                text: comment.body.clone(),
            };
            (
                &comment.user,
                Confirmed {
                    command,
                    at: comment.created_at,
                    words: Some(words),
                },
            )
        }
        Some(TriggerId::Review(id)) => {
            let review = snapshot.activity.review(*id).ok_or(Lapse::Withdrawn)?;
            let (command, text) = snapshot
                .activity
                .call_in(review, settings)
                .ok_or(Lapse::Withdrawn)?;
            if request.text != Some(Request::fingerprint(text)) {
                return Err(Lapse::Withdrawn);
            }
            let words = Words {
                comment_id: None,
                author: Some(review.user.login.clone()),
                text: text.to_owned(),
            };
            (
                &review.user,
                Confirmed {
                    command,
                    at: review.submitted_at,
                    words: Some(words),
                },
            )
        }
        // A button comes off when it is handled, but the history keeps it.
        Some(TriggerId::Label(_)) => {
            let button = &settings.cody.labels.triggers.code;
            let pressed = snapshot
                .history
                .last_added(button, request.by.as_ref())
                .ok_or(Lapse::Withdrawn)?;
            (
                &pressed.by,
                Confirmed {
                    command: Command::Code,
                    at: Some(pressed.at),
                    words: None,
                },
            )
        }
        Some(TriggerId::Run(_) | TriggerId::Checks { .. } | TriggerId::Pull(_)) | None => {
            return Err(Lapse::Withdrawn);
        }
    };
    if request.by.as_ref().is_some_and(|by| *by != author.login) {
        return Err(Lapse::Withdrawn);
    }
    if author.is_bot() || !snapshot.writers.contains(&author.login) {
        return Err(Lapse::NoAccess(author.login.clone()));
    }
    Ok(confirmed)
}

/// Whether `approval` stands, and covers the plan on record if it is for that. It gives the approver's
/// words.
pub fn check(approval: &Approval, situation: Situation<'_>) -> Result<Option<Words>, Lapse> {
    let Situation {
        snapshot, trigger, ..
    } = situation;
    let takes_plain_words =
        approval.scope != Scope::Plan && situation.settings.agent.conversation.follow_up;
    let approves =
        |command| command == Command::Code || (command == Command::Plain && takes_plain_words);
    let is_this_trigger = approves(trigger.command) && approval.request.trigger == trigger.id();
    let given = match &trigger.cause {
        // The event itself shows who pressed the button, and when.
        Cause::Button(_) if is_this_trigger => {
            if let Some(login) = trigger.login()
                && !snapshot.writers.contains(login)
            {
                return Err(Lapse::NoAccess(login.clone()));
            }
            Confirmed {
                command: Command::Code,
                at: trigger.at,
                words: None,
            }
        }
        // It is typed now, so whatever plan is on record came before it.
        Cause::Terminal if is_this_trigger => Confirmed {
            command: Command::Code,
            at: Some(Timestamp::MAX_UTC),
            words: None,
        },
        _ => confirm(&approval.request, situation)?,
    };
    if !approves(given.command) {
        return Err(Lapse::Withdrawn);
    }
    if approval.scope != Scope::Plan {
        return Ok(given.words);
    }
    let record = &snapshot.thread.record;
    if record.plan_hash() != approval.plan.as_ref() {
        return Err(Lapse::PlanIsNewer);
    }
    // GitHub's times are whole seconds, and nobody reads a plan within the second of its writing.
    if let Some(plan) = &record.plan
        && (plan.at.is_none() || plan.at >= given.at)
    {
        return Err(Lapse::PlanIsNewer);
    }
    Ok(given.words)
}
