//! What writers have said on the open pull request, and no finished turn has taken up. Anybody may
//! comment there, and these words become code, so nobody else's count but skflow's own findings.

use super::record::ReplyStatus;
use super::situation::Situation;
use super::snapshot::PullPage;
use crate::github::sticky::{self, Parts};
use crate::github::trigger::{Cause, TriggerId};
use crate::github::{
    Command, LineComment, Login, Review, ReviewState, Timestamp, User, find_command,
    is_bare_command,
};
use crate::review::markdown::is_finding;

#[derive(Default)]
pub struct Remarks<'a> {
    /// Comments and the texts of reviews, with skflow's answers among them. Oldest first.
    pub said: Vec<Said<'a>>,
    pub threads: Vec<OpenThread<'a>>,
    /// Whether any of it still waits for an answer.
    pub is_open: bool,
}

pub struct Said<'a> {
    pub author: &'a Login,
    pub text: &'a str,
    pub at: Option<Timestamp>,
    /// It is in the review that started this turn, or must not be cut for another reason.
    pub is_part_of_request: bool,
    /// Where the API has it, below the repository. Absent for skflow's own answers.
    pub route: Option<String>,
}

pub struct OpenThread<'a> {
    /// The comment that a reply is addressed to.
    pub id: u64,
    /// Its earliest comment, which has the place and the hunk.
    pub place: &'a LineComment,
    pub said: Vec<Said<'a>>,
}

/// Something that a person wrote and that may count.
struct Candidate<'a> {
    said: Said<'a>,
    place: Option<&'a LineComment>,
    has_answer: bool,
}

/// Those whose write access decides what `Remarks` holds.
pub fn authors<'a>(situation: Situation<'a>) -> impl Iterator<Item = &'a Login> {
    candidates(situation).into_iter().map(|it| it.said.author)
}

impl<'a> Remarks<'a> {
    pub fn of(situation: Situation<'a>) -> Self {
        let snapshot = situation.snapshot;
        let mut remarks = Self::default();
        let mut in_threads = Vec::new();
        for candidate in candidates(situation) {
            if snapshot.writers.contains(candidate.said.author) {
                remarks.is_open |= !candidate.has_answer;
                match candidate.place {
                    Some(comment) => in_threads.push((comment, candidate.said.at)),
                    None => remarks.said.push(candidate.said),
                }
            }
        }
        // From the newest on, so that each thread is taken up to its last word of a writer's.
        for (comment, at) in in_threads.into_iter().rev() {
            let first = comment.first_in_thread();
            if remarks.threads.iter().all(|it| it.id != first) {
                let thread = thread_up_to(comment, at, situation);
                remarks.threads.insert(0, thread);
            }
        }
        remarks.add_findings_on_lines(situation);
        remarks.add_findings_in_bodies(situation);
        remarks.said.extend(own_answers(situation));
        remarks.said.sort_by_key(|said| said.at);
        remarks
    }

    /// A finding of skflow's review is shown until its thread is resolved. But it counts as open
    /// only until skflow has replied there.
    fn add_findings_on_lines(&mut self, situation: Situation<'a>) {
        let snapshot = situation.snapshot;
        let reviews = &snapshot.activity.reviews;
        let may_speak = |login| snapshot.own.has(login) || snapshot.is_known_as_writer(login);
        for finding in &reviews.comments {
            if !is_finding(finding, &snapshot.own)
                || reviews.is_resolved(finding)
                || !is_in_time(finding.created_at, situation)
                || self.threads.iter().any(|it| it.id == finding.id)
            {
                continue;
            }
            let mut thread = OpenThread {
                id: finding.id,
                place: finding,
                said: Vec::new(),
            };
            let mut has_answer = false;
            for comment in &reviews.comments {
                let mut said = on_a_line(comment, situation);
                if comment.first_in_thread() != finding.id || !may_speak(said.author) {
                    continue;
                }
                if let Some(parts) = Parts::of(said.text) {
                    has_answer |= comment.id != finding.id;
                    said.text = parts.visible;
                }
                thread.said.push(said);
            }
            self.is_open |= !has_answer;
            self.threads.push(thread);
        }
    }

