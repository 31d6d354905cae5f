//! The working copy that `init` reads.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::wording;
use crate::config::{self, Document, FILE_LIMIT, Settings};
use crate::repo::git::run_as_user as git;
use crate::text;

/// Where `init` writes.
const OWN_FOLDERS: [&str; 2] = [".github/ai/", ".github/workflows/"];

pub struct Checkout {
    pub root: PathBuf,
    /// What is committed or could be, by its path from the root.
    pub files: BTreeSet<String>,
    /// Those of them that a sparse checkout leaves out.
    left_out: BTreeSet<String>,
    pub origin_url: Option<String>,
}

impl Checkout {
    pub fn find() -> Result<Self> {
        let root = git(Path::new("."), &["rev-parse", "--show-toplevel"])
            .map_err(|cause| wording::not_a_repository(cause.into()))?;
        let root = PathBuf::from(String::from_utf8_lossy(&root).trim_end_matches(['\r', '\n']));
        let origin_url = match git(&root, &["remote", "get-url", "origin"]) {
            Ok(url) => Some(String::from_utf8_lossy(&url).trim().to_owned()),
            Err(_) => None,
        };
        let mut checkout = Self {
            root,
            files: BTreeSet::new(),
            left_out: BTreeSet::new(),
            origin_url,
        };
        checkout.list_files()?;
        // A file that init wrote there would replace the tracked one, and settings would be missed.
        for path in &checkout.left_out {
            if OWN_FOLDERS.iter().any(|own| path.starts_with(own)) {
                return Err(wording::left_out(path));
            }
        }
        Ok(checkout)
    }

    fn list_files(&mut self) -> Result<()> {
        let list = [
            "ls-files",
            "-z",
            "-t",
            "--cached",
            "--others",
            "--exclude-standard",
        ];
        for entry in names(&git(&self.root, &list)?) {
            // `-t` puts a letter before each path. `S` is for one that git does not check out.
            let Some((tag, path)) = entry.split_once(' ') else {
                continue;
            };
            if tag == "S" && !self.is_taken(path) {
                self.left_out.insert(path.to_owned());
            }
            self.files.insert(path.to_owned());
        }
        for deleted in names(&git(&self.root, &["ls-files", "-z", "--deleted"])?) {
            self.files.remove(&deleted);
        }
        Ok(())
    }

    pub fn settings(&self) -> Result<Settings> {
        Settings::load(&config::Folder(self.root.clone()))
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

    pub fn json(&self, path: &str) -> Result<Value> {
        self.document(path)?.json()
    }

    pub fn yaml(&self, path: &str) -> Result<Value> {
        self.document(path)?.yaml()
    }

    fn document(&self, path: &str) -> Result<Document> {
        Document::decode(path.to_owned(), &self.bytes(path)?, FILE_LIMIT)
    }

    /// A file's text with LF line ends, for searching it. It is empty if the file cannot be read.
    /// All that is searched for is ASCII, so bytes of another encoding do no harm.
    pub fn text(&self, path: &str) -> String {
        let bytes = self.bytes(path).unwrap_or_default();
        let (text, _) = text::decode(&bytes);
        text.replace("\r\n", "\n").replace('\r', "\n")
    }

    /// A file's text with its own line ends and byte order mark, for editing it.
    pub fn original(&self, path: &str) -> Result<String> {
        match String::from_utf8(self.bytes(path)?) {
            Ok(text) => Ok(text),
            Err(other) => Ok(text::decode(other.as_bytes()).0.into_owned()),
        }
    }

    /// A file that is too large is cut one byte past the limit, so that parsing it fails.
    pub fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        if self.left_out.contains(path) {
            return Ok(git(
                &self.root,
                &["cat-file", "blob", &format!(":0:{path}")],
            )?);
        }
        config::read_file(&self.root.join(path), FILE_LIMIT)
            .with_context(|| format!("cannot read {path}"))
    }
}

/// The entries of a list that git prints with `-z`.
fn names(listing: &[u8]) -> Vec<String> {
    let listing = String::from_utf8_lossy(listing);
    listing.split_terminator('\0').map(String::from).collect()
}
