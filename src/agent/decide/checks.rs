//! What follows when a workflow run on skflow's pull request has ended. Nobody asked for anything,
//! so this is the one place where skflow spends unasked: one turn for a commit of its own, and
//! `max_repairs` in a row.

use super::assignment::Route;
use super::coding;
use super::unfinished::{
    has_passed, is_head_finished, is_thread_held, is_waiting, unfinished_on_pull,
};
use crate::agent::record::{Approval, Coding, ReplyStatus, Scope};
use crate::agent::situation::Situation;
use crate::agent::turn::{Decline, NoRepair};
use crate::checks::CiState;
use crate::github::Login;
use crate::repo::Sha;

pub fn route(head: &Sha, situation: Situation<'_>) -> Route {
    let Situation {
        trigger,
        snapshot,
        settings,
    } = situation;
    if let Some(why) = situation.why_off() {
        return Route::Decline(why);
    }
    let earlier = snapshot.reply_to(trigger).map(|it| it.record.status);
    if earlier == Some(ReplyStatus::Answered) {
        return Route::Spent;
    }
    let (Some(branch), Some(made_by)) = (&snapshot.branch, snapshot.coding_of(head)) else {
        return Route::Decline(Decline::NotOwnHead);
    };
    if branch.open_pull().is_none() || snapshot.issue.is_pull_request() {
        return Route::Decline(Decline::NotOwnHead);
    }
    let approval = Approval {
        request: made_by.committed_for.clone(),
        plan: made_by.approval.plan.clone(),
        scope: Scope::Repair(head.clone()),
    };
    // Another workflow's end, or a person's retry, has led to a repair of this commit already.
    let is_taken_over = snapshot.replies().any(|reply| {
        let coding = reply.record.coding.as_ref();
        coding.is_some_and(|it| it.approval.repair_of() == Some(head))
            && !trigger.is(reply.record.trigger.as_ref())
    });
    // An earlier run of this very job has committed, and did not get to its end.
    if snapshot.is_head_by(trigger) && !is_taken_over {
        return repair(approval, made_by, situation);
    }
    if branch.head.as_ref() != Some(head) {
        return Route::Decline(Decline::NotOwnHead);
    }
    if !is_head_finished(snapshot) {
        return Route::Decline(Decline::Unfinished);
    }
    if is_ready(situation) {
        return Route::Ready;
    }
    if is_waiting(situation) && earlier != Some(ReplyStatus::Failed) {
        return Route::Decline(Decline::Waiting);
    }

    let activity = &snapshot.activity;
    let failed: Vec<_> = activity.ci.in_state(CiState::Failed).collect();
    if activity.ci.is_green() {
        Route::Decline(Decline::HeadHandled)
    } else if failed.is_empty() || snapshot.will_hear_more() {
        Route::Await
    } else if is_taken_over {
        Route::Decline(Decline::HeadHandled)
    } else if failed.iter().all(|it| activity.base_ci.also_fails(it)) {
        Route::Stop(NoRepair::FailsOnBase, Box::new(approval))
    } else if made_by.repairs >= settings.cody.pull_request.max_repairs {
        Route::Stop(NoRepair::NoneLeft, Box::new(approval))
    } else {
        repair(approval, made_by, situation)
    }
}

fn repair(approval: Approval, made_by: &Coding, situation: Situation<'_>) -> Route {
    match coding::code(approval.clone(), situation) {
        Ok(mut assignment) => {
            assignment.repairs = made_by.repairs + 1;
            Route::Take(Box::new(assignment))
        }
        Err(Decline::Lapsed(lapse)) => Route::Stop(NoRepair::Lapsed(lapse), Box::new(approval)),
        Err(why) => Route::Decline(why),
    }
}

/// The coding that made the branch's head, if that was skflow's.
fn coding_of_head<'a>(situation: Situation<'a>) -> Option<(&'a Sha, &'a Coding)> {
    let head = situation.snapshot.branch.as_ref()?.head.as_ref()?;
    Some((head, situation.snapshot.coding_of(head)?))
}

/// Whether finished work of skflow's has passed its checks, and nobody was asked to review it yet.
pub fn is_ready(situation: Situation<'_>) -> bool {
    let snapshot = situation.snapshot;
    let Some((head, _)) = coding_of_head(situation) else {
        return false;
    };
    // A person who was needed only for these checks has evidently seen to them.
    let was_held_for_them = unfinished_on_pull(snapshot).and_then(Approval::repair_of)
        == Some(head)
        && !is_thread_held(snapshot);
    snapshot.activity.ci.is_green()
        && is_head_finished(snapshot)
        && (was_held_for_them || !is_waiting(situation))
        && !has_passed(head, snapshot)
}

/// Who approved the work on the branch's head.
pub fn reviewer<'a>(situation: Situation<'a>) -> Option<&'a Login> {
    let (_, made_by) = coding_of_head(situation)?;
    made_by.committed_for.by.as_ref()
}
