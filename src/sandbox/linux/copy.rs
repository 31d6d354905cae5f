//! The working copy: putting a tree into it, and listing what a command has changed.
//!
//! A command can plant anything there. So git is never run on it from outside, no link in it is
//! followed, and it is touched only while no command runs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::folders::delete;
use super::ignores::{Ignores, is_ignore_file, is_litter_file, is_litter_folder};
use crate::repo::{Entry, Mode, Overlay, Sha};
use crate::sandbox::{Changes, Found};

/// No new file may have a longer path, and much longer ones could not be opened.
const PATH_LIMIT: usize = 1_000;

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

struct Placed {
    mode: Mode,
    digest: [u8; 32],
    stamp: Stamp,
    is_seen: bool,
}

/// Any change to a file moves its `ctime`, which no program can set.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Stamp {
    changed: (i64, i64),
    inode: u64,
    size: u64,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        Self {
            changed: (metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino(),
            size: metadata.size(),
        }
    }
}

/// What becomes of a new file that nothing ignores.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NewFiles {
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

    /// The commit under the tree that was last shown.
    pub fn base(&self) -> Option<Sha> {
        Some(self.shown.as_ref()?.base.id.clone())
    }

    /// The files and links of that tree, each followed by a NUL.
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
        let place = self.root.join(path);
        let digest = if mode == Mode::Link {
            let mut target = Vec::new();
            content.read_to_end(&mut target)?;
            symlink(OsStr::from_bytes(&target), &place)?;
            digest_of(&mut &*target, &mut io::sink())?
        } else {
            let permissions = if mode == Mode::Executable {
                0o755
            } else {
                0o644
            };
            let mut options = File::options();
            options.write(true).create_new(true).mode(permissions);
            digest_of(content, &mut options.open(&place)?)?
        };
        let placed = Placed {
            mode,
            digest,
            stamp: Stamp::of(&place.symlink_metadata()?),
            is_seen: false,
        };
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
        let mut changes = Changes::default();
        let mut unlisted = vec![Unlisted {
            prefix: String::new(),
            is_ignored: false,
        }];
        for placed in self.placed.values_mut() {
            placed.is_seen = false;
        }
        while let Some(folder) = unlisted.pop() {
            let place = self.root.join(&folder.prefix);
            allow(&place, 0o700)?;
            for entry in place.read_dir()? {
                let entry = entry?;
                unlisted.extend(self.look_at(&entry, &folder, new_files, &mut changes)?);
            }
        }
        for (path, placed) in &self.placed {
            if !placed.is_seen {
                changes.paths.entry(path.clone()).or_insert(Found::Nothing);
            }
        }
        self.stale.extend(changes.paths.keys().map(PathBuf::from));
        self.is_listed = true;
        changes.litter.sort();
        Ok(changes)
    }

    /// Notes one entry of a folder, and gives it back if it is a folder to look into.
    fn look_at(
        &mut self,
        entry: &fs::DirEntry,
        folder: &Unlisted,
        new_files: NewFiles,
        changes: &mut Changes,
    ) -> Result<Option<Unlisted>> {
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
            if placed.stamp != Stamp::of(&metadata) && !placed.recognise(&entry.path())? {
                changes.paths.insert(path, found(entry.path(), &metadata)?);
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
        if is_ignored || new_files == NewFiles::Stay {
            self.staying.insert(path);
            return Ok(None);
        }

        let place = entry.path();
        if name.to_str().is_none() || path.len() > PATH_LIMIT {
            self.stale.insert(Path::new(&folder.prefix).join(name));
            let unusable = Found::Other("a name that is too long or not UTF-8");
            changes.paths.insert(path, unusable);
            return Ok(None);
        }
        if is_folder {
            allow(&place, 0o700)?;
        }
        if name == ".git" || (is_folder && place.join(".git").symlink_metadata().is_ok()) {
            changes.paths.insert(path, Found::Other("a git repository"));
        } else if is_folder && is_litter_folder(&path, &place) {
            changes.litter.push(prefix);
            self.staying.insert(path);
        } else if is_folder {
            return Ok(Some(Unlisted { prefix, is_ignored }));
        } else if metadata.is_file() && is_litter_file(&path, &place) {
            changes.litter.push(path.clone());
            self.staying.insert(path);
        } else {
            changes.paths.insert(path, found(place, &metadata)?);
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

impl Placed {
    /// Whether what is at `place` was only touched, as formatters do. It then gets a new stamp.
    fn recognise(&mut self, place: &Path) -> io::Result<bool> {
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
        self.stamp = Stamp::of(&place.symlink_metadata()?);
        Ok(digest == self.digest)
    }
}

/// A crafted tree must not lead out of the copy, or into its repository.
fn is_plain(path: &str) -> bool {
    path.split('/')
        .all(|name| !matches!(name, "" | "." | ".." | ".git"))
}

fn mode_of(metadata: &Metadata) -> Option<Mode> {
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

/// Gives the owner back permissions that a command took away. `place` must not be a link.
fn allow(place: &Path, permissions: u32) -> io::Result<()> {
    let present = place.symlink_metadata()?.mode();
    if present & permissions == permissions {
        return Ok(());
    }
    fs::set_permissions(place, fs::Permissions::from_mode(present | permissions))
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
