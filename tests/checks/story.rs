//! A pull request whose checks have run.

use serde_json::json;

use crate::support::{Event, MAINTAINER, REPO, STRANGER, Skflow, World};

pub const PASSED: &str = "agent:DEV_CHECKS";
pub const HELD: &str = "agent:needs_human";
pub const FORK: &str = "stranger/shop";

pub struct Story {
    pub world: World,
    pub pull: u64,
}

impl Story {
    pub fn new() -> Self {
        Self::in_world(World::new())
    }

    pub fn in_world(world: World) -> Self {
        Self {
            pull: world.repo.open_pull(MAINTAINER, REPO, "fix"),
            world,
        }
    }

    pub fn from_fork() -> Self {
        let world = World::new();
        world.github.add_repo(FORK);
        Self {
            pull: world.repo.open_pull(STRANGER, FORK, "fix/a&b"),
            world,
        }
    }

    /// Puts a file into the downloaded artifact.
    pub fn artifact(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        self.world.write(&format!("logs/{name}"), content);
        self
    }

    pub fn red(&self) -> &Self {
        self.artifact("results.txt", "Tests|failure|Tests.log\n")
            .artifact("Tests.log", "error: no such price\n")
    }

    pub fn green(&self) -> &Self {
        self.artifact("results.txt", "Tests|success|Tests.log\n")
    }

    /// Runs the real checks job, whose results are then the artifact.
    pub fn check(&self, check: &str) -> &Self {
        self.world
            .step(
                &self.event("pull_request"),
                &["checks", "--out", "logs", check],
            )
            .run();
        self
    }

    pub fn event(&self, name: &'static str) -> Event {
        self.world
            .repo
            .event_about(name, "synchronize", self.pull, STRANGER)
    }

    /// The report job after `pull_request_target`.
    pub fn report(&self, job_result: &str) -> Skflow {
        let event = self.event("pull_request_target");
        self.world.step(
            &event,
            &["report", "--results", "logs", "--job-result", job_result],
        )
    }

    /// As GitHub sends it for a fork: it names no pull request.
    pub fn completion(&self, conclusion: &str) -> Event {
        let checked = self.event("pull_request");
        let head = &checked.payload["pull_request"]["head"];
        let run = json!({
            "id": checked.run_id, "event": "pull_request", "conclusion": conclusion, "pull_requests": [],
            "html_url": "https://github.example/acme/shop/actions/runs/7",
            "head_sha": head["sha"], "head_branch": head["ref"], "head_repository": head["repo"],
        });
        self.world.repo.event(
            "workflow_run",
            STRANGER,
            json!({ "action": "completed", "workflow_run": run }),
        )
    }

    pub fn report_on(&self, event: &Event) -> Skflow {
        self.world.step(event, &["report", "--results", "logs"])
    }

    pub fn push(&self, digit: &str) {
        self.world.repo.change(self.pull, |issue| {
            issue.pull.as_mut().unwrap().head_sha = digit.repeat(40)
        });
    }

    #[track_caller]
    pub fn comment(&self) -> String {
        self.world.repo.only_comment(self.pull)
    }

    pub fn labels(&self) -> Vec<String> {
        self.world.repo.labels(self.pull)
    }
}
