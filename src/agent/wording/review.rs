//! What stands around a review.

use super::words::command;
use crate::agent::situation::Situation;
use crate::markdown::{Safe, safe};
use crate::repo::Sha;
use crate::review::Review;

pub fn review_heading(commit: &Sha) -> Safe {
    safe!("### Review of {}", Safe::code(commit.short()))
}

/// On its own pull request, skflow can mend what it has found.
pub fn after_review(review: &Review, situation: Situation<'_>) -> Safe {
    if !review.has_findings() || !situation.is_on_own_pull() {
        return Safe::default();
    }
    let word = if situation.settings.agent.conversation.follow_up {
        ""
    } else {
        "code"
    };
    safe!(
        "Resolve any thread that you disagree with, and comment {} to have the rest mended.",
        command(word, situation)
    )
}

pub fn failure_is_over() -> Safe {
    safe!("A review failed here, and has been posted since.")
}
