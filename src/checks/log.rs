//! The log of a check that has started. It is held open, so that it can be restored if a check
//! deletes it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use crate::files;

pub struct Log {
    path: PathBuf,
    /// Opened for appending, so reading it does not move the place of the next write.
    file: Mutex<File>,
}

impl Log {
    pub fn create(path: &Path) -> io::Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        // A file cannot be emptied and opened for appending in one call.
        File::create(path)?;
        let file = File::options().read(true).append(true).open(path)?;
        Ok(Self {
            path: path.to_owned(),
            file: Mutex::new(file),
        })
    }

    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        self.file().write_all(bytes)
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.file();
        file.seek(SeekFrom::Start(range.start))?;
        let mut bytes = Vec::new();
        let length = range.end - range.start;
        (&*file).take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Puts it back if a check, such as `git clean`, has removed it.
    pub fn restore(&self) -> Result<()> {
        if self.path.exists() {
            return Ok(());
        }
        let mut file = self.file();
        files::write_with(&self.path, |copy| {
            file.rewind()?;
            io::copy(&mut *file, copy)?;
            Ok(())
        })
    }

    fn file(&self) -> MutexGuard<'_, File> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
