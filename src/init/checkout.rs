//! The working copy that `init` reads and changes.

use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::changes::Change;
use super::words;
use crate::config::{Document, FILE_LIMIT};
use crate::text;

pub struct Checkout {
    pub root: PathBuf,
    /// What is committed or could be, by its path from the root.
    pub files: BTreeSet<String>,
}

impl Checkout {
    pub fn find() -> Result<Self> {
        let root = git(Path::new("."), &["rev-parse", "--show-toplevel"])
            .map_err(words::not_a_repository)?;
        let root = PathBuf::from(root.trim_end_matches(['\r', '\n']));
        let listing = git(
            &root,
            &[
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
            ],
        )?;
        let deleted = git(&root, &["ls-files", "-z", "--deleted"])?;
        let paths = |listing: &str| {
            listing
                .split_terminator('\0')
                .map(String::from)
                .collect::<BTreeSet<_>>()
        };
        Ok(Self {
            root,
            files: &paths(&listing) - &paths(&deleted),
        })
    }

    pub fn origin_url(&self) -> Option<String> {
        git(&self.root, &["remote", "get-url", "origin"])
            .ok()
            .map(|url| url.trim().to_owned())
    }

    /// Whether anything is in the way at this path, be it ignored or a broken link.
    pub fn is_taken(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok()
    }

    pub fn document(&self, path: &str) -> Result<Document> {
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

    /// A file with its own line ends, for editing.
    pub fn original(&self, path: &str) -> Result<String> {
        let bytes =
            fs::read(self.root.join(path)).with_context(|| format!("cannot read {path}"))?;
        Ok(text::decode(&bytes).0.into_owned())
    }

    pub fn apply(&self, changes: &[Change]) -> Result<()> {
        // A folder that cannot be made is the likeliest failure, and should leave no file behind.
        for folder in changes
            .iter()
            .filter_map(|change| Path::new(change.path()).parent())
        {
            fs::create_dir_all(self.root.join(folder))
                .with_context(|| format!("cannot make {}", folder.display()))?;
        }
        for change in changes {
            let file = self.root.join(change.path());
            let result = match change {
                Change::SetAside { to, .. } => fs::rename(file, self.root.join(to)),
                Change::Create { content, .. } => fs::File::create_new(file)
                    .and_then(|mut file| file.write_all(content.as_bytes())),
                Change::UpdateModels { content, .. } => fs::write(file, content),
            };
            result.with_context(|| format!("cannot write {}", change.path()))?;
        }
        Ok(())
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new("git")
        .arg("-C")
        .arg(folder)
        .args(arguments)
        .output()
        .context("cannot run git")?;
    anyhow::ensure!(
        output.status.success(),
        "{}",
        text::one_line(&String::from_utf8_lossy(&output.stderr))
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
