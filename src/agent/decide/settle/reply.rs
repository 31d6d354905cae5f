//! Settling a turn that is answered in a comment of its own: a question, or a follow-up.

use super::common::{
    Settled, after_coding, coding_after, is_mere_answer, judge, labels_after_failure,
    labels_after_work, notes, set_hold,
};
use crate::agent::decide::Turn;
use crate::agent::decide::unfinished::{has_unfinished_coding, stays_held};
use crate::agent::record::{ReplyRecord, ReplyStatus};
use crate::agent::turn::{Answer, Delivery, Task};
use crate::agent::wording;
use crate::markdown::Safe;

pub fn answer_in_reply(turn: Turn<'_>, answer: &Answer, delivery: &Delivery) -> Settled {
    let mut change = labels_after_work(turn);
    let is_finished = !judge(turn, answer).needs_human;
    let mut record = reply_record(ReplyStatus::Answered, is_finished, turn, delivery);
    let mut next_words = notes(turn, delivery);
    if let Some(approval) = turn.assignment.task.approval() {
        let next = if is_mere_answer(turn, answer) {
            let is_unfinished = has_unfinished_coding(turn.after);
            // A retry of that work must still get the remarks that it was about.
            if !is_unfinished {
                record.heard_until = turn.before.trigger.at;
            }
            record.coding = None;
            wording::after_mere_answer(is_unfinished, turn.now())
        } else {
            let thread_stays_held = stays_held(approval, delivery.commit.is_some(), turn.after);
            set_hold(&mut change, !is_finished || thread_stays_held, turn);
            after_coding(is_finished, &change, turn, delivery)
        };
        next_words = Safe::paragraphs([next.line, next_words]);
    }
    // An answer without edits may have been checked too, on the branch's head.
    let head = turn.after.branch.as_ref().and_then(|it| it.head.as_ref());
    let evidence = match (&answer.evidence, delivery.commit.as_ref().or(head)) {
        (Some(evidence), Some(commit)) => evidence.show(commit),
        _ => Safe::default(),
    };
    let text = wording::reply(
        turn.assignment.task.step(),
        answer,
        evidence,
        next_words,
        turn.spend.total(),
    );
    Settled {
        comment: Some(turn.now().reply(record, text)),
        on_issue: change,
        next: None,
        notification: None,
    }
}

pub fn fail_in_reply(turn: Turn<'_>, error: &anyhow::Error, delivery: &Delivery) -> Settled {
    let text = wording::after_failure(
        turn.assignment.task.step(),
        error,
        delivery,
        turn.spend.total(),
        turn.now(),
    )
    .shown();
    let record = reply_record(ReplyStatus::Failed, false, turn, delivery);
    Settled {
        comment: Some(turn.now().reply(record, text)),
        on_issue: labels_after_failure(turn),
        next: None,
        notification: None,
    }
}

fn reply_record(
    status: ReplyStatus,
    is_finished: bool,
    turn: Turn<'_>,
    delivery: &Delivery,
) -> ReplyRecord {
    let trigger = turn.before.trigger;
    let earlier = turn.after.reply_to(trigger);
    let mut spend = turn.spend.clone();
    if let Some(earlier) = earlier {
        spend.add_all(&earlier.record.spend);
    }
    let earlier_coding = earlier.and_then(|earlier| earlier.record.coding.as_ref());
    ReplyRecord {
        trigger: trigger.id(),
        status,
        spend,
        grant: turn.assignment.grant,
        heard_until: None,
        coding: coding_after(earlier_coding, is_finished, turn, delivery),
        review: match turn.assignment.task {
            Task::Review => Some(turn.assignment.request.clone()),
            _ => None,
        },
    }
}
