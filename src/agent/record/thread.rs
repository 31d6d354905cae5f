//! The record at the top of the thread comment.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::spent::Spent;
use super::{Coding, Grant, Request};
use crate::config::{State, Step};
use crate::github::trigger::TriggerId;
use crate::github::{Login, Timestamp};
use crate::model::Spend;
use crate::text::Fingerprint;
use crate::tools::Places;

const DUE_LABEL_BYTES: usize = 600;

/// How often an issue's author who is no writer may resume its work.
pub const OUTSIDERS_ANSWERS: usize = 3;

/// A field that this release does not know is refused, since writing the record back would drop it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ThreadRecord {
    pub state: Option<State>,
    /// Whether a person is needed.
    pub hold: bool,
    /// The answer that is shown unfolded.
    pub newest: Option<Section>,
    pub pending: Option<Pending>,
    pub plan: Option<PlanVersion>,
    pub coding: Option<Coding>,
    /// What the steps so far had before them, for later ones to start with.
    pub places: Places,
    /// For each answer, the newest comment that its turn had. That is its place in the thread.
    pub answered_after: BTreeMap<Section, u64>,
    pub seen: SeenMark,
    /// The writer who last asked for something, and so is told when a person is needed.
    pub maintainer: Option<Login>,
    /// The comments with which the issue's author, being no writer, has resumed the work.
    pub outsiders_answers: BTreeSet<u64>,
    pub spend: Spend,
    pub grant: Grant,
    pub due: DueLabels,
    pub written: Written,
    pub spent: Spent,
}

/// One of the answers that the thread comment keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Section {
    Understanding,
    Planning,
    /// What `PLANNING` answered in place of a plan.
    Question,
    /// What `PLANNING` answered to words that changed no plan.
    Reply,
    ReadyToCode,
    Code,
}

/// Work that was begun and not finished. A retry takes it up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pending {
    /// The trigger whose re-run takes it up too. Absent if the model itself called the work
    /// unfinished, since that trigger got its answer.
    pub trigger: Option<TriggerId>,
    pub step: Step,
    /// The state labels at that time. If they differ later, a person has chosen another step.
    pub labelled: Vec<State>,
    /// What a state's turn was asked. Coding has its request in the approval.
    pub request: Option<Request>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanVersion {
    pub hash: Fingerprint,
    /// When it was written. `None` stands for the time of this record's own writing.
    pub at: Option<Timestamp>,
}

/// What a writer had before them when they last acted on the issue's page.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SeenMark {
    pub title: Fingerprint,
    pub body: Fingerprint,
    pub at: Option<Timestamp>,
}

/// What the last answer did besides the comment, for a run that died just after that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DueLabels {
    pub trigger: Option<TriggerId>,
    /// The state labels that were to come off.
    pub left: Vec<State>,
    /// Other labels, and whether each is wanted.
    pub others: BTreeMap<String, bool>,
    /// Whom a new comment was to mention.
    pub call: Option<Login>,
}

/// The comment's `updated_at` is the time of this record only while nobody has edited the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    /// Of the visible text, as skflow wrote it.
    pub text: Fingerprint,
    /// The latest time that GitHub had shown by then.
    pub not_before: Option<Timestamp>,
}

impl ThreadRecord {
    /// A record cannot hold the time of its own writing, so its next reader fills that in from the
    /// comment. After an edit the time is uncertain, and each use errs on its safe side: a label
    /// may cost one more turn, and a plan one more approval.
    pub fn fill_in_time(&mut self, changed_at: Option<Timestamp>, is_edited: bool) {
        let earliest = if is_edited {
            self.written.not_before.or(changed_at)
        } else {
            changed_at
        };
        self.spent.fill_in_time(earliest);
        if let Some(plan) = &mut self.plan {
            plan.at = plan.at.or(changed_at);
        }
    }

    /// Whether the model has asked something in `UNDERSTANDING` or `PLANNING`, and waits.
    pub fn has_open_question(&self) -> bool {
        let has_asked = matches!(
            self.newest,
            Some(Section::Understanding | Section::Planning | Section::Question)
        );
        self.hold && self.pending.is_none() && has_asked
    }

    /// The plan that a writer last approved, which may no longer be the one on record.
    pub fn approved_plan(&self) -> Option<&Fingerprint> {
        self.coding.as_ref()?.approval.plan.as_ref()
    }

    pub fn plan_awaits_approval(&self) -> bool {
        self.state == Some(State::ReadyToCode)
            && self.plan.is_some()
            && self.plan_hash() != self.approved_plan()
    }

    pub fn plan_hash(&self) -> Option<&Fingerprint> {
        self.plan.as_ref().map(|plan| &plan.hash)
    }
}

impl DueLabels {
    /// Labels that would not fit the record are still applied; they only cannot be repaired.
    pub fn new(
        trigger: Option<TriggerId>,
        left: Vec<State>,
        wishes: &BTreeMap<String, bool>,
    ) -> Self {
        let mut others = BTreeMap::new();
        let mut size = 0;
        for (label, is_wanted) in wishes {
            // Any other character may be written as `\u003c`.
            let escaped = |c: char| if c.is_ascii_alphanumeric() { 1 } else { 6 };
            size += label.chars().map(escaped).sum::<usize>() + r#""":false,"#.len();
            if size <= DUE_LABEL_BYTES {
                others.insert(label.clone(), *is_wanted);
            }
        }
        Self {
            trigger,
            left,
            others,
            call: None,
        }
    }
}
