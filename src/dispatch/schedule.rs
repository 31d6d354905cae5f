//! Which steps may start. Nothing here reads or writes, and both drivers use it.

use std::collections::{BTreeSet, HashMap};

use super::order::Step;
use crate::graph::Status;

/// Checked steps, addressed by their index. A change of status touches only that step and its
/// dependents, so it is quick in an order of any length.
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
        let mut by_id = HashMap::new();
        for (index, step) in steps.iter().enumerate() {
            by_id.insert(step.id.as_str(), index);
        }
        let mut dependencies = vec![Vec::new(); steps.len()];
        let mut dependents = vec![Vec::new(); steps.len()];
        let mut unmet = vec![0; steps.len()];
        for (index, step) in steps.iter().enumerate() {
            // A set, because a step may name a dependency twice.
            let named: BTreeSet<usize> = step
                .depends_on
                .iter()
                .filter_map(|id| by_id.get(id).copied())
                .collect();
            for dependency in named {
                dependencies[index].push(dependency);
                dependents[dependency].push(index);
                if steps[dependency].status != Status::Done {
                    unmet[index] += 1;
                }
            }
        }
        let mut schedule = Self {
            steps,
            dependencies,
            dependents,
            unmet,
            ready: BTreeSet::new(),
        };
        for index in 0..schedule.steps.len() {
            schedule.update_readiness(index);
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

    /// The pending steps whose dependencies are all done, as the order lists them.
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
        let was_done = self.steps[index].status == Status::Done;
        let is_done = status == Status::Done;
        self.steps[index].status = status;
        self.update_readiness(index);
        if was_done == is_done {
            return;
        }
        for dependent in self.dependents[index].clone() {
            if is_done {
                self.unmet[dependent] -= 1;
            } else {
                self.unmet[dependent] += 1;
            }
            self.update_readiness(dependent);
        }
    }

    /// A step's work counts only while everything that it was built on is done. This sets each
    /// running or done step that waits for another back to pending, and returns their indices.
    pub fn reset_premature_work(&mut self) -> Vec<usize> {
        let mut reset = Vec::new();
        let mut to_check: Vec<usize> = (0..self.steps.len()).rev().collect();
        while let Some(index) = to_check.pop() {
            if self.steps[index].was_begun() && self.unmet[index] > 0 {
                self.set(index, Status::Pending);
                reset.push(index);
                to_check.extend(&self.dependents[index]);
            }
        }
        reset
    }

    fn update_readiness(&mut self, index: usize) {
        if self.steps[index].status == Status::Pending && self.unmet[index] == 0 {
            self.ready.insert(index);
        } else {
            self.ready.remove(&index);
        }
    }
}
