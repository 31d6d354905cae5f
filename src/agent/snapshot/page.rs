//! The comments on one issue or pull request, and skflow's records among them.

use std::rc::Rc;

use anyhow::Result;

use crate::agent::record::{NoteRecord, ReplyRecord};
use crate::checks::CommitChecks;
use crate::github::trigger::Trigger;
use crate::github::{Comment, OwnLogins, sticky};

#[derive(Clone, Debug, Default)]
pub struct Page {
    /// Oldest first. A turn's two snapshots share them unless one has changed.
    pub comments: Rc<Vec<Comment>>,
    pub replies: Vec<Reply>,
    pub notes: Vec<Note>,
    /// The latest report, on a pull request.
    pub checks: Option<CommitChecks>,
}

/// A comment in which skflow answers one request.
#[derive(Clone, Debug)]
pub struct Reply {
    pub comment: Comment,
    pub record: ReplyRecord,
}

#[derive(Clone, Debug)]
pub struct Note {
    pub comment: Comment,
    pub record: NoteRecord,
}

impl Page {
    pub fn of(comments: Vec<Comment>, own: &OwnLogins) -> Result<Self> {
        let mut replies = Vec::new();
        for reply in sticky::all::<ReplyRecord>(&comments, own) {
            let reply = reply?;
            replies.push(Reply {
                comment: reply.comment.clone(),
                record: reply.record,
            });
        }
        let mut notes = Vec::new();
        for note in sticky::all::<NoteRecord>(&comments, own) {
            let note = note?;
            notes.push(Note {
                comment: note.comment.clone(),
                record: note.record,
            });
        }
        let checks = CommitChecks::reported(&comments, own)?;
        Ok(Self {
            comments: Rc::new(comments),
            replies,
            notes,
            checks,
        })
    }

    pub fn comment(&self, id: u64) -> Option<&Comment> {
        self.comments.iter().find(|comment| comment.id == id)
    }

    pub fn note(&self, record: &NoteRecord) -> Option<&Note> {
        self.notes.iter().find(|note| note.record == *record)
    }

    pub fn reply_to(&self, trigger: &Trigger) -> Option<&Reply> {
        let mut replies = self.replies.iter();
        replies.find(|reply| trigger.is(reply.record.trigger.as_ref()))
    }
}
