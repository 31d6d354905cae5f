//! Changing files. The model sees LF and no byte order mark, and each file keeps its own. Doc
//! comments on arguments are for the model.

use anyhow::{Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::replace::{Replaced, replace, with_line_ends_of};
use super::tool::{Draft, Editing};
use super::view;
use crate::repo::{Overlay, TEXT_FILE_LIMIT, refuse_new_keys};

const BYTE_ORDER_MARK: char = '\u{feff}';
/// How many lines are shown on each side of an edit.
const LINES_AROUND: usize = 3;
/// In bytes. The model wrote those lines itself, and needs only to see how they sit.
const EDIT_REPORT_LIMIT: usize = 3_000;

/// Create a file, or replace all of one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WriteFile {
    /// From the repository's root
    path: String,
    /// The whole file
    content: String,
}

impl Editing for WriteFile {
    const NAME: &str = "write_file";

    fn run(self, draft: &mut Draft<'_>) -> Result<String> {
        let path = draft.admit(&self.path)?;
        let before = match draft.overlay.get(&path) {
            Some(_) => text_of(&draft.overlay, &path)?,
            None => String::new(),
        };
        let mut after = self.content;
        if before.contains('\n') {
            after = with_line_ends_of(&before, &after);
        }
        if before.starts_with(BYTE_ORDER_MARK) && !after.starts_with(BYTE_ORDER_MARK) {
            after.insert(0, BYTE_ORDER_MARK);
        }
        write(&mut draft.overlay, &path, &before, &after)
    }
}

/// Replace an exact piece of a file, and see the lines that result. Prefer this for existing files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditFile {
    /// From the repository's root
    path: String,
    /// The text to replace, exactly as it stands, long enough to be unique
    old: String,
    /// What takes its place
    new: String,
    /// Replace every occurrence
    all: Option<bool>,
}

impl Editing for EditFile {
    const NAME: &str = "edit_file";

    fn run(self, draft: &mut Draft<'_>) -> Result<String> {
        let path = draft.admit(&self.path)?;
        let before = text_of(&draft.overlay, &path)?;
        let after = replace(&before, &self.old, &self.new, self.all == Some(true))?;
        let report = write(&mut draft.overlay, &path, &before, &after.text)?;
        Ok(report + &changed_lines(&after))
    }
}

/// The lines in and around the new pieces, each after a line break.
fn changed_lines(replaced: &Replaced) -> String {
    let bytes = replaced.text.as_bytes();
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', bytes).collect();
    let line_at = |offset: usize| line_ends.partition_point(|end| *end < offset) + 1;
    let text = view::text(bytes).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();

    let mut report = String::new();
    let mut next = 1;
    for piece in &replaced.pieces {
        let last_byte = piece.end.saturating_sub(1).max(piece.start);
        let first = line_at(piece.start).saturating_sub(LINES_AROUND).max(next);
        let last = (line_at(last_byte) + LINES_AROUND).min(lines.len());
        for number in first..=last {
            if report.len() > EDIT_REPORT_LIMIT {
                return format!("{report}\n[… cut: continue with start_line {number}]");
            }
            report.extend(["\n", &view::numbered(number, lines[number - 1])]);
        }
        next = last + 1;
    }
    report
}

/// Move or rename a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveFile {
    /// From the repository's root
    path: String,
    /// Its new path
    to: String,
}

impl Editing for MoveFile {
    const NAME: &str = "move_file";

    fn run(self, draft: &mut Draft<'_>) -> Result<String> {
        let from = draft.admit(&self.path)?;
        let to = draft.admit(&self.to)?;
        view::refuse_marks(&from, &to)?;
        draft.overlay.rename(&from, &to)?;
        Ok(format!("Moved {from} to {to}."))
    }
}

/// Delete a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DeleteFile {
    /// From the repository's root
    path: String,
}

impl Editing for DeleteFile {
    const NAME: &str = "delete_file";

    fn run(self, draft: &mut Draft<'_>) -> Result<String> {
        let path = draft.admit(&self.path)?;
        draft.overlay.delete(&path)?;
        Ok(format!("Deleted {path}."))
    }
}

/// The whole of a file, if it is one that can be changed without damage.
fn text_of(overlay: &Overlay, path: &str) -> Result<String> {
    let bytes = overlay.bytes(&overlay.file(path)?, TEXT_FILE_LIMIT + 1)?;
    ensure!(
        bytes.len() as u64 <= TEXT_FILE_LIMIT,
        "`{path}` is larger than 1 MB and cannot be changed"
    );
    match String::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text),
        _ => bail!("`{path}` is not UTF-8 text, so changing it would damage it"),
    }
}

fn write(overlay: &mut Overlay, path: &str, before: &str, after: &str) -> Result<String> {
    ensure!(
        !after.contains('\0'),
        "the content holds a NUL character; only text can be written"
    );
    if overlay.get(path).is_none() {
        // A listing hides secrets in paths too.
        view::refuse_marks("", path)?;
    }
    view::refuse_marks(before, after)?;
    refuse_new_keys(before, after)?;
    overlay.write(path, after)?;
    Ok(format!("Wrote {path} ({} lines).", after.lines().count()))
}
