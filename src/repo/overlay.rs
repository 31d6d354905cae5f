//! A commit with changes laid over it. Nothing touches the disk.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};

use super::{Commit, Mode};
use crate::error::did_you_mean;

const FILE_COUNT_LIMIT: usize = 100;
const SIZE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    pub mode: Mode,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// The id of a blob in the commit.
    Stored(String),
    Written(Arc<str>),
}

#[derive(Clone)]
pub struct Overlay {
    pub base: Arc<Commit>,
    /// `None` deletes. Only real differences from `base` are kept.
    changes: BTreeMap<String, Option<File>>,
}

impl Overlay {
    pub fn new(base: Arc<Commit>) -> Self {
        Self {
            base,
            changes: BTreeMap::new(),
        }
    }

    pub fn changes(&self) -> &BTreeMap<String, Option<File>> {
        &self.changes
    }

    fn in_base(&self, path: &str) -> Option<File> {
        self.base.entry(path).map(|entry| File {
            mode: entry.mode,
            content: Content::Stored(entry.blob.to_owned()),
        })
    }

    pub(super) fn get(&self, path: &str) -> Option<File> {
        self.changes
            .get(path)
            .cloned()
            .unwrap_or_else(|| self.in_base(path))
    }

    /// The paths that start with `prefix`, sorted.
    pub(super) fn paths(&self, prefix: &str) -> Vec<&str> {
        let kept = self
            .base
            .entries(prefix)
            .map(|entry| entry.path)
            .filter(|path| !self.changes.contains_key(*path));
        let changed = self
            .changes
            .iter()
            .filter(|(path, file)| file.is_some() && path.starts_with(prefix));
        let mut paths: Vec<&str> = kept.chain(changed.map(|(path, _)| path.as_str())).collect();
        paths.sort();
        paths
    }

    /// The regular file at a resolved path, or an error that helps to find it.
    pub(super) fn file(&self, path: &str) -> Result<File> {
        match self.get(path) {
            Some(file) if file.mode.is_file() => Ok(file),
            Some(_) => bail!("`{path}` is a submodule, whose files are not in this repository"),
            None if path.is_empty() || !self.paths(&format!("{path}/")).is_empty() => {
                bail!("`{path}` is a folder; list_files shows what it holds")
            }
            None => {
                let name =
                    |path: &'_ str| path.rsplit('/').next().unwrap_or_default().to_lowercase();
                let namesakes = self
                    .paths("")
                    .into_iter()
                    .filter(|other| name(other) == name(path));
                Err(anyhow!(
                    "there is no tracked file `{path}`{}",
                    did_you_mean(path, namesakes.take(100))
                ))
            }
        }
    }

    /// At most `limit` bytes of a stored file, and all of a written one.
    pub(super) fn bytes(&self, file: &File, limit: u64) -> Result<Vec<u8>> {
        match &file.content {
            Content::Stored(blob) => self.base.read(blob, limit),
            Content::Written(text) => Ok(text.as_bytes().to_vec()),
        }
    }

    /// Makes all of these changes, or none if the result would pass the limits.
    pub(super) fn apply(
        &mut self,
        changes: impl IntoIterator<Item = (String, Option<File>)>,
    ) -> Result<()> {
        let mut all = self.changes.clone();
        for (path, file) in changes {
            if self.is_as_in_base(&path, file.as_ref())? {
                all.remove(&path)
            } else {
                all.insert(path, file)
            };
        }
        let written = |file: &File| {
            if let Content::Written(text) = &file.content {
                text.len()
            } else {
                0
            }
        };
        ensure!(
            all.len() <= FILE_COUNT_LIMIT,
            "a change may touch {FILE_COUNT_LIMIT} files at most; finish with what you have"
        );
        ensure!(
            all.values().flatten().map(written).sum::<usize>() <= SIZE_LIMIT,
            "the changed files may hold 1 MB in all"
        );
        self.changes = all;
        Ok(())
    }

    fn is_as_in_base(&self, path: &str, file: Option<&File>) -> Result<bool> {
        match (self.in_base(path), file) {
            (
                Some(stored),
                Some(File {
                    mode,
                    content: Content::Written(text),
                }),
            ) if stored.mode == *mode => {
                Ok(self.bytes(&stored, text.len() as u64 + 1)? == text.as_bytes())
            }
            (stored, file) => Ok(stored.as_ref() == file),
        }
    }

    /// The changes as a patch that `git apply` takes.
    pub fn diff(&self) -> Result<String> {
        let mut patch = String::new();
        for (path, after) in &self.changes {
            let before = self.in_base(path);
            patch += &format!("diff --git a/{path} b/{path}\n");
            patch += &match (&before, after) {
                (None, Some(file)) => format!("new file mode {}\n", file.mode.octal()),
                (Some(file), None) => format!("deleted file mode {}\n", file.mode.octal()),
                (Some(old), Some(new)) if old.mode != new.mode => {
                    format!(
                        "old mode {}\nnew mode {}\n",
                        old.mode.octal(),
                        new.mode.octal()
                    )
                }
                _ => String::new(),
            };
            let side = |file: &Option<File>, prefix: &str| -> Result<(String, Option<String>)> {
                let Some(file) = file else {
                    return Ok(("/dev/null".into(), Some(String::new())));
                };
                let text = String::from_utf8(self.bytes(file, SIZE_LIMIT as u64 + 1)?).ok();
                Ok((
                    format!("{prefix}/{path}"),
                    text.filter(|text| text.len() <= SIZE_LIMIT && !text.contains('\0')),
                ))
            };
            patch += &match (side(&before, "a")?, side(after, "b")?) {
                ((from, Some(old)), (to, Some(new))) => similar::TextDiff::from_lines(&old, &new)
                    .unified_diff()
                    .header(&from, &to)
                    .to_string(),
                ((from, _), (to, _)) => format!("Binary files {from} and {to} differ\n"),
            };
        }
        Ok(patch)
    }
}
