//! The pull request as the conversation, and the keys of `conversation`.

mod checks;
mod planning;
mod resuming;
mod reviews;
mod round_trips;
mod starting;
mod stories;
mod sweeps;
mod theirs;

use super::*;
use crate::support::github::{APP, APP_TOKEN, Comment, Event};

const WORKFLOW: &str = ".github/workflows/ai-agent.yml";
const ALL_KEYS: &str =
    r#"{"conversation": {"start": true, "follow_up": true, "resume": true, "notify": true}}"#;
const RED_LOG: &str = "FAILED tests/test_cart.py::test_total - AssertionError: 0.31 != 0.3";

impl World {
    /// A repository as `init --app` leaves it, and a stranger's issue 1 without a label.
    fn talking() -> Self {
        let workflow = "on:\n  issue_comment:\n  workflow_run:\n    workflows: [CI, L*]\n";
        let cart = "def total(items):\n    return sum(items)\n";
        World::with_files(&[(CONFIG, ALL_KEYS), (WORKFLOW, workflow), ("cart.py", cart)])
            .with_issue(&[])
    }

    /// The same with pull request 2, whose one commit has added `a.txt`.
    fn talking_on_a_pull() -> Self {
        let world = Self::talking();
        world.model.will([write("a.txt", "a\n"), coded("Added a.")]);
        world.say(1, "/agent code: add a").done();
        world
    }

    fn as_app(&self, event: &Event) -> Skflow {
        self.step(event, &["agent"])
            .env("GITHUB_TOKEN", APP_TOKEN)
            .env(
                "GITHUB_WORKFLOW_REF",
                format!("{REPO}/{WORKFLOW}@refs/heads/main"),
            )
    }

    fn hear(&self, event: &Event) -> Run {
        self.as_app(event).run()
    }

    /// The maintainer comments.
    fn say(&self, page: u64, comment: &str) -> Run {
        self.hear(&self.repo.comment(page, MAINTAINER, comment))
    }

    /// The one workflow ends on the branch's head.
    fn ci_ends(&self, conclusion: &str) -> Run {
        self.hear(&self.repo.run_workflow("CI", BRANCH, conclusion, RED_LOG))
    }

    fn apps_comments(&self, page: u64) -> Vec<Comment> {
        let mut comments = self.repo.issue(page).comments;
        comments.retain(|comment| comment.author == APP);
        comments
    }

    #[track_caller]
    fn last_said(&self, page: u64) -> String {
        self.apps_comments(page).pop().unwrap().body
    }

    fn commits(&self) -> usize {
        let range = format!("main..{BRANCH}");
        git(
            &self.origin(),
            &["rev-list", "--count", "--first-parent", &range],
        )
        .parse()
        .unwrap()
    }

    /// Whom GitHub notifies while `act` runs: those whom a new comment mentions, and those who are
    /// asked to review. An edit notifies nobody.
    fn notified(&self, act: impl FnOnce() -> Run) -> Vec<&'static str> {
        act().done_or_skipped();
        // A comment may be edited later in the same run, so this goes by what was posted.
        let mut posted = String::new();
        for request in self.github.requests() {
            if request.method == "POST" && request.path.ends_with("/requested_reviewers") {
                posted += &format!("@{}", request.json()["reviewers"][0].as_str().unwrap());
            } else if request.method == "POST"
                && let Some(body) = request.json()["body"].as_str()
            {
                posted += body;
            }
        }
        let mut people = vec![MAINTAINER, STRANGER];
        people.retain(|login| posted.contains(&format!("@{login}")));
        people
    }
}

fn question(text: &str) -> Say {
    answer(text, "UNDERSTANDING").needing_a_human()
}

fn planned_as(text: &str) -> Say {
    answer(text, "READY_TO_CODE").with("plan", plan())
}

/// The three answers from understanding to the verdict on a plan.
fn up_to_a_plan(text: &str) -> [Say; 3] {
    [
        answer("It is the sum.", "PLANNING"),
        planned_as(text),
        answer("It is sound.", "READY_TO_CODE"),
    ]
}
