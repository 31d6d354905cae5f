//! Where a project's own files come from.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::Result;

use super::{Document, FILE_LIMIT};
use crate::error::invalid;

/// Paths are relative to the project's root, with `/` between their parts.
pub trait Source: Send + Sync {
    /// The documents at these paths, in order; `None` where there is no file.
    fn documents(&self, paths: &[&str]) -> Result<Vec<Option<Document>>>;

    /// The names of the files directly in a folder, sorted; none if it is missing.
    fn file_names(&self, folder: &str) -> Result<Vec<String>>;

    fn document(&self, path: &str) -> Result<Option<Document>> {
        Ok(self.documents(&[path])?.pop().flatten())
    }
}

/// Files on disk, as they are now.
pub struct Folder(pub PathBuf);

impl Folder {
    /// The repository that the working directory is in, or else the working directory.
    pub fn current() -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let is_root = |folder: &std::path::Path| {
            [".git", ".github/ai"]
                .iter()
                .any(|sign| folder.join(sign).exists())
        };
        Self(
            here.ancestors()
                .find(|folder| is_root(folder))
                .unwrap_or(&here)
                .to_owned(),
        )
    }
}

impl Source for Folder {
    fn documents(&self, paths: &[&str]) -> Result<Vec<Option<Document>>> {
        let open = |path: &&str| {
            let file = self.0.join(path);
            let document = file
                .exists()
                .then(|| Document::open(&file, FILE_LIMIT))
                .transpose()?;
            Ok(document.map(|document| Document {
                name: (*path).to_owned(),
                ..document
            }))
        };
        paths.iter().map(open).collect()
    }

    fn file_names(&self, folder: &str) -> Result<Vec<String>> {
        let entries = match std::fs::read_dir(self.0.join(folder)) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Vec::new());
            }
            entries => entries.map_err(|error| invalid!("cannot list {folder}: {error}"))?,
        };
        let files = entries.flatten().filter(|entry| entry.path().is_file());
        let mut names: Vec<String> = files
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .collect();
        names.sort();
        Ok(names)
    }
}
