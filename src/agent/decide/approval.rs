//! Whether an approval stands.

use crate::agent::record::{Approval, Request, Scope};
use crate::agent::situation::Situation;
use crate::agent::turn::{Lapse, Words};
use crate::github::trigger::{Cause, TriggerId};
use crate::github::{Command, Timestamp, User, find_command};

/// A stored request, as GitHub shows it.
pub struct Confirmed {
    pub command: Command,
    pub at: Option<Timestamp>,
    /// Absent for a label.
    pub words: Option<Words>,
}

impl Confirmed {
    fn code_at(at: Option<Timestamp>) -> Self {
        Self {
            command: Command::Code,
            at,
            words: None,
        }
    }
}

/// Anybody who can make the job's bot post a comment can forge a record. So a stored request counts
/// only while GitHub shows that a person made it, unedited, and that they can still write.
pub fn confirm(request: &Request, situation: Situation<'_>) -> Result<Confirmed, Lapse> {
    let found = match request.trigger {
        Some(TriggerId::Comment(id)) => find_comment(id, request, situation),
        Some(TriggerId::Review(id)) => find_review(id, request, situation),
        Some(TriggerId::Label(_)) => find_button(request, situation),
        Some(TriggerId::Run(_) | TriggerId::Checks { .. } | TriggerId::Pull(_)) | None => None,
    };
    let (author, confirmed) = found.ok_or(Lapse::Withdrawn)?;
    if request.by.as_ref().is_some_and(|by| *by != author.login) {
        return Err(Lapse::Withdrawn);
    }
    if author.is_bot() || !situation.snapshot.writers.contains(&author.login) {
        return Err(Lapse::NoAccess(author.login.clone()));
    }
    Ok(confirmed)
}

fn find_comment<'a>(
    id: u64,
    request: &Request,
    situation: Situation<'a>,
) -> Option<(&'a User, Confirmed)> {
    let comment = situation.snapshot.comment(id)?;
    let is_as_written = match &request.text {
        Some(hash) => *hash == Request::fingerprint(&comment.body),
        None => comment.changed_at() == comment.created_at,
    };
    if !is_as_written {
        return None;
    }
    let confirmed = Confirmed {
        command: find_command(&comment.body, &situation.settings.agent.trigger_phrases)?,
        at: comment.created_at,
        words: Some(Words {
            comment_id: Some(id),
            author: Some(comment.user.login.clone()),
            text: comment.body.clone(),
        }),
    };
    Some((&comment.user, confirmed))
}

fn find_review<'a>(
    id: u64,
    request: &Request,
    situation: Situation<'a>,
) -> Option<(&'a User, Confirmed)> {
    let activity = &*situation.snapshot.activity;
    let review = activity.review(id)?;
    let (command, text) = activity.call_in(review, situation.settings)?;
    if request.text != Some(Request::fingerprint(text)) {
        return None;
    }
    let confirmed = Confirmed {
        command,
        at: review.submitted_at,
        words: Some(Words {
            comment_id: None,
            author: Some(review.user.login.clone()),
            text: text.to_owned(),
        }),
    };
    Some((&review.user, confirmed))
}

/// A button comes off when it is handled, but the history keeps it.
fn find_button<'a>(request: &Request, situation: Situation<'a>) -> Option<(&'a User, Confirmed)> {
    let button = &situation.settings.cody.labels.triggers.code;
    let history = &situation.snapshot.history;
    let pressed = history.last_added(button, request.by.as_ref())?;
    Some((&pressed.by, Confirmed::code_at(Some(pressed.at))))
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
            Confirmed::code_at(trigger.at)
        }
        // It is typed now, so whatever plan is on record came before it.
        Cause::Terminal if is_this_trigger => Confirmed::code_at(Some(Timestamp::MAX_UTC)),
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
