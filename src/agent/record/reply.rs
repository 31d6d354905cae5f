//! The record of a comment that answers one request: a question, or a command on skflow's pull
//! request.

use serde::{Deserialize, Serialize};

use super::{Coding, Grant, Request};
use crate::github::Timestamp;
use crate::github::trigger::TriggerId;
use crate::model::Spend;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplyRecord {
    pub trigger: Option<TriggerId>,
    pub status: ReplyStatus,
    /// Of all runs for this trigger.
    pub spend: Spend,
    pub grant: Grant,
    /// For a follow-up that only answered, as in [`Coding`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heard_until: Option<Timestamp>,
    /// Absent for a question.
    pub coding: Option<Coding>,
    /// The request of a review that failed, for a retry to take up.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Request>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyStatus {
    Answered,
    Failed,
    Declined,
}
