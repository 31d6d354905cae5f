//! A lock on a project's folder. A coder inherits it, so it tells whether the coder still runs, whoever started it.
//!
//! Windows has no such lock; there, only the dispatcher's own bookkeeping keeps two coders apart.

use std::fs::File;
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::store::is_acquired;

pub struct FolderLock(Option<File>);

impl FolderLock {
    pub fn try_take(folder: &Path) -> Result<Option<Self>> {
        let file = open(folder)?;
        let is_free = file
            .as_ref()
            .map_or(Ok(true), |file| is_acquired(file.try_lock()))?;
        Ok(is_free.then(|| Self(file)))
    }

    pub async fn take(folder: &Path) -> Result<Self> {
        let file = open(folder)?;
        let wait = move || {
            file.as_ref()
                .map(File::lock)
                .transpose()
                .map(|_| Self(file))
        };
        Ok(tokio::task::spawn_blocking(wait).await??)
    }

    /// Children that `spawn` starts hold the lock too. Only the runtime's one thread starts any, so no other does.
    pub fn pass_on<T>(&self, spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        #[cfg(unix)]
        let _inherited = self.0.as_ref().map(rustix::io::dup).transpose()?;
        spawn()
    }
}

/// Unlocking, unlike closing, also takes the lock from a daemon that a coder left behind.
impl Drop for FolderLock {
    fn drop(&mut self) {
        let _ = self.0.as_ref().map(File::unlock);
    }
}

fn open(folder: &Path) -> Result<Option<File>> {
    cfg!(unix)
        .then(|| File::open(folder))
        .transpose()
        .with_context(|| format!("cannot open {}", folder.display()))
}
