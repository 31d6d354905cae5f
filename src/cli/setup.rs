//! `skflow init` and `skflow completions`.

use anyhow::Result;
use clap::{Args, Subcommand};
use clap_complete::Shell;

use crate::config::Via;
use crate::github::runner::Outcome;
use crate::{console, init};

#[derive(Subcommand)]
pub enum Mode {
    /// Write the workflows for this repository, and list the secrets and settings that they need
    #[command(
        after_help = "Examples:\n  skflow init\n  skflow init --migrate --dry-run\n  \
                            skflow init --update | git apply\n  \
                            GITHUB_TOKEN=$(gh auth token) skflow init --labels"
    )]
    Init(Init),
    /// Print a completion script for a shell
    #[command(after_help = "Examples:\n  source <(skflow completions bash)\n  \
                            skflow completions fish > ~/.config/fish/completions/skflow.fish")]
    Completions {
        /// The shell to complete in
        shell: Shell,
    },
}

#[derive(Args)]
pub struct Init {
    /// Replace the workflows of run_agent.mjs, keeping copies, and update its retired models
    #[arg(long)]
    migrate: bool,
    /// Create the labels on GitHub; needs GITHUB_TOKEN
    #[arg(long)]
    labels: bool,
    /// Add the workflow for dispatch across repositories
    #[arg(long)]
    dispatch: bool,
    /// Add the dev checks' workflows even if pull requests already have CI
    #[arg(long)]
    dev_checks: bool,
    /// Let the agent write as a GitHub App, whose commits start CI without approval
    #[arg(long)]
    app: bool,
    /// Reach the model without a stored key: by the job's OIDC token, or through a cloud
    #[arg(long, value_name = "NAME")]
    via: Option<Via>,
    /// The provider that --via is for: claude, codex or gemini
    #[arg(long, value_name = "NAME", default_value = "claude", requires = "via")]
    provider: String,
    /// Print a patch that brings skflow's files here up to date, and change nothing
    #[arg(long, conflicts_with_all = ["migrate", "labels", "dispatch", "dev_checks"])]
    update: bool,
    /// Print what would be done, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Mode {
    /// `command_line` describes every mode, for completions.
    pub async fn run(self, command_line: fn() -> clap::Command) -> Result<Outcome> {
        match self {
            Self::Init(init) => init.run().await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut command_line(), "skflow", &mut script);
                console::print(&String::from_utf8(script)?);
                Ok(Outcome::done(""))
            }
        }
    }
}

impl Init {
    async fn run(self) -> Result<Outcome> {
        let login = match self.via {
            Some(via) => Some(init::Login::new(via, &self.provider)?),
            None => None,
        };
        if self.update {
            return init::print_update(self.app, login).await;
        }
        let options = init::Options {
            migrate: self.migrate,
            labels: self.labels,
            dispatch: self.dispatch,
            dev_checks: self.dev_checks,
            app: self.app,
            login,
            dry_run: self.dry_run,
        };
        init::run(options).await
    }
}
