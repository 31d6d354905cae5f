//! Listing what a command has changed in the working copy, without git and without following a
//! link.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::folders::allow;
use super::ignores::{Ignores, is_litter_file, is_litter_folder};
use super::placed::{Placed, Stamp, mode_of};
use crate::repo::Mode;
use crate::sandbox::{Changes, Found};

/// No new file may have a longer path, and much longer ones could not be opened.
const PATH_LIMIT: usize = 1_000;

/// One walk through the copy, which brings what is known of it up to date.
pub struct Listing<'a> {
    pub placed: &'a mut BTreeMap<String, Placed>,
    pub ignores: &'a Ignores,
    pub staying: &'a mut HashSet<String>,
    pub stale: &'a mut BTreeSet<PathBuf>,
    pub new_files: NewFiles,
    pub changes: Changes,
}

/// What becomes of a new file that nothing ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewFiles {
    AreChanges,
    Stay,
}

/// A folder that is still to be listed.
struct Unlisted {
    /// With its last slash; empty for the root.
    prefix: String,
    /// Whether only tracked files count in it.
    is_ignored: bool,
}

impl Listing<'_> {
    pub fn of(mut self, root: &Path) -> Result<Changes> {
        for placed in self.placed.values_mut() {
            placed.is_seen = false;
        }
        let mut unlisted = vec![Unlisted {
            prefix: String::new(),
            is_ignored: false,
        }];
        while let Some(folder) = unlisted.pop() {
            let place = root.join(&folder.prefix);
            allow(&place, 0o700)?;
            for entry in place.read_dir()? {
                unlisted.extend(self.look_at(&entry?, &folder)?);
            }
        }
        let mut changes = self.changes;
        let mut gone = Vec::new();
        for (path, placed) in self.placed.iter() {
            if !placed.is_seen {
                changes.paths.entry(path.clone()).or_insert(Found::Nothing);
                gone.push(placed);
            }
        }
        // A tracked file that was moved is no litter, whatever it looks like.
        for path in std::mem::take(&mut changes.litter) {
            let place = root.join(&path);
            if gone.iter().any(|it| it.is_at(&place).unwrap_or(false)) {
                self.staying.remove(&path);
                let metadata = place.symlink_metadata()?;
                changes.paths.insert(path, found(place, &metadata)?);
            } else {
                changes.litter.push(path);
            }
        }
        self.stale.extend(changes.paths.keys().map(PathBuf::from));
        changes.litter.sort();
        Ok(changes)
    }

    /// Notes one entry of a folder, and gives it back if it is a folder to look into.
    fn look_at(&mut self, entry: &fs::DirEntry, folder: &Unlisted) -> Result<Option<Unlisted>> {
        let name = entry.file_name();
        let path = format!("{}{}", folder.prefix, name.to_string_lossy());
        // Unlike `fs::metadata`, this follows no link.
        let metadata = entry.metadata()?;
        let is_folder = metadata.is_dir();
        if !is_folder
            && name.to_str().is_some()
            && let Some(placed) = self.placed.get_mut(&path)
        {
            placed.is_seen = true;
            if placed.stamp == Stamp::of(&metadata) {
                return Ok(None);
            }
            let place = entry.path();
            if placed.is_at(&place)? {
                // It was only touched, as formatters do.
                placed.stamp = Stamp::of(&place.symlink_metadata()?);
            } else {
                self.changes.paths.insert(path, found(place, &metadata)?);
            }
            return Ok(None);
        }

        let is_ignored = folder.is_ignored
            || path == ".git"
            || self.staying.contains(&path)
            || self.ignores.covers(&path, is_folder);
        let prefix = format!("{path}/");
        if is_folder && self.tracks_files_in(&prefix) {
            return Ok(Some(Unlisted { prefix, is_ignored }));
        }
        if is_ignored || self.new_files == NewFiles::Stay {
            self.staying.insert(path);
            return Ok(None);
        }

        let place = entry.path();
        if name.to_str().is_none() || path.len() > PATH_LIMIT {
            self.stale.insert(Path::new(&folder.prefix).join(name));
            let unusable = Found::Other("a name that is too long or not UTF-8");
            self.changes.paths.insert(path, unusable);
            return Ok(None);
        }
        if is_folder {
            allow(&place, 0o700)?;
        }
        if name == ".git" || (is_folder && place.join(".git").symlink_metadata().is_ok()) {
            self.changes
                .paths
                .insert(path, Found::Other("a git repository"));
        } else if is_folder && is_litter_folder(&path, &place) {
            self.changes.litter.push(prefix);
            self.staying.insert(path);
        } else if is_folder {
            return Ok(Some(Unlisted { prefix, is_ignored }));
        } else if metadata.is_file() && is_litter_file(&path, &place) {
            self.changes.litter.push(path.clone());
            self.staying.insert(path);
        } else {
            self.changes.paths.insert(path, found(place, &metadata)?);
        }
        Ok(None)
    }

    fn tracks_files_in(&self, prefix: &str) -> bool {
        let from_prefix = (Bound::Included(prefix), Bound::Unbounded);
        let mut later = self.placed.range::<str, _>(from_prefix);
        later
            .next()
            .is_some_and(|(path, _)| path.starts_with(prefix))
    }
}

fn found(place: PathBuf, metadata: &Metadata) -> io::Result<Found> {
    Ok(match mode_of(metadata) {
        None => Found::Other("a pipe or a socket"),
        Some(Mode::Link) => Found::Other("a link"),
        Some(mode) => {
            allow(&place, 0o600)?;
            Found::File { place, mode }
        }
    })
}
