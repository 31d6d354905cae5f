//! Settling a review. It changes no label, and holds nothing up.

use super::reply::fail_in_reply;
use crate::agent::decide::Turn;
use crate::agent::record::{ReplyRecord, ReviewRecord};
use crate::agent::turn::{
    Answer, CommentChange, Delivery, Ending, ReviewChange, Transition, Writes,
};
use crate::agent::wording;
use crate::github::runner::Outcome;
use crate::github::trigger::TriggerId;
use crate::markdown::Safe;
use crate::review::{Draft, Review, markdown};

/// In bytes. The job summary has room to name every file that was not read.
const SUMMARY_ROOM: usize = 750_000;

pub fn settle(turn: Turn<'_>, ending: &Ending, mut outcome: Outcome) -> Transition {
    let mut writes = Writes::default();
    match ending {
        Ending::Answered(answer) => {
            writes.review = answer.review.as_ref().map(|it| change(turn, answer, it));
        }
        Ending::Failed(error) => {
            writes.comment = fail_in_reply(turn, error, &Delivery::default()).comment;
        }
        Ending::Unrecorded(_) | Ending::SwitchedOff(..) => {}
    }
    if let Some(change) = &writes.review {
        outcome = outcome.summary(markdown::left_out(&change.review, SUMMARY_ROOM));
    }
    Transition {
        writes,
        next: None,
        outcome,
    }
}

fn change(turn: Turn<'_>, answer: &Answer, draft: &Draft) -> ReviewChange {
    let trigger = turn.before.trigger;
    // Those of the second snapshot, since a run on a terminal waits in no queue.
    let earlier = turn.after.review_memories(trigger.number);
    let review = Review::of(
        draft,
        &earlier,
        turn.before.settings.agent.review.max_comments,
    );
    let mut answers = Vec::from_iter(trigger.id());
    answers.extend(turn.assignment.request.trigger.clone());
    answers.dedup();
    answers.retain(|id| !matches!(id, TriggerId::Pull(_)));
    let record = ReviewRecord {
        answers,
        head: review.commit.clone(),
        spend: turn.spend.clone(),
        grant: turn.assignment.grant,
        has_findings_in_body: review.has_findings_in_body(),
        memory: review.memory(),
    };
    let footer = Safe::paragraphs([
        wording::after_review(&review, turn.now()),
        wording::notes(turn.notes.iter().map(|note| Safe::text(note)).collect()),
        wording::byline(&answer.author, turn.spend.total()),
    ]);
    ReviewChange {
        pull: trigger.number,
        review,
        record,
        footer,
        earlier_failure: earlier_failure(turn),
    }
}

/// The reply of an earlier run holds what that spent, so it stays, with other words.
fn earlier_failure(turn: Turn<'_>) -> Option<CommentChange> {
    let trigger = turn.before.trigger;
    let reply = turn.after.reply_to(trigger)?;
    reply.record.review.as_ref()?;
    Some(CommentChange::Reply {
        page: trigger.number,
        existing: Some(reply.comment.clone()),
        record: Box::new(ReplyRecord {
            review: None,
            ..reply.record.clone()
        }),
        text: wording::failure_is_over(),
    })
}
