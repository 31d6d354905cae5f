//! One job's sandbox: its set-up, and the commands that follow.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use super::bubblewrap::{Bubblewrap, Job};
use super::copy::WorkingCopy;
use super::install;
use super::room::{Room, TRACKED};
use super::variables::Network;
use crate::process::in_background;
use crate::repo::{Commit, Overlay};
use crate::sandbox::{Changes, Options, Ran, SetupFailed};

/// Dropping it ends its command, and deletes all that was written in it.
pub struct Sandbox {
    options: Options,
    bubblewrap: Bubblewrap,
    copy: Arc<Mutex<WorkingCopy>>,
    room: Room,
}

impl Sandbox {
    /// An empty sandbox that has passed its probe, or why none can be had.
    pub async fn get(options: Options) -> Result<Self> {
        let read_only = options.config.read_only.clone();
        let room = in_background(move || Room::new(&read_only)).await?;
        let bubblewrap = install::working_bubblewrap(&room, &options).await?;
        Ok(Self {
            options,
            bubblewrap,
            copy: Arc::new(Mutex::new(WorkingCopy::new(room.work()))),
            room,
        })
    }

    /// Runs `setup`, with the network, on the files of a trusted commit. It must come first.
    pub async fn set_up(&self, commit: &Arc<Commit>) -> Result<()> {
        let is_unused = self.with_copy(|copy| Ok(copy.base().is_none())).await?;
        ensure!(is_unused, "setup must be the first thing in a sandbox");
        self.check_out(commit).await?;
        for command in &self.options.config.setup {
            tracing::info!("setup: {command}");
            let ran = self.start(command, Network::Host).await?;
            if !ran.end.is_success() {
                let command = command.clone();
                return Err(SetupFailed { command, ran }.into());
            }
        }
        self.with_copy(WorkingCopy::keep_new_files).await
    }

    /// Makes the files of `commit` the `HEAD` of the copy's own repository, which many tools need.
    /// That repository is only for the commands: skflow never reads it.
    pub async fn check_out(&self, commit: &Arc<Commit>) -> Result<()> {
        let base = self.with_copy(|copy| Ok(copy.base())).await?;
        if base.is_some_and(|base| base == commit.id) {
            return Ok(());
        }
        let files = Arc::new(Overlay::new(commit.clone()));
        let list = self.room.outside(TRACKED);
        self.with_copy(move |copy| {
            copy.show(&files)?;
            Ok(std::fs::write(list, copy.tracked_paths())?)
        })
        .await?;
        // With the threshold, all files go into one pack and not into a file each.
        let script = format!(
            "git init --quiet --template= --initial-branch=main
             git read-tree --empty
             git -c core.bigFileThreshold=1 -c core.compression=0 \
                 update-index --add -z --stdin <{TRACKED}
             git commit --quiet --no-verify --allow-empty --message='Start of this work'"
        );
        let ran = self.start(&script, Network::Loopback).await?;
        if !ran.end.is_success() {
            tracing::warn!("commands will find no git repository: git {}", ran.end);
        }
        Ok(())
    }

    /// Runs a script for bash on exactly these tracked files, without a network. An error means
    /// that the sandbox has failed, and says nothing of the script.
    pub async fn run(&self, files: &Arc<Overlay>, script: &str) -> Result<(Ran, Changes)> {
        let files = files.clone();
        self.with_copy(move |copy| copy.show(&files))
            .await
            .context("cannot write the working copy")?;
        let ran = self.start(script, Network::Loopback).await?;
        let changes = self.with_copy(WorkingCopy::changes).await;
        Ok((ran, changes.context("cannot read the working copy")?))
    }

    async fn start(&self, script: &str, network: Network) -> Result<Ran> {
        let job = Job { script, network };
        self.bubblewrap.run(&self.room, job, &self.options).await
    }

    async fn with_copy<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut WorkingCopy) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let copy = self.copy.clone();
        in_background(move || work(&mut copy.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}
