//! The build tool of each subproject: its toolchain, its install and its tests.
//!
//! A check that always fails would hold up every pull request, so a manifest gets one only where
//! its tool has something to run.

pub mod cargo;
pub mod go;
mod java;
pub mod node;
pub mod python;

use std::collections::BTreeSet;

use super::checkout::Checkout;
use super::commands::{Check, Commands};
use super::subproject::{Subproject, fits_a_workflow, quoted};
use super::words;

const CONFLICT_MARKER: &str = "^(<{7}|>{7}) ";

/// Adds the commands for a manifest, given its folder and its name.
type Add = fn(&mut Commands, Subproject, &str);

const BUILD_TOOLS: [(&[&str], Add); 6] = [
    (&[cargo::MANIFEST], cargo::add),
    (&[go::MANIFEST], go::add),
    (&[node::MANIFEST], node::add),
    (&["pom.xml"], java::maven),
    (&java::GRADLE_FILES, java::gradle),
    (&python::MANIFESTS, python::add),
];

pub fn find(checkout: &Checkout) -> Commands {
    let mut found = Commands::default();
    let root = Subproject::root(checkout);
    let mut files: Vec<_> = root.files().collect();
    files.sort_unstable_by_key(|(folder, name)| (folder.prefix, *name));
    let mut samples = BTreeSet::new();
    for (folder, name) in files {
        let Some((_, add)) = BUILD_TOOLS.iter().find(|(names, _)| names.contains(&name)) else {
            continue;
        };
        if !folder.may_be_project() {
            continue;
        }
        if !fits_a_workflow(folder.prefix) {
            found.notes.push(words::unwritable_path(&folder.path(name)));
        } else if let Some(sample) = folder.sample() {
            samples.insert(sample.path_from(root));
        } else {
            add(&mut found, folder, name);
        }
    }
    if !samples.is_empty() {
        found.notes.push(words::taken_for_samples(&samples));
    }
    if found.dev.checks.is_empty() && root.text("Makefile").lines().any(is_test_target) {
        found.check(root.check("Make tests", "make test"));
    }
    found
}

/// `test:=` and `test::=` set a variable.
fn is_test_target(line: &str) -> bool {
    line.strip_prefix("test:")
        .is_some_and(|rest| !rest.trim_start_matches(':').starts_with('='))
}

/// For a repository without tests: with no check at all, every pull request would be reported as
/// failed. Files that have markers already, such as a guide to git, are left out.
pub fn conflict_markers(checkout: &Checkout) -> Check {
    let mut command = format!("! git grep -nE '{CONFLICT_MARKER}'");
    let mut known = checkout.files_matching(CONFLICT_MARKER);
    known.retain(|path| fits_a_workflow(path));
    if !known.is_empty() {
        command += " --";
    }
    for path in known {
        command += &format!(" {}", quoted(&format!(":(exclude,literal){path}")));
    }
    Check::new("Conflict markers", command)
}
