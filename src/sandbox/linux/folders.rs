//! Opening and deleting what a command has made.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::env;

/// A cancelled job has only a few seconds, and better uses for them.
const PATIENCE: Duration = Duration::from_secs(2);

/// A folder that only this user can enter, and that is deleted when this is dropped.
pub struct PrivateFolder(PathBuf);

impl PrivateFolder {
    pub fn new() -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix("skflow-sandbox-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir_in(env::temp_dir().canonicalize()?)?;
        Ok(Self(folder.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for PrivateFolder {
    /// The deletion of a large one goes on beside skflow's work.
    fn drop(&mut self) {
        let Ok(mut deleting) = start_deleting(&self.0) else {
            tracing::warn!("cannot delete {}", self.0.display());
            return;
        };
        let started = Instant::now();
        while matches!(deleting.try_wait(), Ok(None)) && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

/// Gives the owner back permissions that a command took away. `place` must not be a link.
pub fn allow(place: &Path, permissions: u32) -> io::Result<()> {
    let present = place.symlink_metadata()?.mode();
    if present & permissions == permissions {
        return Ok(());
    }
    fs::set_permissions(place, fs::Permissions::from_mode(present | permissions))
}

/// Deletes whatever is at `place`, if anything. No link is followed there, and the caller makes
/// sure that none leads there.
pub fn delete(place: &Path) -> io::Result<()> {
    match place.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(place),
        Ok(_) if start_deleting(place)?.wait()?.success() => Ok(()),
        Ok(_) => Err(io::Error::other("a folder cannot be deleted")),
    }
}

/// `remove_dir_all` fails on a folder without permissions, as Go's module cache has them, and on
/// one that is nested very deeply. Neither program follows a link that it finds.
fn start_deleting(folder: &Path) -> io::Result<Child> {
    let script = r#"rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }"#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script, "sh"]).arg(folder);
    command.env_clear().env("PATH", "/usr/bin:/bin");
    command.stdin(Stdio::null()).stdout(Stdio::null());
    command.stderr(Stdio::null()).process_group(0).spawn()
}
