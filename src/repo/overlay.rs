//! A commit with changes laid over it. Nothing touches the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::paths::{Patterns, folded};
use super::{Commit, Entry, GitError, Mode, Sha};
use crate::error::did_you_mean;

const SIZE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub mode: Mode,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// A blob of the commit.
    Stored(Sha),
    Written(Arc<str>),
    /// Bytes that are not text. Only a command can write them.
    Binary(Arc<[u8]>),
}

impl Content {
    pub(super) fn of(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => Self::Written(text.into()),
            _ => Self::Binary(bytes.into()),
        }
    }

    /// Its bytes, unless they are stored in the commit.
    pub(super) fn written(&self) -> Option<&[u8]> {
        match self {
            Self::Stored(_) => None,
            Self::Written(text) => Some(text.as_bytes()),
            Self::Binary(bytes) => Some(bytes),
        }
    }
}

impl From<Entry<'_>> for File {
    fn from(entry: Entry<'_>) -> Self {
        Self {
            mode: entry.mode,
            content: Content::Stored(entry.blob()),
        }
    }
}

/// Every path given to an overlay must be resolved already: no `.`, `..` or link.
#[derive(Clone)]
pub struct Overlay {
    pub base: Arc<Commit>,
    /// `None` deletes. Only real differences from `base` are kept.
    changes: BTreeMap<String, Option<File>>,
    /// For each changed file that is not new: its path in `base`, before any edits and moves.
    sources: BTreeMap<String, String>,
}

impl Overlay {
    pub const FILE_COUNT_LIMIT: usize = 100;
    /// For lock files, which do not count against the limit for other files.
    pub const LOCK_FILE_LIMIT: usize = 10 << 20;

    pub fn new(base: Arc<Commit>) -> Self {
        Self {
            base,
            changes: BTreeMap::new(),
            sources: BTreeMap::new(),
        }
    }

    pub fn changes(&self) -> &BTreeMap<String, Option<File>> {
        &self.changes
    }

    pub fn get(&self, path: &str) -> Option<File> {
        match self.changes.get(path) {
            Some(change) => change.clone(),
            None => self.base.entry(path).map(File::from),
        }
    }

