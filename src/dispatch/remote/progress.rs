//! An order while it is brought up to date: what the state of an issue means for its step. Nothing
//! here makes a request.

use anyhow::Result;

use super::record::{Failure, OrderRecord};
use crate::dispatch::order::{Step, levels};
use crate::dispatch::schedule::Schedule;
use crate::github::{Issue, IssueRef, RepoName};
use crate::graph::Status;

pub struct Progress {
    order: OrderRecord,
    pub schedule: Schedule,
    /// Each step's repository.
    pub repos: Vec<RepoName>,
}

/// What an issue says of its step.
#[derive(Clone, Copy)]
pub enum IssueState {
    Running,
    Done,
    Failed(Failure),
}

impl IssueState {
    pub fn of(issue: &Issue) -> Self {
        if issue.is_open() {
            return Self::Running;
        }
        match issue.state_reason.as_deref() {
            // GitHub shows an issue that was closed without a reason as completed.
            Some("completed") | None => Self::Done,
            Some(_) => Self::Failed(Failure::Closed),
        }
    }
}

impl Progress {
    /// A writer can edit the comment, so the record is checked like a file.
    pub fn new(order: OrderRecord) -> Result<Self> {
        levels("the order on record", &order.steps)?;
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
        let issue = self.order.issues.get(&self.step(index).id)?;
        Some(self.repos[index].issue(issue.number))
    }

    /// Each step that has an issue, with that issue.
    pub fn issues(&self) -> Vec<(usize, IssueRef)> {
        let mut issues = Vec::new();
        for index in 0..self.repos.len() {
            if let Some(issue) = self.issue(index) {
                issues.push((index, issue));
            }
        }
        issues
    }

    /// The steps without an issue for which everything before them, however far back, is known to
    /// be done. The issues of the `unread` steps could not be read, and may have been reopened.
    pub fn ready(&self, unread: &[usize]) -> Vec<usize> {
        let mut certain = Schedule::new(self.schedule.steps().to_vec());
        for &index in unread {
            certain.set(index, Status::Running);
        }
        certain.reset_premature_work();
        certain
            .ready()
            .filter(|&index| self.issue(index).is_none())
            .collect()
    }

    /// Records that the step has the issue `number`, in this state.
    pub fn update(&mut self, index: usize, number: u64, state: IssueState) {
        let was_done = self.step(index).status == Status::Done;
        let (status, failure) = match state {
            IssueState::Running => (Status::Running, None),
            IssueState::Done => (Status::Done, None),
            // Finished work stays finished when its issue, or its repository, is gone.
            IssueState::Failed(Failure::Deleted | Failure::Moved | Failure::Missing)
                if was_done =>
            {
                return;
            }
            IssueState::Failed(failure) => (Status::Failed, Some(failure)),
        };
        let id = self.step(index).id.clone();
        let issue = self.order.issues.entry(id).or_default();
        if failure.is_some() && failure != issue.failure {
            issue.failures = issue.failures.saturating_add(1);
        }
        issue.number = number;
        issue.failure = failure;
        self.schedule.set(index, status);
    }

    pub fn into_record(self) -> OrderRecord {
        OrderRecord {
            steps: self.schedule.into_steps(),
            ..self.order
        }
    }
}
