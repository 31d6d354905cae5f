//! `skflow locate`.

use std::io::{self, Read};
use std::num::NonZero;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::format::Format;
use crate::console;
use crate::error::invalid;
use crate::github::runner::Outcome;
use crate::locate::Query;
use crate::markdown::visible;
use crate::process::{in_background, until_interrupted};
use crate::repo::{Overlay, Project};
use crate::text::{decode, one_line};
use crate::tools::finding::{self, Ranked, Ranking, USUAL_LENGTH};

/// Only the start of a text counts, so no more of standard input is kept.
const INPUT_LIMIT: u64 = 1 << 18;

#[derive(Args)]
#[command(after_help = "Examples:
  skflow locate 'The total is wrong for an empty cart'
  skflow locate - --commit v1.2.0 --format json < issue.md")]
pub struct Locate {
    /// The issue, with its title as the first line, or - for standard input
    text: String,
    /// Rank the files of this commit, branch or tag [default: HEAD]
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// List at most this many files [default: 10]
    #[arg(long, value_name = "N")]
    limit: Option<NonZero<usize>>,
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Text)]
    format: Format,
}

impl Locate {
    pub async fn run(self) -> Result<Outcome> {
        let format = self.format;
        let ranking = in_background(move || self.rank());
        let ranking = until_interrupted("nothing was ranked", ranking).await?;
        if let Some(shortfall) = &ranking.shortfall {
            tracing::warn!("{shortfall}");
        }
        match format {
            Format::Json => {
                let files: Value = ranking.files.iter().map(as_json).collect();
                console::print(&format!("{:#}", json!({ "files": files })));
            }
            Format::Text if ranking.files.is_empty() => {
                tracing::info!("no file has anything in common with this text");
            }
            Format::Text => console::print(&ranking.files.iter().map(as_line).collect::<String>()),
        }
        Ok(Outcome::done(""))
    }

    fn rank(self) -> Result<Ranking> {
        let text = match self.text.as_str() {
            "-" => read_input().map_err(|error| invalid!("cannot read standard input: {error}"))?,
            _ => self.text,
        };
        let Some(commit) = Project::offline(self.commit.as_deref())? else {
            return Ok(Ranking::default());
        };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (title, body) = finding::title_and_body(&text);
        let query = Query::new(title, &visible(body));
        let length = self.limit.map_or(USUAL_LENGTH, NonZero::get);
        Ok(finding::find(
            &Arc::new(Overlay::new(commit)),
            query,
            length,
        )?)
    }
}

fn read_input() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(INPUT_LIMIT).read_to_end(&mut bytes)?;
    // The program that writes a long issue would fail if its pipe were closed.
    io::copy(&mut io::stdin().take(1 << 30), &mut io::sink())?;
    Ok(decode(&bytes).0.into_owned())
}

fn as_json(file: &Ranked) -> Value {
    let lines = file
        .read
        .as_ref()
        .map_or(1..=1, |read| read.best_lines.clone());
    json!({
        "path": file.path,
        "score": (f64::from(file.score) * 100.0).round() / 100.0,
        "start_line": lines.start(),
        "end_line": lines.end(),
    })
}

fn as_line(file: &Ranked) -> String {
    let mut line = format!("{:5.2}  {}", file.score, one_line(&file.path));
    if let Some(read) = &file.read {
        line += &format!(":{}-{}", read.best_lines.start(), read.best_lines.end());
    }
    line + "\n"
}
