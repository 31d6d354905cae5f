//! The record in the text of a review, which makes a review a single write.

use serde::{Deserialize, Serialize};

use super::Grant;
use crate::github::sticky::Record;
use crate::github::trigger::TriggerId;
use crate::model::Spend;
use crate::repo::Sha;
use crate::review::Memory;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReviewRecord {
    /// The command, and any that it carried on. An automatic review has none, since it is paid for
    /// once for each head.
    pub answers: Vec<TriggerId>,
    /// The commit that was read.
    pub head: Sha,
    /// Of this run. A run that failed has its own in a reply.
    pub spend: Spend,
    pub grant: Grant,
    /// Whether some findings have no thread, so that a follow-up needs this text.
    pub has_findings_in_body: bool,
    pub memory: Memory,
}

impl Record for ReviewRecord {
    const KIND: &'static str = "review";
    const VERSION: u32 = 1;
}
