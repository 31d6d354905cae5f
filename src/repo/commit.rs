//! The tracked files of one commit.

use std::io::{self, Read};

use anyhow::{Result, anyhow};

use super::Sha;
use super::git::{self, GitError};
use super::store::Store;
use crate::config::{FILE_LIMIT, Source};
use crate::error::invalid;

/// Larger files are neither searched nor edited.
pub const TEXT_FILE_LIMIT: u64 = 1 << 20;
/// More links than this in one path are taken for a loop.
const LINK_LIMIT: usize = 8;
const LINK_TARGET_LIMIT: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
    Submodule,
}

impl Mode {
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
            Self::Submodule => "160000",
        }
    }

    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub path: &'a str,
    pub mode: Mode,
    /// Borrowed, since a search holds an entry for every file.
    blob: &'a str,
}

impl<'a> Entry<'a> {
    /// From `MODE TYPE ID\tPATH`, as `git ls-tree` prints it.
    fn parse(line: &'a str) -> Self {
        let (head, path) = line.split_once('\t').unwrap_or_default();
        let mode = match head.get(..6) {
            Some("100755") => Mode::Executable,
            Some("120000") => Mode::Link,
            Some("160000") => Mode::Submodule,
            _ => Mode::File,
        };
        let blob = head.rsplit(' ').next().unwrap_or_default();
        Self { path, mode, blob }
    }

    pub fn blob(&self) -> Sha {
        Sha::new(self.blob)
    }

    /// The same file under another name.
    pub(super) fn moved_to(self, path: &'a str) -> Self {
        Self { path, ..self }
    }
}

pub struct Commit {
    pub id: Sha,
    store: Store,
    /// `git ls-tree`'s output, which is sorted by path and smaller than anything parsed from it.
    listing: String,
    /// Where each entry starts in `listing`.
    starts: Vec<usize>,
    /// The paths that are not UTF-8, with U+FFFD for their stray bytes. No tool can name them, but
    /// they and their folders take up names.
    pub(super) unreadable_paths: Vec<String>,
}

