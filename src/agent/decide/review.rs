//! Whether a pull request is reviewed.

use super::approval;
use super::assignment::{assignment, carried_on};
use crate::agent::seen::{Horizon, is_pushed_to_unseen};
use crate::agent::situation::Situation;
use crate::agent::turn::{Assignment, Decline, Task};
use crate::github::is_bare_command;

/// For `review`, and for an event that asks for one without a command.
pub fn requested(situation: Situation<'_>) -> Result<Assignment, Decline> {
    if situation.trigger.is_automatic() {
        may_start_by_itself(situation)?;
    }
    check(assignment(Task::Review, situation), situation)
}

/// What a retry on this page takes up, if a review has failed there.
pub fn retried(situation: Situation<'_>) -> Option<Result<Assignment, Decline>> {
    let request = situation.snapshot.failed_review(situation.trigger.number)?;
    let words = match approval::confirm(request, situation) {
        Ok(confirmed) => confirmed.words,
        // A review needs no approval, so the retry is request enough.
        Err(_) => return Some(requested(situation)),
    };
    let assignment = carried_on(Task::Review, request, words, situation);
    Some(check(assignment, situation))
}

/// Nothing here can start itself again: a review is no trigger, and asks for no commit.
fn may_start_by_itself(situation: Situation<'_>) -> Result<(), Decline> {
    let snapshot = situation.snapshot;
    let pull = situation.pull().ok_or(Decline::NotAPull)?;
    // What skflow itself has opened, a writer approved.
    let is_own = situation.is_on_own_pull() && snapshot.own.has(&pull.user.login);
    if pull.draft {
        Err(Decline::Draft)
    } else if !is_own && !snapshot.writers.contains(&pull.user.login) {
        Err(Decline::AuthorIsNoWriter)
    } else {
        Ok(())
    }
}

fn check(assignment: Assignment, situation: Situation<'_>) -> Result<Assignment, Decline> {
    let pull = situation.pull().ok_or(Decline::NotAPull)?;
    if !pull.is_open() {
        return Err(Decline::PullClosed);
    }
    if is_pushed_to_unseen(pull, Horizon::of_trigger(situation.trigger.at)) {
        return Err(Decline::PushedSince);
    }
    let phrases = &situation.settings.agent.trigger_phrases;
    let mut words = assignment.words.iter();
    let has_focus = words.any(|it| !is_bare_command(&it.text, phrases));
    let mut earlier = situation.snapshot.reviews_of(pull.number);
    match earlier.rfind(|it| it.record.head == pull.head.sha) {
        Some(earlier) if !has_focus => Err(Decline::Reviewed(earlier.url.clone())),
        _ => Ok(assignment),
    }
}
