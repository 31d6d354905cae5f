//! Arguments, action inputs and events, turned into the call of one mode.

mod action;
mod checks;
mod dispatch;
mod setup;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::console;
use crate::github::runner::Outcome;

#[derive(Parser)]
#[command(version, about, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Cli {
    #[command(subcommand)]
    mode: Mode,
}

#[derive(Subcommand)]
enum Mode {
    #[command(flatten)]
    Checks(checks::Mode),
    #[command(flatten)]
    Dispatch(dispatch::Mode),
    #[command(flatten)]
    Setup(setup::Mode),
    /// Run the mode that the action's inputs describe
    #[command(hide = true)]
    Action,
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    console::start_logging();
    let outcome = run(cli).unwrap_or_else(|error| Outcome::failed(&error));
    outcome.publish().into()
}

fn run(cli: Cli) -> Result<Outcome> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(cli.run());
    // After an interruption, git may still be at work for a tool that nobody waits for.
    runtime.shutdown_background();
    outcome
}

impl Cli {
    async fn run(self) -> Result<Outcome> {
        match self.mode {
            Mode::Checks(mode) => mode.run().await,
            Mode::Dispatch(mode) => mode.run().await,
            Mode::Setup(mode) => mode.run().await,
            Mode::Action => Box::pin(action::command_line()?.run()).await,
        }
    }
}