impl Commit {
    pub(super) fn open(store: Store, id: Sha) -> Result<Self, GitError> {
        let mut command = store.command(&["ls-tree", "-r", "-z", "--full-tree"]);
        let output = git::run(command.args(["--end-of-options", id.as_str()]), b"")?;
        let mut unreadable_paths = Vec::new();
        let listing = match String::from_utf8(output) {
            Ok(listing) => listing,
            Err(error) => {
                let mut readable = String::new();
                for line in error.as_bytes().split_inclusive(|byte| *byte == 0) {
                    match str::from_utf8(line) {
                        Ok(line) => readable.push_str(line),
                        Err(_) => {
                            let line = String::from_utf8_lossy(&line[..line.len() - 1]);
                            unreadable_paths.push(Entry::parse(&line).path.to_owned());
                        }
                    }
                }
                readable
            }
        };
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(0, listing.as_bytes()).map(|end| end + 1));
        // Nothing starts after the last entry's end.
        starts.pop();
        Ok(Self {
            id,
            store,
            listing,
            starts,
            unreadable_paths,
        })
    }

    fn entry_at(&self, start: usize) -> Entry<'_> {
        Entry::parse(self.listing[start..].split('\0').next().unwrap_or_default())
    }

    /// The entries whose path starts with `prefix`, by path.
    pub fn entries<'a>(&'a self, prefix: &str) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let path_at = |start: &usize| self.entry_at(*start).path;
        let first = self.starts.partition_point(|start| path_at(start) < prefix);
        let from_first = &self.starts[first..];
        let count = from_first.partition_point(|start| path_at(start).starts_with(prefix));
        from_first[..count]
            .iter()
            .map(|start| self.entry_at(*start))
    }

    pub fn entry(&self, path: &str) -> Option<Entry<'_>> {
        self.entries(path).next().filter(|entry| entry.path == path)
    }

    /// The path with `.`, `..` and links resolved. One that leads out is an error.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let resolved = self.follow(path)?;
        resolved.ok_or_else(|| anyhow!(leads_out(path)))
    }

    /// As [`Self::resolve`], with `None` for a path that leads out of the repository.
    pub(super) fn follow(&self, path: &str) -> Result<Option<String>, GitError> {
        if path.starts_with('/') {
            return Ok(None);
        }
        // The parts that are still to be followed, with the next one last.
        let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut resolved: Vec<String> = Vec::new();
        let mut links = 0;
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." if resolved.is_empty() => return Ok(None),
                ".." => _ = resolved.pop(),
                _ => resolved.push(part),
            }
            if let Some(entry) = self.entry(&resolved.join("/"))
                && entry.mode == Mode::Link
            {
                let target = self.read(&entry.blob(), LINK_TARGET_LIMIT)?;
                let target = String::from_utf8_lossy(&target);
                links += 1;
                if target.starts_with('/') || links > LINK_LIMIT {
                    return Ok(None);
                }
                resolved.pop();
                pending.extend(target.rsplit('/').map(str::to_owned));
            }
        }
        Ok(Some(resolved.join("/")))
    }

    /// The first `limit` bytes of a blob.
    pub fn read(&self, blob: &Sha, limit: u64) -> Result<Vec<u8>, GitError> {
        let mut contents = self.store.read(&self.id, &[blob.as_str()], limit)?;
        Ok(contents.remove(0))
    }

    /// The first `limit` bytes of each file, with one request for all that are not here yet.
    pub fn read_all(&self, files: &[Entry<'_>], limit: u64) -> Result<Vec<Vec<u8>>, GitError> {
        self.store.read(&self.id, &blobs(files), limit)
    }

    /// Fetches these files in one request, ahead of reads that would each make their own.
    pub(super) fn prefetch(&self, files: &[Entry<'_>]) -> Result<(), GitError> {
        self.store.fetch_blobs(&self.id, &blobs(files))
    }

    /// Makes sure that [`Self::stream`] will find these files, in one request at most.
    pub fn fetch_many(&self, files: &[Entry<'_>]) -> Result<(), GitError> {
        self.store.fetch_many(&self.id, &blobs(files))
    }

    /// Whether it came from a server, and so has only the files that were asked for.
    pub fn is_fetched(&self) -> bool {
        self.store.is_temporary()
    }

    /// Whether this file cannot be read, because that would take the network.
    pub fn does_without(&self, file: &Entry<'_>) -> bool {
        self.store.does_without(file.blob)
    }

    /// Makes sure that [`Self::stream`] will find those of `files` that are small enough to search.
    pub fn fetch_text_files<'a>(
        &self,
        files: impl Iterator<Item = Entry<'a>>,
    ) -> Result<(), GitError> {
        let blobs = files.map(|file| file.blob);
        self.store
            .fetch_small_blobs(&self.id, blobs, TEXT_FILE_LIMIT)
    }

    /// Gives `visit` each file's index, size and content, for as long as it answers `true`. Files
    /// that were never fetched are passed over.
    pub fn stream(
        &self,
        files: &[Entry<'_>],
        visit: impl FnMut(usize, u64, &mut dyn Read) -> io::Result<bool>,
    ) -> Result<(), GitError> {
        self.store.stream(&blobs(files), visit)
    }

    /// The id that a blob of this content has in this repository.
    pub(super) fn id_of(&self, content: &[u8]) -> Result<Sha, GitError> {
        let mut command = self.store.command(&["hash-object", "--stdin"]);
        Ok(Sha::new(git::line(&mut command, content)?))
    }
}

fn blobs<'a>(files: &[Entry<'a>]) -> Vec<&'a str> {
    files.iter().map(|file| file.blob).collect()
}

fn leads_out(path: &str) -> String {
    format!("`{path}` leads out of the repository; use a path from its root")
}

impl Source for Commit {
    fn contents(&self, paths: &[&str]) -> Result<Vec<io::Result<Vec<u8>>>> {
        let mut contents = Vec::new();
        let mut files = Vec::new();
        for path in paths {
            let Some(resolved) = self.follow(path)? else {
                contents.push(Err(io::Error::other("it leads out of the repository")));
                continue;
            };
            match self.entry(&resolved) {
                Some(entry) if entry.mode.is_file() => {
                    files.push(entry);
                    contents.push(Ok(Vec::new()));
                }
                _ => contents.push(Err(io::ErrorKind::NotFound.into())),
            }
        }
        let read = self.read_all(&files, FILE_LIMIT as u64 + 1)?;
        for (place, bytes) in contents.iter_mut().flatten().zip(read) {
            *place = bytes;
        }
        Ok(contents)
    }

    fn file_names(&self, folder: &str) -> Result<Vec<String>> {
        let prefix = match self.follow(folder)? {
            Some(root) if root.is_empty() => root,
            Some(resolved) => resolved + "/",
            // A link to somewhere outside holds none of the repository's files.
            None if self.entry(folder).is_some() => return Ok(Vec::new()),
            None => return Err(invalid!("{}", leads_out(folder))),
        };
        let mut names = Vec::new();
        for entry in self.entries(&prefix) {
            let name = &entry.path[prefix.len()..];
            if !name.contains('/') {
                names.push(name.to_owned());
            }
        }
        Ok(names)
    }
}
