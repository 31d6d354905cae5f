//! `skflow agent`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::dispatch;
use crate::agent;
use crate::config::{Settings, State};
use crate::github::runner::Outcome;
use crate::github::trigger::{Command, Trigger, find_command};
use crate::github::{Event, GitHub, IssueRef, RepoName, Repository};
use crate::model::Provider;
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

fn open(repo: &RepoName, repository: &Repository) -> Result<(Project, Settings)> {
    let project = Project::open(&repository.origin(repo))?;
    let settings = Settings::load(project.files())?;
    Ok((project, settings))
}

impl Agent {
    pub async fn run(self) -> Result<Outcome> {
        if let Some(issue) = &self.issue {
            let github = GitHub::from_env(self.dry_run)?;
            let (project, settings) = open(&issue.repo, &github.repository(&issue.repo).await?)?;
            let command = self
                .comment
                .as_ref()
                .and_then(|comment| find_command(comment, &settings.agent.trigger_phrases));
            let trigger = Trigger {
                command: command.unwrap_or(Command::Plain),
                request: self.comment.clone(),
                ..Trigger::manual(issue.number)
            };
            return self
                .handle(&github, &project, &settings, &issue.repo, trigger)
                .await;
        }
        let event = Event::load(self.event.as_deref())?;
        let repo = event.repo()?;
        let (project, settings) = open(&repo, &event.repository)?;
        match Trigger::read(&event, &settings)? {
            Ok(trigger) => {
                self.handle(
                    &GitHub::from_env(self.dry_run)?,
                    &project,
                    &settings,
                    &repo,
                    trigger,
                )
                .await
            }
            Err(reason) => Ok(Outcome::skipped(reason)),
        }
    }

    async fn handle(
        &self,
        github: &GitHub,
        project: &Project,
        settings: &Settings,
        repo: &RepoName,
        trigger: Trigger,
    ) -> Result<Outcome> {
        let provider = self.provider.clone().or(trigger.provider.clone());
        // A mistyped name is the caller's mistake, and nothing that the issue should hear of.
        provider
            .as_ref()
            .map(|name| Provider::named(name, settings))
            .transpose()?;
        let issue = repo.issue(trigger.number);
        let trigger = Trigger {
            provider,
            state: self.state.or(trigger.state),
            ..trigger
        };
        match trigger.command {
            Command::Dispatch => {
                dispatch::on_comment(github, project, settings, &issue, &trigger).await
            }
            _ => agent::handle(github, project, settings, &issue, &trigger).await,
        }
    }
}
