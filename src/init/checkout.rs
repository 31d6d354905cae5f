//! The working copy that `init` reads.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::words;
use crate::config::{Document, FILE_LIMIT};
use crate::repo::git::run_as_user as git;
use crate::text;

const OWN_FOLDERS: [&str; 2] = [".github/ai/", ".github/workflows/"];

pub struct Checkout {
    pub root: PathBuf,
    /// What is committed or could be, by its path from the root.
    pub files: BTreeSet<String>,
    /// Those of them that a sparse checkout leaves out.
    left_out: BTreeSet<String>,
    origin_url: Option<String>,
}

impl Checkout {
    pub fn find() -> Result<Self> {
        let root = git(Path::new("."), &["rev-parse", "--show-toplevel"])
            .map_err(|cause| words::not_a_repository(cause.into()))?;
        let root = PathBuf::from(String::from_utf8_lossy(&root).trim_end_matches(['\r', '\n']));
        let list = [
            "ls-files",
            "-z",
            "-t",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        let mut files = BTreeSet::new();
        let mut left_out = BTreeSet::new();
        for entry in names(&git(&root, &list)?) {
            let Some((tag, path)) = entry.split_once(' ') else {
                continue;
            };
            if tag == "S" && root.join(path).symlink_metadata().is_err() {
                left_out.insert(path.to_owned());
            }
            files.insert(path.to_owned());
        }
        for deleted in names(&git(&root, &["ls-files", "-z", "--deleted"])?) {
            files.remove(&deleted);
        }
        // A file that init wrote there would replace the tracked one, and settings would be missed.
        let is_needed = |path: &&String| OWN_FOLDERS.iter().any(|own| path.starts_with(own));
        if let Some(path) = left_out.iter().find(is_needed) {
            return Err(words::left_out(path));
        }
        let origin_url = git(&root, &["remote", "get-url", "origin"]).ok();
        Ok(Self {
            origin_url: origin_url.map(|url| String::from_utf8_lossy(&url).trim().to_owned()),
            root,
            files,
            left_out,
        })
    }

    pub fn origin_url(&self) -> Option<String> {
        self.origin_url.clone()
    }

    /// The paths of the workflows that GitHub runs.
    pub fn workflows(&self) -> impl Iterator<Item = &String> {
        self.files.iter().filter(|path| {
            let Some(name) = path.strip_prefix(".github/workflows/") else {
                return false;
            };
            !name.contains('/') && (name.ends_with(".yml") || name.ends_with(".yaml"))
        })
    }

    /// The files that have a line which matches an extended regular expression.
    pub fn files_matching(&self, pattern: &str) -> Vec<String> {
        // Git fails when there is none.
        let found = git(&self.root, &["grep", "--cached", "-lzE", pattern]);
        names(&found.unwrap_or_default())
    }

    /// Whether anything is in the way at this path, be it ignored or a broken link.
    pub fn is_taken(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn document(&self, path: &str) -> Result<Document> {
        if self.left_out.contains(path) {
            let bytes = git(&self.root, &["cat-file", "blob", &format!(":0:{path}")])?;
            return Document::decode(path.to_owned(), &bytes, FILE_LIMIT);
        }
        Ok(Document {
            name: path.to_owned(),
            ..Document::open(&self.root.join(path), FILE_LIMIT)?
        })
    }

    /// For a file that is only searched for a sign: one that cannot be read shows none.
    pub fn text(&self, path: &str) -> String {
        self.document(path)
            .map(|document| document.text.replace('\r', "\n"))
            .unwrap_or_default()
    }

    /// A file with its own line ends and byte order mark, for editing.
    pub fn original(&self, path: &str) -> Result<String> {
        let bytes =
            fs::read(self.root.join(path)).with_context(|| format!("cannot read {path}"))?;
        match String::from_utf8(bytes) {
            Ok(text) => Ok(text),
            Err(other) => Ok(text::decode(other.as_bytes()).0.into_owned()),
        }
    }
}

fn names(listing: &[u8]) -> Vec<String> {
    let listing = String::from_utf8_lossy(listing);
    listing.split_terminator('\0').map(String::from).collect()
}
