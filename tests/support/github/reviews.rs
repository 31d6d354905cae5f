//! Reviews, their comments on lines, and threads.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::people::{Event, Repo};
use super::state::{PullData, State, time, user};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Review {
    pub id: u64,
    pub author: String,
    /// `COMMENTED`, `CHANGES_REQUESTED`, `APPROVED`, `DISMISSED` or `PENDING`.
    pub state: String,
    pub body: String,
    pub commit: String,
    pub submitted_at: i64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct LineComment {
    pub id: u64,
    pub review: u64,
    pub in_reply_to: Option<u64>,
    pub author: String,
    pub body: String,
    pub path: String,
    /// Absent once it is outdated.
    pub line: Option<u64>,
    pub start_line: Option<u64>,
    pub hunk: String,
    pub created_at: i64,
    pub updated_at: i64,
}

#[derive(Clone, Debug)]
pub struct Thread {
    /// Of its first comment.
    pub id: u64,
    pub comments: Vec<LineComment>,
    pub is_resolved: bool,
}

impl Thread {
    pub fn replies(&self) -> &[LineComment] {
        &self.comments[1..]
    }
}

impl PullData {
    /// Oldest first.
    pub fn threads(&self) -> Vec<Thread> {
        let mut threads: Vec<Thread> = Vec::new();
        for comment in &self.line_comments {
            match comment.in_reply_to {
                None => threads.push(Thread {
                    id: comment.id,
                    comments: vec![comment.clone()],
                    is_resolved: self.resolved.contains(&comment.id),
                }),
                Some(first) => {
                    let thread = threads.iter_mut().find(|it| it.id == first).unwrap();
                    thread.comments.push(comment.clone());
                }
            }
        }
        threads
    }
}

impl State {
    /// The pull request, marked as changed just now.
    pub fn touch_pull(&mut self, repo: &str, number: u64) -> &mut PullData {
        self.touch(repo, number).pull.as_mut().unwrap()
    }

    /// A review of the present head. It and its comments get their ids and times here.
    pub(super) fn add_review(
        &mut self,
        repo: &str,
        number: u64,
        mut review: Review,
        mut comments: Vec<LineComment>,
    ) -> Review {
        // People write the comments first.
        for comment in &mut comments {
            comment.created_at = self.tick();
            comment.updated_at = comment.created_at;
            comment.id = 4_000_000_000 + comment.created_at as u64;
        }
        review.submitted_at = self.tick();
        review.id = 5_000_000_000 + review.submitted_at as u64;
        review.commit = self.head_of(repo, number);
        let pull = self.touch_pull(repo, number);
        for mut comment in comments {
            comment.review = review.id;
            comment.author = review.author.clone();
            pull.line_comments.push(comment);
        }
        pull.reviews.push(review.clone());
        review
    }

    /// GitHub wraps each reply in a review without text. `None` if no thread starts with `first`.
    pub fn add_reply(
        &mut self,
        repo: &str,
        number: u64,
        first: u64,
        author: &str,
        body: &str,
    ) -> Option<(Review, LineComment)> {
        let mut threads = self.touch_pull(repo, number).threads().into_iter();
        let reply = LineComment {
            in_reply_to: Some(first),
            body: body.into(),
            ..threads.find(|it| it.id == first)?.comments.remove(0)
        };
        let review = Review {
            author: author.into(),
            state: "COMMENTED".into(),
            ..Review::default()
        };
        let review = self.add_review(repo, number, review, vec![reply]);
        let reply = self.touch_pull(repo, number).line_comments.last()?.clone();
        Some((review, reply))
    }

    pub fn review_json(&self, repo: &str, number: u64, review: &Review) -> Value {
        let page = format!("{}/{repo}/pull/{number}", self.url);
        let mut shown = json!({
            "id": review.id, "user": user(&review.author), "state": review.state,
            "body": review.body, "commit_id": review.commit,
            "html_url": format!("{page}#pullrequestreview-{}", review.id),
        });
        if review.state != "PENDING" {
            shown["submitted_at"] = time(review.submitted_at).into();
        }
        shown
    }

    pub fn line_comment_json(&self, repo: &str, number: u64, comment: &LineComment) -> Value {
        let page = format!("{}/{repo}/pull/{number}", self.url);
        let mut shown = json!({
            "id": comment.id, "pull_request_review_id": comment.review,
            "user": user(&comment.author), "body": comment.body,
            "path": comment.path, "line": comment.line, "diff_hunk": comment.hunk,
            "created_at": time(comment.created_at), "updated_at": time(comment.updated_at),
            "html_url": format!("{page}#discussion_r{}", comment.id),
        });
        if let Some(first) = comment.in_reply_to {
            shown["in_reply_to_id"] = first.into();
        }
        shown
    }
}

impl Event {
    pub fn review_id(&self) -> u64 {
        self.payload["review"]["id"].as_u64().unwrap()
    }
}

impl Repo {
    /// Each comment is a path, a line and a text. `state` is as in [`Review`].
    pub fn submit_review(
        &self,
        number: u64,
        author: &str,
        state: &str,
        body: &str,
        comments: &[(&str, u64, &str)],
    ) -> Event {
        let review = Review {
            author: author.into(),
            state: state.into(),
            body: body.into(),
            ..Review::default()
        };
        let comments = comments.iter().map(|&(path, line, body)| LineComment {
            path: path.into(),
            line: Some(line),
            body: body.into(),
            hunk: format!("@@ -{line},0 +{line},1 @@\n+line {line} of {path}"),
            ..LineComment::default()
        });
        let mut state = self.github.state();
        let review = state.add_review(&self.name, number, review, comments.collect());
        drop(state);
        self.review_event(number, &review)
    }

    /// A review of one comment, on a file's first line.
    pub fn review(&self, number: u64, author: &str, path: &str, body: &str) -> Event {
        self.submit_review(number, author, "COMMENTED", "", &[(path, 1, body)])
    }

    pub fn reply(&self, number: u64, thread: u64, author: &str, body: &str) -> Event {
        let mut state = self.github.state();
        let added = state.add_reply(&self.name, number, thread, author, body);
        drop(state);
        self.review_event(number, &added.unwrap().0)
    }

    pub fn review_event(&self, number: u64, review: &Review) -> Event {
        let mut shown = self.github.state().review_json(&self.name, number, review);
        // These two differ from what the API sends.
        shown["state"] = review.state.to_lowercase().into();
        if review.body.is_empty() {
            shown["body"] = Value::Null;
        }
        let pull = self.github.state().pull_json(&self.name, number);
        let payload = json!({ "action": "submitted", "review": shown, "pull_request": pull });
        self.event("pull_request_review", &review.author, payload)
    }

    /// Edits or dismisses a review, without an event.
    pub fn change_review(&self, number: u64, id: u64, change: impl FnOnce(&mut Review)) {
        self.change_pull(number, |pull| {
            change(pull.reviews.iter_mut().find(|it| it.id == id).unwrap());
        });
    }

    pub fn edit_line_comment(&self, number: u64, id: u64, body: &str) {
        let now = self.github.state().tick();
        self.change_pull(number, |pull| {
            let comment = pull
                .line_comments
                .iter_mut()
                .find(|it| it.id == id)
                .unwrap();
            comment.body = body.into();
            comment.updated_at = now;
        });
    }

    pub fn threads(&self, number: u64) -> Vec<Thread> {
        self.pull(number).threads()
    }

    pub fn resolve(&self, number: u64, thread: u64) {
        self.change_pull(number, |pull| pull.resolved.push(thread));
    }

    pub fn delete_thread(&self, number: u64, thread: u64) {
        self.change_pull(number, |pull| {
            let is_elsewhere = |it: &LineComment| it.in_reply_to.unwrap_or(it.id) != thread;
            pull.line_comments.retain(is_elsewhere);
        });
    }
}