    /// The file of `base` that the one at `path` was made from.
    pub(super) fn source(&self, path: &str) -> Option<Entry<'_>> {
        if self.changes.contains_key(path) {
            self.base.entry(self.sources.get(path)?)
        } else {
            self.base.entry(path)
        }
    }

    /// The paths that start with `prefix`, sorted.
    pub fn paths(&self, prefix: &str) -> Vec<&str> {
        let mut paths: Vec<&str> = self.base.entries(prefix).map(|entry| entry.path).collect();
        paths.retain(|path| !self.changes.contains_key(*path));
        for (path, file) in &self.changes {
            if file.is_some() && path.starts_with(prefix) {
                paths.push(path);
            }
        }
        paths.sort();
        paths
    }

    /// The paths at which this tree and `other` differ, sorted. They may lie on different commits.
    pub fn differences<'a>(&'a self, other: &'a Self) -> Vec<&'a str> {
        let mut paths = if self.base.id == other.base.id {
            let changed = self.changes.keys().chain(other.changes.keys());
            changed.map(String::as_str).collect()
        } else {
            [self.paths(""), other.paths("")].concat()
        };
        paths.sort();
        paths.dedup();
        paths.retain(|path| self.get(path) != other.get(path));
        paths
    }

    /// The regular files whose content is a blob of `base`, under their present paths.
    pub fn stored_files(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut moved = Vec::new();
        for (path, file) in &self.changes {
            if let Some(file) = file
                && let Content::Stored(_) = file.content
                && let Some(source) = self.source(path)
            {
                moved.push(source.moved_to(path));
            }
        }
        let is_kept =
            |entry: &Entry<'_>| entry.mode.is_file() && !self.changes.contains_key(entry.path);
        self.base.entries("").filter(is_kept).chain(moved)
    }

    /// The regular file at `path`, or an error that helps to find it.
    pub fn file(&self, path: &str) -> Result<File> {
        match self.get(path) {
            Some(file) if file.mode.is_file() => return Ok(file),
            Some(_) => bail!("`{path}` is a submodule, whose files are not in this repository"),
            None => {}
        }
        if path.is_empty() || !self.paths(&format!("{path}/")).is_empty() {
            bail!("`{path}` is a folder");
        }
        let name_of = |path: &str| path.rsplit('/').next().unwrap_or_default().to_lowercase();
        let name = name_of(path);
        let mut namesakes = self.paths("");
        namesakes.retain(|other| name_of(other) == name);
        namesakes.truncate(100);
        let hint = did_you_mean(path, namesakes);
        bail!("there is no tracked file `{path}`{hint}")
    }

    /// At most `limit` bytes of a stored file, and all of a written one.
    pub fn bytes(&self, file: &File, limit: u64) -> Result<Vec<u8>, GitError> {
        match &file.content {
            Content::Stored(blob) => self.base.read(blob, limit),
            Content::Written(text) => Ok(text.as_bytes().to_vec()),
            Content::Binary(bytes) => Ok(bytes.to_vec()),
        }
    }

    /// Creates or replaces a file. One that is there keeps its mode, and a new script is
    /// executable.
    pub fn write(&mut self, path: &str, text: &str) -> Result<()> {
        let mode = match self.get(path) {
            Some(file) => file.mode,
            None if text.starts_with("#!/") => Mode::Executable,
            None => Mode::File,
        };
        self.write_bytes(path, mode, text.as_bytes())
    }

    /// Creates or replaces a regular file, exactly as given.
    pub fn write_bytes(&mut self, path: &str, mode: Mode, bytes: &[u8]) -> Result<()> {
        if self.get(path).is_some() {
            self.file(path)?;
        } else {
            self.check_free(path, None)?;
        }
        let file = File {
            mode,
            content: Content::of(bytes),
        };
        let mut changed = self.clone();
        changed.set(path, Some(file), self.source(path))?;
        self.accept(changed)
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let file = self.file(from)?;
        ensure!(
            self.get(to).is_none(),
            "`{to}` already exists; delete it first to replace it"
        );
        self.check_free(to, Some(from))?;
        let mut changed = self.clone();
        changed.set(from, None, None)?;
        changed.set(to, Some(file), self.source(from))?;
        self.accept(changed)
    }

    pub fn delete(&mut self, path: &str) -> Result<()> {
        self.file(path)?;
        let mut changed = self.clone();
        changed.set(path, None, None)?;
        self.accept(changed)
    }

    fn set(&mut self, path: &str, file: Option<File>, source: Option<Entry<'_>>) -> Result<()> {
        self.changes.remove(path);
        self.sources.remove(path);
        if self.is_as_in_base(path, file.as_ref())? {
            return Ok(());
        }
        self.changes.insert(path.to_owned(), file);
        if let Some(source) = source {
            self.sources.insert(path.to_owned(), source.path.to_owned());
        }
        Ok(())
    }

    fn is_as_in_base(&self, path: &str, file: Option<&File>) -> Result<bool> {
        let original = self.base.entry(path).map(File::from);
        if let Some(original) = &original
            && let Some(file) = file
            && let Some(bytes) = file.content.written()
            && file.mode == original.mode
        {
            return Ok(self.bytes(original, bytes.len() as u64 + 1)? == bytes);
        }
        Ok(original.as_ref() == file)
    }

    /// Becomes `changed`, if that is within the limits.
    fn accept(&mut self, changed: Self) -> Result<()> {
        ensure!(
            changed.changes.len() <= Self::FILE_COUNT_LIMIT,
            "a change may touch {} files at most; finish with what you have",
            Self::FILE_COUNT_LIMIT
        );
        let mut size = 0;
        let mut lock_file_size = 0;
        for (path, file) in &changed.changes {
            let Some(bytes) = file.as_ref().and_then(|file| file.content.written()) else {
                continue;
            };
            if Patterns::lock_files().matches(path) {
                lock_file_size += bytes.len();
            } else {
                size += bytes.len();
            }
        }
        ensure!(size <= SIZE_LIMIT, "the changed files may hold 1 MB in all");
        ensure!(
            lock_file_size <= Self::LOCK_FILE_LIMIT,
            "the changed lock files may hold 10 MB in all"
        );
        *self = changed;
        Ok(())
    }

    /// A new file may not stand on a folder or under a file, even on a file system that ignores
    /// case or Unicode forms. `leaving` is a file that makes way for it.
    fn check_free(&self, path: &str, leaving: Option<&str>) -> Result<()> {
        let mut others = self.paths("");
        others.extend(self.base.unreadable_paths.iter().map(String::as_str));
        others.retain(|other| Some(*other) != leaving);

        let new = comparable(path);
        for other in others {
            let existing = comparable(other);
            ensure!(
                existing != new,
                "`{other}` already exists, and differs from `{path}` only in spelling"
            );
            ensure!(!is_inside(&existing, &new), "`{path}` is a folder");
            ensure!(!is_inside(&new, &existing), "`{other}` is not a folder");
        }
        Ok(())
    }
}

fn comparable(path: &str) -> String {
    // Nearly all paths are ASCII, and there may be a hundred thousand of them.
    if path.is_ascii() {
        path.to_ascii_lowercase()
    } else {
        folded(path)
    }
}

fn is_inside(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}
