//! The reviews that skflow has posted.

use anyhow::{Context, Result};

use crate::agent::record::ReviewRecord;
use crate::github::sticky::Parts;
use crate::github::{OwnLogins, Review, Timestamp};

#[derive(Clone, Debug)]
pub struct OwnReview {
    pub pull: u64,
    pub id: u64,
    pub at: Option<Timestamp>,
    pub url: String,
    pub record: ReviewRecord,
}

impl OwnReview {
    /// Anybody can review a pull request, so a record counts only under one of skflow's logins.
    pub(super) fn among(reviews: Vec<Review>, pull: u64, own: &OwnLogins) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for review in reviews {
            if own.has(&review.user.login)
                && let Some(parts) = Parts::of(&review.body)
                && let Some(record) = parts.record().with_context(|| review.html_url.clone())?
            {
                found.push(Self {
                    pull,
                    id: review.id,
                    at: review.submitted_at,
                    url: review.html_url,
                    record,
                });
            }
        }
        Ok(found)
    }
}
