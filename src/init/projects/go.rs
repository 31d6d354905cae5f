//! The commands of a Go module.

use crate::init::commands::{Commands, SandboxCommands, SetupStep};
use crate::init::folder::Folder;

const SETUP_GO: &str = "actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0";

pub const MANIFEST: &str = "go.mod";

/// Since this version, `go.mod` names a Go that is enough to build the module. Before it, the line
/// was often left as it was first written.
const OLDEST_GO: [u32; 2] = [1, 21];

pub fn add(commands: &mut Commands, module: Folder) {
    // `go test ./...` fails where it finds no package. A Hugo site has such a module.
    let mut files = module.files();
    if !files.any(|(folder, name)| is_built(module, folder, name)) {
        return;
    }
    let step = SetupStep::uses(SETUP_GO, &[("go-version-file", &module.path(MANIFEST))]);
    let version = version_after("go ", &module.text(MANIFEST));
    commands.dev.toolchains.need_at_least(version, step);

    let go = if is_left_out_of_workspace(module) {
        "GOWORK=off go"
    } else {
        "go"
    };
    need_toolchain(&mut commands.sandbox, module);
    // Unlike `go mod download`, this never adds to go.sum, and takes `vendor` into account.
    let download = format!("{go} list -deps -test ./... >/dev/null");
    commands.sandbox.add_setup(module.command(&download));
    commands.add_check(module.check("Go tests", &format!("{go} test ./...")));
}

pub fn need_toolchain(sandbox: &mut SandboxCommands, folder: Folder) {
    let manifest = folder.nearest_text(&[MANIFEST]).unwrap_or_default();
    let version = version_after("go ", &manifest)
        .max(version_after("toolchain go", &manifest))
        .max(OLDEST_GO.to_vec());
    let numbers: Vec<String> = version.iter().map(u32::to_string).collect();
    let text = numbers.join(".");
    let step = SetupStep::uses(SETUP_GO, &[("go-version", &text), ("cache", "false")]);
    sandbox.toolchains.need_at_least(version, step);
}

/// Whether `./...` takes in this file.
fn is_built(module: Folder, folder: Folder, name: &str) -> bool {
    let is_skipped =
        |part: &str| part.starts_with(['.', '_']) || part == "testdata" || part == "vendor";
    if !name.ends_with(".go")
        || is_skipped(name)
        || folder.path_from(module).split('/').any(is_skipped)
    {
        return false;
    }
    let Some(own_module) = folder.nearest_with(MANIFEST) else {
        return false;
    };
    own_module.prefix == module.prefix && !needs_a_tag(&folder.text(name))
}

/// Such as `//go:build tools`, in a module that only pins the versions of programs.
fn needs_a_tag(source: &str) -> bool {
    let holds_on_linux = |term: &str| {
        term.starts_with('!') || term.starts_with("go1") || ["linux", "unix", "cgo"].contains(&term)
    };
    for line in source.lines() {
        if line.starts_with("package ") {
            break;
        }
        for start in ["//go:build ", "// +build "] {
            if let Some(terms) = line.strip_prefix(start) {
                return !terms.split([' ', ',', '(', ')']).any(holds_on_linux);
            }
        }
    }
    false
}

/// Go refuses to work in a module that the nearest `go.work` does not list.
fn is_left_out_of_workspace(module: Folder) -> bool {
    let Some(workspace) = module.nearest_with("go.work") else {
        return false;
    };
    let own_path = match module.path_from(workspace) {
        "" => ".",
        path => path,
    };
    for line in workspace.text("go.work").lines() {
        let without_comment = line.split("//").next().unwrap_or_default();
        for word in without_comment.split_whitespace() {
            let path = word.trim_matches('"').trim_end_matches('/');
            if path.trim_start_matches("./") == own_path {
                return false;
            }
        }
    }
    true
}

/// The numbers of a line such as `go 1.24.2`. Empty if no line starts so.
fn version_after(start: &str, manifest: &str) -> Vec<u32> {
    let Some(version) = manifest.lines().find_map(|line| line.strip_prefix(start)) else {
        return Vec::new();
    };
    let parts = version.trim().split(|c: char| !c.is_ascii_digit());
    parts.map_while(|part| part.parse().ok()).collect()
}
