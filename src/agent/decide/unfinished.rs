//! Coding that failed or was left unfinished. Either side may finish what the other began, and
//! cannot say so in the other's record, so that is worked out here from both.

use crate::agent::record::{Approval, NoteRecord, Progress, Trailers};
use crate::agent::situation::Situation;
use crate::agent::snapshot::Snapshot;
use crate::config::Step;
use crate::repo::Sha;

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
    // Checks that pass when they are run again need no repair any more.
    let is_needless = approval
        .repair_of()
        .is_some_and(|head| has_passed(head, snapshot));
    if is_needless || is_finished(approval, snapshot) {
        None
    } else {
        Some(approval)
    }
}

/// Whether skflow's last word on this commit's checks is that they have passed.
pub fn has_passed(commit: &Sha, snapshot: &Snapshot) -> bool {
    let Some(open) = snapshot.open_pull() else {
        return false;
    };
    let mut failed_at = None;
    for reply in &open.page.replies {
        if let Some(coding) = &reply.record.coding
            && coding.approval.repair_of() == Some(commit)
        {
            failed_at = failed_at.max(reply.comment.changed_at());
        }
    }
    let ready = NoteRecord::Ready(commit.clone());
    open.page
        .notes
        .iter()
        .any(|it| it.record == ready && it.comment.changed_at() > failed_at)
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
        commit.progress == Progress::Finished && finished(snapshot).any(|it| commit.is_under(it))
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

/// Whether the work that the branch's latest commit belongs to is finished. A retry may have found
/// that nothing was left, and then made no commit.
pub fn is_head_finished(snapshot: &Snapshot) -> bool {
    let commits = snapshot.branch.iter().flat_map(|branch| &branch.commits);
    let Some(trailers) = commits.last().and_then(|it| it.trailers.as_ref()) else {
        return false;
    };
    trailers.progress == Progress::Finished || finished(snapshot).any(|it| trailers.is_under(it))
}

pub fn has_unfinished_coding(snapshot: &Snapshot) -> bool {
    unfinished_on_issue(snapshot).is_some() || unfinished_on_pull(snapshot).is_some()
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

/// Whether a person is needed on the issue.
pub fn is_waiting(situation: Situation<'_>) -> bool {
    let Situation {
        snapshot, settings, ..
    } = situation;
    if is_thread_held(snapshot) {
        return true;
    }
    // A person may set the label too. But one that came after the trigger, with no record, is from
    // a run of this trigger that could not write the comment.
    let label = &settings.agent.labels.needs_human;
    let came_later = situation.labels_in_event().is_some_and(|it| !it.has(label));
    situation.labels().has(label) && !came_later && !snapshot.is_held_by_checks()
}
