//! What the fake GitHub knows, and how its API shows it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reviews::{LineComment, Review};
use super::runs::{Status, WorkflowRun};
use super::{MAINTAINER, TRIAGER};
use crate::support::server::Reply;

#[derive(Default)]
pub struct State {
    pub url: String,
    pub storage_url: String,
    /// By their paths, outside the API.
    pub files: BTreeMap<String, Reply>,
    pub root: PathBuf,
    pub repos: BTreeMap<String, Repository>,
    /// Each token's login, and the repositories it may write to.
    pub tokens: BTreeMap<String, (String, Vec<String>)>,
    /// Seconds; every change takes one. It is years behind this machine's clock, so comparing the two would show.
    clock: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Repository {
    pub id: u64,
    pub name: String,
    pub private: bool,
    pub forbids_bot_pulls: bool,
    pub pushed_at: i64,
    /// As the permission API words it.
    pub permissions: BTreeMap<String, String>,
    pub labels: Vec<String>,
    pub issues: BTreeMap<u64, Issue>,
    pub runs: Vec<WorkflowRun>,
    pub statuses: Vec<Status>,
    pub protected_branches: Vec<String>,
    /// Who last moved each branch, if that went through the fake.
    pub pushers: BTreeMap<String, String>,
    /// The permissions that no token has, such as `actions: read`.
    pub denied: Vec<String>,
}

impl Repository {
    pub fn denies(&self, permission: &str) -> bool {
        self.denied.iter().any(|denied| denied == permission)
    }

    pub fn can_write(&self, login: &str) -> bool {
        let level = self.permissions.get(login).map(String::as_str);
        matches!(level, Some("write" | "maintain" | "admin"))
    }

    /// Somebody who may only triage is a member too.
    pub fn association_of(&self, login: &str) -> &'static str {
        if self.permissions.contains_key(login) {
            "MEMBER"
        } else {
            "NONE"
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    /// `completed` or `not_planned`.
    pub closed_as: Option<String>,
    pub labels: Vec<String>,
    /// Each label that was added, by whom, and when.
    pub labelled: Vec<(String, String, i64)>,
    /// The same for each that was taken off.
    pub unlabelled: Vec<(String, String, i64)>,
    pub created_at: i64,
    /// When the title and the body were last edited.
    pub edited_at: Option<i64>,
    pub comments: Vec<Comment>,
    pub updated_at: i64,
    pub pull: Option<PullData>,
    pub deleted: bool,
    /// The repository and number that it has now.
    pub transferred_to: Option<(String, u64)>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct PullData {
    pub head_repo: String,
    pub head: String,
    pub head_sha: String,
    pub base: String,
    /// The base's head when it was opened. GitHub's trails the branch too.
    pub base_sha: Option<String>,
    pub draft: bool,
    pub merged: bool,
    /// As the API lists them.
    pub files: Vec<Value>,
    pub reviews: Vec<Review>,
    pub line_comments: Vec<LineComment>,
    /// The first comment of each thread that is resolved.
    pub resolved: Vec<u64>,
    /// Once for each request.
    pub requested_reviewers: Vec<String>,
    pub mergeable: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub created_at: i64,
    pub updated_at: i64,
}

pub fn time(clock: i64) -> String {
    chrono::DateTime::from_timestamp(1_600_000_000 + clock, 0)
        .unwrap()
        .format("%FT%TZ")
        .to_string()
}

/// The inverse of [`time`].
pub fn seconds(time: &str) -> i64 {
    chrono::DateTime::parse_from_rfc3339(time)
        .unwrap()
        .timestamp()
        - 1_600_000_000
}

/// A run's id is this plus the time at which it was started.
pub const FIRST_RUN: u64 = 20_000_000_000;

pub fn user(login: &str) -> Value {
    let kind = if login.ends_with("[bot]") {
        "Bot"
    } else {
        "User"
    };
    if login.is_empty() {
        Value::Null
    } else {
        json!({ "login": login, "type": kind })
    }
}

impl Issue {
    pub fn add_label(&mut self, name: &str, actor: &str) {
        if !self.has_label(name) {
            self.labels.push(name.to_owned());
            self.labelled
                .push((name.to_owned(), actor.to_owned(), self.updated_at));
        }
    }

    /// Whether it was on.
    pub fn remove_label(&mut self, name: &str, actor: &str) -> bool {
        let was_on = self.has_label(name);
        if was_on {
            self.unlabelled
                .push((name.to_owned(), actor.to_owned(), self.updated_at));
        }
        self.labels
            .retain(|label| !label.eq_ignore_ascii_case(name));
        was_on
    }

    fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(name))
    }

