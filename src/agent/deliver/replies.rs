//! The model's replies, each in its review thread.

use std::collections::BTreeMap;

use anyhow::Result;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};

use crate::agent::contract::ThreadReply;
use crate::github::sticky::{BODY_LIMIT, Body, Parts, Record};
use crate::github::trigger::TriggerId;
use crate::github::{ApiError, GitHub, IssueRef, LineComment, OwnLogins, Reviews, left_out};
use crate::markdown::{Safe, safe, without_invisible_characters};
use crate::secrets;
use crate::text::{cut, one_line};

/// In characters.
const REPLY_LIMIT: usize = 2_000;
/// For all the replies that go into a note because their threads would not take them.
const UNPOSTED_LIMIT: usize = 1_000;
const RESOLVED_AT_ONCE: usize = 8;

/// At the top of a reply in a thread.
#[derive(Serialize, Deserialize)]
struct ThreadReplyRecord {
    trigger: Option<TriggerId>,
}

impl Record for ThreadReplyRecord {
    const KIND: &'static str = "thread-reply";
    const VERSION: u32 = 1;
}

/// The replies that say something to a comment that the model was `shown`, one for each comment.
pub fn admitted(replies: &[ThreadReply], shown: &[u64], notes: &mut Vec<Safe>) -> Vec<ThreadReply> {
    let mut admitted = Vec::new();
    let mut unshown = 0_usize;
    for reply in replies {
        if !shown.contains(&reply.comment_id) {
            unshown += 1;
        } else if !reply.text.trim().is_empty() {
            admitted.push(reply.clone());
        }
    }
    if unshown > 0 {
        notes.push(safe!(
            "Replies that were left out, since they name no review comment that the model was \
             shown: {}.",
            unshown
        ));
    }
    let mut admitted = joined(admitted);
    for reply in &mut admitted {
        reply.text = cut(
            secrets::redact(&without_invisible_characters(&reply.text)).trim(),
            REPLY_LIMIT,
        )
        .into_owned();
    }
    admitted
}

/// Replies to the same comment as one, which resolves only if each of them does.
fn joined(replies: Vec<ThreadReply>) -> Vec<ThreadReply> {
    let mut by_comment: BTreeMap<u64, ThreadReply> = BTreeMap::new();
    for reply in replies {
        match by_comment.get_mut(&reply.comment_id) {
            Some(earlier) => {
                earlier.text += &format!("\n\n{}", reply.text);
                earlier.resolved &= reply.resolved;
            }
            None => {
                by_comment.insert(reply.comment_id, reply);
            }
        }
    }
    by_comment.into_values().collect()
}

pub struct Replier<'a> {
    pub github: &'a GitHub,
    pub pull: IssueRef,
    pub own: &'a OwnLogins,
    pub trigger: Option<TriggerId>,
    /// Only finished work that is committed resolves anything.
    pub may_resolve: bool,
}

/// What went wrong with the replies.
#[derive(Default)]
struct Trouble {
    reasons: Vec<String>,
    /// They were paid for, so they are shown elsewhere.
    unposted: Vec<String>,
}

impl Trouble {
    fn add(&mut self, reason: String) {
        if !self.reasons.contains(&reason) {
            self.reasons.push(reason);
        }
    }

    fn not_posted(&mut self, reply: &ThreadReply, reason: String) {
        self.add(reason);
        self.unposted.push(reply.text.clone());
    }

    fn into_notes(self) -> Vec<Safe> {
        let reasons = self.reasons.iter().take(4);
        let mut notes: Vec<Safe> = reasons.map(|it| Safe::text(&cut(it, 300))).collect();
        for reply in &self.unposted {
            tracing::warn!("this reply was not posted: {}", one_line(reply));
        }
        if !self.unposted.is_empty() {
            let replies = Safe::text(&cut(&self.unposted.join(" · "), UNPOSTED_LIMIT));
            notes.push(safe!("Not posted: {}", replies));
        }
        notes
    }
}

const NOT_POSTED: &str = "Not every reply is in its thread";
const DELETED: &str = "A review comment was deleted meanwhile, so it got no reply.";

impl Replier<'_> {
    /// Whatever fails becomes a note.
    pub async fn post_all(&self, replies: &[ThreadReply]) -> Vec<Safe> {
        let mut trouble = Trouble::default();
        match self.github.reviews(&self.pull).await {
            Ok(reviews) => self.post_in(&reviews, replies, &mut trouble).await,
            Err(error) => {
                for reply in replies {
                    trouble.not_posted(reply, left_out(NOT_POSTED, "pull-requests: read", &error));
                }
            }
        }
        trouble.into_notes()
    }

    async fn post_in(&self, reviews: &Reviews, replies: &[ThreadReply], trouble: &mut Trouble) {
        let mut by_thread = Vec::new();
        for reply in replies {
            match reviews.comment(reply.comment_id) {
                Some(comment) => by_thread.push(ThreadReply {
                    comment_id: comment.first_in_thread(),
                    ..reply.clone()
                }),
                None => trouble.not_posted(reply, DELETED.to_owned()),
            }
        }
        let mut settled = Vec::new();
        // One at a time, as GitHub asks of requests that create something.
        for reply in joined(by_thread) {
            match self.post(reviews, &reply).await {
                Ok(()) if reply.resolved && self.may_resolve => settled.push(reply.comment_id),
                Ok(()) => {}
                Err(error) if ApiError::status_of(&error) == Some(404) => {
                    trouble.not_posted(&reply, DELETED.to_owned());
                }
                Err(error) => {
                    let reason = left_out(NOT_POSTED, "pull-requests: write", &error);
                    trouble.not_posted(&reply, reason);
                }
            }
        }
        for threads in settled.chunks(RESOLVED_AT_ONCE) {
            let resolving = threads.iter().map(|first| self.resolve(reviews, *first));
            for resolved in join_all(resolving).await {
                if let Err(reason) = resolved {
                    trouble.add(reason);
                }
            }
        }
    }

    async fn post(&self, reviews: &Reviews, reply: &ThreadReply) -> Result<()> {
        let first = reply.comment_id;
        let mut earlier = reviews.comments.iter();
        if earlier.any(|it| it.in_reply_to == Some(first) && self.is_from_earlier_run(it)) {
            return Ok(());
        }
        let record = ThreadReplyRecord {
            trigger: self.trigger.clone(),
        };
        // A reply that is read back from its commit has gained invisible characters.
        let text = Safe::markdown(&without_invisible_characters(&reply.text), BODY_LIMIT / 2);
        let body = Body::new(None, &record, &text)?;
        self.github
            .reply_in_thread(&self.pull, self.own, first, &body)
            .await
    }

    fn is_from_earlier_run(&self, comment: &LineComment) -> bool {
        if self.trigger.is_none() || !self.own.has(&comment.user.login) {
            return false;
        }
        let record = Parts::of(&comment.body).map(|parts| parts.record::<ThreadReplyRecord>());
        matches!(record, Some(Ok(Some(record))) if record.trigger == self.trigger)
    }

    /// The error says why the thread stays open.
    async fn resolve(&self, reviews: &Reviews, first: u64) -> Result<(), String> {
        let what = "Threads that the commit settles are left open";
        let Some(thread) = reviews.threads.iter().find(|it| it.first_comment == first) else {
            let why = reviews.note.as_deref().unwrap_or_default();
            return Err(format!("{what}. {why}"));
        };
        if thread.is_resolved {
            return Ok(());
        }
        let resolved = self.github.resolve_thread(thread).await;
        resolved.map_err(|error| left_out(what, "contents: write", &error))
    }
}
