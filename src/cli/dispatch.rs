//! `skflow dispatch`, `skflow chain`, and `/agent dispatch`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, ValueEnum};

use crate::config::{Document, Settings, WorkflowConfig};
use crate::dispatch::local::{self, Report};
use crate::dispatch::remote::{self, Engine, Rules};
use crate::dispatch::{Order, waves};
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::github::trigger::{Reading, Trigger};
use crate::github::{Command, Event, GitHub, IssueRef};
use crate::graph::Wave;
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
    /// Report the end of a step; without ORDER and STEP, bring the orders on a repository's tickets up to date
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Text,
    Json,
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
            Self::Dispatch(Dispatch {
                bundle,
                workspace_root,
                jobs,
                format,
                dry_run,
                detached,
            }) => {
                let (jobs, json) = (jobs.map(NonZeroUsize::get), format == Format::Json);
                local::dispatch(&local::Request {
                    target: bundle,
                    workspace_root,
                    jobs,
                    dry_run,
                    json,
                    detached,
                })
                .await
            }
            Self::Chain(Chain {
                order: Some(order),
                step: Some(step),
                summary,
                failed,
                dry_run,
            }) => {
                let done = || Report::Done {
                    summary: summary.unwrap_or_default(),
                };
                local::chain(
                    &order,
                    &step,
                    failed.map_or_else(done, |reason| Report::Failed { reason }),
                    dry_run,
                )
            }
            Self::Chain(Chain { dry_run, .. }) => {
                process::until_interrupted(RESUME, chain_tickets(dry_run)).await
            }
        }
    }
}

/// `skflow chain` without a step. Whatever the event, only the API says what there is to do.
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
    let (github, repo) = (GitHub::from_env(dry_run)?, event.repo()?);
    let origin = event.repository.origin(&repo);
    if event.name != "issue_comment" {
        let load_rules = || {
            Project::open(&origin)
                .and_then(|project| rules(&project, &Settings::load(project.files())?))
        };
        return Engine::new(&github, &repo, &load_rules).run(None).await;
    }
    let project = Project::open(&origin)?;
    let settings = Settings::load(project.files())?;
    match Trigger::read(&event, &settings)? {
        Reading::Trigger(trigger) if trigger.command == Command::Dispatch => {
            dispatch_ticket(
                &github,
                &project,
                &settings,
                &repo.issue(trigger.number),
                &trigger,
            )
            .await
        }
        Reading::Trigger(_) => Ok(Outcome::skipped("the comment does not ask to dispatch")),
        Reading::Skip(reason) => Ok(Outcome::skipped(reason)),
    }
}

/// `/agent dispatch`, arriving at `skflow agent`. Nothing about the actor or the issue has been checked yet.
pub async fn on_comment(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Outcome> {
    match remote::belongs_to_other_workflow(project.files(), &rules(project, settings)?)? {
        Some(reason) => Ok(Outcome::skipped(reason)),
        None => {
            process::until_interrupted(
                RESUME,
                dispatch_ticket(github, project, settings, issue, trigger),
            )
            .await
        }
    }
}

async fn dispatch_ticket(
    github: &GitHub,
    project: &Project,
    settings: &Settings,
    issue: &IssueRef,
    trigger: &Trigger,
) -> Result<Outcome> {
    match agent::turn_away(github, settings, issue, trigger).await? {
        Some(turned_down) => Ok(turned_down),
        None => {
            Engine::new(github, &issue.repo, &|| rules(project, settings))
                .run(Some(trigger))
                .await
        }
    }
}

fn rules(project: &Project, settings: &Settings) -> Result<Rules> {
    Ok(Rules {
        config: WorkflowConfig::load(project.files())?.dispatch,
        label: settings.cody.labels.enabled.clone(),
    })
}

/// For `skflow visualize`: the waves of a dispatch order, or `None` if the document is no order.
pub fn order_waves(document: &Document) -> Result<Option<Vec<Wave>>> {
    Order::is_in(document)
        .then(|| Ok(waves(&Order::parse(document)?.steps)))
        .transpose()
}
