//! `skflow agent`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::dispatch;
use crate::agent::{self, Opening};
use crate::config::{Settings, State};
use crate::env;
use crate::github::runner::Outcome;
use crate::github::trigger::{Cause, Reading, Trigger};
use crate::github::{Command, Event, GitHub, Issue, IssueRef, RepoName, find_command};
use crate::model::Provider;
use crate::process::{in_background, until_interrupted};
use crate::repo::{Origin, Project};
use crate::tools::finding;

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

const NOTHING_DONE: &str = "nothing was done yet";

/// What a trigger is handled with.
struct Start {
    project: Project,
    settings: Settings,
    /// The first replies about the issue, if they were asked for while git fetched.
    opening: Option<Result<Opening>>,
}

impl Start {
    /// Git may have to fetch, so this runs in the background, where a cancel can end it.
    async fn open(origin: Origin) -> Result<Self> {
        in_background(move || Self::with(Project::open(&origin)?)).await
    }

    fn with(project: Project) -> Result<Self> {
        Ok(Self {
            settings: Settings::load(project.files())?,
            project,
            opening: None,
        })
    }

    /// As [`Self::open`], but quicker in a job without a checkout.
    ///
    /// There git fetches twice: the trees, and then the settings. Only the settings tell whether
    /// the event is a trigger, but few projects rename the phrase or the labels. So if it is one
    /// by default, the issue is read during the first fetch, and the source files are fetched
    /// during the second. A wrong guess costs only time.
    async fn for_event(event: &Event, repo: &RepoName) -> Result<Self> {
        let origin = event.repository.origin(repo);
        let guess = match Trigger::read(event, &Settings::default()) {
            Ok(Reading::Trigger(guess)) if env::in_actions() && may_rank(&guess) => guess,
            _ => return Self::open(origin).await,
        };
        let in_workspace = {
            let origin = origin.clone();
            in_background(move || Project::in_workspace(&origin).map(Self::with).transpose())
        };
        if let Some(start) = in_workspace.await? {
            return Ok(start);
        }

        let trees = in_background(move || Project::open_trees(&origin));
        let opening = async { Ok(read_opening(repo, &guess).await) };
        let (project, opening) = tokio::try_join!(trees, opening)?;
        let is_by_outsider = matches!(&opening, Some(Ok(opening)) if !opening.is_by_writer());
        if !is_by_outsider {
            fetch_ahead(&project);
        }
        let start = in_background(move || {
            project.fetch_settings()?;
            Self::with(project)
        });
        Ok(Self {
            opening,
            ..start.await?
        })
    }
}

/// Whether the turn may rank the source files, and so needs them fetched. Coding starts from what
/// earlier steps read instead, and work on a pull request from its diff.
fn may_rank(trigger: &Trigger) -> bool {
    let is_on_pull =
        trigger.is_checks() || trigger.issue.as_ref().is_some_and(Issue::is_pull_request);
    !is_on_pull && !matches!(trigger.command, Command::Code | Command::Dispatch)
}

/// `None` without a token. That error waits until the event is known to be a trigger.
async fn read_opening(repo: &RepoName, trigger: &Trigger) -> Option<Result<Opening>> {
    let github = GitHub::from_env(false).ok()?;
    Some(Opening::read(&github, &repo.issue(trigger.number), trigger).await)
}

fn fetch_ahead(project: &Project) {
    if let Some(commit) = project.commit() {
        finding::fetch_ahead(commit);
    }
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
        let origin = github.repository(&issue.repo).await?.origin(&issue.repo);
        let start = until_interrupted(NOTHING_DONE, Start::open(origin)).await?;
        let mut trigger = Trigger::new(issue.number, Cause::Terminal);
        if let Some(comment) = &self.comment {
            let command = find_command(comment, &start.settings.agent.trigger_phrases);
            trigger.command = command.unwrap_or(Command::Plain);
            trigger.words = Some(comment.clone());
        }
        self.handle(&github, start, &issue.repo, trigger).await
    }

    async fn on_event(&self) -> Result<Outcome> {
        let event = Event::load(self.event.as_deref())?;
        let repo = event.repo()?;
        let start = until_interrupted(NOTHING_DONE, Start::for_event(&event, &repo)).await?;
        match Trigger::read(&event, &start.settings)? {
            Reading::Trigger(trigger) => {
                let github = GitHub::from_env(self.dry_run)?;
                self.handle(&github, start, &repo, *trigger).await
            }
            Reading::Skip(reason) => Ok(Outcome::skipped(reason)),
        }
    }

    async fn handle(
        &self,
        github: &GitHub,
        start: Start,
        repo: &RepoName,
        mut trigger: Trigger,
    ) -> Result<Outcome> {
        let project = &start.project;
        let settings = &start.settings;
        trigger.provider = self.provider.clone().or(trigger.provider);
        trigger.state = self.state.or(trigger.state);
        // A mistyped name is the caller's mistake, and nothing that the issue should hear of.
        if let Some(name) = &trigger.provider {
            Provider::named(name, settings)?;
        }
        // With an opening, `Start::for_event` has seen to this. No file is fetched twice.
        if may_rank(&trigger) && start.opening.is_none() {
            fetch_ahead(project);
        }
        let issue = repo.issue(trigger.number);
        match trigger.command {
            Command::Dispatch => {
                dispatch::on_comment(github, project, settings, &issue, &trigger).await
            }
            _ => agent::handle(github, project, settings, &issue, &trigger, start.opening).await,
        }
    }
}
