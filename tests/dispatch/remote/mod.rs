//! A ticket in `REPO`, and three repositories that an App reaches.

mod changes;
mod following;
mod refusals;
mod toughness;
mod workflows;

use serde_json::json;

use crate::support::github::Issue;
use crate::support::{Event, MAINTAINER, Repo, Run, Skflow, World};

const APP: &str = "dispatcher[bot]";
const APP_TOKEN: &str = "ghs_planted_app_token";
const REPOS: [&str; 3] = ["acme/api", "acme/web", "acme/docs"];
const CONFIG: &str = "dispatch: {repos: [acme/api, acme/web, acme/docs]}";
const OPEN: &str = "skflow:dispatching";

const DIAMOND: &str = "goal: Rename the price field
downstream_bundles:
  - {id: api, repo: acme/api, goal: Serve unit_price, verify: cargo test}
  - {id: web, repo: acme/web, goal: Read unit_price, depends_on: [api]}
  - {id: docs, repo: acme/docs, goal: Describe unit_price, depends_on: [api]}
  - {id: drop, repo: acme/api, goal: Drop price, depends_on: [web, docs]}";

fn organisation() -> World {
    let world = World::with_files(&[("config/workflow.yaml", CONFIG)]);
    for name in REPOS {
        world.github.add_repo(name);
    }
    world.github.add_token(APP_TOKEN, APP, &REPOS);
    world
}

/// What the stories do to a world.
trait Story {
    fn world(&self) -> &World;

    fn ticket(&self, yaml: &str) -> u64 {
        let body = format!(
            "Let us do this.\r\n\r\n```yaml\r\n{}\r\n```\r\n",
            yaml.replace('\n', "\r\n")
        );
        self.world()
            .repo
            .open_issue("Integration", &body, &["agent:on"])
    }

    fn chain(&self, event: &Event) -> Skflow {
        self.world()
            .step(event, &["chain"])
            .env("SKFLOW_DISPATCH_TOKEN", APP_TOKEN)
            .env("SKFLOW_GITHUB_LAG", "0.001")
    }

    fn command(&self, ticket: u64) -> Event {
        self.world()
            .repo
            .comment(ticket, MAINTAINER, "/agent dispatch")
    }

    fn dispatch(&self, ticket: u64) -> Run {
        self.chain(&self.command(ticket)).run()
    }

    fn schedule(&self) -> Skflow {
        self.chain(&self.world().repo.event("schedule", MAINTAINER, json!({})))
    }

    fn downstream(&self) -> Vec<(Repo, Issue)> {
        let repos = REPOS.map(|name| self.world().github.repo(name));
        repos
            .iter()
            .flat_map(|repo| repo.issues().into_iter().map(|issue| (repo.clone(), issue)))
            .collect()
    }

    /// The titles of the App's issues, sorted.
    fn opened(&self) -> Vec<String> {
        let own = self
            .downstream()
            .into_iter()
            .filter(|(_, issue)| issue.author == APP);
        let mut titles: Vec<String> = own.map(|(_, issue)| issue.title).collect();
        titles.sort();
        titles
    }

    fn find(&self, title: &str) -> (Repo, Issue) {
        self.downstream()
            .into_iter()
            .rfind(|(_, issue)| issue.title == title && issue.author == APP)
            .unwrap()
    }

    fn change(&self, title: &str, change: impl FnOnce(&mut Issue)) {
        let (repo, issue) = self.find(title);
        repo.change(issue.number, change);
    }

    fn complete(&self, title: &str) {
        self.change(title, |issue| issue.closed_as = Some("completed".into()));
    }

    /// Deletes the order's comment, as a maintainer does to have the ticket dispatched anew.
    fn forget_order(&self, ticket: u64) {
        self.world().repo.change(ticket, |issue| {
            issue
                .comments
                .retain(|comment| !comment.body.contains("```mermaid"));
        });
    }

    /// What people see of the order's comment, and then of each notice.
    fn comments(&self, ticket: u64) -> Vec<String> {
        let visible = |body: &str| {
            body.split_once("\n\n")
                .unwrap()
                .1
                .replace(self.world().github.url(), "https://github.com")
        };
        self.world()
            .repo
            .bot_comments(ticket)
            .iter()
            .map(|comment| visible(&comment.body))
            .collect()
    }
}

impl Story for World {
    fn world(&self) -> &World {
        self
    }
}
