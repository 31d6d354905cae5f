//! The sandbox on systems other than Linux: there is none.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Changes, Options, Ran};
use crate::repo::{Commit, Overlay};

pub enum Sandbox {}

impl Sandbox {
    pub async fn get(_: Options) -> Result<Self> {
        bail!(
            "the sandbox needs Linux, and this is {}",
            std::env::consts::OS
        )
    }

    pub async fn set_up(&self, _: &Arc<Commit>) -> Result<()> {
        match *self {}
    }

    pub async fn check_out(&self, _: &Arc<Overlay>) -> Result<()> {
        match *self {}
    }

    pub async fn run(&self, _: &Arc<Overlay>, _: &str) -> Result<(Ran, Changes)> {
        match *self {}
    }
}
