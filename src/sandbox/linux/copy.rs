//! The working copy: putting a tree into it, whatever a command has left there.
//!
//! A command can plant anything there. So git is never run on it from outside, no link in it is
//! followed, and it is touched only while no command runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::folders::{allow, delete};
use super::ignores::{Ignores, is_ignore_file};
use super::listing::{Listing, NewFiles};
use super::placed::{Placed, Stamp};
use crate::repo::{Entry, Mode, Overlay};
use crate::sandbox::Changes;

pub struct WorkingCopy {
    root: PathBuf,
    /// The tree that was last put here.
    shown: Option<Arc<Overlay>>,
    /// Its files, as they were written.
    placed: BTreeMap<String, Placed>,
    ignores: Ignores,
    /// Untracked paths that stay: what is ignored, litter, and what `setup` made. They stay under
    /// a tree with other rules too, or what was installed would become a change.
    staying: HashSet<String>,
    /// The paths at which the disk may differ from `shown`.
    stale: BTreeSet<PathBuf>,
    /// Whether `stale` is complete, which it is not once a command may have run.
    is_listed: bool,
}

impl WorkingCopy {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            shown: None,
            placed: BTreeMap::new(),
            ignores: Ignores::default(),
            staying: HashSet::new(),
            stale: BTreeSet::new(),
            is_listed: true,
        }
    }

    pub fn is_unused(&self) -> bool {
        self.shown.is_none()
    }

    /// The files and links of the tree that was last shown, each followed by a NUL.
    pub fn tracked_paths(&self) -> String {
        self.placed.keys().flat_map(|path| [path, "\0"]).collect()
    }

    /// Makes the copy hold `files` and what stays, and nothing else. Only what differs is written,
    /// so that build tools can keep their results.
    pub fn show(&mut self, files: &Arc<Overlay>) -> Result<()> {
        if !self.is_listed {
            self.changes()?;
        }
        let mut differing = match &self.shown {
            Some(shown) => files.differences(shown),
            None => files.paths(""),
        };
        differing.retain(|path| is_plain(path));
        if differing.iter().any(|path| is_ignore_file(path)) {
            self.ignores = Ignores::of(files)?;
        }
        self.stale.extend(differing.into_iter().map(PathBuf::from));
        self.shown = Some(files.clone());

        // If this fails midway, the paths are still stale for the next try.
        let stale = self.stale.clone();
        for path in &stale {
            self.remove(path)?;
        }
        self.write_all(files, stale.iter().filter_map(|path| path.to_str()))?;
        self.stale.clear();
        self.wait_for_the_clock()?;
        self.is_listed = false;
        Ok(())
    }

    fn remove(&mut self, path: &Path) -> io::Result<()> {
        if let Some(path) = path.to_str() {
            self.placed.remove(path);
            self.staying.remove(path);
        }
        let mut place = self.root.clone();
        for name in path {
            if !place.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                return Ok(());
            }
            allow(&place, 0o700)?;
            place.push(name);
        }
        delete(&place)?;
        // An empty folder is a package to Python, for one.
        while place.pop() && place != self.root && fs::remove_dir(&place).is_ok() {}
        Ok(())
    }

    fn write_all<'a>(
        &mut self,
        files: &Overlay,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<()> {
        let mut stored = Vec::new();
        for path in paths {
            match (files.changes().get(path), files.base.entry(path)) {
                (Some(Some(file)), _) => {
                    self.write(path, file.mode, &mut &*files.bytes(file, u64::MAX)?)?;
                }
                (None, Some(entry)) if entry.mode == Mode::Submodule => {
                    self.make_folders(&format!("{path}/"))?;
                    self.staying.insert(path.to_owned());
                }
                (None, Some(entry)) => stored.push(entry),
                _ => {}
            }
        }
        if stored.is_empty() {
            return Ok(());
        }
        files.base.fetch_text_files(stored.iter().copied())?;
        self.write_stored(files, &stored)?;
        // Those that were too large to come with the rest.
        stored.retain(|entry| !self.placed.contains_key(entry.path));
        files.base.read_all(&stored, 0)?;
        self.write_stored(files, &stored)
    }

    fn write_stored(&mut self, files: &Overlay, entries: &[Entry<'_>]) -> Result<()> {
        // A full disk is not git's failure, which would end the turn.
        let mut written = Ok(());
        files.base.stream(entries, |index, _, content| {
            written = self.write(entries[index].path, entries[index].mode, content);
            Ok(written.is_ok())
        })?;
        Ok(written?)
    }

    fn write(&mut self, path: &str, mode: Mode, content: &mut dyn Read) -> io::Result<()> {
        self.make_folders(path)?;
        let placed = Placed::create(&self.root.join(path), mode, content)?;
        self.placed.insert(path.to_owned(), placed);
        Ok(())
    }

    /// Makes each folder above `path` a real one. Whatever else has its name makes way.
    fn make_folders(&self, path: &str) -> io::Result<()> {
        for (end, _) in path.match_indices('/') {
            let place = self.root.join(&path[..end]);
            if !place.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                delete(&place)?;
                fs::create_dir(&place)?;
            }
        }
        Ok(())
    }

    /// A file system's clock moves in steps, and a change within the step in which a file was
    /// stamped would leave that stamp as it is.
    fn wait_for_the_clock(&self) -> Result<()> {
        let newest = self.placed.values().map(|it| it.stamp.changed).max();
        let clock = self.root.with_extension("clock");
        for _ in 0..3_000 {
            fs::write(&clock, "")?;
            if Some(Stamp::of(&clock.metadata()?).changed) > newest {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    /// How the copy differs from the tree that was last shown.
    pub fn changes(&mut self) -> Result<Changes> {
        self.list(NewFiles::AreChanges)
    }

    /// Lets all that is new stay. Changes to tracked files are still undone.
    pub fn keep_new_files(&mut self) -> Result<()> {
        self.list(NewFiles::Stay).map(drop)
    }

    fn list(&mut self, new_files: NewFiles) -> Result<Changes> {
        let listing = Listing {
            placed: &mut self.placed,
            ignores: &self.ignores,
            staying: &mut self.staying,
            stale: &mut self.stale,
            new_files,
            changes: Changes::default(),
        };
        let changes = listing.of(&self.root)?;
        self.is_listed = true;
        Ok(changes)
    }
}

/// A crafted tree must not lead out of the copy, or into its repository.
fn is_plain(path: &str) -> bool {
    path.split('/')
        .all(|name| !matches!(name, "" | "." | ".." | ".git"))
}
