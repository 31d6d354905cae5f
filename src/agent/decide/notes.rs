//! The short comments that notify a person on the issue, or tell of a commit's checks. Each
//! replaces the one before it.

use crate::agent::record::NoteRecord;
use crate::agent::situation::Situation;
use crate::agent::snapshot::Page;
use crate::agent::thread::Thread;
use crate::agent::turn::{NoteChange, Writes};
use crate::agent::wording;
use crate::github::Login;
use crate::markdown::Safe;

/// Whom a new comment must mention when `thread` is written, if anybody. Posting the thread comment
/// notifies by itself, and editing it does not.
pub fn whom_to_notify(
    needed: Option<&Login>,
    thread: &Thread,
    situation: Situation<'_>,
) -> Option<Login> {
    if situation.settings.agent.conversation.notify && thread.comment.is_some() {
        needed.cloned()
    } else {
        None
    }
}

/// `line` mentions the person, and says what to do.
pub fn notify(writes: &mut Writes, line: &Safe, situation: Situation<'_>) {
    let snapshot = situation.snapshot;
    let url = snapshot
        .thread
        .comment
        .as_ref()
        .map(|it| it.html_url.as_str());
    writes.note = Some(NoteChange {
        page: snapshot.issue.number,
        existing: None,
        record: NoteRecord::Call(situation.trigger.id()),
        text: wording::notification(line, url.unwrap_or_default()),
    });
    writes
        .outdated
        .extend(ids(&snapshot.page, |it| matches!(it, NoteRecord::Call(_))));
}

/// The same, unless an earlier run of this trigger has done it.
pub fn notify_once(writes: &mut Writes, line: &Safe, situation: Situation<'_>) {
    let page = &situation.snapshot.page;
    let own = NoteRecord::Call(situation.trigger.id());
    if page.note(&own).is_none() {
        notify(writes, line, situation);
    } else {
        writes.outdated.extend(ids(page, |it| {
            matches!(it, NoteRecord::Call(_)) && *it != own
        }));
    }
}

/// Takes the place of the note that awaited these checks. An edit notifies nobody, so with
/// `must_notify` it is a new comment, unless that note has said the same already.
pub fn on_checks(
    writes: &mut Writes,
    record: NoteRecord,
    text: Safe,
    must_notify: bool,
    situation: Situation<'_>,
) {
    let snapshot = situation.snapshot;
    let Some(open) = snapshot.open_pull() else {
        return;
    };
    let head = &snapshot.activity.ci.commit;
    let mut waiting = open
        .page
        .notes
        .iter()
        .filter(|note| note.record.awaits() == Some(head));
    let existing = waiting
        .find(|note| !must_notify || note.record == record)
        .map(|note| note.comment.clone());
    end_waiting(writes, situation);
    writes
        .outdated
        .retain(|id| existing.as_ref().is_none_or(|it| it.id != *id));
    writes.note = Some(NoteChange {
        page: open.pull.number,
        existing,
        record,
        text,
    });
}

pub fn end_waiting(writes: &mut Writes, situation: Situation<'_>) {
    if let Some(open) = situation.snapshot.open_pull() {
        writes
            .outdated
            .extend(ids(&open.page, |it| it.awaits().is_some()));
    }
}

fn ids(page: &Page, is_meant: impl Fn(&NoteRecord) -> bool) -> Vec<u64> {
    let notes = page.notes.iter().filter(|note| is_meant(&note.record));
    notes.map(|note| note.comment.id).collect()
}
