//! Whether a command leads to coding, and under which approval.

use super::approval;
use super::assignment::{assignment, carried_on};
use super::unfinished::{unfinished_on_issue, unfinished_on_pull};
use crate::agent::record::{Approval, Request, Scope};
use crate::agent::remarks::Remarks;
use crate::agent::situation::Situation;
use crate::agent::turn::{Assignment, Decline, Obstacle, Task};
use crate::config::State;

/// On the issue, `/agent code` approves the plan on record. Without one it plans, and stops for
/// approval.
pub fn approve(situation: Situation<'_>) -> Result<Assignment, Decline> {
    let Situation {
        snapshot,
        settings,
        trigger,
    } = situation;
    may_code(situation)?;
    if snapshot.issue.is_pull_request() && !situation.has_words() {
        return Err(Decline::MayNotCommit(Obstacle::NoWords));
    }
    if situation.is_on_own_pull() && trigger.label().is_some() {
        return Err(Decline::CodeButtonOnPull);
    }
    if situation.is_on_any_pull() {
        return code(of_follow_up(situation), situation);
    }
    let plan = snapshot.thread.record.plan_hash().cloned();
    let has_started = snapshot.thread.record.coding.is_some() && snapshot.open_pull().is_some();
    let needs_no_plan = settings.agent.conversation.start && (situation.has_words() || has_started);
    if plan.is_none() && settings.cody.pull_request.require_plan && !needs_no_plan {
        return Ok(assignment(Task::State(State::Planning), situation));
    }
    let approval = Approval {
        request: Request::of(trigger),
        plan,
        scope: Scope::Plan,
    };
    code(approval, situation)
}

/// A plain call, or a request for changes. Without words it costs nothing unless something is open.
pub fn follow_up(situation: Situation<'_>) -> Result<Assignment, Decline> {
    let snapshot = situation.snapshot;
    let activity = &snapshot.activity;
    // A re-run may find that its own commit has done all that was open.
    let is_re_run = snapshot.is_head_by(situation.trigger);
    let has_something_to_do = situation.has_words()
        || is_re_run
        || Remarks::of(situation).is_open
        || activity.has_failed_check()
        || activity.has_conflict;
    if has_something_to_do {
        return code(of_follow_up(situation), situation);
    }
    match unfinished_on_pull(snapshot).or(unfinished_on_issue(snapshot)) {
        Some(unfinished) if unfinished.repair_of().is_none() => Err(Decline::Unfinished),
        _ => Err(Decline::NothingOpen),
    }
}

fn of_follow_up(situation: Situation<'_>) -> Approval {
    Approval {
        request: Request::of(situation.trigger),
        plan: situation.snapshot.thread.record.approved_plan().cloned(),
        scope: Scope::FollowUp,
    }
}

pub fn code(approval: Approval, situation: Situation<'_>) -> Result<Assignment, Decline> {
    may_code(situation)?;
    let words = approval::check(&approval, situation).map_err(Decline::Lapsed)?;
    let request = approval.request.clone();
    Ok(carried_on(Task::Code(approval), &request, words, situation))
}

fn may_code(situation: Situation<'_>) -> Result<(), Decline> {
    if situation.trigger.is_by_bot() {
        Err(Decline::BotApproval)
    } else if !situation.settings.cody.pull_request.enabled {
        Err(Decline::CodingDisabled)
    } else if let Some(obstacle) = obstacle_on_their_branch(situation) {
        Err(Decline::MayNotCommit(obstacle))
    } else {
        Ok(())
    }
}

fn obstacle_on_their_branch(situation: Situation<'_>) -> Option<Obstacle> {
    let snapshot = situation.snapshot;
    if !snapshot.issue.is_pull_request() {
        return None;
    }
    let Some(branch) = &snapshot.branch else {
        return Some(Obstacle::Fork);
    };
    if !snapshot.writers.contains(&snapshot.issue.user.login) {
        Some(Obstacle::AuthorIsNoWriter)
    } else if branch.is_protected {
        Some(Obstacle::Protected)
    } else if branch.is_a_base {
        Some(Obstacle::IsABase)
    } else {
        None
    }
}
