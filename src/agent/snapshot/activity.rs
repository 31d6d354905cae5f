//! What has happened on an open pull request, besides its comments.

use crate::checks::Ci;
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
        let mut plain = None;
        for text in [&review.body]
            .into_iter()
            .chain(comments.map(|it| &it.body))
        {
            if sticky::is_marked(text, &settings.markers()) {
                continue;
            }
            match find_command(text, &settings.agent.trigger_phrases) {
                Some(Command::Plain | Command::Dispatch) => plain = plain.or(Some(text)),
                Some(command) => return Some((command, text)),
                None => {}
            }
        }
        if settings.agent.conversation.follow_up && review.state == ReviewState::ChangesRequested {
            plain = plain.or(Some(&review.body));
        }
        plain.map(|text| (Command::Plain, text.as_str()))
    }
}
