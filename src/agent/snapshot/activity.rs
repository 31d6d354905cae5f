//! What has happened on an open pull request, besides its comments.

use crate::checks::{Ci, CiState};
use crate::config::Settings;
use crate::github::{Command, Review, ReviewState, Reviews, find_command, sticky};

#[derive(Clone, Debug, Default)]
pub struct Activity {
    pub reviews: Reviews,
    /// The checks of the branch's head.
    pub ci: Ci,
    /// Those of the base's head. They are read only when checks have ended.
    pub base_ci: Ci,
    pub has_conflict: bool,
}

impl Activity {
    pub fn has_failed_check(&self) -> bool {
        self.ci.in_state(CiState::Failed).next().is_some()
    }

    /// `None` once it is dismissed.
    pub fn review(&self, id: u64) -> Option<&Review> {
        let mut reviews = self.reviews.reviews.iter();
        reviews.find(|it| it.id == id && it.state != ReviewState::Dismissed)
    }

    /// The command in a review, and the text that gives it. Asking for changes is a plain call
    /// where `conversation.follow_up` says so.
    pub fn call_in<'a>(
        &'a self,
        review: &'a Review,
        settings: &Settings,
    ) -> Option<(Command, &'a str)> {
        let comments = self
            .reviews
            .comments
            .iter()
            .filter(|it| it.review_id == Some(review.id));
        let mut calls = Vec::new();
        for text in [&review.body]
            .into_iter()
            .chain(comments.map(|it| &it.body))
        {
            if sticky::is_marked(text, &settings.markers()) {
                continue;
            }
            match find_command(text, &settings.agent.trigger_phrases) {
                Some(Command::Dispatch) => calls.push((Command::Plain, text.as_str())),
                Some(command) => calls.push((command, text)),
                None => {}
            }
        }
        let takes_follow_ups = settings.agent.conversation.follow_up;
        if takes_follow_ups && review.state == ReviewState::ChangesRequested {
            calls.push((Command::Plain, &review.body));
        }
        // One turn must serve the whole review. Coding can answer questions too, so a call that
        // leads to coding wins.
        calls.into_iter().min_by_key(|(command, _)| match command {
            Command::Code | Command::Retry => 0,
            Command::Plain if takes_follow_ups => 1,
            Command::Plain => 3,
            _ => 2,
        })
    }
}
