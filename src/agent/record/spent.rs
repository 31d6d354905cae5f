//! Which triggers have been paid for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::github::Timestamp;
use crate::github::trigger::{Cause, Trigger};
use crate::text::fingerprint;

/// A kind of trigger that GitHub numbers, and how many of its ids are kept.
struct Kind {
    name: &'static str,
    kept: usize,
}

const COMMENTS: Kind = Kind {
    name: "comment",
    kept: 90,
};
const REVIEWS: Kind = Kind {
    name: "review",
    kept: 10,
};
const RUNS: Kind = Kind {
    name: "run",
    kept: 20,
};
const LABELS_KEPT: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spent {
    /// By the name of the kind. GitHub numbers each kind by itself.
    ids: BTreeMap<String, SpentIds>,
    /// Labels have no ids. So this has, by a hash of the name, the end of the last turn that saw or
    /// set the label. Adding it before then needs no further turn. `None` stands for the time of
    /// this record's own writing.
    labels: BTreeMap<String, Option<Timestamp>>,
}

/// GitHub's ids only grow, so those too old to be kept are covered by one number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SpentIds {
    up_to: u64,
    ids: BTreeSet<u64>,
}

fn label_key(label: &str) -> String {
    fingerprint(&label.to_lowercase())[..8].to_owned()
}

impl Spent {
    pub(super) fn from_parts(
        comments: SpentIds,
        runs: SpentIds,
        labels: BTreeMap<String, Option<Timestamp>>,
    ) -> Self {
        let ids = [
            (COMMENTS.name.to_owned(), comments),
            (RUNS.name.to_owned(), runs),
        ];
        Self {
            ids: ids.into(),
            labels,
        }
    }

    pub fn has(&self, trigger: &Trigger) -> bool {
        match &trigger.cause {
            Cause::Comment { id } => self.has_comment(*id),
            Cause::Review { id } => self.has_id(REVIEWS, *id),
            Cause::ManualRun { id: Some(id) } => self.has_id(RUNS, *id),
            Cause::ManualRun { id: None }
            | Cause::Checks { .. }
            | Cause::PullChanged
            | Cause::Terminal => false,
            Cause::Label(name) | Cause::Button(name) => match self.labels.get(&label_key(name)) {
                Some(turn_ended_at) => *turn_ended_at >= trigger.at,
                None => false,
            },
        }
    }

    pub fn has_comment(&self, id: u64) -> bool {
        self.has_id(COMMENTS, id)
    }

    fn has_id(&self, kind: Kind, id: u64) -> bool {
        let spent = self.ids.get(kind.name);
        spent.is_some_and(|spent| id <= spent.up_to || spent.ids.contains(&id))
    }

    /// The end of the last turn that saw or set this label.
    pub fn label_handled_at(&self, label: &str) -> Option<Timestamp> {
        *self.labels.get(&label_key(label))?
    }

    pub fn add(&mut self, trigger: &Trigger) {
        match &trigger.cause {
            Cause::Comment { id } => self.add_comment(*id),
            Cause::Review { id } => self.add_id(REVIEWS, *id),
            Cause::ManualRun { id: Some(id) } => self.add_id(RUNS, *id),
            Cause::ManualRun { id: None }
            | Cause::Checks { .. }
            | Cause::PullChanged
            | Cause::Terminal => {}
            Cause::Label(name) | Cause::Button(name) => self.add_label(name),
        }
    }

    pub fn add_comment(&mut self, id: u64) {
        self.add_id(COMMENTS, id);
    }

    fn add_id(&mut self, kind: Kind, id: u64) {
        let spent = self.ids.entry(kind.name.to_owned()).or_default();
        spent.ids.insert(id);
        if spent.ids.len() > kind.kept
            && let Some(oldest) = spent.ids.pop_first()
        {
            spent.up_to = spent.up_to.max(oldest);
        }
    }

    pub fn add_label(&mut self, label: &str) {
        let key = label_key(label);
        if self.labels.len() >= LABELS_KEPT && !self.labels.contains_key(&key) {
            // An entry without a time is from this very turn, and so the newest.
            let oldest = self
                .labels
                .iter()
                .min_by_key(|(_, at)| (at.is_none(), **at));
            if let Some(oldest) = oldest.map(|(key, _)| key.clone()) {
                self.labels.remove(&oldest);
            }
        }
        self.labels.insert(key, None);
    }

    pub(super) fn fill_in_time(&mut self, written_at: Option<Timestamp>) {
        for at in self.labels.values_mut() {
            *at = at.or(written_at);
        }
    }
}
