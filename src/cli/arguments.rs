//! The command line: each mode, and the arguments of one turn, which needs no subcommand.

use clap::{Parser, Subcommand};

use super::{agent, checks, dispatch, locate, plan, review, sandbox, setup, turn};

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
    pub mode: Option<Mode>,
    #[command(flatten)]
    pub turn: turn::Turn,
}

#[derive(Subcommand)]
pub enum Mode {
    /// Handle one GitHub event: understand, plan, answer or code
    Agent(agent::Agent),
    #[command(flatten)]
    Plan(plan::Mode),
    /// Review the commits that are checked out, before they are pushed
    Review(review::Review),
    /// Rank this repository's files for an issue, without a model
    Locate(locate::Locate),
    /// Run the sandbox's setup and then a command, or the checks, as the agent would
    Sandbox(sandbox::Sandbox),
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
