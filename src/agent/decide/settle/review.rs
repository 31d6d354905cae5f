//! Settling a review. It sets no state, and asks for no person.

use super::reply::fail_in_reply;
use crate::agent::decide::Turn;
use crate::agent::record::ReviewRecord;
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
    // A run on a terminal waits in no queue, so another review may have been posted meanwhile.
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

/// The reply in which an earlier run told of its failure also records what that run spent. So it is
/// reworded, and not deleted.
fn earlier_failure(turn: Turn<'_>) -> Option<CommentChange> {
    let mut record = turn.after.reply_to(turn.before.trigger)?.record.clone();
    record.review.take()?;
    Some(turn.now().reply(record, wording::failure_is_over()))
}
