//! What skflow remembers about an issue, hidden in its own comments: ids, hashes and counters, in 4 KB at most.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::config::{State, StateLabels, Step, same_name};
use crate::github::Timestamp;
use crate::github::sticky::{self, kind};
use crate::github::trigger::{Cause, Trigger};
use crate::model::Usage;
use crate::text::fingerprint;

const COMMENTS_KEPT: usize = 90;
const RUNS_KEPT: usize = 20;
const LABELS_KEPT: usize = 20;
const DUE_LABEL_BYTES: usize = 600;
const ECHO_DELAY: chrono::TimeDelta = chrono::TimeDelta::seconds(10);

/// A record cannot hold the time of its own writing. `None` stands for it, until the next reader fills it in.
type Stamp = Option<Timestamp>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadRecord {
    pub state: Option<State>,
    /// Whether a person is needed.
    pub hold: bool,
    /// The step that answered last.
    pub newest: Option<Step>,
    /// Work that a trigger began and did not finish; re-running that trigger takes it up.
    pub open: Option<OpenWork>,
    pub plan: Option<PlanStamp>,
    /// The hashes of the title and the body that a maintainer last had before them.
    pub issue: [String; 2],
    pub usage: Usage,
    /// How many tokens had been charged when the current budget was granted.
    pub granted_at: u64,
    pub due: DueLabels,
    pub written: Written,
    comments: SpentIds,
    runs: SpentIds,
    /// By a label's hash: when a turn that saw or set it last finished.
    labels: BTreeMap<String, Stamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenWork {
    pub trigger: Option<String>,
    pub step: Step,
    /// The state labels at that time. If they differ later, a person has chosen another step.
    pub labelled: Vec<State>,
}

/// The comment's `updated_at` is the time of this record only while nobody has edited the text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Written {
    pub text: String,
    pub not_before: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanStamp {
    pub hash: String,
    pub at: Stamp,
}

/// What the last answer did to the labels, for a run that died between the comment and the labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DueLabels {
    pub trigger: Option<String>,
    /// The state labels that were to come off.
    pub left: Vec<State>,
    /// Other labels, and whether each is wanted.
    pub others: BTreeMap<String, bool>,
}

/// GitHub's ids only grow, so those too old to be kept are covered by one number.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct SpentIds {
    up_to: u64,
    ids: BTreeSet<u64>,
}

/// In the comment that answers `/agent ask`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplyRecord {
    pub trigger: Option<String>,
    pub failed: bool,
    pub usage: Usage,
}

impl sticky::Record for ThreadRecord {
    const KIND: &'static str = kind::THREAD;
    const VERSION: u32 = 1;
}

impl sticky::Record for ReplyRecord {
    const KIND: &'static str = "reply";
    const VERSION: u32 = 1;
}

impl SpentIds {
    fn has(&self, id: u64) -> bool {
        id <= self.up_to || self.ids.contains(&id)
    }

    fn add(&mut self, id: u64, kept: usize) {
        self.ids.insert(id);
        if self.ids.len() > kept {
            self.up_to = self.up_to.max(self.ids.pop_first().unwrap_or(0));
        }
    }
}

fn label_hash(label: &str) -> String {
    fingerprint(&label.to_lowercase())[..8].to_owned()
}

impl ThreadRecord {
    /// Fills in the time of this record's writing. After an edit that is uncertain, so each stamp errs on its safe side.
    pub fn stamp(&mut self, changed_at: Option<Timestamp>, is_edited: bool) {
        let earliest = self.written.not_before.filter(|_| is_edited).or(changed_at);
        self.labels
            .values_mut()
            .for_each(|seen| *seen = seen.or(earliest));
        self.plan
            .iter_mut()
            .for_each(|plan| plan.at = plan.at.or(changed_at));
    }

    pub fn last_seen(&self, label: &str) -> Option<Timestamp> {
        *self.labels.get(&label_hash(label))?
    }

    pub fn is_spent(&self, trigger: &Trigger) -> bool {
        match &trigger.cause {
            Cause::Comment { id } => self.comments.has(*id),
            Cause::Manual { run_id } => run_id.is_some_and(|id| self.runs.has(id)),
            Cause::Label(name) | Cause::Button(name) => self
                .labels
                .get(&label_hash(name))
                .is_some_and(|seen| *seen >= trigger.at),
        }
    }

