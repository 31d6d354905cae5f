//! Finding the thread comment among an issue's comments, and reading it.

use anyhow::{Context, Result, ensure};

use super::Thread;
use super::slots::{self, Slot};
use crate::agent::record::{Section, ThreadRecord};
use crate::github::sticky::{self, BODY_LIMIT, MARK_START, Parts, Record, Sticky};
use crate::github::{Comment, OwnLogins};
use crate::markdown::{self, Safe};
use crate::text::Fingerprint;

/// A person may add to a plan, as long as the comment can still be written with all of it.
const EDITED_PLAN_LIMIT: usize = 38_000;

impl Thread {
    /// An issue without such a comment has an empty thread.
    pub fn find(comments: &[Comment], own: &OwnLogins, markers: &[&str]) -> Result<Self> {
        // Without `single_thread_comment`, each answer posts a new copy.
        let mut copies = sticky::all::<ThreadRecord>(comments, own);
        let newest = copies.next().transpose()?;
        let newest_id = newest.as_ref().map_or(0, |newest| newest.comment.id);
        for comment in comments {
            if comment.id >= newest_id && own.wrote(comment) && has_lost_its_record(comment) {
                let error = sticky::unreadable(ThreadRecord::KIND, "it is not at the top");
                return Err(error.context(comment.html_url.clone()));
            }
        }
        let Some(newest) = newest else {
            return Ok(Self::taken_over(comments, own, markers));
        };
        let mut shown_since = newest.comment.created_at;
        let url = &newest.comment.html_url;
        let mut thread = Self::read(newest).with_context(|| url.clone())?;

        // A record could claim any age for its plan, but none is older than the first comment that
        // showed it.
        if let Some(plan) = &mut thread.record.plan {
            while plan.at < shown_since
                && let Some(Ok(copy)) = copies.next()
                && copy.record.plan_hash() == Some(&plan.hash)
            {
                shown_since = copy.comment.created_at;
            }
            plan.at = plan.at.max(shown_since);
        }
        Ok(thread)
    }

    fn read(found: Sticky<'_, ThreadRecord>) -> Result<Self> {
        let Sticky {
            comment,
            record,
            parts,
        } = found;
        let mut thread = Self {
            comment: Some(comment.clone()),
            record,
            slots: slots::read(parts.visible),
        };
        if parts.version() == Some(1) {
            thread.tell_question_from_plan();
        }
        let plan = thread.plan();
        ensure!(
            plan.as_ref()
                .is_none_or(|plan| plan.len() <= EDITED_PLAN_LIMIT),
            "the plan was edited to more than 38,000 bytes, and skflow does not cut it; shorten it"
        );
        if plan.map(|plan| plan.hash()).as_ref() != thread.record.plan_hash() {
            // Somebody edited it.
            thread.mark_plan_as_new();
        }
        let is_edited = Fingerprint::of(parts.visible) != thread.record.written.text;
        thread.record.fill_in_time(comment.changed_at(), is_edited);
        Ok(thread)
    }

    /// Version 1 stored every answer of `PLANNING` as the plan, even a bare question.
    fn tell_question_from_plan(&mut self) {
        let record = &self.record;
        let has_asked =
            record.hold && record.pending.is_none() && record.newest == Some(Section::Planning);
        if !has_asked || self.slots.contains_key(&Slot::Tasks) {
            return;
        }
        for slot in [Slot::Answer, Slot::Byline] {
            if let Some(text) = self.slots.remove(&slot(Section::Planning)) {
                self.slots.insert(slot(Section::Question), text);
            }
        }
        self.record.newest = Some(Section::Question);
    }

    /// The Node kit's comment has a marker and no record.
    fn taken_over(comments: &[Comment], own: &OwnLogins, markers: &[&str]) -> Self {
        let mut thread = Self::default();
        for comment in comments.iter().rev().filter(|comment| own.wrote(comment)) {
            if let Some(text) = markers
                .iter()
                .find_map(|marker| comment.body.strip_prefix(marker))
            {
                let text = Safe::markdown(&markdown::visible(text), BODY_LIMIT);
                thread.slots.insert(Slot::Inherited, text);
                thread.comment = Some(comment.clone());
                break;
            }
        }
        thread
    }
}

/// Whether this was a thread comment until somebody removed its record, or typed above it.
fn has_lost_its_record(comment: &Comment) -> bool {
    if !comment.body.contains(MARK_START) {
        return false;
    }
    // Without its line, the record's place may be taken by the first slot's mark.
    let has_record = Parts::of(&comment.body).is_some_and(|parts| parts.version().is_some());
    // With a person's token, their own quote of the thread is among skflow's comments too.
    let is_unquoted = |start: usize| comment.body[..start].ends_with('\n');
    let mut marks = slots::marks(&comment.body).into_iter();
    !has_record && marks.any(|(name, place)| name == "end" && is_unquoted(place.start))
}
