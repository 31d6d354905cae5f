//! The record of a short comment that answers no request, and that a later one replaces.

use serde::{Deserialize, Serialize};

use crate::github::sticky::Record;
use crate::github::trigger::TriggerId;
use crate::repo::Sha;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum NoteRecord {
    /// Mentions the person who is needed, since an edit of the thread comment notifies nobody.
    Call(Option<TriggerId>),
    /// Says which of this commit's checks are awaited.
    Awaited(Sha),
    /// The same where no event will follow, so that it mentions the approver.
    Stalled(Sha),
    /// Says that this commit's checks have passed, and that a review was asked for.
    Ready(Sha),
}

impl NoteRecord {
    /// The commit whose checks it is waiting for.
    pub fn awaits(&self) -> Option<&Sha> {
        match self {
            Self::Awaited(commit) | Self::Stalled(commit) => Some(commit),
            Self::Call(_) | Self::Ready(_) => None,
        }
    }
}

impl Record for NoteRecord {
    const KIND: &'static str = "note";
    const VERSION: u32 = 1;
}
