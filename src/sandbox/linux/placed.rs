//! A tracked file in the working copy, and telling whether it is still as it was written.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::folders::allow;
use crate::repo::Mode;

pub struct Placed {
    mode: Mode,
    digest: [u8; 32],
    pub stamp: Stamp,
    /// By the listing that is under way.
    pub is_seen: bool,
}

/// Any change to a file moves its `ctime`, which no program can set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub changed: (i64, i64),
    inode: u64,
    size: u64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
            size: metadata.size(),
        }
    }
}

impl Placed {
    /// Nothing may be at `place` yet.
    pub fn create(place: &Path, mode: Mode, content: &mut dyn Read) -> io::Result<Self> {
        let digest = if mode == Mode::Link {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            symlink(OsStr::from_bytes(&target), place)?;
            digest_of(&mut &*target, &mut io::sink())?
        } else {
            let permissions = if mode == Mode::Executable {
                0o755
            } else {
                0o644
            };
            let mut options = File::options();
            options.write(true).create_new(true).mode(permissions);
            digest_of(content, &mut options.open(place)?)?
        };
        Ok(Self {
            mode,
            digest,
            stamp: Stamp::of(&place.symlink_metadata()?),
            is_seen: false,
        })
    }

    /// Whether `place` holds this file, with its mode and its content.
    pub fn is_at(&self, place: &Path) -> io::Result<bool> {
        let metadata = place.symlink_metadata()?;
        if mode_of(&metadata) != Some(self.mode) || metadata.size() != self.stamp.size {
            return Ok(false);
        }
        let digest = if self.mode == Mode::Link {
            let target = place.read_link()?;
            digest_of(&mut target.as_os_str().as_bytes(), &mut io::sink())?
        } else {
            allow(place, 0o600)?;
            digest_of(&mut File::open(place)?, &mut io::sink())?
        };
        Ok(digest == self.digest)
    }
}

pub fn mode_of(metadata: &Metadata) -> Option<Mode> {
    if metadata.is_symlink() {
        Some(Mode::Link)
    } else if !metadata.is_file() {
        None
    } else if metadata.mode() & 0o100 == 0 {
        Some(Mode::File)
    } else {
        Some(Mode::Executable)
    }
}

/// Copies `content`, and gives its digest.
fn digest_of(content: &mut dyn Read, copy: &mut dyn Write) -> io::Result<[u8; 32]> {
    let mut hasher = Sha256::new();
    let mut buffer = [0; 16 << 10];
    loop {
        let count = content.read(&mut buffer)?;
        if count == 0 {
            return Ok(hasher.finalize().into());
        }
        hasher.update(&buffer[..count]);
        copy.write_all(&buffer[..count])?;
    }
}
