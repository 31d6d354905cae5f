//! The build tool of each subproject: its toolchain, its install and its tests.
//!
//! A check that always fails would hold up every pull request, so a manifest gets one only where
//! its tool has something to run.

pub mod cargo;
pub mod go;
mod java;
pub mod node;
pub mod python;

use std::collections::{BTreeMap, BTreeSet};

use super::checkout::Checkout;
use super::commands::{Check, Commands};
use super::folder::Folder;
use super::quoting::{fits_a_workflow, quoted};
use super::wording;

const CONFLICT_MARKER: &str = "^(<{7}|>{7}) ";

/// In the order that one folder's checks get.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum BuildTool {
    Cargo,
    Go,
    Node,
    Maven,
    Python,
    Gradle,
}

impl BuildTool {
    fn of_manifest(name: &str) -> Option<Self> {
        match name {
            cargo::MANIFEST => Some(Self::Cargo),
            go::MANIFEST => Some(Self::Go),
            node::MANIFEST => Some(Self::Node),
            java::MAVEN_FILE => Some(Self::Maven),
            _ if java::GRADLE_FILES.contains(&name) => Some(Self::Gradle),
            _ if python::MANIFESTS.contains(&name) => Some(Self::Python),
            _ => None,
        }
    }

    fn add(self, commands: &mut Commands, folder: Folder) {
        match self {
            Self::Cargo => cargo::add(commands, folder),
            Self::Gradle => java::add_gradle(commands, folder),
            Self::Go => go::add(commands, folder),
            Self::Node => node::add(commands, folder),
            Self::Maven => java::add_maven(commands, folder),
            Self::Python => python::add(commands, folder),
        }
    }
}

pub fn find(checkout: &Checkout) -> Commands {
    let root = Folder::root(checkout);
    // A folder comes before those inside it, and once for each tool, however many files that has.
    let mut manifests = BTreeMap::new();
    for (folder, name) in root.files() {
        if let Some(tool) = BuildTool::of_manifest(name)
            && folder.may_be_project()
        {
            manifests.insert((folder.prefix, tool), name);
        }
    }

    let mut commands = Commands::default();
    let mut samples = BTreeSet::new();
    for ((prefix, tool), name) in manifests {
        let folder = Folder { checkout, prefix };
        if !fits_a_workflow(prefix) {
            commands
                .notes
                .push(wording::unwritable_path(&folder.path(name)));
        } else if let Some(sample) = folder.sample() {
            samples.insert(sample.path_from(root));
        } else {
            tool.add(&mut commands, folder);
        }
    }
    if !samples.is_empty() {
        commands.notes.push(wording::taken_for_samples(&samples));
    }
    if commands.dev.checks.is_empty() && root.text("Makefile").lines().any(is_test_target) {
        commands.add_check(root.check("Make tests", "make test"));
    }
    commands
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