    /// Findings in a review's text have no thread to resolve. They are open until a turn finishes.
    fn add_findings_in_bodies(&mut self, situation: Situation<'a>) {
        let snapshot = situation.snapshot;
        for own in &snapshot.own_reviews {
            if own.record.has_findings_in_body
                && own.at > snapshot.heard_until()
                && is_in_time(own.at, situation)
                && let Some(review) = snapshot.activity.review(own.id)
                && let Some(parts) = Parts::of(&review.body)
            {
                self.is_open = true;
                self.said.push(Said {
                    author: &review.user.login,
                    text: parts.visible,
                    at: own.at,
                    // Cut like a comment, it would lose all but its first findings.
                    is_part_of_request: true,
                    route: None,
                });
            }
        }
    }
}

/// Whether the maintainer could have read it before giving the command.
fn is_in_time(at: Option<Timestamp>, situation: Situation<'_>) -> bool {
    situation.trigger.at.is_none() || at <= situation.trigger.at
}

/// Oldest first.
fn candidates<'a>(situation: Situation<'a>) -> Vec<Candidate<'a>> {
    let snapshot = situation.snapshot;
    let Some(open) = snapshot.open_pull() else {
        return Vec::new();
    };
    let search = Search {
        situation,
        open,
        heard_until: snapshot.heard_until(),
    };
    let mut found = Vec::new();
    // On somebody else's pull request, the comments are the discussion itself.
    if snapshot.issue.number != open.pull.number {
        found.extend(search.in_comments());
    }
    for review in &snapshot.activity.reviews.reviews {
        if review.state != ReviewState::Dismissed {
            found.extend(search.in_review(review));
        }
    }
    found.sort_by_key(|it| it.said.at);
    found
}

/// Looks through the open pull request for candidates.
struct Search<'a> {
    situation: Situation<'a>,
    open: &'a PullPage,
    heard_until: Option<Timestamp>,
}

impl<'a> Search<'a> {
    /// What is said after the command belongs to the next one, unless the command's author adds it
    /// without calling the agent again.
    fn counts(&self, user: &User, said: &Said<'_>, is_a_call: bool) -> bool {
        let Situation {
            trigger, settings, ..
        } = self.situation;
        let is_added = Some(said.author) == trigger.login() && !is_a_call;
        let is_news =
            said.at > self.heard_until && (is_in_time(said.at, self.situation) || is_added);
        (is_news || said.is_part_of_request)
            && !user.is_bot()
            && !said.text.trim().is_empty()
            && !sticky::is_marked(said.text, &settings.markers())
            && !is_bare_command(said.text, &settings.agent.trigger_phrases)
    }

    fn in_comments(&self) -> Vec<Candidate<'a>> {
        let situation = self.situation;
        let phrases = &situation.settings.agent.trigger_phrases;
        let mut found = Vec::new();
        for comment in self.open.page.comments.iter() {
            let id = TriggerId::Comment(comment.id);
            let said = Said {
                author: &comment.user.login,
                text: &comment.body,
                at: comment.changed_at(),
                is_part_of_request: false,
                route: Some(format!("issues/comments/{}", comment.id)),
            };
            let is_a_call = find_command(&comment.body, phrases).is_some();
            if self.counts(&comment.user, &said, is_a_call) && !situation.trigger.is(Some(&id)) {
                found.push(Candidate {
                    said,
                    place: None,
                    has_answer: has_answer(id, situation),
                });
            }
        }
        found
    }

    /// In its text, and in its comments on lines.
    fn in_review(&self, review: &'a Review) -> Vec<Candidate<'a>> {
        let situation = self.situation;
        let activity = &*situation.snapshot.activity;
        let call = activity.call_in(review, situation.settings);
        let call = call.map(|(_, text)| text);
        // Only the text with the call gets the answer, and the review's other comments still wait.
        let is_answered = has_answer(TriggerId::Review(review.id), situation);
        let has_answer = |text: &str| is_answered && call == Some(text);

        let mut found = Vec::new();
        let pull = self.open.pull.number;
        let said = Said {
            author: &review.user.login,
            text: &review.body,
            at: review.submitted_at,
            is_part_of_request: is_request(review.id, situation),
            route: Some(format!("pulls/{pull}/reviews/{}", review.id)),
        };
        // The prompt has the request already.
        let is_the_request = said.is_part_of_request && call == Some(&review.body);
        if self.counts(&review.user, &said, call.is_some()) && !is_the_request {
            found.push(Candidate {
                said,
                place: None,
                has_answer: has_answer(&review.body),
            });
        }
        for comment in &activity.reviews.comments {
            if comment.review_id != Some(review.id) || activity.reviews.is_resolved(comment) {
                continue;
            }
            let said = on_a_line(comment, situation);
            if self.counts(&comment.user, &said, call.is_some())
                || is_bare_call_here(&said, situation)
            {
                found.push(Candidate {
                    said,
                    place: Some(comment),
                    has_answer: has_answer(&comment.body),
                });
            }
        }
        found
    }
}

