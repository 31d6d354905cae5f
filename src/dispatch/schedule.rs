//! Which steps may start. Nothing here reads or writes, and both drivers use it.

use std::collections::{BTreeSet, HashMap};

use super::order::Step;
use crate::graph::Status;

/// Checked steps, addressed by their index. A change costs only as much as its step has dependents.
pub struct Schedule {
    steps: Vec<Step>,
    dependencies: Vec<Vec<usize>>,
    dependents: Vec<Vec<usize>>,
    /// How many of each step's dependencies are not done.
    unmet: Vec<usize>,
    ready: BTreeSet<usize>,
}

impl Schedule {
    pub fn new(steps: Vec<Step>) -> Self {
        let by_id: HashMap<&String, usize> = steps
            .iter()
            .enumerate()
            .map(|(index, step)| (&step.id, index))
            .collect();
        let resolve = |step: &Step| -> Vec<usize> {
            let unique: BTreeSet<usize> = step
                .depends_on
                .iter()
                .filter_map(|id| by_id.get(id).copied())
                .collect();
            unique.into_iter().collect()
        };
        let dependencies: Vec<Vec<usize>> = steps.iter().map(resolve).collect();
        let mut dependents = vec![Vec::new(); steps.len()];
        for (index, earlier) in dependencies.iter().enumerate() {
            for &dependency in earlier {
                dependents[dependency].push(index);
            }
        }
        let not_done = |earlier: &Vec<usize>| {
            earlier
                .iter()
                .filter(|&&at| steps[at].status != Status::Done)
                .count()
        };
        let unmet = dependencies.iter().map(not_done).collect();
        let mut schedule = Self {
            steps,
            dependencies,
            dependents,
            unmet,
            ready: BTreeSet::new(),
        };
        for index in 0..schedule.steps.len() {
            schedule.review(index);
        }
        schedule
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.steps
    }

    pub fn dependencies(&self, index: usize) -> &[usize] {
        &self.dependencies[index]
    }

    /// The pending steps whose dependencies are all done, in the order's order.
    pub fn ready(&self) -> impl Iterator<Item = usize> {
        self.ready.iter().copied()
    }

    pub fn with_status(&self, status: Status) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&index| self.steps[index].status == status)
    }

    pub fn is_finished(&self) -> bool {
        self.steps.iter().all(|step| step.status == Status::Done)
    }

    /// The ids of the dependencies that a step still waits for.
    pub fn awaited(&self, index: usize) -> Vec<&str> {
        let earlier = self.dependencies[index].iter().map(|&at| &self.steps[at]);
        earlier
            .filter(|step| step.status != Status::Done)
            .map(|step| step.id.as_str())
            .collect()
    }

    /// Any change is possible: a reopened issue takes its step from done back to running.
    pub fn set(&mut self, index: usize, status: Status) {
        let was_done = std::mem::replace(&mut self.steps[index].status, status) == Status::Done;
        self.review(index);
        if was_done != (status == Status::Done) {
            for dependent in self.dependents[index].clone() {
                self.unmet[dependent] = if was_done {
                    self.unmet[dependent] + 1
                } else {
                    self.unmet[dependent] - 1
                };
                self.review(dependent);
            }
        }
    }

    /// Work counts only while all that it was built on is done. This sets every other step that
    /// was begun back to pending, and gives their indices.
    pub fn reset_unfounded(&mut self) -> Vec<usize> {
        let mut reset = Vec::new();
        let mut to_check: Vec<usize> = (0..self.steps.len()).rev().collect();
        while let Some(index) = to_check.pop() {
            let was_begun = matches!(self.steps[index].status, Status::Running | Status::Done);
            if was_begun && self.unmet[index] > 0 {
                self.set(index, Status::Pending);
                reset.push(index);
                to_check.extend(&self.dependents[index]);
            }
        }
        reset
    }

    fn review(&mut self, index: usize) {
        if self.steps[index].status == Status::Pending && self.unmet[index] == 0 {
            self.ready.insert(index);
        } else {
            self.ready.remove(&index);
        }
    }
}
