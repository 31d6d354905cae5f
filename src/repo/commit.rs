//! The tracked files of one commit. In a fetched repository, contents arrive when they are first read.

use std::io::Read;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};

use super::git::Git;
use crate::config::{Document, FILE_LIMIT, Source};
use crate::error::invalid;

/// Larger files are neither searched nor edited.
pub const TEXT_FILE_LIMIT: u64 = 1 << 20;
const LINK_HOPS: usize = 8;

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
    pub blob: &'a str,
}

pub struct Commit {
    pub(super) git: Arc<Git>,
    pub id: String,
    /// `git ls-tree`'s output, which is sorted by path and more compact than anything parsed from it.
    listing: String,
    starts: Vec<usize>,
    /// Whether all small files were fetched. The lock also keeps fetches from running into each other.
    fetched_all: Mutex<bool>,
}

impl Commit {
    pub(super) fn open(git: Arc<Git>, id: String) -> Result<Self> {
        let output = git.output(&[
            "ls-tree",
            "-r",
            "-z",
            "--full-tree",
            "--end-of-options",
            &id,
        ])?;
        // A path that is not UTF-8 cannot be named in JSON, so no tool could reach it.
        let listing = String::from_utf8(output).unwrap_or_else(|error| {
            error
                .as_bytes()
                .split_inclusive(|byte| *byte == 0)
                .filter_map(|entry| str::from_utf8(entry).ok())
                .collect()
        });
        let ends = memchr::memchr_iter(0, listing.as_bytes()).map(|end| end + 1);
        let starts = [0]
            .into_iter()
            .chain(ends)
            .filter(|start| *start < listing.len())
            .collect();
        Ok(Self {
            git,
            id,
            listing,
            starts,
            fetched_all: Mutex::new(false),
        })
    }

