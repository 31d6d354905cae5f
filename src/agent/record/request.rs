//! What a person asked for, approved and granted. Both kinds of record store these.
//!
//! They only point at a comment or a label. Whether GitHub still shows it is for
//! `decide::approval` to say, so a forged record approves nothing.

use serde::{Deserialize, Serialize};

use crate::github::trigger::{Trigger, TriggerId};
use crate::github::{Login, Timestamp};
use crate::model::Charge;
use crate::repo::Sha;
use crate::text::Fingerprint;

const HEADS_KEPT: usize = 5;

/// The comment, review or label with which a person asked for some work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Absent for a command on a terminal, which GitHub never shows.
    pub trigger: Option<TriggerId>,
    /// Absent in a request that version 1 stored.
    pub by: Option<Login>,
    /// Of the comment as it was written. Absent for a label, and in version 1.
    pub text: Option<Fingerprint>,
}

impl Request {
    pub fn of(trigger: &Trigger) -> Self {
        Self {
            trigger: trigger.id(),
            by: trigger.login().cloned(),
            text: trigger.words.as_deref().map(Self::fingerprint),
        }
    }

    pub fn fingerprint(words: &str) -> Fingerprint {
        Fingerprint::of(words.trim())
    }
}

/// Who approved which plan, and with which request. A retry carries it on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub request: Request,
    /// Absent where `require_plan` is off and there was none.
    pub plan: Option<Fingerprint>,
    pub scope: Scope,
}

/// What work an approval is used for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// The plan on record, which must not change.
    Plan,
    /// What the request itself asks of an open pull request. It approves no plan: the one last
    /// approved goes on applying.
    FollowUp,
    /// Mending the checks of this commit, which was made under the request.
    Repair(Sha),
}

impl Approval {
    /// Whether both are for the same work. A migrated one knows nothing of its request but the
    /// trigger.
    pub fn is_same_as(&self, other: &Approval) -> bool {
        self.request.trigger == other.request.trigger && self.repair_of() == other.repair_of()
    }

    pub fn repair_of(&self) -> Option<&Sha> {
        match &self.scope {
            Scope::Repair(commit) => Some(commit),
            Scope::Plan | Scope::FollowUp => None,
        }
    }
}

/// The latest coding on one side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Coding {
    pub approval: Approval,
    /// Whether the model has answered that nothing is left to do.
    pub is_finished: bool,
    /// The latest commits that skflow itself put on the branch, oldest first. A commit's trailers
    /// can be copied, but its id cannot.
    pub heads: Vec<Sha>,
    /// The request that the last of them was made for. A later turn may have made no commit.
    pub committed_for: Request,
    /// How many repairs skflow has made in a row since a person last asked for anything.
    pub repairs: u32,
    /// Finished work has taken up what writers had said on the pull request by this time.
    pub heard_until: Option<Timestamp>,
}

impl Coding {
    /// The state after a turn under `approval`, which may have made a commit. It is unfinished
    /// until an answer says otherwise.
    pub fn after(earlier: Option<&Coding>, approval: &Approval, commit: Option<&Sha>) -> Self {
        let mut coding = Self {
            approval: approval.clone(),
            is_finished: false,
            heads: Vec::new(),
            committed_for: approval.request.clone(),
            repairs: 0,
            heard_until: None,
        };
        if let Some(earlier) = earlier {
            coding.heads.clone_from(&earlier.heads);
            coding.heard_until = earlier.heard_until;
            if commit.is_none() {
                coding.committed_for = earlier.committed_for.clone();
            }
        }
        if let Some(commit) = commit
            && !coding.heads.contains(commit)
        {
            coding.heads.push(commit.clone());
        }
        if coding.heads.len() > HEADS_KEPT {
            coding.heads.remove(0);
        }
        coding
    }
}

/// The start of the current budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// When the retry that granted it was asked for. Only a later one grants another.
    pub asked_at: Option<Timestamp>,
    /// What the issue had cost by then.
    pub charged: Charge,
}

impl Grant {
    /// Time and charge only grow, so the greater of each belongs to the later grant.
    pub fn or_later(self, other: Grant) -> Grant {
        Grant {
            asked_at: self.asked_at.max(other.asked_at),
            charged: Charge {
                tokens: self.charged.tokens.max(other.charged.tokens),
                micro_usd: self.charged.micro_usd.max(other.charged.micro_usd),
            },
        }
    }
}
