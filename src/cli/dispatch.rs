use anyhow::{Result, bail};
use clap::Subcommand;

use crate::github::runner::Outcome;

#[derive(Subcommand)]
pub enum Mode {
    Dispatch,
}

impl Mode {
    pub async fn run(self) -> Result<Outcome> {
        bail!("not built yet")
    }
}

/// `/agent dispatch`, arriving at `skflow agent`. Nothing about the actor or the issue has been checked yet.
pub async fn on_comment(
    _github: &crate::github::GitHub,
    _project: &crate::repo::Project,
    _settings: &crate::config::Settings,
    _issue: &crate::github::IssueRef,
    _trigger: &crate::github::trigger::Trigger,
) -> Result<Outcome> {
    bail!("not built yet")
}

/// For `skflow visualize`: the waves of a dispatch order, or `None` if the document is no order.
pub fn order_waves(_document: &crate::config::Document) -> Result<Option<Vec<crate::graph::Wave>>> {
    Ok(None)
}
