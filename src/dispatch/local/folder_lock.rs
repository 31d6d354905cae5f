//! A lock on a project's folder. A coder inherits it, so it tells whether the coder still runs,
//! whoever started it.
//!
//! The folder itself gets an exclusive lock, and each folder around it a shared one. So a coder in
//! `mono` keeps out one in `mono/api`, and the reverse, while those in `mono/api` and `mono/web`
//! can work at once.
//!
//! Windows has no such lock; there, only the dispatcher's own bookkeeping keeps two coders apart.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::store::is_acquired;
use crate::process;

/// Tells a coder's own dispatcher which folder is locked on its behalf.
pub const FOLDER_VARIABLE: &str = "SKFLOW_LOCKED_FOLDER";

#[derive(Default)]
pub struct FolderLock {
    /// Outermost first. Everybody locks in that order, so no two wait for each other.
    around: Vec<File>,
    own: Option<File>,
}

impl FolderLock {
    pub fn try_take(folder: &Path) -> Result<Option<Self>> {
        let lock = Self::open(folder)?;
        for outer in &lock.around {
            // An outer folder that cannot be locked has no coder in it either.
            if let Err(TryLockError::WouldBlock) = outer.try_lock_shared() {
                return Ok(None);
            }
        }
        if let Some(own) = &lock.own
            && !is_acquired(own.try_lock())?
        {
            return Ok(None);
        }
        Ok(Some(lock))
    }

    pub async fn take(folder: &Path) -> Result<Self> {
        let lock = Self::open(folder)?;
        process::in_background(move || {
            for outer in &lock.around {
                let _ = outer.lock_shared();
            }
            if let Some(own) = &lock.own {
                own.lock()?;
            }
            Ok(lock)
        })
        .await
    }

    fn open(folder: &Path) -> Result<Self> {
        if !cfg!(unix) {
            return Ok(Self::default());
        }
        let locked_by_caller = std::env::var_os(FOLDER_VARIABLE);
        let mut around = Vec::new();
        for outer in folder.ancestors().skip(1) {
            // A coder that dispatches parts of its own project would otherwise wait for itself.
            if locked_by_caller.as_deref() == Some(outer.as_os_str()) {
                break;
            }
            if let Ok(file) = File::open(outer) {
                around.push(file);
            }
        }
        around.reverse();
        let own =
            File::open(folder).with_context(|| format!("cannot open {}", folder.display()))?;
        Ok(Self {
            around,
            own: Some(own),
        })
    }

    fn files(&self) -> impl Iterator<Item = &File> {
        self.around.iter().chain(&self.own)
    }

    /// Lets the child that `spawn` starts hold the lock too, through copies of the descriptors that
    /// stay open across `exec`. No other child gets them, since only the runtime's one thread
    /// starts any.
    pub fn pass_on<T>(&self, spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        #[cfg(unix)]
        let _inherited: Vec<_> = self
            .files()
            .map(rustix::io::dup)
            .collect::<Result<_, _>>()?;
        spawn()
    }
}

/// Unlocking, unlike closing, also takes the lock from a daemon that a coder left behind.
impl Drop for FolderLock {
    fn drop(&mut self) {
        for file in self.files() {
            let _ = file.unlock();
        }
    }
}
