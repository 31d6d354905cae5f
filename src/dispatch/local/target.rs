//! What the command line names: a bundle's folder, a bundle's file, or an order file.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::{Document, FILE_LIMIT};
use crate::dispatch::bundle::Bundle;
use crate::error::invalid;

pub const ORDER_NAME: &str = "dispatch-order.yaml";

pub struct Target {
    /// Absolute. The file may not exist yet.
    pub order_path: PathBuf,
    pub bundle_path: Option<PathBuf>,
}

impl Target {
    pub fn find(given: &Path) -> Result<Self> {
        let path = canonical(given)
            .map_err(|error| invalid!("cannot read {}: {error}", given.display()))?;
        if path.is_dir() {
            let bundles = ["bundle.yaml", "bundle.yml"].map(|name| path.join(name));
            return Ok(Self {
                order_path: path.join(ORDER_NAME),
                bundle_path: bundles.into_iter().find(|bundle| bundle.exists()),
            });
        }
        if is_bundle(&path)? {
            Ok(Self {
                order_path: path.with_file_name(ORDER_NAME),
                bundle_path: Some(path),
            })
        } else {
            Ok(Self {
                order_path: path,
                bundle_path: None,
            })
        }
    }

    pub fn folder(&self) -> &Path {
        self.order_path.parent().unwrap_or(&self.order_path)
    }
}

fn is_bundle(file: &Path) -> Result<bool> {
    if file.ends_with(ORDER_NAME) {
        return Ok(false);
    }
    if file.file_stem().is_some_and(|stem| stem == "bundle") {
        return Ok(true);
    }
    let keys = Document::open(file, FILE_LIMIT)?.top_level_keys()?;
    Ok(keys.contains_key(Bundle::KEY))
}

/// The absolute path without links. Windows' verbatim prefix is left off, since few programs take
/// it as a working folder.
pub fn canonical(path: &Path) -> std::io::Result<PathBuf> {
    let path = path.canonicalize()?;
    match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(plain) if !plain.starts_with("UNC") => Ok(plain.into()),
        _ => Ok(path),
    }
}
