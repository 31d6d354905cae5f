//! Workflow runs, their jobs and logs, and commit statuses.

use serde_json::{Value, json};

use super::people::{Event, Repo};
use super::state::{FIRST_RUN, State, time};
use super::{BOT, git_data};

#[derive(Clone, Debug)]
pub struct WorkflowRun {
    pub id: u64,
    pub attempt: u64,
    pub name: String,
    /// Runs with the same path are of one workflow.
    pub path: String,
    pub event: String,
    pub head_repo: String,
    pub branch: String,
    pub commit: String,
    /// Absent until it has ended.
    pub conclusion: Option<String>,
    pub started_at: i64,
    pub jobs: Vec<Job>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub id: u64,
    pub name: String,
    pub conclusion: String,
    /// As GitHub stores it. Absent once it has expired.
    pub log: Option<Vec<u8>>,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub commit: String,
    pub context: String,
    pub state: String,
    pub description: String,
}

/// What the runner makes of a step's output.
fn stored_log(output: &str, conclusion: &str) -> Vec<u8> {
    let mut lines = vec!["##[group]Run make check", "make check", "##[endgroup]"];
    lines.extend(output.lines());
    if conclusion == "failure" {
        lines.push("##[error]Process completed with exit code 1.");
    }
    lines.extend(["Post job cleanup.", "Cleaning up orphan processes"]);
    let mut log = "\u{feff}".to_owned();
    for line in lines {
        log += &format!("2020-09-13T12:26:40.1234567Z {line}\n");
    }
    log.into_bytes()
}

impl State {
    pub fn run_json(&self, repo: &str, run: &WorkflowRun) -> Value {
        let mut paths = self.repos[repo].runs.iter().map(|it| &it.path);
        let workflow = paths.position(|path| *path == run.path).unwrap();
        let status = match run.conclusion {
            Some(_) => "completed",
            None => "in_progress",
        };
        let mut pulls = Vec::new();
        for issue in self.repos[repo].issues.values() {
            // GitHub names no pull request from a fork.
            if let Some(pull) = &issue.pull
                && issue.closed_as.is_none()
                && pull.head == run.branch
                && pull.head_repo == repo
                && run.head_repo == repo
            {
                pulls.push(json!({
                    "number": issue.number,
                    "head": { "ref": pull.head, "sha": self.head_of(repo, issue.number) },
                    "base": { "ref": pull.base },
                }));
            }
        }
        json!({
            "id": run.id, "run_attempt": run.attempt, "name": run.name, "path": run.path,
            "workflow_id": 700 + workflow, "event": run.event,
            "status": status, "conclusion": run.conclusion,
            "head_branch": run.branch, "head_sha": run.commit, "pull_requests": pulls,
            "created_at": time((run.id - FIRST_RUN) as i64),
            "run_started_at": time(run.started_at),
            "html_url": format!("{}/{repo}/actions/runs/{}", self.url, run.id),
            "repository": self.short_repo_json(repo),
            "head_repository": self.short_repo_json(&run.head_repo),
        })
    }

    fn short_repo_json(&self, name: &str) -> Value {
        json!({ "id": self.repos[name].id, "full_name": name })
    }

    pub fn job_json(&self, repo: &str, run: u64, job: &Job) -> Value {
        json!({
            "id": job.id, "run_id": run, "name": job.name,
            "status": "completed", "conclusion": job.conclusion,
            "html_url": format!("{}/{repo}/actions/runs/{run}/job/{}", self.url, job.id),
        })
    }

    pub fn statuses_json(&self, repo: &str, commit: &str) -> Value {
        let mut statuses = Vec::new();
        for status in &self.repos[repo].statuses {
            if status.commit == commit {
                statuses.push(json!({
                    "context": status.context, "state": status.state,
                    "description": status.description,
                    "target_url": format!("https://ci.example/{commit}"),
                }));
            }
        }
        let count = statuses.len();
        statuses.truncate(100);
        json!({ "sha": commit, "total_count": count, "statuses": statuses })
    }

