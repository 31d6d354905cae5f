//! A lock on a project's folder. A coder inherits it, so it tells whether the coder still runs,
//! whoever started it.
//!
//! The folder itself is locked alone, and each folder around it is locked shared. So a coder in
//! `mono` keeps out one in `mono/api`, and the reverse, while `mono/api` and `mono/web` do not
//! meet.
//!
//! Windows has no such lock; there, only the dispatcher's own bookkeeping keeps two coders apart.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

use super::store::is_acquired;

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
        match &lock.own {
            Some(own) if !is_acquired(own.try_lock())? => Ok(None),
            _ => Ok(Some(lock)),
        }
    }

    pub async fn take(folder: &Path) -> Result<Self> {
        let lock = Self::open(folder)?;
        crate::process::in_background(move || {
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
        // A coder that dispatches parts of its own project would otherwise wait for itself.
        let callers = std::env::var_os(FOLDER_VARIABLE);
        let mut around: Vec<File> = folder
            .ancestors()
            .skip(1)
            .take_while(|outer| Some(outer.as_os_str()) != callers.as_deref())
            .filter_map(|outer| File::open(outer).ok())
            .collect();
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

    /// Children that `spawn` starts hold the lock too. Only the runtime's one thread starts any, so
    /// no other does.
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
