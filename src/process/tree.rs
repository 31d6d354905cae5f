//! A command that runs under a time limit, and ends together with everything it started.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use super::tag::{self, kill_tagged, new_tag};

/// How long a process has to stop when it is asked to.
#[cfg(unix)]
const GRACE: Duration = Duration::from_secs(2);
/// How long a killed process may take to go.
const DYING: Duration = Duration::from_secs(1);

/// How long output may keep coming after a tree was ended. Only a process that got away holds its
/// pipe open.
pub const LAST_OUTPUT: Duration = Duration::from_secs(2);

/// Those of a workflow's own bash steps, so that `tests | tee log` fails when the tests do. The
/// script follows.
pub const BASH_OPTIONS: [&str; 6] = ["--noprofile", "--norc", "-eo", "pipefail", "-c", "--"];

/// A script for bash, without standard input.
pub fn bash(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(BASH_OPTIONS);
    command.arg(script).stdin(Stdio::null());
    // Given a PATH of its own, Windows searches it first, and finds Git's bash rather than the
    // launcher of WSL.
    if let Some(path) = std::env::var_os("PATH") {
        command.env("PATH", path);
    }
    command
}

pub struct Tree {
    child: Box<dyn ChildWrapper>,
    tag: String,
    is_contained: bool,
    is_over: bool,
}

/// Why [`Tree::finish`] ended a tree.
pub enum Ending<Stop> {
    /// Its first process did.
    Exited(ExitStatus),
    TimedOut,
    Stopped(Stop),
}

impl Tree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_tagged(command, new_tag())
    }

    /// For a caller that writes the tag down before the tree exists.
    pub fn spawn_tagged(mut command: Command, tag: String) -> io::Result<Self> {
        tag::put_on(&mut command, &tag);
        let mut command = CommandWrap::from(command);
        // A mere group would keep the terminal, and be stopped for good when it reads from it.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        Ok(Self {
            child: command.spawn()?,
            tag,
            is_contained: false,
            is_over: false,
        })
    }

    /// For a tree that leaves nothing to kill once its first process has exited, which saves
    /// looking through all processes. Until then, dropping it kills it.
    #[cfg(target_os = "linux")]
    pub fn contained(mut self) -> Self {
        self.is_contained = true;
        self
    }

    /// The first process, for its pipes and its id.
    pub fn child(&mut self) -> &mut dyn ChildWrapper {
        self.child.as_mut()
    }

    /// Waits for the first process, the time limit or `stop`, and then ends whatever is left.
    pub async fn finish<Stop>(
        mut self,
        limit: Duration,
        stop: impl Future<Output = Stop>,
    ) -> io::Result<Ending<Stop>> {
        let ending = tokio::select! {
            biased;
            status = self.wait() => status.map(Ending::Exited),
            cause = stop => Ok(Ending::Stopped(cause)),
            () = sleep(limit) => Ok(Ending::TimedOut),
        };
        if self.is_contained && matches!(ending, Ok(Ending::Exited(_))) {
            self.is_over = true;
        } else {
            self.end().await;
        }
        ending
    }

    /// Waits for the first process only. What it left in the background runs on until
    /// [`Self::end`].
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks the tree to stop, gives its first process a moment, then kills whatever is left.
    pub async fn end(&mut self) {
        // Signalling fails when nothing is left, which is the goal.
        #[cfg(unix)]
        if let Ok(()) = self.child.signal(rustix::process::Signal::TERM.as_raw()) {
            let _ = timeout(GRACE, self.wait()).await;
        }
        let _ = self.child.start_kill();
        kill_tagged(&self.tag);
        self.is_over = true;
        let _ = timeout(DYING, self.wait()).await;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.is_contained && !self.is_over {
            let _ = self.child.start_kill();
            kill_tagged(&self.tag);
        }
    }
}

/// Kills a tree that another process started. Ids are reused, so its group serves only where tags
/// cannot be seen.
pub fn kill_orphans(tag: &str, first_process: Option<u32>) {
    kill_tagged(tag);
    #[cfg(all(unix, not(target_os = "linux")))]
    if let Some(id) = first_process
        && let Some(group) = id.try_into().ok().and_then(rustix::process::Pid::from_raw)
    {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(not(all(unix, not(target_os = "linux"))))]
    let _ = first_process;
}
