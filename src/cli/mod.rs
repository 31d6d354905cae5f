//! Arguments, action inputs and events, turned into the call of one mode.

mod action;
mod agent;
mod arguments;
mod checks;
mod dispatch;
mod format;
mod locate;
mod plan;
mod review;
mod sandbox;
mod setup;
mod turn;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use arguments::{Cli, Mode};

use crate::github::runner::{Outcome, Status};
use crate::{brief, console, repo};

pub fn main() -> ExitCode {
    brief::start_clock();
    console::start_logging();
    let mut outcome = match Cli::try_parse() {
        Ok(cli) => run(cli).unwrap_or_else(|error| Outcome::failed(&error)),
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        // `--help` and `--version`, which clap prints.
        Err(answer) => {
            console::note_output(answer.print());
            match console::check_output() {
                Ok(()) => return ExitCode::SUCCESS,
                Err(error) => Outcome::failed(&error),
            }
        }
    };
    if let Err(error) = console::check_output()
        && !matches!(outcome.status, Status::Failed { .. })
    {
        outcome.status = Status::Failed { exit_code: 1 };
        outcome.reason = error.to_string();
    }
    outcome.publish().into()
}

fn run(cli: Cli) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(run_mode(cli));
    // After an interruption, git may still be at work on a thread that nobody waits for.
    repo::stop_git();
    runtime.shutdown_background();
    outcome
}

async fn run_mode(cli: Cli) -> Result<Outcome> {
    let Some(mode) = cli.mode else {
        return cli.turn.run().await;
    };
    match mode {
        Mode::Agent(mode) => mode.run().await,
        Mode::Plan(mode) => mode.run().await,
        Mode::Review(mode) => mode.run().await,
        Mode::Locate(mode) => mode.run().await,
        Mode::Sandbox(mode) => mode.run().await,
        Mode::Checks(mode) => mode.run().await,
        Mode::Dispatch(mode) => mode.run().await,
        Mode::Setup(mode) => mode.run(Cli::command).await,
        Mode::Action => Box::pin(run_mode(action::command_line()?)).await,
    }
}
