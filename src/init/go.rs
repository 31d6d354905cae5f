//! The check of a Go module.

use anyhow::Result;

use super::dev_checks::{DevChecks, Step};
use super::subproject::Subproject;

const SETUP_GO: &str = "actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0";

const MANIFEST: &str = "go.mod";

pub fn add(dev: &mut DevChecks, module: Subproject, _manifest: &str) -> Result<()> {
    // `go test ./...` fails where it finds no package. A Hugo site has such a module.
    if !module
        .files()
        .any(|(folder, name)| is_built(module, folder, name))
    {
        return Ok(());
    }
    let set_up = Step::Uses(SETUP_GO, vec![("go-version-file", module.path(MANIFEST))]);
    dev.need_at_least(version(&module.text(MANIFEST)), set_up);
    let command = if is_left_out_of_workspace(module) {
        "GOWORK=off go test ./..."
    } else {
        "go test ./..."
    };
    dev.checks.push(module.check("Go tests", command));
    Ok(())
}

/// Whether `./...` takes in this file.
fn is_built(module: Subproject, folder: Subproject, name: &str) -> bool {
    let is_skipped =
        |part: &str| part.starts_with(['.', '_']) || part == "testdata" || part == "vendor";
    if !name.ends_with(".go")
        || is_skipped(name)
        || folder.path_from(module).split('/').any(is_skipped)
    {
        return false;
    }
    let nearest = [folder]
        .into_iter()
        .chain(folder.ancestors())
        .find(|it| it.has(MANIFEST));
    nearest.is_some_and(|nearest| nearest.prefix == module.prefix)
        && !needs_a_tag(&folder.text(name))
}

/// Such as `//go:build tools`, in a module that only pins the versions of programs.
fn needs_a_tag(source: &str) -> bool {
    let holds_on_linux = |term: &str| {
        term.starts_with('!') || term.starts_with("go1") || ["linux", "unix", "cgo"].contains(&term)
    };
    for line in source
        .lines()
        .take_while(|line| !line.starts_with("package "))
    {
        if let Some(terms) = line
            .strip_prefix("//go:build ")
            .or(line.strip_prefix("// +build "))
        {
            return !terms.split([' ', ',', '(', ')']).any(holds_on_linux);
        }
    }
    false
}

/// Go refuses to work in a module that the nearest `go.work` does not list.
fn is_left_out_of_workspace(module: Subproject) -> bool {
    let Some(workspace) = [module]
        .into_iter()
        .chain(module.ancestors())
        .find(|it| it.has("go.work"))
    else {
        return false;
    };
    let list = workspace.text("go.work");
    let code = list.lines().filter_map(|line| line.split("//").next());
    let mut paths = code
        .flat_map(str::split_whitespace)
        .map(|word| word.trim_matches('"').trim_end_matches('/'));
    match module.path_from(workspace) {
        "" => !paths.any(|path| path == "."),
        own => !paths.any(|path| path.trim_start_matches("./") == own),
    }
}

/// `go 1.24.2` as its numbers.
fn version(manifest: &str) -> Vec<u32> {
    let line = manifest.lines().find_map(|line| line.strip_prefix("go "));
    let parts = line
        .unwrap_or_default()
        .trim()
        .split(|c: char| !c.is_ascii_digit());
    parts.map_while(|part| part.parse().ok()).collect()
}
