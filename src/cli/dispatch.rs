//! `skflow dispatch`, `skflow chain`, and `/agent dispatch`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::format::Format;
use crate::config::Settings;
use crate::dispatch::local::{self, Report};
use crate::dispatch::remote::{self, Handler, Home, RulesSource, TOKEN_VARIABLE};
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::github::trigger::{Reading, Trigger};
use crate::github::{Command, Event, GitHub, IssueRef};
use crate::repo::Project;
use crate::{agent, env, process};

/// Every write can be repeated, so an interruption leaves nothing to tidy up.
const RESUME: &str = "run the job again to carry on";

#[derive(Subcommand)]
pub enum Mode {
    /// Run a bundle's steps through coding agents, in dependency order
    #[command(after_help = "Examples:
  skflow dispatch bundles/B-001 --workspace-root ~/work
  skflow dispatch bundles/B-001/dispatch-order.yaml      # resume")]
    Dispatch(Dispatch),
    /// Report the end of a step; without ORDER and STEP, bring the orders on a repository's tickets
    /// up to date
    #[command(after_help = "Examples:
  skflow chain bundles/B-001/dispatch-order.yaml api --summary 'Serves unit_price'
  skflow chain bundles/B-001/dispatch-order.yaml web --failed 'The API has no such field'
  GITHUB_REPOSITORY=acme/shop skflow chain --dry-run")]
    Chain(Chain),
}

#[derive(Args)]
pub struct Dispatch {
    /// A bundle's folder, or an order file
    bundle: PathBuf,
    /// The folder that holds the projects [default: the order's, or the current folder]
    #[arg(long, value_name = "DIR")]
    workspace_root: Option<PathBuf>,
    /// How many coders run at once [default: dispatch.jobs, or 4]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// What to print at the end
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
    /// Print each command and prompt, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[arg(long, hide = true)]
    detached: bool,
}

#[derive(Args)]
pub struct Chain {
    /// The order file
    #[arg(requires = "step")]
    order: Option<PathBuf>,
    /// The id of the step that has ended
    step: Option<String>,
    /// What was done, for the steps that follow
    #[arg(
        long,
        value_name = "TEXT",
        requires = "step",
        allow_hyphen_values = true
    )]
    summary: Option<String>,
    /// Report a failure, and why
    #[arg(
        long,
        value_name = "REASON",
        requires = "step",
        allow_hyphen_values = true
    )]
    failed: Option<String>,
    /// Print what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Mode {
    pub async fn run(self) -> Result<Outcome> {
        match self {
            Self::Dispatch(dispatch) => dispatch.run().await,
            Self::Chain(chain) => chain.run().await,
        }
    }
}

impl Dispatch {
    async fn run(self) -> Result<Outcome> {
        let request = local::Request {
            target: self.bundle,
            workspace_root: self.workspace_root,
            jobs: self.jobs.map(NonZeroUsize::get),
            dry_run: self.dry_run,
            json: self.format == Format::Json,
            detached: self.detached,
        };
        local::dispatch(&request).await
    }
}

impl Chain {
    async fn run(self) -> Result<Outcome> {
        let (Some(order), Some(step)) = (self.order, self.step) else {
            return process::until_interrupted(RESUME, chain_tickets(self.dry_run)).await;
        };
        let report = match (self.failed, self.summary) {
            (Some(reason), Some(summary)) => Report::Failed {
                reason: format!("{reason}; done so far: {summary}"),
            },
            (Some(reason), None) => Report::Failed { reason },
            (None, summary) => Report::Done {
                summary: summary.unwrap_or_default(),
            },
        };
        local::chain(&order, &step, report, self.dry_run)
    }
}

/// `skflow chain` without a step. The event only starts the run: the orders and their steps are
/// read from the API.
async fn chain_tickets(dry_run: bool) -> Result<Outcome> {
    let event = match env::var("GITHUB_EVENT_PATH") {
        Some(_) => Event::load(None)?,
        None if env::var("GITHUB_REPOSITORY").is_some() => Event::default(),
        None => {
            return Err(invalid!(
                "name an ORDER and a STEP, or set GITHUB_REPOSITORY to work on its tickets"
            ));
        }
    };
    let github = GitHub::from_env(dry_run)?;
    let repo = event.repo()?;
    let origin = event.repository.origin(&repo);
    if event.name != "issue_comment" {
        let home = Home::new(&github, &repo, RulesSource::OnDemand(origin));
        return remote::run(&home, None).await;
    }
    let (project, settings) = process::in_background(move || {
        let project = Project::open(&origin)?;
        let settings = Settings::load(project.files())?;
        Ok((project, settings))
    })
    .await?;
    let trigger = match Trigger::read(&event, &settings)? {
        Reading::Trigger(trigger) if trigger.command == Command::Dispatch => trigger,
        Reading::Trigger(_) => return Ok(Outcome::skipped("the comment does not ask to dispatch")),
        Reading::Skip(reason) => return Ok(Outcome::skipped(reason)),
    };
    let issue = repo.issue(trigger.number);
    if let Some(turned_down) = agent::turn_away(&github, &settings, &issue, &trigger).await? {
        return Ok(turned_down);
    }
    let home = Home::new(&github, &repo, RulesSource::Open(project));
    remote::run(&home, Some(&trigger)).await
}

/// `/agent dispatch`, arriving at `skflow agent`. Nothing about the actor or the issue has been
/// checked yet.
pub async fn on_comment(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Outcome> {
    let work = async {
        let shared = project.clone();
        let handler = process::in_background(move || remote::handler(shared.files())).await?;
        if let Handler::Workflow(path) = &handler {
            let reason = format!("the dispatch workflow, {path}, handles this");
            return Ok(Outcome::skipped(reason));
        }
        if let Some(turned_down) = agent::turn_away(github, settings, issue, trigger).await? {
            return Ok(turned_down);
        }
        if let Handler::Missing = handler {
            return Err(invalid!(
                "nothing was dispatched: this job has no {TOKEN_VARIABLE}, and no workflow runs \
                 `mode: chain` on comments. `skflow init --dispatch` adds one"
            ));
        }
        let home = Home::new(github, &issue.repo, RulesSource::Open(project.clone()));
        Ok(remote::run_for_one_ticket(&home, trigger).await)
    };
    process::until_interrupted(RESUME, work).await
}