    pub fn job(&self, id: &str) -> Option<&Job> {
        let runs = self.repos.values().flat_map(|repo| &repo.runs);
        runs.flat_map(|run| &run.jobs)
            .find(|job| job.id.to_string() == id)
    }
}

impl Event {
    /// The run that a `workflow_run` event is about.
    pub fn ended_run(&self) -> u64 {
        self.payload["workflow_run"]["id"].as_u64().unwrap()
    }
}

impl Repo {
    /// A workflow starts on the present head of a branch.
    pub fn start_run(&self, workflow: &str, branch: &str) -> u64 {
        let mut state = self.github.state();
        let now = state.tick();
        let file = workflow.to_lowercase().replace(' ', "-");
        let event = match branch {
            "main" => "push",
            _ => "pull_request",
        };
        let run = WorkflowRun {
            id: FIRST_RUN + now as u64,
            attempt: 1,
            name: workflow.into(),
            path: format!(".github/workflows/{file}.yml"),
            event: event.into(),
            head_repo: self.name.clone(),
            branch: branch.into(),
            commit: git_data::branch(&state, &self.name, branch).unwrap(),
            conclusion: None,
            started_at: now,
            jobs: Vec::new(),
        };
        let id = run.id;
        state.repo(&self.name).runs.push(run);
        id
    }

    /// Adds a job that has ended, and whose one step printed `output`.
    pub fn add_job(&self, run: u64, name: &str, conclusion: &str, output: &str) -> u64 {
        let id = 6_000_000_000 + self.github.state().tick() as u64;
        let job = Job {
            id,
            name: name.into(),
            conclusion: conclusion.into(),
            log: Some(stored_log(output, conclusion)),
        };
        self.change_run(run, |run| run.jobs.push(job));
        id
    }

    /// It ends with the job `test`, unless it awaits approval (`action_required`) or could not
    /// start.
    pub fn end_run(&self, run: u64, conclusion: &str, output: &str) -> Event {
        if !matches!(conclusion, "action_required" | "startup_failure") {
            self.add_job(run, "test", conclusion, output);
        }
        self.change_run(run, |run| run.conclusion = Some(conclusion.into()));
        self.run_event(run)
    }

    /// A workflow starts and ends.
    pub fn run_workflow(
        &self,
        workflow: &str,
        branch: &str,
        conclusion: &str,
        output: &str,
    ) -> Event {
        self.end_run(self.start_run(workflow, branch), conclusion, output)
    }

    pub fn change_run(&self, id: u64, change: impl FnOnce(&mut WorkflowRun)) {
        let mut state = self.github.state();
        let mut runs = state.repo(&self.name).runs.iter_mut();
        change(runs.find(|run| run.id == id).unwrap());
    }

    /// The `workflow_run` event for a run as it is now. Its sender is whoever pushed.
    pub fn run_event(&self, id: u64) -> Event {
        let state = self.github.state();
        let mut runs = state.repos[&self.name].runs.iter();
        let run = runs.find(|run| run.id == id).unwrap();
        let action = match run.conclusion {
            Some(_) => "completed",
            None => "requested",
        };
        let payload = json!({
            "action": action,
            "workflow": { "name": run.name, "path": run.path },
            "workflow_run": state.run_json(&self.name, run),
        });
        let sender = state.repos[&self.name].pushers.get(&run.branch).cloned();
        drop(state);
        self.event("workflow_run", sender.as_deref().unwrap_or(BOT), payload)
    }

    /// Another service reports on the present head of a branch.
    pub fn set_status(&self, branch: &str, context: &str, result: &str, description: &str) {
        let mut state = self.github.state();
        let commit = git_data::branch(&state, &self.name, branch).unwrap();
        let statuses = &mut state.repo(&self.name).statuses;
        statuses.retain(|it| it.commit != commit || !it.context.eq_ignore_ascii_case(context));
        statuses.push(Status {
            commit,
            context: context.into(),
            state: result.into(),
            description: description.into(),
        });
    }
}
