//! What a project already runs: in its pull request workflows, its pre-commit hooks and its scripts.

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
    let folders_with = |manifest: &str| -> Vec<Subproject> {
        let found = root
            .files()
            .filter(|(folder, name)| *name == manifest && folder.counts());
        found.map(|(folder, _)| folder).collect()
    };
    let packages = folders_with(node::MANIFEST);

    for &package in &packages {
        for script in node::CHECKED_SCRIPTS {
            reader.package_script(script, package, &mut Place::new("", package, Role::InCheck));
        }
    }
    workflows::read(&mut reader, ci, root);
    pre_commit::read(&mut reader, root);

    let mut own_target = |target: &str, role| {
        for (program, file) in [("make", "Makefile"), ("just", "justfile")] {
            if recipes::make_target(&root.text(file), target).is_some() {
                let command = format!("{program} {target}");
                reader.script(&command, &mut Place::new(file, root, role));
            }
        }
    };
    // With CI, a target that it does not run may not pass.
    if !ci.tests_pull_requests() {
        own_target("lint", Role::Gate);
        own_target("check", Role::Gate);
    }
    for target in FORMATTING {
        own_target(target, Role::Offered);
    }
    for package in packages {
        let scripts = scripts::package_scripts(package);
        for name in scripts.as_object().into_iter().flat_map(|it| it.keys()) {
            if FORMATTING.iter().any(|start| name.starts_with(start)) {
                reader.package_script(name, package, &mut Place::new("", package, Role::Offered));
            }
        }
    }
    // Go code is formatted with gofmt even where nothing says so.
    for module in folders_with(go::MANIFEST) {
        if !module.is_inside(go::MANIFEST) && module.files().any(|(_, name)| name.ends_with(".go"))
        {
            reader.script("gofmt .", &mut Place::new("", module, Role::Offered));
        }
    }
    reader.runs
}
