//! The fake GitHub's REST routes.

use serde_json::{Value, json};

use super::state::{FIRST_RUN, Issue, PullData, State, seconds, time, user};
use super::{git_data, graphql};
use crate::support::server::{Reply, Request, decode};

pub fn refuse(status: u16, message: &str) -> Reply {
    Reply::json(status, &json!({ "message": message }))
}

pub fn not_found() -> Reply {
    refuse(404, "Not Found")
}

pub fn serve(state: &mut State, request: &Request) -> Reply {
    if let Some(reply) = state.files.get(&request.path) {
        return reply.clone();
    }
    if is_attachment(&request.path) {
        return not_found();
    }
    if let Some(job) = request.path.strip_prefix("/stored-logs/") {
        return stored_log(state, request, job);
    }
    let token = request
        .header("authorization")
        .trim_start_matches("Bearer ");
    let Some((login, writable)) = state.tokens.get(token).cloned() else {
        return refuse(401, "Bad credentials");
    };
    let parts: Vec<String> = request
        .path
        .trim_start_matches("/api/v3/")
        .trim_start_matches('/')
        .split('/')
        .map(decode)
        .collect();
    let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
    match parts[..] {
        ["graphql"] | ["api", "graphql"] if !request.path.starts_with("/api/v3") => {
            graphql::serve(state, &login, &request.json())
        }
        ["user"] if login.ends_with("[bot]") => {
            refuse(403, "Resource not accessible by integration")
        }
        ["user"] => Reply::json(200, &user(&login)),
        ["repos", owner, name, ref rest @ ..] => {
            let found = state
                .repos
                .values()
                .find(|repo| repo.name.eq_ignore_ascii_case(&format!("{owner}/{name}")));
            let Some((repo, private)) = found.map(|repo| (repo.name.clone(), repo.private)) else {
                return not_found();
            };
            match writable.contains(&repo) {
                false if private => not_found(),
                false if request.method != "GET" => {
                    refuse(403, "Resource not accessible by integration")
                }
                _ => Call {
                    state,
                    request,
                    repo: &repo,
                    login: &login,
                }
                .route(rest),
            }
        }
        _ => not_found(),
    }
}

/// Where people's uploads are, and where their signed addresses lead.
pub fn is_attachment(path: &str) -> bool {
    path.starts_with("/user-attachments/") || path.starts_with("/1/")
}

/// Like the real storage, it refuses a request that brings a credential of its own.
fn stored_log(state: &State, request: &Request, job: &str) -> Reply {
    if !request.header("authorization").is_empty() || request.query != "sig=planted-signature" {
        return Reply::bytes(403, "AuthenticationFailed");
    }
    match state.job(job).and_then(|job| job.log.clone()) {
        Some(log) => Reply::bytes(200, log),
        None => Reply::bytes(404, "BlobNotFound"),
    }
}

/// The permission that a route needs, of those that a test can deny.
fn permission_for(method: &str, parts: &[&str], is_pull: bool) -> &'static str {
    match (method, parts) {
        (_, ["actions", ..]) => "actions: read",
        (_, ["commits", _, "status"]) => "statuses: read",
        ("GET", _) => "metadata: read",
        (_, ["git", ..]) => "contents: write",
        (_, ["issues" | "labels", ..]) if !is_pull => "issues: write",
        _ => "pull-requests: write",
    }
}

fn events(issue: &Issue) -> Vec<Value> {
    let mut events = Vec::new();
    for (event, changes) in [
        ("labeled", &issue.labelled),
        ("unlabeled", &issue.unlabelled),
    ] {
        for (name, actor, at) in changes {
            events.push(json!({
                "event": event, "label": { "name": name }, "actor": user(actor),
                "created_at": time(*at),
            }));
        }
    }
    if let Some(at) = issue.edited_at {
        events.push(json!({ "event": "renamed", "created_at": time(at) }));
    }
    events
}

struct Call<'a> {
    state: &'a mut State,
    request: &'a Request,
    repo: &'a str,
    login: &'a str,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn texts(value: &Value) -> Vec<String> {
    value.as_array().into_iter().flatten().map(text).collect()
}

