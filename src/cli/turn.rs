//! `skflow --check`, and one model turn: the command lines of `run_agent.mjs`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::config::{Document, EVENT_LIMIT, FILE_LIMIT, Folder, Settings, State};
use crate::console;
use crate::error::invalid;
use crate::files::write_result;
use crate::github::runner::Outcome;
use crate::kit::{self, Context, Inputs};

#[derive(Args)]
#[command(next_help_heading = "Preflight, and one turn")]
pub struct Turn {
    /// Check the files and the keys, without making a request
    #[arg(long)]
    check: bool,
    /// With --check: also prove each key, model name and the token, spending no tokens
    #[arg(long, requires = "check")]
    live: bool,
    /// The configuration; a cody.json beside it is read too [default: .github/ai/agent.config.json]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// codex, claude, gemini, local, offline, or one from the configuration
    #[arg(long)]
    provider: Option<String>,
    /// UNDERSTANDING, PLANNING or READY_TO_CODE [default: by the context's labels]
    #[arg(long)]
    state: Option<State>,
    /// The prompt's template [default: .github/ai/prompts/STATE.md]
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// The contract [default: .github/ai/schema/agent_contract.schema.json]
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    /// The issue and its comments, as JSON
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// Where the report or the contract is written
    #[arg(long, value_name = "FILE", default_value = "ai_result.json")]
    out: PathBuf,
}

impl Turn {
    pub async fn run(self) -> Result<Outcome> {
        let files = Folder::current();
        let open = |path: &Option<PathBuf>, limit| {
            path.as_ref()
                .map(|path| Document::open(path, limit))
                .transpose()
        };
        let settings = match open(&self.config, FILE_LIMIT)? {
            Some(agent) => {
                let beside = self
                    .config
                    .as_ref()
                    .map(|path| path.with_file_name("cody.json"))
                    .filter(|path| path.exists());
                Settings::parse(Some(&agent), open(&beside, FILE_LIMIT)?.as_ref())?
            }
            None => Settings::load(&files)?,
        };
        let (template, schema) = (
            open(&self.template, FILE_LIMIT)?,
            open(&self.schema, FILE_LIMIT)?,
        );
        let context: Option<Context> = open(&self.context, EVENT_LIMIT)?
            .map(|document| document.json())
            .transpose()?;
        let inputs = Inputs {
            files: &files,
            settings,
            provider: self.provider.as_deref(),
            state: self.state,
            template,
            schema,
        };
        let (result, outcome) = match context {
            _ if self.check => kit::preflight(inputs, self.live).await?,
            Some(context) => kit::one_turn(inputs, &context).await?,
            None => {
                return Err(invalid!(
                    "one turn needs --context FILE; for a preflight, add --check"
                ));
            }
        };
        // Printed first, so that an answer outlives a path that cannot be written.
        let text = format!("{result:#}\n");
        console::print(&text);
        write_result(&self.out, &text).map(|()| outcome)
    }
}
