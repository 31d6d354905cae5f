//! What has really happened in one history, noted apart from skflow's records.

use std::collections::{BTreeMap, BTreeSet};

use super::github::FakeGitHub;
use crate::agent::record::Approval;
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::thread::Plan;
use crate::agent::turn::Assignment;
use crate::config::Settings;
use crate::github::trigger::Trigger;
use crate::markdown::Safe;
use crate::repo::Sha;

/// How often each case was reached.
pub type Tally = BTreeMap<&'static str, usize>;

/// A trigger, and what has really become of it.
pub struct Event {
    pub trigger: Trigger,
    pub at: u64,
    /// Its comment was edited or deleted.
    pub is_withdrawn: bool,
    /// A comment holds its last answer.
    pub is_answered: bool,
    /// A deleted thread forgets its answers, but a run that posts it again brings them back.
    pub was_ever_answered: bool,
    pub budgets_granted: usize,
    /// It is a label that skflow itself added, and this was on record by then.
    pub is_own_doing: bool,
    /// How many turns it has started.
    pub turns: usize,
}

/// A job between its first snapshot and the model's answer.
pub struct Run {
    pub event: usize,
    /// As it was meant.
    pub trigger: Trigger,
    pub assignment: Assignment,
    /// The events of its own labels, which wait for it to end.
    pub queued: Vec<usize>,
    pub before: Snapshot,
    /// What the thread comment had cost when the run read it.
    pub thread_tokens: u64,
}

pub struct History<'a> {
    pub random: fastrand::Rng,
    pub settings: &'a Settings,
    pub github: FakeGitHub,
    pub events: Vec<Event>,
    /// At most one for each page, like the queues in Actions.
    pub runs: BTreeMap<u64, Run>,
    pub plan_written_at: Option<u64>,
    pub thread_tokens: u64,
    /// Reviews count here too.
    pub reply_tokens: u64,
    pub reviewed: BTreeSet<Sha>,
    /// The plans that a writer has approved.
    pub approved_plans: Vec<Safe>,
    /// The commits that skflow made, with how many repairs in a row led to each.
    pub own_commits: BTreeMap<Sha, u32>,
    /// The work of which the model has said that nothing is left.
    pub finished: Vec<Approval>,
    /// The event that started the repair of each commit.
    pub repaired: BTreeMap<Sha, usize>,
    /// Since the thread was last deleted.
    pub outsiders_turns: BTreeSet<usize>,
    /// Printed when an assertion fails.
    pub story: Vec<String>,
    pub tally: &'a mut Tally,
}

impl Drop for History<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.story.join("\n"));
        }
    }
}

impl<'a> History<'a> {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    pub fn reached(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub fn situation<'s>(&self, trigger: &'s Trigger, snapshot: &'s Snapshot) -> Situation<'s>
    where
        'a: 's,
    {
        Situation {
            settings: self.settings,
            trigger,
            snapshot,
        }
    }

    pub fn add_event(&mut self, trigger: Trigger, at: u64) -> usize {
        self.story.push(format!(
            "event {}: {:?} on #{}, {:?} by {:?}",
            self.events.len(),
            trigger.login(),
            trigger.number,
            trigger.words,
            trigger.cause
        ));
        self.events.push(Event {
            trigger,
            at,
            is_withdrawn: false,
            is_answered: false,
            was_ever_answered: false,
            budgets_granted: 0,
            is_own_doing: false,
            turns: 0,
        });
        self.events.len() - 1
    }
}

pub fn plan(number: u64) -> Plan {
    Plan {
        text: Safe::text(&format!("Plan {number}")),
        ..Plan::default()
    }
}
