//! `skflow sandbox`.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use clap::Args;

use crate::checks::Check;
use crate::config::{AGENT_PATH, Folder, SandboxConfig, Settings};
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::process::{in_background, until_interrupted};
use crate::repo::{Overlay, Project};
use crate::sandbox::{self, Options};
use crate::text;

#[derive(Args)]
#[command(after_help = "Examples:\n  skflow sandbox\n  skflow sandbox 'npm test -- cart'")]
pub struct Sandbox {
    /// A script for bash, as one argument [default: `format` and `checks` of the settings]
    command: Option<String>,
}

/// A command, and what the log calls it.
struct Named {
    name: String,
    command: String,
}

impl Sandbox {
    pub async fn run(self) -> Result<Outcome> {
        // Settings come from the working copy, so that they can be tried before they are committed.
        let config = Settings::load(&Folder::current())?.agent.sandbox;
        let config = config.unwrap_or_default();
        let commands = match self.command {
            Some(command) => vec![Named {
                name: "Command".to_owned(),
                command,
            }],
            None => configured_commands(&config)?,
        };
        until_interrupted("the sandbox is deleted", run_on_head(config, commands)).await
    }
}

fn configured_commands(config: &SandboxConfig) -> Result<Vec<Named>> {
    let mut commands = Vec::new();
    for command in &config.format {
        commands.push(Named {
            name: "Format".to_owned(),
            command: command.clone(),
        });
    }
    for check in Check::parse_all(&config.checks)? {
        commands.push(Named {
            name: check.name,
            command: check.command,
        });
    }
    if commands.is_empty() {
        return Err(invalid!(
            "{AGENT_PATH} has no sandbox.checks; add some, or name a command to run"
        ));
    }
    Ok(commands)
}

async fn run_on_head(config: SandboxConfig, commands: Vec<Named>) -> Result<Outcome> {
    let Some(head) = in_background(Project::checked_out).await? else {
        return Err(invalid!("this is no git repository with a commit"));
    };
    let options = Options {
        config,
        deadline: None,
        prints: true,
    };
    let sandbox = sandbox::Sandbox::get(options)
        .await
        .context("there is no sandbox, so nothing was run")?;
    sandbox.set_up(&head).await?;

    let files = Arc::new(Overlay::new(head));
    let mut failures = Vec::new();
    for Named { name, command } in &commands {
        tracing::info!("{name}: {}", text::one_line(command));
        let (ran, changes) = sandbox.run(&files, command).await?;
        if !changes.paths.is_empty() {
            let paths: Vec<&str> = changes.paths.keys().map(String::as_str).collect();
            let paths = text::one_line(&paths.join(", "));
            tracing::info!("changed in the sandbox only: {}", text::cut(&paths, 500));
        }
        if ran.end.is_success() {
            tracing::info!("{name} passed in {:.1} s", ran.took.as_secs_f64());
        } else {
            failures.push(format!("{name} {}", ran.end));
        }
    }
    if failures.is_empty() {
        Ok(Outcome::done(""))
    } else {
        Ok(Outcome::failed(&anyhow!(failures.join("; "))))
    }
}
