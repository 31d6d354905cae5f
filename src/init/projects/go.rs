//! The commands of a Go module.

use crate::init::commands::{Commands, Sandbox, Step};
use crate::init::subproject::Subproject;

const SETUP_GO: &str = "actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0";

pub const MANIFEST: &str = "go.mod";

/// Since this version, `go.mod` names a Go that is enough to build the module. Before it, the line
/// was often left as it was first written.
const OLDEST_GO: [u32; 2] = [1, 21];

pub fn add(found: &mut Commands, module: Subproject, _manifest: &str) {
    // `go test ./...` fails where it finds no package. A Hugo site has such a module.
    if !module
        .files()
        .any(|(folder, name)| is_built(module, folder, name))
    {
        return;
    }
    let step = Step::Uses(SETUP_GO, vec![("go-version-file", module.path(MANIFEST))]);
    let version = version_after("go ", &module.text(MANIFEST));
    found.dev.toolchains.need_at_least(version, step);

    let go = if is_left_out_of_workspace(module) {
        "GOWORK=off go"
    } else {
        "go"
    };
    need_toolchain(&mut found.sandbox, module);
    // Unlike `go mod download`, this never adds to go.sum, and takes `vendor` into account.
    let download = format!("{go} list -deps -test ./... >/dev/null");
    found.sandbox.set_up(module.command(&download));
    found.check(module.check("Go tests", &format!("{go} test ./...")));
}

pub fn need_toolchain(sandbox: &mut Sandbox, folder: Subproject) {
    let manifest = folder.nearest_text(&[MANIFEST]).unwrap_or_default();
    let version = version_after("go ", &manifest)
        .max(version_after("toolchain go", &manifest))
        .max(OLDEST_GO.to_vec());
    let numbers: Vec<String> = version.iter().map(u32::to_string).collect();
    let inputs = vec![("go-version", numbers.join(".")), ("cache", "false".into())];
    let step = Step::Uses(SETUP_GO, inputs);
    sandbox.toolchains.need_at_least(version, step);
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
    let nearest = folder.nearest_with(MANIFEST);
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
    let Some(workspace) = module.nearest_with("go.work") else {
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

/// The numbers of a line such as `go 1.24.2`.
fn version_after(start: &str, manifest: &str) -> Vec<u32> {
    let line = manifest.lines().find_map(|line| line.strip_prefix(start));
    let parts = line
        .unwrap_or_default()
        .trim()
        .split(|c: char| !c.is_ascii_digit());
    parts.map_while(|part| part.parse().ok()).collect()
}
