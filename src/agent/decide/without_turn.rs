//! What is written for a trigger that gets no turn.

use super::assignment::grant;
use super::checks::reviewer;
use super::route::gate;
use super::unfinished::{is_thread_held, unfinished_on_pull};
use super::{labels, notes};
use crate::agent::record::{Approval, Coding, NoteRecord, ReplyRecord, ReplyStatus};
use crate::agent::situation::Situation;
use crate::agent::turn::{CommentChange, Decline, Handover, NoRepair, Transition, Writes};
use crate::agent::wording;
use crate::github::runner::Outcome;
use crate::github::trigger::Cause;
use crate::github::{Command, LabelChange};

/// A maintainer who gave a command reads why nothing was done, and their button comes off.
pub fn decline(why: &Decline, situation: Situation<'_>) -> Transition {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let unchanged = situation.labels().change();
    let mut transition = skipped(wording::reason(why, situation), unchanged, situation);
    let is_command = match &trigger.cause {
        Cause::Comment { .. } | Cause::Review { .. } => trigger.command != Command::Answer,
        // On an issue that is switched off, the label may mean something to somebody else.
        Cause::Button(_) => gate(situation).is_none() && *why != Decline::LabelGone,
        _ => false,
    };
    if is_command {
        labels::take_button_off(&mut transition.writes, situation);
    }
    let Some(notice) = wording::notice(why, situation) else {
        return transition;
    };
    if !is_command || trigger.is_by_bot() {
        return transition;
    }
    let writes = &mut transition.writes;
    let is_about_pull = matches!(
        why,
        Decline::MayNotCommit(_) | Decline::PushedSince | Decline::Reviewed(_)
    );
    if situation.is_on_own_pull() || is_about_pull {
        let mut record = record_of(ReplyStatus::Declined, situation);
        // A retry is how a budget is granted, also for a question that is yet to be asked again.
        if *why == Decline::NothingToRetry {
            record.grant = grant(situation);
        }
        writes.comment = Some(situation.reply(record, notice));
        return transition;
    }
    let mut thread = Box::new(snapshot.thread.clone());
    if notes::whom_to_notify(situation.maintainer(), &thread, situation).is_some() {
        notes::notify_once(writes, &notice, situation);
    }
    thread.set_notice(notice);
    writes.comment = Some(CommentChange::Thread {
        thread,
        is_cody: situation.is_cody(),
    });
    transition
}

/// An earlier reply's record is kept, with what a failed run of this trigger spent.
fn record_of(status: ReplyStatus, situation: Situation<'_>) -> ReplyRecord {
    match situation.snapshot.reply_to(situation.trigger) {
        Some(earlier) => earlier.record.clone(),
        None => ReplyRecord {
            trigger: situation.trigger.id(),
            status,
            spend: Default::default(),
            grant: Default::default(),
            heard_until: None,
            coding: None,
            review: None,
        },
    }
}

pub fn await_checks(situation: Situation<'_>) -> Transition {
    let ci = &situation.snapshot.activity.ci;
    let mut transition = skipped(
        "the checks have given no verdict yet".into(),
        situation.labels().change(),
        situation,
    );
    let is_stalled = !situation.snapshot.will_hear_more();
    let record = if is_stalled {
        NoteRecord::Stalled(ci.commit.clone())
    } else {
        NoteRecord::Awaited(ci.commit.clone())
    };
    let text = wording::awaited(ci, is_stalled, situation);
    notes::on_checks(&mut transition.writes, record, text, is_stalled, situation);
    transition
}

/// The reply has an unfinished repair on record, which a retry takes up.
pub fn stop(why: &NoRepair, approval: &Approval, situation: Situation<'_>) -> Transition {
    let mut change = situation.labels().change();
    labels::set_hold(&mut change, true, situation);
    let mut record = record_of(ReplyStatus::Answered, situation);
    record.status = ReplyStatus::Answered;
    record.coding = Some(Coding::after(record.coding.as_ref(), approval, None));
    let mut transition = with_outcome(
        Outcome::done("the checks have failed, and a person is asked"),
        change,
        situation,
    );
    transition.writes.comment = Some(situation.reply(record, wording::no_repair(why, situation)));
    notes::end_waiting(&mut transition.writes, situation);
    transition
}

pub fn ready(handover: &Handover, situation: Situation<'_>) -> Transition {
    let ci = &situation.snapshot.activity.ci;
    let mut change = situation.labels().change();
    labels::set_hold(&mut change, false, situation);
    let mut transition = with_outcome(Outcome::done("the checks have passed"), change, situation);
    let text = wording::ready(ci, reviewer(situation), handover);
    let record = NoteRecord::Ready(ci.commit.clone());
    notes::on_checks(
        &mut transition.writes,
        record,
        text,
        !handover.is_review_requested,
        situation,
    );
    transition
}

/// The comment is written before the labels, so a run that died in between has spent its trigger.
/// Its re-run sets the labels.
pub fn already_handled(situation: Situation<'_>) -> Transition {
    const REASON: &str = "this trigger was handled already";
    let Situation {
        trigger, snapshot, ..
    } = situation;
    if situation.why_off().is_some() || snapshot.has_review_for(trigger) {
        return skipped(REASON.into(), situation.labels().change(), situation);
    }
    let mut transition = skipped(REASON.into(), issues_labels_again(situation), situation);
    let record = &snapshot.thread.record;
    let has_turn_to_go = record
        .pending
        .as_ref()
        .is_some_and(|it| it.trigger.is_some());
    if let Some(login) = &record.due.call
        && trigger.is(record.due.trigger.as_ref())
        && !has_turn_to_go
    {
        let line = wording::your_turn(login);
        notes::notify_once(&mut transition.writes, &line, situation);
    }
    if let Some(open) = snapshot.open_pull()
        && !snapshot.issue.is_pull_request()
    {
        let mut on_pull = if situation.is_on_own_pull() {
            labels::finish(&open.pull.labels, situation)
        } else {
            open.pull.labels.change()
        };
        labels::drop_stale_pass(&mut on_pull, None, situation);
        transition.writes.labels.push((open.pull.number, on_pull));
    }
    transition
}

/// An answer in the thread comment has its labels on record. For a follow-up's reply, only whether
/// a person is needed has to be worked out.
fn issues_labels_again(situation: Situation<'_>) -> LabelChange {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let reply = snapshot.reply_to(trigger);
    let has_coded_on_theirs =
        snapshot.issue.is_pull_request() && reply.is_some_and(|it| it.record.coding.is_some());
    if !situation.is_on_own_pull() && !has_coded_on_theirs {
        return labels::as_recorded(situation);
    }
    let mut change = situation.labels().change();
    if has_coded_on_theirs {
        change = labels::finish(situation.labels(), situation);
        labels::drop_stale_pass(&mut change, None, situation);
    }
    if let Some(last) = snapshot.last_follow_up()
        && trigger.is(last.record.trigger.as_ref())
    {
        let hold = is_thread_held(snapshot) || unfinished_on_pull(snapshot).is_some();
        labels::set_hold(&mut change, hold, situation);
    }
    change
}

fn skipped(reason: String, on_issue: LabelChange, situation: Situation<'_>) -> Transition {
    with_outcome(Outcome::skipped(reason), on_issue, situation)
}

fn with_outcome(outcome: Outcome, on_issue: LabelChange, situation: Situation<'_>) -> Transition {
    Transition {
        outcome: outcome.outputs(labels::outputs(on_issue.after(), situation.settings)),
        writes: Writes {
            labels: vec![(situation.snapshot.issue.number, on_issue)],
            ..Writes::default()
        },
        next: None,
    }
}
