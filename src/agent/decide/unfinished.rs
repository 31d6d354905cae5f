//! Coding that failed or was left unfinished. Either side may finish what the other began, and
//! cannot say so in the other's record, so that is worked out here from both.

use crate::agent::record::{Approval, Progress, Trailers};
use crate::agent::snapshot::Snapshot;
use crate::config::Step;

/// The approval of the unfinished coding on the issue's side.
pub fn unfinished_on_issue(snapshot: &Snapshot) -> Option<&Approval> {
    let record = &snapshot.thread.record;
    let approval = &record.coding.as_ref()?.approval;
    let is_pending = record.pending.as_ref()?.step == Step::Code;
    if is_pending && !is_finished(approval, snapshot) {
        Some(approval)
    } else {
        None
    }
}

/// The same for the latest follow-up on the pull request.
pub fn unfinished_on_pull(snapshot: &Snapshot) -> Option<&Approval> {
    let approval = &snapshot.last_follow_up()?.record.coding.as_ref()?.approval;
    if is_finished(approval, snapshot) {
        None
    } else {
        Some(approval)
    }
}

/// Whether the thread's record asks for a person, and that still holds. It no longer does once a
/// follow-up has finished the branch on top of the unfinished commit.
pub fn is_thread_held(snapshot: &Snapshot) -> bool {
    let record = &snapshot.thread.record;
    if record
        .pending
        .as_ref()
        .is_none_or(|it| it.step != Step::Code)
    {
        return record.hold;
    }
    let Some(unfinished) = unfinished_on_issue(snapshot) else {
        return false;
    };
    let mut since = commits_since(unfinished, snapshot);
    !since.any(|commit| {
        commit.progress == Progress::Finished
            && finished(snapshot).any(|it| it.request.trigger == commit.approval)
    })
}

/// [`is_thread_held`], once a follow-up under `approval` has finished. The snapshot is from before
/// its commit and its reply.
pub fn stays_held(approval: &Approval, has_committed: bool, snapshot: &Snapshot) -> bool {
    if let Some(unfinished) = unfinished_on_issue(snapshot) {
        let is_on_top = has_committed && commits_since(unfinished, snapshot).next().is_some();
        if is_on_top || approval.is_same_as(unfinished) {
            return false;
        }
    }
    is_thread_held(snapshot)
}

fn is_finished(approval: &Approval, snapshot: &Snapshot) -> bool {
    finished(snapshot).any(|it| it.is_same_as(approval))
}

fn finished(snapshot: &Snapshot) -> impl Iterator<Item = &Approval> {
    let codings = snapshot.codings().filter(|coding| coding.is_finished);
    codings.map(|coding| &coding.approval)
}

/// skflow's commits, from the first one under `approval` on.
fn commits_since<'a>(
    approval: &'a Approval,
    snapshot: &'a Snapshot,
) -> impl Iterator<Item = &'a Trailers> {
    let commits = snapshot.branch.iter().flat_map(|branch| &branch.commits);
    commits
        .filter_map(|commit| commit.trailers.as_ref())
        .skip_while(|trailers| trailers.approval != approval.request.trigger)
}
