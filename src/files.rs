//! Writing files on this machine. A file is written beside its place and then renamed, so a full
//! disk or a crash leaves the earlier file whole.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::secrets;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Writes a result, with its folder and without secrets.
pub fn write_result(path: &Path, text: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).with_context(|| cannot_write(path))?;
    }
    write(path, secrets::redact(text).as_bytes())
}

/// Replaces the file at `path`, or makes it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    write_with(path, |file| file.write_all(content.as_ref()))
}

/// Like [`write`], for content that is not all in memory.
pub fn write_with(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    match Destination::of(path).with_context(|| cannot_write(path))? {
        Destination::File(file) => Draft::beside(file, fill)?.replace(),
        Destination::Stream => {
            let stream = File::options().append(true).open(path);
            match stream.and_then(|mut stream| fill(&mut stream)) {
                // A reader that closed the pipe, such as `head`, has what it wanted.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
                result => result.with_context(|| cannot_write(path)),
            }
        }
    }
}

/// Removes a file, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result.with_context(|| format!("cannot remove {}", path.display())),
    }
}

pub fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A complete file that waits beside its place. Dropping it removes it.
pub struct Draft {
    file: NamedTempFile,
    place: PathBuf,
}

impl Draft {
    pub fn new(path: &Path, content: &str) -> Result<Self> {
        match Destination::of(path).with_context(|| cannot_write(path))? {
            Destination::File(place) => {
                Self::beside(place, |file| file.write_all(content.as_bytes()))
            }
            Destination::Stream => anyhow::bail!("{}: it is not a file", cannot_write(path)),
        }
    }

    fn beside(place: PathBuf, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<Self> {
        let mut file = empty_file_for(&place).with_context(|| cannot_write(&place))?;
        fill(file.as_file_mut()).with_context(|| cannot_write(&place))?;
        Ok(Self { file, place })
    }

    pub fn replace(self) -> Result<()> {
        match self.file.persist(&self.place) {
            Ok(_) => Ok(()),
            Err(refused) => Err(refused.error).with_context(|| cannot_write(&self.place)),
        }
    }

    /// Puts the file in its place unless that is taken, and tells whether it did.
    pub fn create(self) -> Result<bool> {
        match self.file.persist_noclobber(&self.place) {
            Ok(_) => Ok(true),
            Err(refused) if refused.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(refused) => Err(refused.error).with_context(|| cannot_write(&self.place)),
        }
    }
}

/// What a path leads to.
enum Destination {
    /// An ordinary file, or nothing yet. Links are followed, so that they stay links.
    File(PathBuf),
    /// A device, a pipe or an open descriptor, which can only be written to.
    Stream,
}

impl Destination {
    fn of(path: &Path) -> io::Result<Self> {
        let mut path = std::path::absolute(path)?;
        for _ in 0..MOST_LINKS {
            let kind = match path.symlink_metadata() {
                Ok(found) => found.file_type(),
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::File(path)),
                Err(error) => return Err(error),
            };
            if kind.is_file() && !path.starts_with("/dev/fd") {
                return Ok(Self::File(path));
            }
            if !kind.is_symlink() {
                return Ok(Self::Stream);
            }
            // `/dev/stdout` leads through `/proc` to a file that the shell holds open, and that
            // the shell would go on writing after it was replaced.
            let folder = path.parent().unwrap_or(&path).canonicalize()?;
            if folder.starts_with("/proc") {
                return Ok(Self::Stream);
            }
            path = folder.join(path.read_link()?);
        }
        Err(io::Error::other("its links lead in a circle"))
    }
}

/// In the same folder, and with the mode and owner of the file that it will replace.
fn empty_file_for(place: &Path) -> io::Result<NamedTempFile> {
    // A rename would also replace a file that is protected from writing; opening it does not.
    let earlier = match File::options().write(true).open(place) {
        Ok(earlier) => Some(earlier.metadata()?),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if earlier.is_some() {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let file = tempfile::Builder::new()
        .prefix(".skflow-")
        .make_in(place.parent().unwrap_or(place), |path| options.open(path))?;
    if let Some(earlier) = earlier {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and only a member may choose its group.
            let _ = fchown(&file, Some(earlier.uid()), Some(earlier.gid()))
                .or_else(|_| fchown(&file, None, Some(earlier.gid())));
        }
        file.as_file().set_permissions(earlier.permissions())?;
    }
    Ok(file)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn a_write_that_fails_halfway_leaves_the_earlier_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.md");
        write(&path, "earlier").unwrap();

        let failed = write_with(&path, |file| {
            file.write_all(b"half")?;
            Err(ErrorKind::StorageFull.into())
        });

        assert!(format!("{:#}", failed.unwrap_err()).ends_with("plan.md: no storage space"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "earlier");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_file_keeps_its_mode_and_a_new_one_gets_the_usual() {
        let folder = tempfile::tempdir().unwrap();
        let [usual, path] = ["usual", "plan.md"].map(|name| folder.path().join(name));
        fs::write(&usual, "").unwrap();
        write(&path, "new").unwrap();
        assert_eq!(mode(&path), mode(&usual));

        fs::set_permissions(&path, fs::Permissions::from_mode(0o750)).unwrap();
        write(&path, "newer").unwrap();
        assert_eq!(mode(&path), 0o750);
    }

    #[test]
    fn a_link_stays_and_its_target_is_written_even_if_that_is_missing() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target, circle] =
            ["link", "target", "circle"].map(|name| folder.path().join(name));
        symlink("target", &link).unwrap();
        for content in ["made", "replaced"] {
            write(&link, content).unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(&target).unwrap(), content);
        }

        symlink("circle", &circle).unwrap();
        assert!(format!("{:#}", write(&circle, "").unwrap_err()).contains("in a circle"));
    }
}
