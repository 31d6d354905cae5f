//! What people do in a repository, and the events that GitHub sends for it.

use serde_json::{Value, json};

use super::state::{Comment, FIRST_RUN, Issue, PullData, user};
use super::{BOT, FakeGitHub, MAINTAINER, STRANGER, git_data, recorder};

#[derive(Clone, Debug)]
pub struct Event {
    pub name: &'static str,
    pub payload: Value,
    /// The same when a run is re-run.
    pub run_id: u64,
}

impl Event {
    pub fn comment_id(&self) -> u64 {
        self.payload["comment"]["id"].as_u64().unwrap()
    }
}

#[derive(Clone)]
pub struct Repo {
    pub github: FakeGitHub,
    pub name: String,
}

impl Repo {
    /// Any event of this repository; `payload` gets its `repository` and `sender`.
    pub fn event(&self, name: &'static str, sender: &str, mut payload: Value) -> Event {
        let mut state = self.github.state();
        payload["repository"] = state.repo_json(&self.name);
        payload["sender"] = user(sender);
        recorder::record_event(name, &payload);
        Event {
            name,
            payload,
            run_id: FIRST_RUN + state.tick() as u64,
        }
    }

    /// A stranger's issue, which has these labels.
    pub fn open_issue(&self, title: &str, body: &str, labels: &[&str]) -> u64 {
        let labels = labels.iter().map(|label| (*label).into()).collect();
        let issue = Issue {
            title: title.into(),
            body: body.into(),
            author: STRANGER.into(),
            labels,
            ..Issue::default()
        };
        self.github.state().open(&self.name, issue)
    }

    /// A pull request into `main`. For a fork, add `head_repo` to the fake first.
    pub fn open_pull(&self, author: &str, head_repo: &str, head: &str) -> u64 {
        let pull = PullData {
            head_repo: head_repo.into(),
            head: head.into(),
            head_sha: "a".repeat(40),
            base: "main".into(),
            ..PullData::default()
        };
        self.github.state().open(
            &self.name,
            Issue {
                title: "A change".into(),
                author: author.into(),
                pull: Some(pull),
                ..Issue::default()
            },
        )
    }

    /// Changes an issue in any way, without an event.
    pub fn change<T>(&self, number: u64, change: impl FnOnce(&mut Issue) -> T) -> T {
        change(self.github.state().touch(&self.name, number))
    }

    pub fn comment(&self, number: u64, author: &str, body: &str) -> Event {
        let payload = {
            let mut state = self.github.state();
            let comment = state.add_comment(&self.name, number, author, body);
            json!({ "action": "created", "issue": state.issue_json(&self.name, number), "comment": state.comment_json(&self.name, number, &comment) })
        };
        self.event("issue_comment", author, payload)
    }

    pub fn edit_comment(&self, id: u64, body: &str) {
        self.github
            .state()
            .edit_comment(&self.name, id, body)
            .unwrap();
    }

    pub fn delete_comment(&self, number: u64, id: u64) {
        self.change(number, |issue| {
            issue.comments.retain(|comment| comment.id != id)
        });
    }

    pub fn edit_issue(&self, number: u64, title: &str, body: &str) {
        self.change(number, |issue| {
            issue.title = title.into();
            issue.body = body.into();
            issue.edited_at = Some(issue.updated_at);
        });
    }

    pub fn merge(&self, number: u64) {
        self.close(number, "completed");
        self.change(number, |issue| issue.pull.as_mut().unwrap().merged = true);
    }

    /// Changes a pull request in any way, without an event.
    pub fn change_pull<T>(&self, number: u64, change: impl FnOnce(&mut PullData) -> T) -> T {
        change(self.github.state().touch_pull(&self.name, number))
    }

    pub fn pull(&self, number: u64) -> PullData {
        self.issue(number).pull.unwrap()
    }

    /// A maintainer's commit on a branch, which starts from `main` if it is new. A file without
    /// content is deleted. Gives the commit's id.
    pub fn push(&self, branch: &str, files: &[(&str, Option<&str>)]) -> String {
        let mut state = self.github.state();
        let pushers = &mut state.repo(&self.name).pushers;
        pushers.insert(branch.into(), MAINTAINER.into());
        git_data::push(&state, &self.name, branch, files)
    }

    pub fn head(&self, branch: &str) -> String {
        git_data::branch(&self.github.state(), &self.name, branch).unwrap()
    }

    pub fn protect(&self, branch: &str) {
        let mut state = self.github.state();
        state
            .repo(&self.name)
            .protected_branches
            .push(branch.into());
    }

    /// Takes one of these from every token: `actions: read`, `statuses: read`, `contents: write`,
    /// `issues: write` and `pull-requests: write`.
    pub fn deny(&self, permission: &str) {
        let mut state = self.github.state();
        state.repo(&self.name).denied.push(permission.into());
    }

    pub fn label(&self, number: u64, actor: &str, label: &str) -> Event {
        self.change(number, |issue| issue.add_label(label, actor));
        let name = if self.issue(number).pull.is_some() {
            "pull_request"
        } else {
            "issues"
        };
        let mut event = self.event_about(name, "labeled", number, actor);
        event.payload["label"] = json!({ "name": label });
        event
    }

    pub fn unlabel(&self, number: u64, label: &str) {
        self.change(number, |issue| issue.remove_label(label, MAINTAINER));
    }

    /// `reason` is `completed` or `not_planned`.
    pub fn close(&self, number: u64, reason: &str) {
        self.change(number, |issue| issue.closed_as = Some(reason.into()));
    }

    /// An `issues`, `pull_request` or `pull_request_target` event with the issue as it is now.
    pub fn event_about(&self, name: &'static str, action: &str, number: u64, actor: &str) -> Event {
        let payload = match name {
            "issues" => {
                json!({ "action": action, "issue": self.github.state().issue_json(&self.name, number) })
            }
            _ => {
                json!({ "action": action, "number": number, "pull_request": self.github.state().pull_json(&self.name, number) })
            }
        };
        self.event(name, actor, payload)
    }

    pub fn run_manually(&self, actor: &str, inputs: Value) -> Event {
        self.event("workflow_dispatch", actor, json!({ "inputs": inputs }))
    }

    pub fn issues(&self) -> Vec<Issue> {
        self.github.state().repos[&self.name]
            .issues
            .values()
            .cloned()
            .collect()
    }

    pub fn issue(&self, number: u64) -> Issue {
        self.github.state().repos[&self.name].issues[&number].clone()
    }

    /// Sorted.
    pub fn labels(&self, number: u64) -> Vec<String> {
        let mut labels = self.issue(number).labels;
        labels.sort();
        labels
    }

    pub fn bot_comments(&self, number: u64) -> Vec<Comment> {
        self.issue(number)
            .comments
            .into_iter()
            .filter(|comment| comment.author == BOT)
            .collect()
    }

    /// The text of the bot's one and only comment.
    #[track_caller]
    pub fn only_comment(&self, number: u64) -> String {
        let comments = self.bot_comments(number);
        assert_eq!(
            comments.len(),
            1,
            "expected one comment by the bot, found {comments:#?}"
        );
        comments[0].body.clone()
    }
}
