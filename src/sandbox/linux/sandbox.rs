//! One job's sandbox: its set-up, and the commands that follow.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, ensure};

use super::bubblewrap::{Bubblewrap, Script};
use super::copy::WorkingCopy;
use super::environment::{Environment, TRACKED};
use super::variables::Network;
use super::{install, output};
use crate::process::in_background;
use crate::repo::{Commit, Overlay};
use crate::sandbox::{Changes, End, Options, Ran, SetupFailed};

/// Dropping it ends its command, and deletes all that was written in it.
pub struct Sandbox {
    options: Options,
    bubblewrap: Bubblewrap,
    copy: Arc<Mutex<WorkingCopy>>,
    /// What was last checked out.
    head: Mutex<Option<Arc<Overlay>>>,
    environment: Environment,
}

impl Sandbox {
    /// An empty sandbox that has passed its probe, or why none can be had.
    pub async fn get(options: Options) -> Result<Self> {
        let read_only = options.config.read_only.clone();
        let environment = in_background(move || Environment::new(&read_only)).await?;
        let bubblewrap = install::working_bubblewrap(&environment, &options).await?;
        Ok(Self {
            options,
            bubblewrap,
            copy: Arc::new(Mutex::new(WorkingCopy::new(environment.work()))),
            head: Mutex::default(),
            environment,
        })
    }

    /// Runs `setup`, with the network, on the files of a trusted commit. It must come first.
    pub async fn set_up(&self, commit: &Arc<Commit>) -> Result<()> {
        let is_unused = self.with_copy(|copy| Ok(copy.is_unused())).await?;
        ensure!(is_unused, "setup must be the first thing in a sandbox");
        self.check_out(&Arc::new(Overlay::new(commit.clone())))
            .await?;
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

    /// Makes `files` the `HEAD` of the copy's own repository, as a checkout in CI would have them.
    /// That repository is only for the commands: skflow never reads it.
    pub async fn check_out(&self, files: &Arc<Overlay>) -> Result<()> {
        if let Some(head) = &*self.head()
            && head.differences(files).is_empty()
        {
            return Ok(());
        }
        // If this fails midway, the next call must start again.
        *self.head() = None;
        let shown = files.clone();
        let list = self.environment.outside(TRACKED);
        self.with_copy(move |copy| {
            copy.show(&shown)?;
            Ok(std::fs::write(list, copy.tracked_paths())?)
        })
        .await
        .context("cannot write the working copy")?;
        // With the threshold, all files go into one pack and not into a file each.
        let script = format!(
            "git init --quiet --template= --initial-branch=main 2>/dev/null
             git ls-files --deleted -z | git update-index --force-remove -z --stdin
             git -c core.bigFileThreshold=1 -c core.compression=0 \
                 update-index --add --replace -z --stdin <{TRACKED}
             git commit --quiet --no-verify --allow-empty --message='The files at hand'"
        );
        let ran = self.start(&script, Network::Loopback).await?;
        if let End::Exited(1..) = ran.end {
            let reason = output::last_words(&ran);
            tracing::warn!("the sandbox's git repository is out of date: {reason}");
        }
        *self.head() = Some(files.clone());
        Ok(())
    }

    fn head(&self) -> MutexGuard<'_, Option<Arc<Overlay>>> {
        self.head.lock().unwrap_or_else(PoisonError::into_inner)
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
        let script = Script {
            text: script,
            network,
        };
        self.bubblewrap
            .run(&self.environment, script, &self.options)
            .await
    }

    async fn with_copy<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut WorkingCopy) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let copy = self.copy.clone();
        in_background(move || work(&mut copy.lock().unwrap_or_else(PoisonError::into_inner))).await
    }
}
