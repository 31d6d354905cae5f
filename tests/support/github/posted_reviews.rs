//! Posting a review, and the real diff that its comments are held against.

use std::ops::Range;

use serde_json::{Value, json};

use super::api::{not_found, refuse};
use super::people::Repo;
use super::reviews::{LineComment, Review};
use super::state::State;
use crate::support::server::Reply;
use crate::support::world::git_command;

const BODY_LIMIT: usize = 65_536;

/// The head's lines in each hunk.
fn hunks(patch: &str) -> Vec<Range<u64>> {
    let mut hunks = Vec::new();
    for header in patch.split('\n').filter(|line| line.starts_with("@@ -")) {
        let new = &header.split(' ').nth(2).unwrap()[1..];
        let (start, count) = new.split_once(',').unwrap_or((new, "1"));
        let start: u64 = start.parse().unwrap();
        hunks.push(start..start + count.parse::<u64>().unwrap());
    }
    hunks
}

impl State {
    /// What the API lists for a pull request into `base` whose head is `commit`.
    fn files_at(&self, repo: &str, base: &str, commit: &str) -> Vec<Value> {
        let range = format!("{base}...{commit}");
        let diff = |options: &[&str]| {
            let mut command = git_command(&self.git_dir(repo), &["diff", "-M", &range]);
            String::from_utf8_lossy(&command.args(options).output().unwrap().stdout).into_owned()
        };
        let raw = diff(&["--raw", "-z", "--no-abbrev"]);
        let mut fields = raw.split('\0');
        let mut files = Vec::new();
        for section in diff(&[]).split("\ndiff --git ").filter(|it| !it.is_empty()) {
            let columns: Vec<&str> = fields.next().unwrap().split(' ').collect();
            let mut file = json!({ "sha": columns[3], "status": "modified", "changes": 0 });
            match &columns[4][..1] {
                "A" => file["status"] = "added".into(),
                "D" => {
                    file["status"] = "removed".into();
                    file["sha"] = columns[2].into();
                }
                "R" => {
                    file["status"] = "renamed".into();
                    file["previous_filename"] = fields.next().into();
                }
                _ => {}
            }
            file["filename"] = fields.next().into();
            if let Some(start) = section.find("\n@@ ") {
                let patch = &section[start + 1..];
                let changes = patch.lines().filter(|it| it.starts_with(['+', '-']));
                file["changes"] = changes.count().into();
                file["patch"] = patch.strip_suffix('\n').unwrap_or(patch).into();
            }
            files.push(file);
        }
        files
    }

    /// One comment outside a hunk costs the whole review.
    pub fn post_review(&mut self, repo: &str, number: u64, author: &str, request: &Value) -> Reply {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let commit = text(&request["commit_id"]);
        let base = self.touch_pull(repo, number).base.clone();
        let listed = request["comments"].as_array().unwrap();
        let mut bodies = listed.iter().chain([request]).map(|it| text(&it["body"]));
        if bodies.any(|body| body.is_empty() || body.len() > BODY_LIMIT) {
            return refuse(422, "Body is empty or too long");
        }
        let mut files = Vec::new();
        if !listed.is_empty() {
            files = self.files_at(repo, &base, &commit);
        }
        let mut comments = Vec::new();
        for comment in listed {
            let line = comment["line"].as_u64().unwrap();
            let start = comment["start_line"].as_u64();
            let file = files.iter().find(|it| it["filename"] == comment["path"]);
            let patch = file.and_then(|it| it["patch"].as_str()).unwrap_or_default();
            let has_both =
                |it: &Range<u64>| it.contains(&line) && it.contains(&start.unwrap_or(line));
            if comment["side"] != "RIGHT"
                || start >= Some(line)
                || !hunks(patch).iter().any(has_both)
            {
                let errors = ["Line could not be resolved"];
                let complaint = json!({ "message": "Unprocessable Entity", "errors": errors });
                return Reply::json(422, &complaint);
            }
            comments.push(LineComment {
                path: text(&comment["path"]),
                line: Some(line),
                start_line: start,
                body: text(&comment["body"]),
                hunk: patch.to_owned(),
                ..LineComment::default()
            });
        }
        let state = match request["event"].as_str() {
            Some("COMMENT") => "COMMENTED",
            Some("APPROVE") => "APPROVED",
            Some(_) => "CHANGES_REQUESTED",
            None => "PENDING",
        };
        let review = Review {
            author: author.into(),
            state: state.into(),
            body: text(&request["body"]),
            ..Review::default()
        };
        self.add_review(repo, number, review, comments);
        let posted = self.touch_pull(repo, number).reviews.last_mut().unwrap();
        posted.commit = commit;
        let posted = posted.clone();
        Reply::json(200, &self.review_json(repo, number, &posted))
    }

    pub fn edit_review(&mut self, repo: &str, number: u64, id: &str, request: &Value) -> Reply {
        let mut reviews = self.touch_pull(repo, number).reviews.iter_mut();
        let Some(review) = reviews.find(|it| it.id.to_string() == id) else {
            return not_found();
        };
        review.body = request["body"].as_str().unwrap().to_owned();
        let review = review.clone();
        Reply::json(200, &self.review_json(repo, number, &review))
    }
}

impl Repo {
    /// Has the API list the files that the pull request's head really changes.
    pub fn list_real_files(&self, number: u64) {
        let mut state = self.github.state();
        let head = state.head_of(&self.name, number);
        let base = state.touch_pull(&self.name, number).base.clone();
        state.touch_pull(&self.name, number).files = state.files_at(&self.name, &base, &head);
    }
}
