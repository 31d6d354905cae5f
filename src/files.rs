//! Writing files on this machine.

use std::path::Path;

use anyhow::{Context, Result};

use crate::secrets;

/// Writes a result, with its folder and without secrets.
pub fn write_result(path: &Path, text: &str) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).with_context(context)?;
    }
    std::fs::write(path, secrets::redact(text).as_bytes()).with_context(context)
}
