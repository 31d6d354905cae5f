//! An order while it is brought up to date: what the state of an issue means for its step. Nothing
//! here makes a request.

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

/// What an issue says of its step.
#[derive(Clone, Copy)]
pub enum Standing {
    Running,
    Done,
    Failed(Failure),
}

pub fn standing(issue: &Issue) -> Standing {
    if issue.is_open() {
        return Standing::Running;
    }
    match issue.state_reason.as_deref() {
        // GitHub shows an issue that was closed without a reason as completed.
        Some("completed") | None => Standing::Done,
        Some(_) => Standing::Failed(Failure::Closed),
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

    /// Each step that has an issue, with that issue.
    pub fn issues(&self) -> Vec<(usize, IssueRef)> {
        (0..self.repos.len())
            .filter_map(|index| Some((index, self.issue(index)?)))
            .collect()
    }

    /// The steps without an issue for which everything before them, however far back, is known to
    /// be done.
    pub fn ready(&self, unread: &[usize]) -> Vec<usize> {
        let mut certain = Schedule::new(self.schedule.steps().to_vec());
        for &index in unread {
            certain.set(index, Status::Running);
        }
        certain.reset_unfounded();
        certain
            .ready()
            .filter(|&index| self.issue(index).is_none())
            .collect()
    }

    pub fn observe(&mut self, index: usize, number: u64, standing: Standing) {
        let was_done = self.step(index).status == Status::Done;
        let (status, failure) = match standing {
            Standing::Running => (Status::Running, None),
            Standing::Done => (Status::Done, None),
            // Finished work stays finished when its issue, or its repository, is gone.
            Standing::Failed(Failure::Deleted | Failure::Moved | Failure::Missing) if was_done => {
                return;
            }
            Standing::Failed(failure) => (Status::Failed, Some(failure)),
        };
        let id = self.step(index).id.clone();
        let link = self.order.issues.entry(id).or_default();
        if failure.is_some() && failure != link.failure {
            link.failures = link.failures.saturating_add(1);
        }
        link.number = number;
        link.failure = failure;
        self.schedule.set(index, status);
    }

    pub fn into_record(self) -> OrderRecord {
        OrderRecord {
            steps: self.schedule.into_steps(),
            ..self.order
        }
    }
}