    /// Whether a label event is this record's own doing: skflow sets labels just after it writes the comment.
    pub fn is_echo(&self, trigger: &Trigger, state_labels: &StateLabels) -> bool {
        let Cause::Label(label) = &trigger.cause else {
            return false;
        };
        let added = self
            .due
            .others
            .iter()
            .filter(|(_, wanted)| **wanted)
            .map(|(label, _)| label.as_str());
        let was_set = added
            .chain(self.state.map(|state| state_labels.of(state)))
            .any(|set| same_name(set, label));
        was_set
            && self
                .last_seen(label)
                .is_some_and(|seen| Some(seen + ECHO_DELAY) >= trigger.at)
    }

    /// The step that this very trigger left unfinished.
    pub fn open_step(&self, trigger: &Trigger) -> Option<Step> {
        self.open
            .as_ref()
            .filter(|open| open.trigger.is_some() && open.trigger == trigger.key())
            .map(|open| open.step)
    }

    /// Notes a finished turn, and the trigger labels that it saw or set.
    pub fn spend<'a>(&mut self, trigger: &'a Trigger, labels: impl IntoIterator<Item = &'a str>) {
        match trigger.cause {
            Cause::Comment { id } => self.comments.add(id, COMMENTS_KEPT),
            Cause::Manual { run_id: Some(id) } => self.runs.add(id, RUNS_KEPT),
            _ => {}
        }
        for label in labels.into_iter().chain(trigger.label()) {
            self.labels.insert(label_hash(label), None);
            if self.labels.len() > LABELS_KEPT {
                let oldest = self
                    .labels
                    .iter()
                    .filter(|(hash, _)| **hash != label_hash(label))
                    .min_by_key(|(_, seen)| (seen.is_none(), **seen));
                oldest
                    .map(|(hash, _)| hash.clone())
                    .map(|hash| self.labels.remove(&hash));
            }
        }
    }
}

impl DueLabels {
    /// Labels that would not fit the record are still applied; they only cannot be repaired.
    pub fn new(trigger: &Trigger, left: Vec<State>, others: &BTreeMap<String, bool>) -> Self {
        let mut size = 0;
        let fits = |(label, _): &(String, bool)| {
            size += label
                .chars()
                .map(|c| if c.is_ascii_alphanumeric() { 1 } else { 6 })
                .sum::<usize>()
                + 9;
            size <= DUE_LABEL_BYTES
        };
        Self {
            trigger: trigger.key(),
            left,
            others: others.clone().into_iter().take_while(fits).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by(cause: Cause) -> Trigger {
        Trigger {
            cause,
            ..Trigger::manual(1)
        }
    }

    #[test]
    fn the_fullest_record_stays_within_4_kb_and_forgets_no_spent_id() {
        let mut record = ThreadRecord::default();
        let comment = |number: u64| {
            by(Cause::Comment {
                id: 9_000_000_000_000 + number,
            })
        };
        for number in 0..300 {
            record.spend(&comment(number), [format!("label {number}").as_str()]);
            record.spend(
                &by(Cause::Manual {
                    run_id: Some(9_000_000_000_000 + number),
                }),
                [],
            );
            record.stamp("2027-01-02T10:00:00.123Z".parse().ok(), false);
        }
        let label = by(Cause::Label("a".into()));
        let others = (0..13)
            .map(|number| (format!("cap:{number}{}", "<".repeat(number)), false))
            .collect();
        record.due = DueLabels::new(&label, State::ALL.into(), &others);
        record.open = Some(OpenWork {
            trigger: label.key(),
            step: Step::Understanding,
            labelled: State::ALL.into(),
        });
        record.plan = Some(PlanStamp {
            hash: fingerprint(""),
            at: "2027-01-02T10:00:00.123Z".parse().ok(),
        });
        record.written = Written {
            text: fingerprint(""),
            not_before: "2027-01-02T10:00:00.123Z".parse().ok(),
        };
        record.issue = [fingerprint(""), fingerprint("")];
        record.usage = Usage {
            input: u64::MAX,
            cached: u64::MAX,
            output: u64::MAX,
            ..Usage::default()
        };
        let size = sticky::record_line(&record).unwrap().len();
        assert!(size <= 4_000, "{size}");
        assert!(
            (0..300).all(|number| record.is_spent(&comment(number)))
                && !record.is_spent(&comment(300))
        );
    }
}
