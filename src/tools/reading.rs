//! Listing and reading files, within bounds. Doc comments on arguments are for the model.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Done, Reading, Runner, Tool, parse, spec};
use super::{Place, view};
use crate::repo::{Overlay, Patterns, TEXT_FILE_LIMIT};

const GLOB_LIMIT: usize = 2_000;

/// The files that a call is about: those that match its glob, or all if it has none.
pub struct Selection(Option<Patterns>);

impl Selection {
    pub fn new(glob: Option<&str>) -> Result<Self> {
        let Some(glob) = glob else {
            return Ok(Self(None));
        };
        ensure!(glob.len() <= GLOB_LIMIT, "the glob is too long");
        let patterns = Patterns::new([glob]).context("the glob is not valid")?;
        Ok(Self(Some(patterns)))
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.as_ref().is_none_or(|glob| glob.matches(path))
    }
}

/// List the repository's tracked files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFiles {
    /// Only these files, such as src/**/*.rs, *.md or docs
    glob: Option<String>,
}

impl Reading for ListFiles {
    const NAME: &str = "list_files";

    fn run(self, overlay: &Arc<Overlay>) -> Result<String> {
        let selection = Selection::new(self.glob.as_deref())?;
        let mut paths = overlay.paths("");
        paths.retain(|path| selection.has(path));
        if paths.is_empty() {
            return Ok("No tracked file matches.".into());
        }
        let (mut listing, shown) = view::fit(&paths);
        if shown < paths.len() {
            let more = paths.len() - shown;
            listing += &format!("[… {more} more files cut; narrow the glob]");
        }
        Ok(listing)
    }
}

/// Read a text file. Each line starts with its number and a tab, which are not part of the file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadFile {
    /// From the repository's root
    path: String,
    /// From 1
    start_line: Option<usize>,
    /// Inclusive
    end_line: Option<usize>,
}

impl ReadFile {
    /// Unlike the other tools that read, it tells which lines it gave.
    pub fn tool() -> Tool {
        Tool {
            spec: spec::<Self>("read_file"),
            runner: Runner::Reading(|arguments, overlay| parse::<Self>(arguments)?.run(overlay)),
        }
    }

    fn run(self, overlay: &Overlay) -> Result<Done> {
        let path = &self.path;
        let resolved = overlay.base.resolve(path)?;
        let file = overlay.file(&resolved)?;
        let bytes = overlay.bytes(&file, TEXT_FILE_LIMIT + 1)?;
        let content = view::text(&bytes).with_context(|| format!("`{path}` is a binary file"))?;
        let total = content.lines().count();
        if total == 0 {
            return Ok(Done::Read(
                "The file is empty.".into(),
                Place::new(&resolved, 1, 1),
            ));
        }
        let too_large = if bytes.len() as u64 > TEXT_FILE_LIMIT {
            "[… the file is larger than 1 MB; the rest cannot be read]"
        } else {
            ""
        };

        let first = self.start_line.unwrap_or(1).max(1);
        let last = self.end_line.unwrap_or(total).min(total);
        ensure!(
            first <= last,
            "that range is empty: `{path}` has lines 1 to {total} {too_large}"
        );
        let numbered = (first..=last)
            .zip(content.lines().skip(first - 1))
            .map(|(number, line)| view::numbered(number, line));
        let (mut shown, count) = view::fit(numbered);
        shown += too_large;
        let next = first + count;
        if next <= last {
            shown += &format!("[… cut: continue with start_line {next} of {total}]");
        }
        Ok(Done::Read(shown, Place::new(&resolved, first, next - 1)))
    }
}
