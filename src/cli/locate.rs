//! `skflow locate`.

use anyhow::{Result, bail};
use clap::Args;

use crate::github::runner::Outcome;

#[derive(Args)]
pub struct Locate {}

impl Locate {
    pub async fn run(self) -> Result<Outcome> {
        bail!("this command is not built yet")
    }
}