    fn entry_at(&self, start: usize) -> Entry<'_> {
        let line = self.listing[start..].split('\0').next().unwrap_or_default();
        let (head, path) = line.split_once('\t').unwrap_or_default();
        let mode = [Mode::Executable, Mode::Link, Mode::Submodule]
            .into_iter()
            .find(|mode| head.starts_with(mode.octal()));
        Entry {
            path,
            mode: mode.unwrap_or(Mode::File),
            blob: head.rsplit(' ').next().unwrap_or_default(),
        }
    }

    /// The entries whose path starts with `prefix`, by path.
    pub fn entries<'a>(&'a self, prefix: &str) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let first = self
            .starts
            .partition_point(|start| self.entry_at(*start).path < prefix);
        let count = self.starts[first..]
            .partition_point(|start| self.entry_at(*start).path.starts_with(prefix));
        self.starts[first..first + count]
            .iter()
            .map(|start| self.entry_at(*start))
    }

    pub fn entry(&self, path: &str) -> Option<Entry<'_>> {
        self.entries(path).next().filter(|entry| entry.path == path)
    }

    /// The path with `.`, `..` and links resolved. One that leads out of the repository is an error.
    pub fn resolve(&self, path: &str) -> Result<String> {
        let mut pending: Vec<String> = path.rsplit('/').map(str::to_owned).collect();
        let mut resolved: Vec<String> = Vec::new();
        let mut hops = 0;
        let leads_out =
            || anyhow!("`{path}` leads out of the repository; use a path from its root");
        if path.starts_with('/') {
            return Err(leads_out());
        }
        while let Some(part) = pending.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => _ = resolved.pop().ok_or_else(leads_out)?,
                _ => resolved.push(part),
            }
            if let Some(link) = self
                .entry(&resolved.join("/"))
                .filter(|entry| entry.mode == Mode::Link)
            {
                let target = String::from_utf8_lossy(&self.read(link.blob, 4096)?).into_owned();
                hops += 1;
                if target.starts_with('/') || hops > LINK_HOPS {
                    return Err(leads_out());
                }
                resolved.pop();
                pending.extend(target.rsplit('/').map(str::to_owned));
            }
        }
        Ok(resolved.join("/"))
    }

    /// Streams blobs to `visit`, fetching those that are not here yet in one request.
    pub fn visit(
        &self,
        blobs: &[&str],
        mut visit: impl FnMut(usize, u64, &mut dyn Read) -> std::io::Result<()>,
    ) -> Result<()> {
        let mut missing: Vec<usize> = (0..blobs.len()).collect();
        for is_last_try in [!self.git.is_lazy(), true] {
            let asked = std::mem::take(&mut missing);
            let ids: Vec<&str> = asked.iter().map(|index| blobs[*index]).collect();
            let mut found = vec![false; ids.len()];
            self.git.blobs(&ids, |index, size, content| {
                found[index] = true;
                visit(asked[index], size, content).map(|()| index + 1 < ids.len())
            })?;
            missing.extend(
                asked
                    .iter()
                    .zip(found)
                    .filter(|(_, found)| !found)
                    .map(|(index, _)| index),
            );
            if missing.is_empty() {
                break;
            }
            if is_last_try {
                bail!("the clone lacks some of this commit's files");
            }
            let _one_at_a_time = self.fetched_all.lock();
            self.git.fetch(
                &["--filter=blob:none"],
                &missing
                    .iter()
                    .map(|index| blobs[*index])
                    .collect::<Vec<_>>(),
            )?;
        }
        Ok(())
    }

    /// The first `limit` bytes of each blob.
    pub fn read_all(&self, blobs: &[&str], limit: u64) -> Result<Vec<Vec<u8>>> {
        let mut contents = vec![Vec::new(); blobs.len()];
        self.visit(blobs, |index, _, content| {
            content
                .take(limit)
                .read_to_end(&mut contents[index])
                .map(drop)
        })?;
        Ok(contents)
    }

    pub fn read(&self, blob: &str, limit: u64) -> Result<Vec<u8>> {
        self.read_all(&[blob], limit)?
            .pop()
            .context("git gave no content")
    }

    /// Makes every file that is small enough to search present.
    pub(super) fn fetch_text_files(&self) -> Result<()> {
        let mut fetched = self
            .fetched_all
            .lock()
            .map_err(|_| anyhow!("an earlier fetch failed"))?;
        if !*fetched {
            self.git.fetch(
                &[
                    "--depth=1",
                    "--refetch",
                    &format!("--filter=blob:limit={}", TEXT_FILE_LIMIT + 1),
                ],
                &[&self.id],
            )?;
            *fetched = true;
        }
        Ok(())
    }

    /// Fetches these files in one request, ahead of reads that would each make their own.
    pub(super) fn prefetch(&self, prefixes: &[&str]) -> Result<()> {
        let entries = prefixes
            .iter()
            .flat_map(|prefix| self.entries(prefix).take(100));
        let blobs: Vec<&str> = entries
            .filter(|entry| entry.mode != Mode::Submodule)
            .map(|entry| entry.blob)
            .collect();
        if blobs.is_empty() {
            Ok(())
        } else {
            self.git.fetch(&["--filter=blob:none"], &blobs)
        }
    }
}

impl Source for Commit {
    fn documents(&self, paths: &[&str]) -> Result<Vec<Option<Document>>> {
        let locate = |path: &&str| {
            Ok(self
                .entry(&self.resolve(path).map_err(|error| invalid!("{error}"))?)
                .filter(|entry| entry.mode.is_file()))
        };
        let entries: Vec<Option<Entry<'_>>> = paths.iter().map(locate).collect::<Result<_>>()?;
        let blobs: Vec<&str> = entries.iter().flatten().map(|entry| entry.blob).collect();
        let mut contents = self.read_all(&blobs, FILE_LIMIT as u64 + 1)?.into_iter();
        let decode = |(path, entry): (&&str, &Option<Entry<'_>>)| {
            entry
                .and_then(|_| contents.next())
                .map(|bytes| Document::decode((*path).to_owned(), &bytes, FILE_LIMIT))
                .transpose()
        };
        paths.iter().zip(&entries).map(decode).collect()
    }

    fn file_names(&self, folder: &str) -> Result<Vec<String>> {
        let folder = self.resolve(folder).map_err(|error| invalid!("{error}"))?;
        let prefix = if folder.is_empty() {
            folder
        } else {
            folder + "/"
        };
        let names = self
            .entries(&prefix)
            .map(|entry| &entry.path[prefix.len()..]);
        Ok(names
            .filter(|name| !name.contains('/'))
            .map(str::to_owned)
            .collect())
    }
}