impl Call<'_> {
    fn route(mut self, parts: &[&str]) -> Reply {
        let body = self.request.json();
        if text(&body["body"]).len() > 65_536 || text(&body["title"]).chars().count() > 256 {
            return refuse(422, "Validation Failed: too long");
        }
        let repository = &self.state.repos[self.repo];
        let number = parts.get(1).and_then(|number| number.parse().ok());
        let issue = repository.issues.get(&number.unwrap_or_default());
        let is_pull = issue.is_some_and(|issue| issue.pull.is_some());
        if repository.denies(permission_for(&self.request.method, parts, is_pull)) {
            return refuse(403, "Resource not accessible by integration");
        }
        match (self.request.method.as_str(), parts) {
            ("GET", []) => Reply::json(200, &self.state.repo_json(self.repo)),
            ("GET", ["collaborators", login, "permission"]) => {
                match self.state.repo(self.repo).permissions.get(*login) {
                    Some(level) => Reply::json(200, &json!({ "permission": level })),
                    None => not_found(),
                }
            }
            ("GET", ["collaborators"]) => {
                let mut logins: Vec<_> = repository.permissions.keys().collect();
                if self.request.parameter("permission").as_deref() == Some("push") {
                    logins.retain(|login| repository.can_write(login));
                }
                self.page(&logins, |login| user(login))
            }
            ("GET", ["branches", name @ ..]) => {
                let name = name.join("/");
                if git_data::branch(self.state, self.repo, &name).is_none() {
                    return refuse(404, "Branch not found");
                }
                let protected = repository.protected_branches.contains(&name);
                Reply::json(200, &json!({ "name": name, "protected": protected }))
            }
            ("GET", ["labels"]) => self.page(
                &self.state.repos[self.repo].labels,
                |name| json!({ "name": name }),
            ),
            ("POST", ["labels"]) => self.create_label(&text(&body["name"])),
            ("GET", ["issues"]) => self.list_issues(),
            ("POST", ["issues"]) => {
                let issue = Issue {
                    labels: texts(&body["labels"]),
                    ..self.new_issue(&body)
                };
                let number = self.state.open(self.repo, issue);
                Reply::json(201, &self.state.issue_json(self.repo, number))
            }
            ("GET", ["issues", "comments", id]) => {
                let mut all = self.state.repos[self.repo]
                    .issues
                    .values()
                    .flat_map(|issue| issue.comments.iter().map(|comment| (issue.number, comment)));
                let found = all.find(|(_, comment)| comment.id.to_string() == *id);
                found.map_or_else(not_found, |(number, comment)| {
                    self.with_html(self.state.comment_json(self.repo, number, comment))
                })
            }
            ("DELETE", ["issues", "comments", id]) => {
                for issue in self.state.repo(self.repo).issues.values_mut() {
                    let mut comments = issue.comments.iter();
                    if let Some(index) = comments.position(|it| it.id.to_string() == *id) {
                        issue.comments.remove(index);
                        return Reply::bytes(204, "");
                    }
                }
                not_found()
            }
            ("PATCH", ["issues", "comments", id]) => {
                match self
                    .state
                    .edit_comment(self.repo, id.parse().unwrap(), &text(&body["body"]))
                {
                    Some((number, comment)) => {
                        Reply::json(200, &self.state.comment_json(self.repo, number, &comment))
                    }
                    None => not_found(),
                }
            }
            ("POST", ["issues", "comments", _, "reactions"]) => Reply::json(201, &body),
            ("GET", ["pulls"]) => self.list_pulls(),
            ("POST", ["pulls"]) => self.create_pull(&body),
            ("GET", ["actions", rest @ ..]) => self.on_actions(rest),
            ("GET", ["commits", commit, "status"]) => {
                Reply::json(200, &self.state.statuses_json(self.repo, commit))
            }
            (_, [kind @ ("issues" | "pulls"), number, rest @ ..]) => {
                match self.state.repos[self.repo]
                    .issues
                    .get(&number.parse().unwrap_or_default())
                {
                    None => not_found(),
                    Some(Issue { deleted: true, .. }) => refuse(410, "This issue was deleted"),
                    Some(Issue {
                        transferred_to: Some((repo, number)),
                        ..
                    }) => refuse(301, "Moved Permanently").header(
                        "location",
                        &format!("{}/repos/{repo}/issues/{number}", self.state.url),
                    ),
                    Some(Issue { pull: None, .. }) if *kind == "pulls" => not_found(),
                    Some(&Issue { number, .. }) => self.on_issue(kind, number, rest, &body),
                }
            }
            (_, ["git", rest @ ..]) => {
                git_data::serve(self.state, self.repo, self.login, self.request, rest)
            }
            (_, ["compare", range @ ..]) => {
                git_data::compare(self.state, self.repo, &range.join("/"))
            }
            _ => not_found(),
        }
    }

    /// GitHub renders a text on request, and then signs the addresses of its images.
    fn with_html(&self, mut shown: Value) -> Reply {
        if self.request.header("accept") == "application/vnd.github.full+json" {
            let url = &self.state.url;
            let upload = format!(
                "{}/user-attachments/assets/([0-9a-f-]+)",
                regex::escape(url)
            );
            let image = format!(r#"<img src="{url}/1/2-$1.png?jwt=SIGNATURE&amp;v=1">"#);
            let upload = regex::Regex::new(&upload).unwrap();
            shown["body_html"] = upload.replace_all(&text(&shown["body"]), image).into();
        }
        Reply::json(200, &shown)
    }

    fn on_actions(&self, parts: &[&str]) -> Reply {
        let mut runs = self.state.repos[self.repo].runs.iter().rev();
        match parts {
            ["runs"] => {
                let commit = self.request.parameter("head_sha").unwrap();
                let runs: Vec<_> = runs.filter(|run| run.commit == commit).collect();
                self.page_under(Some("workflow_runs"), &runs, |run| {
                    self.state.run_json(self.repo, run)
                })
            }
            // Also for the runs that skflow itself is in, of which the fake keeps no list.
            ["runs", id] => {
                let started_at = id.parse::<u64>().unwrap() - FIRST_RUN;
                Reply::json(200, &json!({ "created_at": time(started_at as i64) }))
            }
            ["runs", id, "jobs"] => match runs.find(|run| run.id.to_string() == *id) {
                Some(run) => self.page_under(Some("jobs"), &run.jobs, |job| {
                    self.state.job_json(self.repo, run.id, job)
                }),
                None => not_found(),
            },
            ["jobs", id, "logs"] => match self.state.job(id) {
                None => not_found(),
                Some(job) if job.log.is_none() => refuse(410, "Server Error"),
                Some(_) => {
                    let storage = &self.state.storage_url;
                    let address = format!("{storage}/stored-logs/{id}?sig=planted-signature");
                    Reply::bytes(302, "").header("location", &address)
                }
            },
            _ => not_found(),
        }
    }

    fn request_reviewers(&mut self, number: u64, reviewers: Vec<String>) -> Reply {
        let repository = &self.state.repos[self.repo];
        for reviewer in &reviewers {
            if *reviewer == repository.issues[&number].author {
                return refuse(422, "Review cannot be requested from pull request author.");
            }
            if !repository.permissions.contains_key(reviewer) {
                return refuse(422, "Reviews may only be requested from collaborators.");
            }
        }
        let pull = self.state.touch_pull(self.repo, number);
        pull.requested_reviewers.extend(reviewers);
        Reply::json(201, &self.state.pull_json(self.repo, number))
    }

    fn on_issue(&mut self, kind: &str, number: u64, rest: &[&str], body: &Value) -> Reply {
        let issue = &self.state.repos[self.repo].issues[&number];
        match (self.request.method.as_str(), kind, rest, &issue.pull) {
            ("GET", "issues", [], _) => self.with_html(self.state.issue_json(self.repo, number)),
            ("GET", "pulls", [], Some(pull)) => {
                let mut shown = self.state.pull_json(self.repo, number);
                shown["mergeable"] = pull.mergeable.into();
                Reply::json(200, &shown)
            }
            ("GET", "pulls", ["files"], Some(pull)) => self.page(&pull.files, Value::clone),
            ("GET", "pulls", ["reviews"], Some(pull)) => self.page(&pull.reviews, |review| {
                self.state.review_json(self.repo, number, review)
            }),
            ("POST", "pulls", ["reviews"], _) => {
                self.state.post_review(self.repo, number, self.login, body)
            }
            ("PUT", "pulls", ["reviews", id], _) => {
                self.state.edit_review(self.repo, number, id, body)
            }
            ("GET", "pulls", ["comments"], Some(pull)) => self.page(&pull.line_comments, |it| {
                self.state.line_comment_json(self.repo, number, it)
            }),
            ("POST", "pulls", ["comments", first, "replies"], _) => {
                let first = first.parse().unwrap();
                let words = text(&body["body"]);
                match self
                    .state
                    .add_reply(self.repo, number, first, self.login, &words)
                {
                    Some((_, reply)) => Reply::json(
                        201,
                        &self.state.line_comment_json(self.repo, number, &reply),
                    ),
                    None => not_found(),
                }
            }
            ("POST", "pulls", ["requested_reviewers"], _) => {
                self.request_reviewers(number, texts(&body["reviewers"]))
            }
            ("GET", "issues", ["comments"], _) => {
                let since = self.request.parameter("since").unwrap_or_default();
                let mut comments: Vec<_> = issue.comments.iter().collect();
                if !since.is_empty() {
                    let since = seconds(&since);
                    comments.retain(|comment| comment.updated_at >= since);
                }
                self.page(&comments, |comment| {
                    self.state.comment_json(self.repo, number, comment)
                })
            }
            ("GET", "issues", ["events"], _) => self.page(&events(issue), Value::clone),
            ("PATCH", "pulls", [], _) => {
                self.state.touch(self.repo, number).body = text(&body["body"]);
                Reply::json(200, &self.state.pull_json(self.repo, number))
            }
            ("POST", "issues", ["comments"], _) => {
                let comment =
                    self.state
                        .add_comment(self.repo, number, self.login, &text(&body["body"]));
                Reply::json(201, &self.state.comment_json(self.repo, number, &comment))
            }
            ("POST", "issues", ["labels"], _) => {
                let issue = self.state.touch(self.repo, number);
                texts(&body["labels"])
                    .iter()
                    .for_each(|label| issue.add_label(label, self.login));
                Reply::json(200, &issue.labels_json())
            }
            ("DELETE", "issues", ["labels", label], _) => {
                let issue = self.state.touch(self.repo, number);
                if issue.remove_label(label, self.login) {
                    Reply::json(200, &issue.labels_json())
                } else {
                    refuse(404, "Label does not exist")
                }
            }
            _ => not_found(),
        }
    }

    fn new_issue(&self, body: &Value) -> Issue {
        Issue {
            title: text(&body["title"]),
            body: text(&body["body"]),
            author: self.login.into(),
            ..Issue::default()
        }
    }

    fn create_label(&mut self, name: &str) -> Reply {
        let labels = &mut self.state.repo(self.repo).labels;
        if labels.iter().any(|label| label.eq_ignore_ascii_case(name)) {
            return Reply::json(
                422,
                &json!({ "message": "Validation Failed", "errors": [{ "code": "already_exists" }] }),
            );
        }
        labels.push(name.into());
        Reply::json(201, &json!({ "name": name }))
    }

    /// Newest first, in the state asked for.
    fn listed(&self) -> impl Iterator<Item = &Issue> {
        let wanted = self
            .request
            .parameter("state")
            .unwrap_or_else(|| "open".into());
        let here = self.state.repos[self.repo]
            .issues
            .values()
            .rev()
            .filter(|issue| !issue.deleted && issue.transferred_to.is_none());
        here.filter(move |issue| {
            wanted == "all" || (wanted == "closed") == issue.closed_as.is_some()
        })
    }

    fn list_issues(&self) -> Reply {
        let [labels, creator, since] =
            ["labels", "creator", "since"].map(|name| self.request.parameter(name));
        let fits = |issue: &&Issue| {
            labels
                .iter()
                .flat_map(|labels| labels.split(','))
                .all(|name| {
                    issue
                        .labels
                        .iter()
                        .any(|label| label.eq_ignore_ascii_case(name))
                })
                && creator
                    .as_ref()
                    .is_none_or(|creator| creator.eq_ignore_ascii_case(&issue.author))
                && since
                    .as_ref()
                    .is_none_or(|since| time(issue.updated_at) >= *since)
        };
        self.page(&self.listed().filter(fits).collect::<Vec<_>>(), |issue| {
            self.state.issue_json(self.repo, issue.number)
        })
    }

    fn pulls_from(&self, head: Option<&str>) -> Vec<u64> {
        let label = |pull: &PullData| {
            format!(
                "{}:{}",
                pull.head_repo.split('/').next().unwrap(),
                pull.head
            )
        };
        let fits = |issue: &&Issue| {
            issue
                .pull
                .as_ref()
                .is_some_and(|pull| head.is_none_or(|head| head == label(pull)))
        };
        self.listed()
            .filter(fits)
            .map(|issue| issue.number)
            .collect()
    }

    fn list_pulls(&self) -> Reply {
        let mut numbers = self.pulls_from(self.request.parameter("head").as_deref());
        if let Some(base) = self.request.parameter("base") {
            let issues = &self.state.repos[self.repo].issues;
            numbers.retain(|number| issues[number].pull.as_ref().unwrap().base == base);
        }
        self.page(&numbers, |number| self.state.pull_json(self.repo, *number))
    }

    fn create_pull(&mut self, body: &Value) -> Reply {
        let head = text(&body["head"]);
        if self.state.repos[self.repo].forbids_bot_pulls {
            return refuse(
                403,
                "GitHub Actions is not permitted to create or approve pull requests.",
            );
        }
        let Some(head_sha) = git_data::branch(self.state, self.repo, &head) else {
            return refuse(422, "Validation Failed");
        };
        if !self
            .pulls_from(Some(&format!(
                "{}:{head}",
                self.repo.split('/').next().unwrap()
            )))
            .is_empty()
        {
            return refuse(422, "A pull request already exists");
        }
        let draft = body["draft"] == true;
        let pull = PullData {
            head_repo: self.repo.into(),
            head,
            head_sha,
            base: text(&body["base"]),
            draft,
            ..PullData::default()
        };
        let issue = Issue {
            pull: Some(pull),
            ..self.new_issue(body)
        };
        let number = self.state.open(self.repo, issue);
        Reply::json(201, &self.state.pull_json(self.repo, number))
    }

    fn page<T>(&self, items: &[T], show: impl Fn(&T) -> Value) -> Reply {
        self.page_under(None, items, show)
    }

    /// Some lists come in an object, under `key`.
    fn page_under<T>(&self, key: Option<&str>, items: &[T], show: impl Fn(&T) -> Value) -> Reply {
        let number = |name, default| {
            self.request
                .parameter(name)
                .map_or(default, |value| value.parse().unwrap())
        };
        let (size, page): (usize, usize) = (number("per_page", 30).min(100), number("page", 1));
        let on_page = items.iter().skip((page - 1) * size).take(size);
        let mut shown: Value = on_page.map(show).collect();
        if let Some(key) = key {
            shown = json!({ "total_count": items.len(), key: shown });
        }
        let reply = Reply::json(200, &shown);
        let last = items.len().div_ceil(size);
        let link = |page, relation| {
            format!(
                "<{}{}?per_page={size}&page={page}>; rel=\"{relation}\"",
                self.state.url, self.request.path
            )
        };
        if page < last {
            reply.header(
                "link",
                &format!("{}, {}", link(page + 1, "next"), link(last, "last")),
            )
        } else {
            reply
        }
    }
}
