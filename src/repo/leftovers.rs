//! Git's processes and temporary folders, listed so that none outlives skflow.
//!
//! Each is normally ended by the thread that started it. After a cancel nobody waits for that
//! thread, so [`stop_git`] does it instead.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tempfile::TempDir;

use crate::env;

struct Leftovers {
    is_stopped: bool,
    processes: Vec<u32>,
    folders: Vec<PathBuf>,
}

static LEFTOVERS: Mutex<Leftovers> = Mutex::new(Leftovers {
    is_stopped: false,
    processes: Vec::new(),
    folders: Vec::new(),
});

fn leftovers() -> MutexGuard<'static, Leftovers> {
    LEFTOVERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The list, to add to it. Whatever started after [`stop_git`] would be left behind.
fn open_list() -> io::Result<MutexGuard<'static, Leftovers>> {
    let list = leftovers();
    if list.is_stopped {
        return Err(io::Error::other("skflow is stopping"));
    }
    Ok(list)
}

/// Kills the git processes that are still at work, deletes their temporary folders, and lets no
/// new ones start. Call it when the work is over, however it ended.
pub fn stop_git() {
    let mut list = leftovers();
    list.is_stopped = true;
    for process in list.processes.drain(..) {
        kill(process);
    }
    for folder in list.folders.drain(..) {
        // A process that was just killed may still finish writing a file.
        for _ in 0..20 {
            if std::fs::remove_dir_all(&folder).is_ok() || !folder.exists() {
                break;
            }
            std::thread::sleep(Duration::from_millis(25));
        }
    }
}

#[cfg(unix)]
fn kill(process: u32) {
    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    let Some(id) = Pid::from_raw(process.cast_signed()) else {
        return;
    };
    // A fetch leads a group, which holds the helpers that talk to the server.
    if kill_process_group(id, Signal::KILL).is_err() {
        let _ = kill_process(id, Signal::KILL);
    }
}

/// Windows sends Ctrl-C to every process of the console, so git has heard it too.
#[cfg(not(unix))]
fn kill(_process: u32) {}

/// Keeps a process on the list until it is dropped.
pub struct Listed(u32);

pub fn spawn(command: &mut Command) -> io::Result<(Child, Listed)> {
    let mut list = open_list()?;
    let child = command.spawn()?;
    let id = child.id();
    list.processes.push(id);
    Ok((child, Listed(id)))
}

impl Drop for Listed {
    fn drop(&mut self) {
        leftovers().processes.retain(|id| *id != self.0);
    }
}

/// A temporary folder, which is deleted when this is dropped.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut list = open_list()?;
        let folder = TempDir::with_prefix_in("skflow-", env::temp_dir())?;
        list.folders.push(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // It stays on the list until it is gone, in case skflow ends in between.
        let _ = std::fs::remove_dir_all(self.path());
        leftovers().folders.retain(|folder| folder != self.path());
    }
}
