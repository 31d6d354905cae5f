//! Whether what a turn made may still be delivered, now that minutes have passed.

use anyhow::{Result, bail};

use super::approval;
use crate::agent::record::{Approval, Scope, SeenMark};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::agent::turn::{Answer, Assignment, Cancelled, Decline, Ending, Lapse, Task};
use crate::config::State;
use crate::model::Spend;
use crate::tools::Places;

/// A turn whose attempt is over.
#[derive(Clone, Copy)]
pub struct Turn<'a> {
    pub assignment: &'a Assignment,
    /// What the turn started from.
    pub before: Situation<'a>,
    /// The second snapshot.
    pub after: &'a Snapshot,
    pub seen: &'a SeenMark,
    pub spend: &'a Spend,
    pub places: &'a Places,
    pub has_edits: bool,
    /// What the model could not be given, each with its cure.
    pub notes: &'a [String],
    /// Whether a run will start when a commit's checks end.
    pub hears_of_checks: bool,
}

impl<'a> Turn<'a> {
    pub fn now(&self) -> Situation<'a> {
        Situation {
            snapshot: self.after,
            ..self.before
        }
    }
}

#[derive(Debug)]
pub enum Admission<'a> {
    /// The turn ends so, and nothing is committed.
    End(Ending),
    /// The work goes to the branch and its pull request. With an error, it is unfinished work.
    Deliver(&'a Approval, Result<Box<Answer>>),
}

pub fn admit(turn: Turn<'_>, result: Result<Answer>) -> Admission<'_> {
    if let Some(why) = why_off(turn) {
        return Admission::End(Ending::SwitchedOff(why, result.err()));
    }
    let result = match result {
        // Edits are paid work and are kept, unless a person said stop or the branch is a person's.
        Err(error)
            if !turn.has_edits || error.is::<Cancelled>() || turn.after.issue.is_pull_request() =>
        {
            return Admission::End(Ending::Failed(error));
        }
        result => result,
    };
    let still_holds = match &turn.assignment.task {
        Task::Code(approval) => may_commit(approval, turn),
        Task::State(State::Planning | State::ReadyToCode) => is_plan_as_it_was(turn),
        Task::State(State::Understanding) | Task::Ask | Task::Review => Ok(()),
    };
    if let Err(conflict) = still_holds {
        return Admission::End(Ending::Failed(conflict));
    }
    let result = result.map(Box::new);
    if let Some(approval) = turn.assignment.task.approval()
        && has_anything_to_deliver(approval, result.as_deref().ok(), turn)
    {
        return Admission::Deliver(approval, result);
    }
    Admission::End(match result {
        Ok(answer) => Ending::Answered(answer),
        Err(error) => Ending::Failed(error),
    })
}

/// A command may need no switch, but taking one off stops it all the same.
fn why_off(turn: Turn<'_>) -> Option<Decline> {
    let now = turn.now();
    match now.why_off() {
        None if now.trigger.is_automatic() => None,
        None if turn.before.has_switch() && !now.has_switch() => Some(Decline::SwitchedOff),
        why => why,
    }
}

/// A turn without edits may still have the last word on an earlier run's commit for the same
/// request, have replies for the review's threads, or find a branch that lacks its pull request.
fn has_anything_to_deliver(approval: &Approval, answer: Option<&Answer>, turn: Turn<'_>) -> bool {
    let Some(branch) = &turn.after.branch else {
        return false;
    };
    if turn.has_edits || branch.has_work_under(approval) {
        return true;
    }
    match branch.open_pull() {
        Some(_) => answer.is_some_and(|it| !it.contract.replies.is_empty()),
        None => branch.head.is_some(),
    }
}

/// A new plan would bury a person's edit, and a verdict would stand under a plan that it never saw.
fn is_plan_as_it_was(turn: Turn<'_>) -> Result<()> {
    let before = turn.before.snapshot.thread.record.plan_hash();
    let now = turn.after.thread.record.plan_hash();
    if now.is_some() && now != before {
        bail!("the plan was changed during this turn, so its answer was not posted");
    }
    Ok(())
}

fn may_commit(approval: &Approval, turn: Turn<'_>) -> Result<()> {
    if let Err(lapse) = still_stands(approval, turn) {
        return Err(anyhow::Error::new(lapse).context("nothing was committed"));
    }
    let (Some(before), Some(now)) = (&turn.before.snapshot.branch, &turn.after.branch) else {
        bail!("the branch is unknown, so nothing was committed");
    };
    if let Some(was_open) = before.open_pull() {
        let number = was_open.pull.number;
        match now.pull(number).map(|it| &it.pull) {
            Some(pull) if pull.is_open() => {}
            Some(pull) if pull.merged_at.is_some() => {
                bail!("the pull request #{number} was merged meanwhile, so nothing was committed");
            }
            _ => bail!("the pull request #{number} was closed meanwhile, so nothing was committed"),
        }
    }
    // Also when it moved back: a commit on the old head would undo that force push.
    if now.head != before.head {
        bail!(
            "the branch {} changed meanwhile, and is left as it is",
            now.name
        );
    }
    Ok(())
}

fn still_stands(approval: &Approval, turn: Turn<'_>) -> Result<(), Lapse> {
    if approval.scope == Scope::Plan
        && turn.after.thread.record.plan_hash() != approval.plan.as_ref()
    {
        return Err(Lapse::PlanChanged);
    }
    if let Some(button) = turn.before.trigger.label()
        && turn.before.page_labels().has(button)
        && !turn.now().page_labels().has(button)
    {
        return Err(Lapse::Withdrawn);
    }
    approval::check(approval, turn.now())?;
    Ok(())
}
