//! Settling a turn that is answered in a comment of its own: a question, or a follow-up.

use super::common::{Settled, finished, labels_after_failure, set_hold};
use crate::agent::decide::Turn;
use crate::agent::decide::unfinished::stays_held;
use crate::agent::record::{Coding, ReplyRecord, ReplyStatus};
use crate::agent::turn::{Answer, CommentChange, Delivery};
use crate::agent::wording;
use crate::markdown::Safe;

pub fn answer_in_reply(turn: Turn<'_>, answer: &Answer, delivery: &Delivery) -> Settled {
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

pub fn fail_in_reply(turn: Turn<'_>, error: &anyhow::Error, delivery: &Delivery) -> Settled {
    let text = wording::after_failure(
        turn.assignment.task.step(),
        error,
        delivery,
        turn.spend.total(),
        turn.now(),
    );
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