    pub fn labels_json(&self) -> Value {
        self.labels
            .iter()
            .map(|name| json!({ "name": name }))
            .collect()
    }
}

impl State {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            ..Self::default()
        }
    }

    pub fn copy_from(&mut self, other: &State) {
        self.repos = other.repos.clone();
        self.files = other.files.clone();
        self.tokens = other.tokens.clone();
        self.clock = other.clock;
    }

    pub fn tick(&mut self) -> i64 {
        self.clock += 1;
        self.clock
    }

    pub fn add_repo(&mut self, name: &str) {
        let permissions = [(MAINTAINER, "write"), (TRIAGER, "read")]
            .map(|(login, level)| (login.into(), level.into()))
            .into();
        let id = 100 + self.repos.len() as u64;
        self.repos.insert(
            name.into(),
            Repository {
                id,
                name: name.into(),
                permissions,
                ..Repository::default()
            },
        );
    }

    pub fn git_dir(&self, repo: &str) -> PathBuf {
        self.root.join(format!("{repo}.git"))
    }

    pub fn repo(&mut self, name: &str) -> &mut Repository {
        self.repos.get_mut(name).unwrap()
    }

    /// The issue, marked as changed just now.
    pub fn touch(&mut self, repo: &str, number: u64) -> &mut Issue {
        let now = self.tick();
        let issue = self.repo(repo).issues.get_mut(&number).unwrap();
        issue.updated_at = now;
        issue
    }

    pub fn open(&mut self, repo: &str, mut issue: Issue) -> u64 {
        if let Some(pull) = &mut issue.pull {
            let reference = self.git_dir(repo).join("refs/heads").join(&pull.base);
            let head = std::fs::read_to_string(reference).ok();
            pull.base_sha = head.map(|sha| sha.trim().to_owned());
        }
        let number = self.repos[repo].issues.len() as u64 + 1;
        self.repo(repo)
            .issues
            .insert(number, Issue { number, ..issue });
        let issue = self.touch(repo, number);
        issue.created_at = issue.updated_at;
        number
    }

    pub fn add_comment(&mut self, repo: &str, number: u64, author: &str, body: &str) -> Comment {
        let issue = self.touch(repo, number);
        let now = issue.updated_at;
        let comment = Comment {
            id: 3_000_000_000 + now as u64,
            author: author.into(),
            body: body.into(),
            created_at: now,
            updated_at: now,
        };
        issue.comments.push(comment.clone());
        comment
    }

    pub fn edit_comment(&mut self, repo: &str, id: u64, body: &str) -> Option<(u64, Comment)> {
        let now = self.tick();
        self.repo(repo).issues.values_mut().find_map(|issue| {
            let comment = issue.comments.iter_mut().find(|comment| comment.id == id)?;
            (comment.body, comment.updated_at) = (body.into(), now);
            Some((issue.number, comment.clone()))
        })
    }

    pub fn repo_json(&self, name: &str) -> Value {
        let Some(repo) = self.repos.get(name) else {
            return Value::Null;
        };
        let (owner, short) = name.split_once('/').unwrap();
        json!({
            "id": repo.id, "name": short, "full_name": name, "owner": user(owner), "default_branch": "main", "private": repo.private,
            "pushed_at": time(repo.pushed_at), "has_issues": true, "archived": false, "html_url": format!("{}/{name}", self.url),
        })
    }

    pub fn issue_json(&self, repo: &str, number: u64) -> Value {
        let issue = &self.repos[repo].issues[&number];
        let mut shown = json!({
            "id": self.repos[repo].id * 100_000 + number, "number": number, "title": issue.title, "user": user(&issue.author),
            "body": Some(&issue.body).filter(|body| !body.is_empty()), "labels": issue.labels_json(), "comments": issue.comments.len(),
            "state": if issue.closed_as.is_some() { "closed" } else { "open" }, "state_reason": issue.closed_as,
            "html_url": format!("{}/{repo}/{}/{number}", self.url, if issue.pull.is_some() { "pull" } else { "issues" }),
            "repository_url": format!("{}/repos/{repo}", self.url), "updated_at": time(issue.updated_at),
            "created_at": time(issue.created_at),
            "author_association": self.repos[repo].association_of(&issue.author),
        });
        if issue.pull.is_some() {
            shown["pull_request"] = json!({ "html_url": shown["html_url"] });
        }
        shown
    }

    /// An open pull request follows its branch, where the test has made a real one.
    pub fn head_of(&self, repo: &str, number: u64) -> String {
        let issue = &self.repos[repo].issues[&number];
        let pull = issue.pull.as_ref().unwrap();
        let reference = self
            .git_dir(&pull.head_repo)
            .join("refs/heads")
            .join(&pull.head);
        match std::fs::read_to_string(reference) {
            Ok(sha) if issue.closed_as.is_none() => sha.trim().to_owned(),
            _ => pull.head_sha.clone(),
        }
    }

    pub fn pull_json(&self, repo: &str, number: u64) -> Value {
        let pull = self.repos[repo].issues[&number].pull.as_ref().unwrap();
        let mut shown = self.issue_json(repo, number);
        for of_issues in ["pull_request", "state_reason", "repository_url", "comments"] {
            shown.as_object_mut().unwrap().remove(of_issues);
        }
        shown["node_id"] = format!("PR {repo} {number}").into();
        shown["draft"] = pull.draft.into();
        if pull.merged {
            shown["merged_at"] = shown["updated_at"].clone();
        }
        shown["head"] = json!({ "ref": pull.head, "sha": self.head_of(repo, number), "repo": self.repo_json(&pull.head_repo) });
        let base_sha = pull.base_sha.clone().unwrap_or("0".repeat(40));
        shown["base"] = json!({ "ref": pull.base, "sha": base_sha, "repo": self.repo_json(repo) });
        shown
    }

    pub fn comment_json(&self, repo: &str, number: u64, comment: &Comment) -> Value {
        json!({
            "id": comment.id, "body": comment.body, "user": user(&comment.author),
            "author_association": self.repos[repo].association_of(&comment.author),
            "created_at": time(comment.created_at), "updated_at": time(comment.updated_at),
            "html_url": format!("{}/{repo}/issues/{number}#issuecomment-{}", self.url, comment.id),
        })
    }
}
