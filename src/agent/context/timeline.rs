//! The issue's comments, skflow's answers and the maintainer's requests, in order of time.

use super::Post;
use super::roles::Roles;
use crate::agent::prompt;
use crate::agent::record::Section;
use crate::agent::seen::Seen;
use crate::agent::snapshot::{Reader, Snapshot};
use crate::agent::thread::ShownAnswer;
use crate::agent::turn::Assignment;
use crate::brief::data;
use crate::config::Step;
use crate::github::sticky::Parts;
use crate::github::{Comment, is_bare_command};
use crate::markdown::{as_written, visible};
use crate::text::cut;

/// No bare command is longer, in bytes. A thread may have thousands of comments to look through.
const BARE_COMMAND_LIMIT: usize = 200;

pub struct Timeline {
    pub parts: Vec<String>,
    /// What `parts` holds of each kind, oldest first. Comments are other people's.
    pub comments: Vec<Post>,
    pub requests: Vec<Post>,
    pub answers: Vec<ShownAnswer>,
}

/// Where a part goes in the timeline. Comments' ids grow with time. But all of skflow's answers
/// share one comment, so each goes after the newest comment that its turn had seen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    comment_id: u64,
    is_after: bool,
}

impl Position {
    fn of(comment_id: u64) -> Self {
        Self {
            comment_id,
            is_after: false,
        }
    }

    fn after(comment_id: u64) -> Self {
        Self {
            comment_id,
            is_after: true,
        }
    }
}

impl Timeline {
    pub fn of(
        reader: Reader<'_>,
        seen: &Seen,
        snapshot: &Snapshot,
        assignment: &Assignment,
        roles: &Roles<'_>,
    ) -> Self {
        let agent = &reader.settings.agent;
        let repo = &reader.issue.repo;
        let is_bare = |text: &str| {
            text.len() <= BARE_COMMAND_LIMIT && is_bare_command(text, &agent.trigger_phrases)
        };
        let mut entries = Vec::new();

        let mut all: Vec<&Comment> = seen.comments().collect();
        all.retain(|it| !assignment.has_words_in(it.id) && !is_bare(&it.body));
        let (earlier, latest) = all.split_at(all.len().saturating_sub(agent.context.max_comments));
        if let Some(last) = earlier.last() {
            entries.push((Position::of(last.id), prompt::cut_comments(earlier.len())));
        }
        let mut comments = Vec::new();
        for comment in latest {
            let (byline, text) = match Parts::of(&comment.body) {
                Some(parts) if snapshot.own.wrote(comment) => (
                    format!("{} (skflow itself)", comment.user.login),
                    visible(parts.visible),
                ),
                _ => {
                    let post = Post::of_comment(repo, Some(comment.id), &comment.body);
                    comments.push(post.clone());
                    let byline = roles.byline(&comment.user, &comment.author_association);
                    (byline, post.text)
                }
            };
            let text = cut(text.trim(), agent.context.max_chars_per_comment);
            let part = data(&format!("Comment by {byline}"), &text);
            entries.push((Position::of(comment.id), part));
        }

        let answers = snapshot.thread.answers_for(assignment.task.approval());
        for answer in &answers {
            let position = Position::after(answered_after(answer.section, snapshot));
            entries.push((position, answer_part(answer, assignment)));
        }

        let mut requests = Vec::new();
        for words in assignment.words.iter().filter(|it| !is_bare(&it.text)) {
            // A request from another page or from a terminal is the newest thing here.
            let position = match words.comment_id {
                Some(id) if snapshot.page.comment(id).is_some() => Position::of(id),
                _ => Position::after(u64::MAX),
            };
            entries.push((position, prompt::request(words.author_name(), &words.text)));
            requests.push(Post::of_comment(repo, words.comment_id, &words.text));
        }

        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut parts: Vec<String> = entries.into_iter().map(|(_, part)| part).collect();
        let unseen = unseen_count(seen, snapshot, assignment, is_bare);
        if unseen > 0 {
            parts.push(format!(
                "[… {unseen} comments are left out: they were written or edited after a \
                 maintainer last acted]"
            ));
        }
        Self {
            parts,
            comments,
            requests,
            answers,
        }
    }
}

/// Without the escapes that made it safe to show.
pub fn answer_part(answer: &ShownAnswer, assignment: &Assignment) -> String {
    let is_plan = answer.section == Some(Section::Planning);
    let heading = if is_plan && assignment.task.step() == Step::Code {
        "The approved plan".to_owned()
    } else {
        format!("Your earlier answer: {}", answer.heading)
    };
    data(&heading, &as_written(&visible(answer.text.as_str())))
}

/// The id of the comment that an answer follows.
fn answered_after(section: Option<Section>, snapshot: &Snapshot) -> u64 {
    let thread = &snapshot.thread;
    let recorded = &thread.record.answered_after;
    if let Some(id) = section.and_then(|section| recorded.get(&section)) {
        return *id;
    }
    // The Node kit and version 1 recorded none. Their answers are older than any that has one, and
    // than the comment's last edit.
    if let Some(oldest) = recorded.values().min() {
        return oldest.saturating_sub(1);
    }
    let edited_at = thread.comment.as_ref().and_then(Comment::changed_at);
    let mut newest_first = snapshot.page.comments.iter().rev();
    let last_before = newest_first.find(|comment| comment.created_at <= edited_at);
    last_before.map_or(0, |comment| comment.id)
}

/// How many of people's comments the model does not get, because no writer could have seen them.
fn unseen_count(
    seen: &Seen,
    snapshot: &Snapshot,
    assignment: &Assignment,
    is_bare: impl Fn(&str) -> bool,
) -> usize {
    let mut seen_comments = seen.comments().peekable();
    let mut count = 0;
    for comment in snapshot.page.comments.iter() {
        let is_seen = seen_comments.next_if(|it| it.id == comment.id).is_some();
        if !is_seen
            && !snapshot.own.wrote(comment)
            && !assignment.has_words_in(comment.id)
            && !is_bare(&comment.body)
        {
            count += 1;
        }
    }
    count
}
