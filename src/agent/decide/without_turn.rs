//! What is written for a trigger that gets no turn.

use super::labels;
use super::route::gate;
use super::unfinished::{is_thread_held, unfinished_on_pull};
use crate::agent::record::{ReplyRecord, ReplyStatus};
use crate::agent::situation::Situation;
use crate::agent::turn::{CommentChange, Decline, Transition};
use crate::agent::wording;
use crate::github::LabelChange;
use crate::github::runner::Outcome;
use crate::github::trigger::Cause;
use crate::markdown::Safe;

/// A maintainer who gave a command reads why nothing was done, and their button comes off.
pub fn decline(why: &Decline, situation: Situation<'_>) -> Transition {
    let trigger = situation.trigger;
    let mut labels = situation.labels().change();
    let is_command = match &trigger.cause {
        Cause::Comment { .. } => true,
        // On an issue that is switched off, the label may mean something to somebody else.
        Cause::Button(button) if gate(situation).is_none() && *why != Decline::LabelGone => {
            labels.set(button, false);
            true
        }
        Cause::Button(_) | Cause::Label(_) | Cause::ManualRun { .. } | Cause::Terminal => false,
    };
    let comment = match wording::notice(why, situation) {
        Some(notice) if is_command && !trigger.is_by_bot() => Some(tell(notice, situation)),
        _ => None,
    };
    Transition {
        comment,
        ..skipped(wording::reason(why, situation), labels, situation)
    }
}

fn tell(notice: Safe, situation: Situation<'_>) -> CommentChange {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    if !situation.is_on_pull() {
        let mut thread = Box::new(snapshot.thread.clone());
        thread.set_notice(notice);
        return CommentChange::Thread {
            thread,
            is_cody: situation.is_cody(),
        };
    }
    let earlier = snapshot.reply_to(trigger);
    let record = match earlier {
        // It keeps what a failed run of this trigger spent.
        Some(earlier) => earlier.record.clone(),
        None => ReplyRecord {
            trigger: trigger.id(),
            status: ReplyStatus::Declined,
            spend: Default::default(),
            grant: Default::default(),
            coding: None,
        },
    };
    CommentChange::Reply {
        page: trigger.number,
        existing: earlier.map(|earlier| earlier.comment.clone()),
        record: Box::new(record),
        text: notice,
    }
}

/// The comment is written before the labels, so a run that died in between has spent its trigger.
/// Its re-run sets the labels.
pub fn repair(situation: Situation<'_>) -> Transition {
    const REASON: &str = "this trigger was handled already";
    let Situation {
        trigger, snapshot, ..
    } = situation;
    if situation.why_off().is_some() {
        return skipped(REASON.into(), situation.labels().change(), situation);
    }
    let on_issue = if situation.is_on_pull() {
        let mut change = situation.labels().change();
        let last_trigger = snapshot
            .last_follow_up()
            .and_then(|it| it.record.trigger.as_ref());
        if trigger.is(last_trigger) {
            let hold = is_thread_held(snapshot) || unfinished_on_pull(snapshot).is_some();
            labels::set_hold(&mut change, hold, situation);
        }
        change
    } else {
        labels::repair(situation)
    };
    let mut transition = skipped(REASON.into(), on_issue, situation);
    if let Some(open) = snapshot
        .branch
        .as_ref()
        .and_then(|branch| branch.open_pull())
    {
        let mut on_pull = if situation.is_on_pull() {
            labels::finish(&open.pull.labels, situation)
        } else {
            open.pull.labels.change()
        };
        labels::drop_stale_pass(&mut on_pull, None, situation);
        transition.labels.push((open.pull.number, on_pull));
    }
    transition
}

fn skipped(reason: String, on_issue: LabelChange, situation: Situation<'_>) -> Transition {
    let outputs = labels::outputs(on_issue.after(), situation.settings);
    Transition {
        comment: None,
        labels: vec![(situation.snapshot.issue.number, on_issue)],
        next: None,
        outcome: Outcome::skipped(reason).outputs(outputs),
    }
}
