use anyhow::{Result, bail};
use clap::Subcommand;

use crate::github::runner::Outcome;

#[derive(Subcommand)]
pub enum Mode {
    Init,
}

impl Mode {
    pub async fn run(self) -> Result<Outcome> {
        bail!("not built yet")
    }
}
