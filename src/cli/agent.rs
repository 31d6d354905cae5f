//! `skflow agent`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::dispatch;
use crate::agent;
use crate::config::{Settings, State};
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Reading, Trigger};
use crate::github::{Command, Event, GitHub, IssueRef, RepoName, Repository, find_command};
use crate::model::Provider;
use crate::process::{in_background, until_interrupted};
use crate::repo::Project;

#[derive(Args)]
#[command(after_help = "Examples:
  skflow agent --event examples/event.json --provider offline --dry-run
  skflow agent --issue acme/shop#12 --state planning --dry-run
  skflow agent --issue acme/shop#12 --comment '/agent code' --dry-run")]
pub struct Agent {
    /// The event's payload [default: the runner's]
    #[arg(long, value_name = "FILE", conflicts_with = "issue")]
    event: Option<PathBuf>,
    /// Take a turn on this issue or pull request, without an event
    #[arg(long, value_name = "OWNER/REPO#N")]
    issue: Option<IssueRef>,
    /// With --issue: act as on this comment of yours, which is not posted
    #[arg(
        long,
        value_name = "TEXT",
        requires = "issue",
        allow_hyphen_values = true
    )]
    comment: Option<String>,
    /// Use this provider, whatever labels and cody.json say
    #[arg(long)]
    provider: Option<String>,
    /// Run this state instead of the issue's
    #[arg(long)]
    state: Option<State>,
    /// Print the comment, the labels and any diff, and change nothing; the model is still called
    #[arg(long)]
    dry_run: bool,
}

/// Git may have to fetch, so this runs in the background, where a cancel can end it.
async fn open(repo: &RepoName, repository: &Repository) -> Result<(Project, Settings)> {
    let origin = repository.origin(repo);
    let open = in_background(move || {
        let project = Project::open(&origin)?;
        let settings = Settings::load(project.files())?;
        Ok((project, settings))
    });
    until_interrupted("nothing was done yet", open).await
}

impl Agent {
    pub async fn run(self) -> Result<Outcome> {
        match &self.issue {
            Some(issue) => self.on_issue(issue).await,
            None => self.on_event().await,
        }
    }

    async fn on_issue(&self, issue: &IssueRef) -> Result<Outcome> {
        let github = GitHub::from_env(self.dry_run)?;
        let (project, settings) = open(&issue.repo, &github.repository(&issue.repo).await?).await?;
        let mut trigger = Trigger::new(issue.number, Cause::Terminal);
        if let Some(comment) = &self.comment {
            let command = find_command(comment, &settings.agent.trigger_phrases);
            trigger.command = command.unwrap_or(Command::Plain);
            trigger.words = Some(comment.clone());
        }
        self.handle(&github, &project, &settings, &issue.repo, trigger)
            .await
    }

    async fn on_event(&self) -> Result<Outcome> {
        let event = Event::load(self.event.as_deref())?;
        let repo = event.repo()?;
        let (project, settings) = open(&repo, &event.repository).await?;
        match Trigger::read(&event, &settings)? {
            Reading::Trigger(trigger) => {
                let github = GitHub::from_env(self.dry_run)?;
                self.handle(&github, &project, &settings, &repo, *trigger)
                    .await
            }
            Reading::Skip(reason) => Ok(Outcome::skipped(reason)),
        }
    }

    async fn handle(
        &self,
        github: &GitHub,
        project: &Project,
        settings: &Settings,
        repo: &RepoName,
        mut trigger: Trigger,
    ) -> Result<Outcome> {
        trigger.provider = self.provider.clone().or(trigger.provider);
        trigger.state = self.state.or(trigger.state);
        // A mistyped name is the caller's mistake, and nothing that the issue should hear of.
        if let Some(name) = &trigger.provider {
            Provider::named(name, settings)?;
        }
        let issue = repo.issue(trigger.number);
        match trigger.command {
            Command::Dispatch => {
                dispatch::on_comment(github, project, settings, &issue, &trigger).await
            }
            _ => agent::handle(github, project, settings, &issue, &trigger).await,
        }
    }
}
