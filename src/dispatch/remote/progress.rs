//! An order while it is brought up to date: what the state of an issue means for its step. Nothing here makes a request.

use anyhow::Result;

use super::record::{Failure, OrderRecord};
use crate::config::Document;
use crate::dispatch::order::{Step, levels};
use crate::dispatch::schedule::Schedule;
use crate::github::{Issue, IssueRef, RepoName};
use crate::graph::Status;

pub struct Progress {
    order: OrderRecord,
    pub schedule: Schedule,
    /// Each step's.
    pub repos: Vec<RepoName>,
}

/// Running or done, or why it failed.
pub type Standing = Result<Status, Failure>;

pub fn standing(issue: &Issue) -> Standing {
    match issue.state_reason.as_deref() {
        _ if issue.is_open() => Ok(Status::Running),
        // GitHub shows an issue that was closed without a reason as completed.
        Some("completed") | None => Ok(Status::Done),
        Some(_) => Err(Failure::Closed),
    }
}

impl Progress {
    /// A writer can edit the comment, so the record is checked like a file.
    pub fn new(order: OrderRecord) -> Result<Self> {
        levels(&Document::built_in("the order on record", ""), &order.steps)?;
        Ok(Self {
            repos: order.repos()?,
            schedule: Schedule::new(order.steps.clone()),
            order,
        })
    }

    pub fn step(&self, index: usize) -> &Step {
        &self.schedule.steps()[index]
    }

    pub fn goal(&self) -> &str {
        &self.order.goal
    }

    pub fn issue(&self, index: usize) -> Option<IssueRef> {
        Some(self.repos[index].issue(self.order.issues.get(&self.step(index).id)?.number))
    }

    pub fn issues_of(&self, status: Status) -> impl Iterator<Item = (usize, IssueRef)> {
        self.schedule
            .with_status(status)
            .filter_map(|index| Some((index, self.issue(index)?)))
    }

    pub fn observe(&mut self, index: usize, number: u64, standing: Standing) {
        let link = self
            .order
            .issues
            .entry(self.step(index).id.clone())
            .or_default();
        link.failures = link
            .failures
            .saturating_add((standing.is_err() && standing.err() != link.failure).into());
        (link.number, link.failure) = (number, standing.err());
        self.schedule.set(index, standing.unwrap_or(Status::Failed));
    }

    pub fn into_record(self) -> OrderRecord {
        OrderRecord {
            steps: self.schedule.steps().to_vec(),
            ..self.order
        }
    }
}
