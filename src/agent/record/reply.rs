//! The record of a comment that answers one request: a question, or a command on skflow's pull
//! request.

use serde::{Deserialize, Serialize};

use super::{Coding, Grant};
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
    /// Absent for a question.
    pub coding: Option<Coding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplyStatus {
    Answered,
    Failed,
    Declined,
}
