//! The check of a Python project. Each test file belongs to the nearest manifest above it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::dev_checks::{DevChecks, Step};
use super::subproject::{Subproject, fits_a_workflow, shell_word};

const SETUP_UV: &str = "astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0";

pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "requirements.txt", "setup.py"];

/// Where projects list what they and their tests need.
const REQUIREMENTS: [&str; 7] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "dev-requirements.txt",
    "requirements-test.txt",
    "test-requirements.txt",
    "tests/requirements.txt",
];

pub fn add(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if first_manifest(project) != Some(manifest) {
        return Ok(());
    }
    let mut has_tests = false;
    // Other projects have checks of their own, with their own dependencies, and samples have none.
    let mut others = BTreeSet::new();
    for (folder, name) in project.files().filter(|(_, name)| is_test(name)) {
        match sample_outside_tests(folder).or_else(|| owner(folder)) {
            Some(other) if other.prefix.len() > project.prefix.len() => {
                others.insert(other.path_from(project));
            }
            // pytest fails where it collects nothing, as in a `test_data.py` that only has data.
            _ => has_tests = has_tests || folder.text(name).contains("def test"),
        }
    }
    if !has_tests {
        return Ok(());
    }
    let mut command = pytest(project);
    for other in others.into_iter().filter(|other| fits_a_workflow(other)) {
        command += &format!(" --ignore={}", shell_word(other));
    }
    dev.need(Step::Uses(SETUP_UV, Vec::new()));
    dev.checks.push(project.check("Python tests", &command));
    Ok(())
}

/// `tests/test_templates` holds the project's own tests, and so may a package named `templates`.
fn sample_outside_tests(folder: Subproject) -> Option<Subproject> {
    folder
        .sample()
        .filter(|sample| sample.may_be_project() && !sample.has("__init__.py"))
}

fn is_test(file: &str) -> bool {
    file.strip_suffix(".py")
        .is_some_and(|module| module.starts_with("test_") || module.ends_with("_test"))
}

fn owner(folder: Subproject) -> Option<Subproject> {
    let mut folders = [folder].into_iter().chain(folder.ancestors());
    folders.find(|folder| {
        folder.may_be_project()
            && fits_a_workflow(folder.prefix)
            && first_manifest(*folder).is_some()
    })
}

fn first_manifest(folder: Subproject) -> Option<&'static str> {
    MANIFESTS.into_iter().find(|name| {
        if *name == "setup.py" {
            has_setup_script(folder)
        } else {
            folder.has(name)
        }
    })
}

/// An ordinary module may have that name too.
fn has_setup_script(folder: Subproject) -> bool {
    folder.has("setup.py")
        && ["setuptools", "distutils"]
            .iter()
            .any(|tool| folder.text("setup.py").contains(tool))
}

fn pytest(project: Subproject) -> String {
    let settings = project.text("pyproject.toml");
    let has_table = |start: &str| {
        settings
            .lines()
            .any(|line| line.trim_start().starts_with(start))
    };
    if project.has("poetry.lock") || has_table("[tool.poetry") {
        return "uvx poetry install && uvx poetry run pytest".into();
    }
    if has_table("[project]") {
        let group = test_group(&settings).map_or(String::new(), |name| format!("--group {name} "));
        return format!("uv run --all-extras {group}--with pytest python -m pytest");
    }
    let package = if has_setup_script(project) || has_table("[build-system]") {
        "--with-editable . "
    } else {
        ""
    };
    let mut lists = String::new();
    for list in REQUIREMENTS.into_iter().filter(|list| project.has(list)) {
        lists += &format!("--with-requirements {list} ");
    }
    format!("uv run --no-project {package}{lists}--with pytest python -m pytest")
}

/// Of the dependency groups, uv installs only `dev` unasked.
fn test_group(settings: &str) -> Option<&str> {
    let (_, groups) = settings.split_once("[dependency-groups]")?;
    groups
        .lines()
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| Some(line.split_once('=')?.0.trim()))
        .find(|name| ["test", "tests", "testing"].contains(name))
}
