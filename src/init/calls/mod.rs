//! Finds the linters that a project already calls, in its pull request workflows, pre-commit hooks
//! and scripts. Nothing is run.
//!
//! `workflows` and `pre_commit` hand their scripts to the `scanner`. That splits each into commands
//! with `shell`, finds each one's program with `command`, and follows it into package scripts, shell
//! files and `recipes`.

mod command;
mod found;
mod pre_commit;
pub mod recipes;
mod scanner;
pub mod shell;
mod workflows;

use super::checkout::Checkout;
use super::ci::Ci;
use super::folder::Folder;
use super::projects::{go, node};
use super::values::entries;
pub use found::{Call, Found, Install, Role};
use scanner::{Scanner, Shell};

/// How the names of scripts and targets that format start.
const FORMATTING: [&str; 3] = ["fmt", "format", "prettier"];

/// A linter's check takes the arguments of its first call, so the most reliable sources come first.
pub(super) fn find<'a>(checkout: &'a Checkout, ci: &Ci) -> Found<'a> {
    let root = Folder::root(checkout);
    let mut scanner = Scanner::default();
    let packages = folders_with(root, node::MANIFEST);

    for &package in &packages {
        for name in node::CHECKED_SCRIPTS {
            let mut shell = Shell::new("", package, Role::AlreadyChecked);
            scanner.package_script(name, package, &mut shell);
        }
    }
    workflows::scan(&mut scanner, ci, root);
    pre_commit::scan(&mut scanner, root);

    // With CI, a target that it does not run may not pass.
    if !ci.tests_pull_requests() {
        scan_targets(&mut scanner, root, &["lint", "check"], Role::Required);
    }
    scan_targets(&mut scanner, root, &FORMATTING, Role::Optional);
    for package in packages {
        for (name, _) in entries(&node::scripts(package)) {
            if FORMATTING.iter().any(|start| name.starts_with(start)) {
                let mut shell = Shell::new("", package, Role::Optional);
                scanner.package_script(name, package, &mut shell);
            }
        }
    }
    // Go code is formatted with gofmt even where nothing says so.
    for module in folders_with(root, go::MANIFEST) {
        let has_code = module.files().any(|(_, name)| name.ends_with(".go"));
        if has_code && !module.is_inside(go::MANIFEST) {
            scanner.script("gofmt .", &mut Shell::new("", module, Role::Optional));
        }
    }
    scanner.found
}

fn folders_with<'a>(root: Folder<'a>, manifest: &str) -> Vec<Folder<'a>> {
    let mut folders = Vec::new();
    for (folder, name) in root.files() {
        if name == manifest && folder.gets_commands() {
            folders.push(folder);
        }
    }
    folders
}

/// Scans those of the targets that the repository has.
fn scan_targets<'a>(scanner: &mut Scanner<'a>, root: Folder<'a>, targets: &[&str], role: Role) {
    for (program, file) in [("make", "Makefile"), ("just", "justfile")] {
        let text = root.text(file);
        for target in targets {
            if recipes::make_target(&text, target).is_some() {
                let command = format!("{program} {target}");
                scanner.script(&command, &mut Shell::new(file, root, role));
            }
        }
    }
}
