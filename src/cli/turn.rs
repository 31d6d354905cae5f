//! `skflow --check`, and one model turn: the command lines of `run_agent.mjs`.

use std::path::{Path, PathBuf};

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
        let inputs = Inputs {
            files: &files,
            settings: self.settings(&files)?,
            provider: self.provider.as_deref(),
            state: self.state,
            template: open(self.template.as_deref())?,
            schema: open(self.schema.as_deref())?,
        };
        let context: Option<Context> = match &self.context {
            Some(path) => Some(Document::open(path, EVENT_LIMIT)?.json()?),
            None => None,
        };
        let (result, outcome) = if self.check {
            kit::preflight(inputs, self.live).await?
        } else if let Some(context) = context {
            kit::one_turn(inputs, &context).await?
        } else {
            return Err(invalid!(
                "one turn needs --context FILE; for a preflight, add --check"
            ));
        };
        // Printed first, so that an answer outlives a path that cannot be written.
        let text = format!("{result:#}\n");
        console::print(&text);
        write_result(&self.out, &text)?;
        Ok(outcome)
    }

    fn settings(&self, files: &Folder) -> Result<Settings> {
        let Some(config) = &self.config else {
            return Settings::load(files);
        };
        let agent = Document::open(config, FILE_LIMIT)?;
        let beside = config.with_file_name("cody.json");
        let mut cody = None;
        if beside.exists() {
            cody = Some(Document::open(&beside, FILE_LIMIT)?);
        }
        Settings::parse(Some(&agent), cody.as_ref())
    }
}

fn open(path: Option<&Path>) -> Result<Option<Document>> {
    match path {
        Some(path) => Ok(Some(Document::open(path, FILE_LIMIT)?)),
        None => Ok(None),
    }
}
