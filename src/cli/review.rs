//! `skflow review`.

use anyhow::Result;
use clap::Args;

use super::format::Format;
use crate::agent::prompt::{self, Discussion};
use crate::brief::{self, Briefing, Focus, data};
use crate::config::{Folder, Settings, Step};
use crate::console;
use crate::github::runner::Outcome;
use crate::model::Charge;
use crate::process::{in_background, until_interrupted};
use crate::review::{self, LocalBranch, Request, terminal};

#[derive(Args)]
#[command(after_help = "Examples:
  skflow review
  skflow review HEAD~3 --focus 'the locking' --format json")]
pub struct Review {
    /// The branch that the commits would be merged into [default: origin/HEAD, main or master]
    base: Option<String>,
    /// What to look at first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    focus: Option<String>,
    /// Use this provider, whatever cody.json says
    #[arg(long)]
    provider: Option<String>,
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
}

impl Review {
    pub async fn run(self) -> Result<Outcome> {
        until_interrupted("no review was made", self.review()).await
    }

    async fn review(&self) -> Result<Outcome> {
        let files = Folder::current();
        let settings = Settings::load(&files)?;
        let limits = &settings.agent.context;
        let template = prompt::template(prompt::template_document(&files, Step::Review)?)?;
        let (branch, briefing) = {
            let base = self.base.clone();
            let limit = limits.max_diff_chars;
            in_background(move || read_clone(&files, base.as_deref(), limit)).await?
        };
        if branch.has_uncommitted_changes {
            tracing::warn!("changes that are not committed are not reviewed");
        }
        let candidates = brief::choose(&settings, Step::Review, self.provider.as_deref())?;

        let discussion = Discussion {
            name: String::new(),
            is_pull_request: true,
            title: &format!("The commits since {}", branch.base_name),
            body: &branch.messages,
            url: "",
            author: "",
            byline: "",
            thread: Vec::new(),
        };
        let mut purpose = vec![data(discussion.title, &discussion.shown_body(limits))];
        if let Some(focus) = &self.focus {
            purpose.push(prompt::request("the maintainer", focus));
        }
        let provider = &candidates.first().name;
        let request = Request {
            instructions: discussion.instructions(&template, Step::Review, provider, limits)?,
            diff: branch.diff,
            head: branch.head,
            trusted: Some(branch.base),
            briefing: &briefing,
            purpose,
            focus: self.focus.as_deref().unwrap_or_default(),
            earlier: &[],
        };
        let meter = brief::meter(&settings, Charge::default());
        let (draft, answered) = review::ask(request, &candidates, &settings, &meter).await?;
        if let Some(by) = answered {
            tracing::info!("{} ({}) used {}", by.provider, by.model, meter.used());
        }

        // A terminal has room for all.
        let review = review::Review::of(&draft, &[], usize::MAX);
        console::print(&match self.format {
            Format::Text => terminal::text(&review),
            Format::Json => format!("{:#}", terminal::json(&review)),
        });
        Ok(Outcome::done("").outputs(meter.used().outputs()))
    }
}

/// It runs git, and so blocks.
fn read_clone(files: &Folder, base: Option<&str>, limit: usize) -> Result<(LocalBranch, Briefing)> {
    let branch = LocalBranch::read(base, limit)?;
    let focus = Focus {
        commit: branch.head.clone(),
        what: "the last of the commits under review".to_owned(),
        topic: None,
    };
    let briefing = Briefing::new(files, Some(branch.base.clone()), Some(&focus));
    Ok((branch, briefing))
}
