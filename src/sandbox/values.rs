//! What goes into a sandbox, and what comes out of it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::config::SandboxConfig;
use crate::env;
use crate::repo::Mode;

#[derive(Clone)]
pub struct Options {
    pub config: SandboxConfig,
    /// When the job's time is over. No command runs past it.
    pub deadline: Option<Instant>,
    /// Whether output is also printed as it comes.
    pub prints: bool,
}

impl Options {
    /// How long the next command may take, and how it has ended if it takes longer.
    pub(super) fn time_limit(&self) -> (Duration, End) {
        let own = self.config.timeout();
        if let Some(deadline) = self.deadline {
            let left = deadline.saturating_duration_since(Instant::now());
            if left < own {
                return (left, End::OutOfTime);
            }
        }
        (own, End::TimedOut(own))
    }
}

/// Only there does skflow install bubblewrap, since that machine is thrown away after the job.
pub fn is_hosted_runner() -> bool {
    env::var("RUNNER_ENVIRONMENT").as_deref() == Some("github-hosted")
}

/// A command that was started, and is over.
#[derive(Debug)]
pub struct Ran {
    pub end: End,
    /// Standard output and standard error together, without secrets. The middle of a long one is
    /// left out.
    pub output: Vec<u8>,
    pub took: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// A signal counts as 128 plus its number, as in a shell.
    Exited(u8),
    TimedOut(Duration),
    /// The job's time ended before the command's own.
    OutOfTime,
    /// It used too much of something, and this says of what.
    Stopped(&'static str),
}

impl End {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// What follows "the command".
impl fmt::Display for End {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(code) => write!(formatter, "exited with code {code}"),
            Self::TimedOut(limit) => write!(
                formatter,
                "timed out after {} s (sandbox.timeout_minutes)",
                limit.as_secs_f32()
            ),
            Self::OutOfTime => write!(
                formatter,
                "did not fit in the time left (budget.max_minutes)"
            ),
            Self::Stopped(why) => write!(formatter, "was stopped because {why}"),
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the setup command '{command}' {}", ran.end)]
pub struct SetupFailed {
    pub command: String,
    pub ran: Ran,
}

/// How a command left the working copy. It holds until the next command, which starts from the
/// files that it is given.
#[derive(Debug, Default)]
pub struct Changes {
    /// By path: tracked files that differ, and new ones that are not ignored.
    pub paths: BTreeMap<String, Found>,
    /// New files and folders that look like a tool's leavings. They stay, and are no changes.
    pub litter: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Found {
    Nothing,
    /// A regular file. No link leads to its `place` on this machine.
    File {
        place: PathBuf,
        mode: Mode,
    },
    /// Something that cannot be committed, such as "a link".
    Other(&'static str),
}
