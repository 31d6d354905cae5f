//! Which new files are no change: those that the project ignores, and tools' leavings.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::repo::{Overlay, TEXT_FILE_LIMIT};
use crate::text;

/// What many developers ignore in their own settings, so that projects forget to.
const LITTER: &str = "
    __pycache__/ *.py[co] *.egg-info/ .eggs/ .hypothesis/ .mypy_cache/ .nox/ .pytest_cache/
    .ruff_cache/ .tox/ .coverage .coverage.* htmlcov/ coverage.xml /coverage/ .nyc_output/
    lcov.info cover*.out *.profraw junit*.xml node_modules/ .eslintcache *.tsbuildinfo .cache/
    .gradle/ *.class *.o /build/ /dist/ target/ *.log nohup.out *.bak *.orig *.rej *.swp *~
    *.snap.new";

/// A cache and a virtual environment say what they are, whatever their name.
const MARKERS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// A tree's `.gitignore` files, by their folder.
#[derive(Default)]
pub struct Ignores(HashMap<String, Gitignore>);

pub fn is_ignore_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(".gitignore")
}

impl Ignores {
    pub fn of(files: &Overlay) -> Result<Self> {
        let mut by_folder = HashMap::new();
        let mut add = |path: &str, bytes: &[u8]| {
            let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
            by_folder.insert(folder.to_owned(), compile(text::decode(bytes).0.lines()));
        };
        let mut stored: Vec<_> = files.base.entries("").collect();
        stored.retain(|entry| {
            is_ignore_file(entry.path)
                && entry.mode.is_file()
                && !files.changes().contains_key(entry.path)
        });
        let contents = files.base.read_all(&stored, TEXT_FILE_LIMIT)?;
        for (entry, bytes) in stored.iter().zip(contents) {
            add(entry.path, &bytes);
        }
        for (path, file) in files.changes() {
            if let Some(file) = file
                && is_ignore_file(path)
            {
                add(path, &files.bytes(file, TEXT_FILE_LIMIT)?);
            }
        }
        Ok(Self(by_folder))
    }

    /// By the rules for `path` itself; whether its folder is ignored is for the caller to know.
    pub fn covers(&self, path: &str, is_folder: bool) -> bool {
        // The nearest file that says anything decides.
        let slashes = path.rmatch_indices('/').map(|(at, _)| at);
        let splits = slashes.map(|at| (&path[..at], &path[at + 1..]));
        for (folder, rest) in splits.chain([("", path)]) {
            if let Some(rules) = self.0.get(folder) {
                let found = rules.matched(rest, is_folder);
                if !found.is_none() {
                    return found.is_ignore();
                }
            }
        }
        false
    }
}

/// Git passes over a line that it cannot read, too.
fn compile<'a>(lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in lines {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn is_named_like_litter(path: &str, is_folder: bool) -> bool {
    static RULES: LazyLock<Gitignore> = LazyLock::new(|| compile(LITTER.split_whitespace()));
    RULES.matched(path, is_folder).is_ignore()
}

pub fn is_litter_folder(path: &str, place: &Path) -> bool {
    let holds = |marker: &&str| place.join(marker).symlink_metadata().is_ok();
    is_named_like_litter(path, true) || MARKERS.iter().any(holds)
}

/// For a regular file. A compiled program is litter under any name.
pub fn is_litter_file(path: &str, place: &Path) -> bool {
    let mut start = [0; 4];
    let read = File::open(place).and_then(|mut file| file.read_exact(&mut start));
    is_named_like_litter(path, false) || (read.is_ok() && start == *b"\x7fELF")
}
