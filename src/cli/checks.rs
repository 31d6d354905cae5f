//! `skflow checks` and `skflow report`, and the hidden `skflow mask`.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Subcommand;

use crate::checks::{self, Check, Options};
use crate::github::runner::Outcome;
use crate::github::{Event, GitHub};
use crate::secrets;

#[derive(Subcommand)]
pub enum Mode {
    /// Run a pull request's checks without secrets, and keep their logs and results
    #[command(
        after_help = "Example:\n  skflow checks --timeout 900 'Tests: mvn -B -ntp test' 'Lint: cd frontend && pnpm lint'"
    )]
    Checks {
        /// A name, a colon, a space, and a command for bash
        #[arg(required = true, value_name = "NAME: COMMAND")]
        checks: Vec<String>,
        /// The folder for the logs and results.txt
        #[arg(long, value_name = "DIR", default_value = "artifacts/agent-dev")]
        out: PathBuf,
        /// End a check, and all that it started, after this long
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        timeout: Option<Duration>,
        /// Run all checks at once
        #[arg(long)]
        parallel: bool,
    },
    /// Publish the results of `skflow checks` on the pull request, as one comment and a label
    #[command(
        after_help = "Example:\n  skflow report --results artifacts/agent-dev --job-result failure --event event.json --dry-run"
    )]
    Report {
        /// The folder with results.txt and the logs
        #[arg(long, value_name = "DIR")]
        results: PathBuf,
        /// How the checks job ended, such as success, failure or pending; only a workflow_run event can do without
        #[arg(long, value_name = "RESULT")]
        job_result: Option<String>,
        /// The event's payload [default: the runner's]
        #[arg(long, value_name = "FILE")]
        event: Option<PathBuf>,
        /// Print the comment and the labels, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Copy a coder's output to its log without secrets; `dispatch` starts this
    #[command(hide = true)]
    Mask,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    match text.trim().parse().map(Duration::try_from_secs_f64) {
        Ok(Ok(duration)) if !duration.is_zero() => Ok(duration),
        _ => Err("expected a number of seconds above 0"),
    }
}

impl Mode {
    pub async fn run(self) -> Result<Outcome> {
        match self {
            Self::Checks {
                checks,
                out,
                timeout,
                parallel,
            } => {
                let options = Options {
                    out,
                    timeout,
                    parallel,
                };
                checks::run(&Check::parse_all(&checks)?, &options).await
            }
            Self::Report {
                results,
                job_result,
                event,
                dry_run,
            } => {
                let event = Event::load(event.as_deref())?;
                checks::report(
                    &GitHub::from_env(dry_run)?,
                    &event,
                    &results,
                    job_result.as_deref(),
                )
                .await
            }
            Self::Mask => {
                secrets::run_masker(io::stdin().lock(), io::stdout().lock())?;
                Ok(Outcome::done(""))
            }
        }
    }
}
