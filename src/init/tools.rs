//! The build tools of each subproject, as set-up steps and checks for the dev workflow.
//!
//! A check that always fails would hold up every pull request, so a manifest gets one only where
//! its tool has something to run.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checkout::Checkout;
use super::dev_checks::{Check, DevChecks};
use super::subproject::{Subproject, fits_a_workflow};
use super::{go, java, node, python, words};

const CONFLICT_MARKER: &str = "^(<{7}|>{7}) ";

pub fn find(checkout: &Checkout) -> Result<DevChecks> {
    let mut dev = DevChecks::default();
    let root = Subproject::root(checkout);
    let mut files: Vec<_> = root.files().collect();
    files.sort_unstable_by_key(|(folder, name)| (folder.prefix, *name));
    let mut samples = BTreeSet::new();
    for (folder, name) in files {
        let Some(add) = tool_of(name) else {
            continue;
        };
        if !folder.may_be_project() {
            continue;
        }
        if !fits_a_workflow(folder.prefix) {
            dev.notes.push(words::passed_over(&folder.path(name)));
        } else if let Some(sample) = folder.sample() {
            samples.insert(sample.path_from(root));
        } else {
            add(&mut dev, folder, name)?;
        }
    }
    if !samples.is_empty() {
        dev.notes.push(words::taken_for_samples(&samples));
    }
    if dev.checks.is_empty() && root.text("Makefile").lines().any(is_test_target) {
        dev.checks.push(root.check("Make tests", "make test"));
    }
    Ok(dev)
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
        command += &format!(" ':(exclude,literal){}'", path.replace('\'', r"'\''"));
    }
    Check::new("Conflict markers", command)
}

type Tool = fn(&mut DevChecks, Subproject, &str) -> Result<()>;

fn tool_of(manifest: &str) -> Option<Tool> {
    Some(match manifest {
        "Cargo.toml" => cargo,
        "go.mod" => go::add,
        "package.json" => node::add,
        "pom.xml" => java::maven,
        _ if java::GRADLE_FILES.contains(&manifest) => java::gradle,
        _ if python::MANIFESTS.contains(&manifest) => python::add,
        _ => return None,
    })
}

fn cargo(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if !project.files().any(|(_, name)| name.ends_with(".rs")) {
        return Ok(());
    }
    let is_workspace = |folder: Subproject| folder.text(manifest).contains("[workspace");
    if project.has("Cargo.lock") {
        dev.checks
            .push(project.check("Cargo tests", "cargo test --workspace --locked"));
    } else if !project.ancestors().any(is_workspace) {
        dev.checks
            .push(project.check("Cargo tests", "cargo test --workspace"));
    }
    Ok(())
}