/// Whether this review has started the turn, or the work that a retry takes up.
fn is_request(review: u64, situation: Situation<'_>) -> bool {
    let Situation {
        trigger, snapshot, ..
    } = situation;
    let mut stored = snapshot.stored_requests().into_iter();
    trigger.cause == Cause::Review { id: review }
        || (trigger.command == Command::Retry
            && stored.any(|it| it.trigger == Some(TriggerId::Review(review))))
}

/// A bare call in a thread says no more than "see above", and so brings that thread.
fn is_bare_call_here(said: &Said<'_>, situation: Situation<'_>) -> bool {
    said.is_part_of_request && is_bare_command(said.text, &situation.settings.agent.trigger_phrases)
}

/// The answer to a command is a reply, or else a review.
fn has_answer(id: TriggerId, situation: Situation<'_>) -> bool {
    let snapshot = situation.snapshot;
    let mut replies = snapshot.replies().map(|it| &it.record);
    let mut reviews = snapshot.own_reviews.iter().map(|it| &it.record);
    replies.any(|it| it.trigger.as_ref() == Some(&id) && it.status == ReplyStatus::Answered)
        || reviews.any(|it| it.answers.contains(&id))
}

/// A comment is drafted before its review is submitted, and nobody sees it until then.
fn on_a_line<'a>(comment: &'a LineComment, situation: Situation<'a>) -> Said<'a> {
    let activity = &situation.snapshot.activity;
    let review = comment.review_id.and_then(|id| activity.review(id));
    Said {
        author: &comment.user.login,
        text: &comment.body,
        at: comment
            .changed_at()
            .max(review.and_then(|it| it.submitted_at)),
        is_part_of_request: review.is_some_and(|it| is_request(it.id, situation)),
        route: Some(format!("pulls/comments/{}", comment.id)),
    }
}

/// The thread up to a writer's comment `last`. Strangers' comments above it are included, since
/// that writer has read and answered them.
fn thread_up_to<'a>(
    last: &'a LineComment,
    at: Option<Timestamp>,
    situation: Situation<'a>,
) -> OpenThread<'a> {
    let snapshot = situation.snapshot;
    let mut thread = OpenThread {
        id: last.first_in_thread(),
        place: last,
        said: Vec::new(),
    };
    for comment in &snapshot.activity.reviews.comments {
        if comment.first_in_thread() != thread.id {
            continue;
        }
        let mut said = on_a_line(comment, situation);
        // An edit within that same second may have come after it.
        let was_seen = said.at < at || (said.at == at && snapshot.writers.contains(said.author));
        if was_seen {
            if thread.said.is_empty() {
                thread.place = comment;
            }
            said.text = Parts::of(said.text).map_or(said.text, |parts| parts.visible);
            thread.said.push(said);
        }
    }
    thread
}

/// "Do that, then" means nothing without what skflow said before.
fn own_answers<'a>(situation: Situation<'a>) -> Vec<Said<'a>> {
    let snapshot = situation.snapshot;
    let mut answers = Vec::new();
    let Some(open) = snapshot.open_pull() else {
        return answers;
    };
    for reply in &open.page.replies {
        let comment = &reply.comment;
        if reply.record.status == ReplyStatus::Answered
            && open.pull.number != snapshot.issue.number
            && comment.changed_at() > snapshot.heard_until()
            && let Some(parts) = Parts::of(&comment.body)
        {
            answers.push(Said {
                author: &comment.user.login,
                text: parts.visible,
                at: comment.created_at,
                is_part_of_request: false,
                route: None,
            });
        }
    }
    answers
}
