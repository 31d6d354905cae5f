//! What is stored on GitHub. Later releases must read these: add only fields that have a default.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dispatch::order::Step;
use crate::error::invalid;
use crate::github::sticky::Record;
use crate::github::{IssueRef, RepoName};
use crate::graph::Status;
use crate::text;

/// The record in the ticket's one order comment.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OrderRecord {
    /// The id of the command that froze the order.
    pub trigger: String,
    /// Who gave that command.
    pub by: String,
    pub goal: String,
    /// Each step's `project` is its repository.
    pub steps: Vec<Step>,
    /// The issue of each step that has one, by the step's id.
    pub issues: BTreeMap<String, StepIssue>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StepIssue {
    pub number: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// How often it has failed, so that each failure is announced once.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failures: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Failure {
    /// Closed, but not as completed.
    Closed,
    Deleted,
    Moved,
    /// GitHub does not tell whether it is gone or only hidden from the token.
    Missing,
}

/// The record at the top of a step's issue. It names the ticket but not the order, so an order that
/// is frozen anew finds its issues again.
#[derive(Debug, Serialize, Deserialize)]
pub struct StepMarker {
    pub ticket: String,
    pub id: String,
    /// A fingerprint of what the issue asks for. Issues that 1.0.0 opened have none.
    pub asked: Option<String>,
}

/// The record in a comment that notifies whoever dispatched.
#[derive(Debug, Serialize, Deserialize)]
pub struct Notice {
    /// A fingerprint of each piece of news in it, so that no later run repeats one.
    pub told: Vec<String>,
}

impl Record for OrderRecord {
    const KIND: &'static str = "dispatch";
    const VERSION: u32 = 1;
}

impl Record for StepMarker {
    const KIND: &'static str = "step";
    const VERSION: u32 = 1;
}

impl Record for Notice {
    const KIND: &'static str = "dispatch-notice";
    const VERSION: u32 = 1;
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl StepMarker {
    pub fn new(ticket: &IssueRef, overall_goal: &str, step: &Step) -> Self {
        let asked = json!([overall_goal, step.prompt, step.bundle, step.verify]);
        Self {
            ticket: ticket.to_string().to_lowercase(),
            id: step.id.clone(),
            asked: Some(text::fingerprint(&asked.to_string())),
        }
    }

    /// Whether the issue with this marker can stand for the step that `wanted` describes.
    pub fn serves(&self, wanted: &Self) -> bool {
        let asks_the_same = self.asked.is_none() || self.asked == wanted.asked;
        self.ticket == wanted.ticket && self.id == wanted.id && asks_the_same
    }
}

impl OrderRecord {
    pub fn new(trigger: String, by: String) -> Self {
        Self {
            trigger,
            by,
            ..Self::default()
        }
    }

    /// Each step's repository.
    pub fn repos(&self) -> Result<Vec<RepoName>> {
        let mut repos = Vec::new();
        for step in &self.steps {
            match step.project.parse() {
                Ok(repo) => repos.push(repo),
                Err(fault) => return Err(invalid!("step `{}`: {fault}", step.id)),
            }
        }
        Ok(repos)
    }

    /// A record without steps only marks the comment that says why there is no order.
    pub fn is_refusal(&self) -> bool {
        self.steps.is_empty()
    }

    /// Whether it has this goal and these steps, whatever their statuses.
    pub fn asks_for(&self, goal: &str, steps: &[Step]) -> bool {
        let each = |steps: &[Step]| steps.iter().map(Step::fingerprint).collect::<BTreeSet<_>>();
        self.goal == goal && each(&self.steps) == each(steps)
    }

    pub fn count(&self, status: Status) -> usize {
        self.steps
            .iter()
            .filter(|step| step.status == status)
            .count()
    }

    pub fn is_finished(&self) -> bool {
        self.count(Status::Done) == self.steps.len()
    }
}
