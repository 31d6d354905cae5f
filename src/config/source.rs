//! Where a project's own files come from.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use anyhow::Result;

use super::{Document, FILE_LIMIT, read_file};
use crate::error::invalid;
use crate::text;

/// Paths are relative to the project's root, with `/` between their parts.
pub trait Source: Send + Sync {
    /// For each path, in order: the file's bytes, up to one more than [`FILE_LIMIT`], or why there
    /// are none. An outer error means that the whole source has failed.
    fn contents(&self, paths: &[&str]) -> Result<Vec<io::Result<Vec<u8>>>>;

    /// The names of the files directly in a folder, sorted; none if it is missing.
    fn file_names(&self, folder: &str) -> Result<Vec<String>>;

    /// The documents at these paths, in order; `None` where there is no file.
    fn documents(&self, paths: &[&str]) -> Result<Vec<Option<Document>>> {
        let mut documents = Vec::new();
        for (path, content) in paths.iter().zip(self.contents(paths)?) {
            documents.push(match content {
                Ok(bytes) => Some(Document::decode((*path).to_owned(), &bytes, FILE_LIMIT)?),
                Err(error) if is_absent(&error) => None,
                Err(error) => return Err(invalid!("cannot read {path}: {error}")),
            });
        }
        Ok(documents)
    }

    fn document(&self, path: &str) -> Result<Option<Document>> {
        Ok(self.documents(&[path])?.pop().flatten())
    }

    /// For places where other tools keep files too: the documents that `is_ours` picks. The rest
    /// may have any size, encoding and syntax, so `is_ours` gets them unchecked.
    fn own_documents(
        &self,
        paths: &[&str],
        is_ours: &dyn Fn(&Document) -> bool,
    ) -> Result<Vec<Document>> {
        let mut documents = Vec::new();
        for (path, content) in paths.iter().zip(self.contents(paths)?) {
            let bytes = match content {
                Ok(bytes) => bytes,
                Err(error) if is_absent(&error) => continue,
                Err(error) => {
                    tracing::warn!("passing over {path}, which cannot be read: {error}");
                    continue;
                }
            };
            let unchecked = Document {
                name: (*path).to_owned(),
                text: text::decode(&bytes).0.into_owned().into(),
            };
            if is_ours(&unchecked) {
                documents.push(Document::decode(unchecked.name, &bytes, FILE_LIMIT)?);
            } else {
                tracing::debug!("passing over {path}, which is not meant for skflow");
            }
        }
        Ok(documents)
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Files on disk, as they are now.
pub struct Folder(pub PathBuf);

impl Folder {
    /// The repository that the working directory is in, or else the working directory.
    pub fn current() -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        for folder in here.ancestors() {
            if folder.join(".git").exists() || folder.join(".github/ai").exists() {
                return Self(folder.to_owned());
            }
        }
        Self(here)
    }
}

impl Source for Folder {
    fn contents(&self, paths: &[&str]) -> Result<Vec<io::Result<Vec<u8>>>> {
        let read = |path: &&str| read_file(&self.0.join(path), FILE_LIMIT);
        Ok(paths.iter().map(read).collect())
    }

    fn file_names(&self, folder: &str) -> Result<Vec<String>> {
        let entries = match self.0.join(folder).read_dir() {
            Ok(entries) => entries,
            Err(error) if is_absent(&error) => return Ok(Vec::new()),
            Err(error) => return Err(invalid!("cannot list {folder}: {error}")),
        };
        let mut names = Vec::new();
        for entry in entries.flatten() {
            if entry.path().is_file() {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort();
        Ok(names)
    }
}
