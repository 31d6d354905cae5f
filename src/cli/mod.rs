//! Arguments, action inputs and events, turned into the call of one mode.

mod action;
mod agent;
mod checks;
mod dispatch;
mod plan;
mod setup;
mod turn;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::console;
use crate::github::runner::Outcome;

#[derive(Parser)]
#[command(
    version,
    about,
    args_conflicts_with_subcommands = true,
    arg_required_else_help = true
)]
#[command(after_help = "Examples:
  skflow init
  skflow agent --event examples/event.json --provider offline --dry-run
  skflow --check --live
  skflow --provider claude --state PLANNING --context examples/context.json")]
pub struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,
    #[command(flatten)]
    turn: turn::Turn,
}

#[derive(Subcommand)]
enum Mode {
    /// Handle one GitHub event: understand, plan, answer or code
    Agent(agent::Agent),
    #[command(flatten)]
    Plan(plan::Mode),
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
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(cli.run());
    // After an interruption, git may still be at work for a tool that nobody waits for.
    runtime.shutdown_background();
    outcome
}

impl Cli {
    async fn run(self) -> Result<Outcome> {
        let Some(mode) = self.mode else {
            return self.turn.run().await;
        };
        match mode {
            Mode::Agent(mode) => mode.run().await,
            Mode::Plan(mode) => mode.run().await,
            Mode::Checks(mode) => mode.run().await,
            Mode::Dispatch(mode) => mode.run().await,
            Mode::Setup(mode) => mode.run().await,
            Mode::Action => Box::pin(action::command_line()?.run()).await,
        }
    }
}
