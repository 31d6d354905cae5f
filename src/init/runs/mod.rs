//! What a project already runs, in its pull request workflows, pre-commit hooks and scripts.

mod command;
mod found;
mod pre_commit;
mod recipes;
mod scripts;
mod shell;
mod workflows;

use super::checkout::Checkout;
use super::ci::Ci;
use super::projects::{go, node};
use super::subproject::Subproject;
pub use found::{Install, Role, Run, Runs};
use scripts::{Place, Reader};

/// How the names of scripts and targets that format start.
const FORMATTING: [&str; 3] = ["fmt", "format", "prettier"];

/// In the order in which their arguments are believed.
pub fn find<'a>(checkout: &'a Checkout, ci: &Ci) -> Runs<'a> {
    let root = Subproject::root(checkout);
    let mut reader = Reader::default();
    let packages = folders_with(root, node::MANIFEST);

    for &package in &packages {
        for script in node::CHECKED_SCRIPTS {
            reader.package_script(script, package, &mut Place::new("", package, Role::InCheck));
        }
    }
    workflows::read(&mut reader, ci, root);
    pre_commit::read(&mut reader, root);

    // With CI, a target that it does not run may not pass.
    if !ci.tests_pull_requests() {
        read_targets(&mut reader, root, &["lint", "check"], Role::Gate);
    }
    read_targets(&mut reader, root, &FORMATTING, Role::Offered);
    for package in packages {
        let scripts = scripts::package_scripts(package);
        for name in scripts.as_object().into_iter().flat_map(|it| it.keys()) {
            if FORMATTING.iter().any(|start| name.starts_with(start)) {
                reader.package_script(name, package, &mut Place::new("", package, Role::Offered));
            }
        }
    }
    // Go code is formatted with gofmt even where nothing says so.
    for module in folders_with(root, go::MANIFEST) {
        let has_code = module.files().any(|(_, name)| name.ends_with(".go"));
        if has_code && !module.is_inside(go::MANIFEST) {
            reader.script("gofmt .", &mut Place::new("", module, Role::Offered));
        }
    }
    reader.runs
}

fn folders_with<'a>(root: Subproject<'a>, manifest: &str) -> Vec<Subproject<'a>> {
    let mut folders = Vec::new();
    for (folder, name) in root.files() {
        if name == manifest && folder.counts() {
            folders.push(folder);
        }
    }
    folders
}

/// Those of the targets that the repository has.
fn read_targets<'a>(reader: &mut Reader<'a>, root: Subproject<'a>, targets: &[&str], role: Role) {
    for (program, file) in [("make", "Makefile"), ("just", "justfile")] {
        let text = root.text(file);
        for target in targets {
            if recipes::make_target(&text, target).is_some() {
                let command = format!("{program} {target}");
                reader.script(&command, &mut Place::new(file, root, role));
            }
        }
    }
}
