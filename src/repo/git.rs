//! Running git.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::leftovers;
use crate::text::{cut, one_line};

/// The first that takes settings from `GIT_CONFIG_COUNT`, which is how a fetch gets its token.
const LEAST_VERSION: (u32, u32) = (2, 31);

/// Git, or its server, could not do what it was asked. No other call of a tool would mend that.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct GitError(pub(super) String);

impl From<io::Error> for GitError {
    fn from(error: io::Error) -> Self {
        Self(format!("cannot run git: {error}"))
    }
}

/// Runs git in `folder` as the user would, with their settings and git's own safeguards, and
/// gives what it prints.
pub fn run_as_user(folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, GitError> {
    run(
        Command::new("git").arg("-C").arg(folder).args(arguments),
        b"",
    )
}

/// Git in `folder`, whichever repository the environment names, asking nothing and in English.
pub(super) fn command(folder: &Path) -> Command {
    // Git would block the runtime there. Callers go through `process::in_background`.
    debug_assert_ne!(std::thread::current().name(), Some("main"));
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    // Git sets these for its hooks, and skflow may run in one.
    for inherited in [
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "GIT_COMMON_DIR",
    ] {
        command.env_remove(inherited);
    }
    command
}

/// Runs git to its end, and gives what it prints.
pub(super) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut child, _listed) = leftovers::spawn(command)
        .map_err(|error| GitError(format!("cannot run git; is it installed? {error}")))?;
    let pipe = child.stdin.take();
    let output = std::thread::scope(|scope| {
        if let Some(mut pipe) = pipe
            && !input.is_empty()
        {
            // Git may answer before it has read everything. If it stops reading, it says why.
            scope.spawn(move || pipe.write_all(input));
        }
        child.wait_with_output()
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let message = one_line(&String::from_utf8_lossy(&output.stderr));
    if message.is_empty() {
        return Err(GitError(format!("git ended with {}", output.status)));
    }
    Err(GitError(format!("git: {}", cut(&message, 2_000))))
}

/// As [`run`], for git's answers of one line.
pub(super) fn line(command: &mut Command, input: &[u8]) -> Result<String, GitError> {
    let output = run(command, input)?;
    Ok(String::from_utf8_lossy(&output).trim().to_owned())
}

/// Fails if git is too old to fetch. Asking costs a process, so it waits until something has
/// failed.
pub(super) fn check_version() -> Result<(), GitError> {
    require_version(LEAST_VERSION)
}

pub(super) fn require_version(least: (u32, u32)) -> Result<(), GitError> {
    let output = run_as_user(Path::new("."), &["--version"])?;
    let output = String::from_utf8_lossy(&output);
    let version = output.trim().trim_start_matches("git version ");
    let mut numbers = version.split('.').map(str::parse);
    if let Some(Ok(major)) = numbers.next()
        && let Some(Ok(minor)) = numbers.next()
        && (major, minor) < least
    {
        let (major, minor) = least;
        return Err(GitError(format!(
            "skflow needs git {major}.{minor} or newer, and this is {version}"
        )));
    }
    Ok(())
}
