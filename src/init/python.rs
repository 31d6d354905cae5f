//! The check of a Python project. Each test file belongs to the nearest manifest above it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::tools::{DevChecks, Step, Subproject, shell_word};

const SETUP_UV: &str = "astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0";

pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "requirements.txt", "setup.py"];

pub fn add(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if first_manifest(project) != Some(manifest) {
        return Ok(());
    }
    let tests = project.files().filter(|(_, name)| is_test(name));
    let mut owners: BTreeSet<&str> = tests
        .filter_map(|(folder, _)| Some(owner(folder)?.path_from(project)))
        .collect();
    if owners.remove("") {
        // The others have checks of their own, with their own dependencies.
        let ignored: String = owners
            .into_iter()
            .map(|other| format!(" --ignore={}", shell_word(other)))
            .collect();
        dev.need(Step::Uses(SETUP_UV, Vec::new()));
        dev.checks
            .push(project.check("Python tests", &(pytest(project) + &ignored)));
    }
    Ok(())
}

fn is_test(file: &str) -> bool {
    file.strip_suffix(".py")
        .is_some_and(|module| module.starts_with("test_") || module.ends_with("_test"))
}

fn owner(folder: Subproject) -> Option<Subproject> {
    let mut folders = [folder].into_iter().chain(folder.ancestors());
    folders.find(|folder| {
        folder.may_be_project() && folder.fits_a_workflow() && first_manifest(*folder).is_some()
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
        return "uv run --all-extras --with pytest python -m pytest".into();
    }
    let package = if has_setup_script(project) || has_table("[build-system]") {
        "--with-editable . "
    } else {
        ""
    };
    let lists = ["requirements.txt", "requirements-dev.txt"]
        .into_iter()
        .filter(|list| project.has(list));
    let lists: String = lists
        .map(|list| format!("--with-requirements {list} "))
        .collect();
    format!("uv run --no-project {package}{lists}--with pytest python -m pytest")
}
