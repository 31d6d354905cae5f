//! The commands of a Python project. Each test file belongs to the nearest manifest above it.

use std::collections::BTreeSet;

use crate::init::commands::{Commands, Sandbox, Step};
use crate::init::subproject::{Subproject, fits_a_workflow, quoted, shell_word};

const SETUP_UV: &str = "astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0";
/// The newest uv whose checksum that action has built in.
const UV_VERSION: &str = "0.11.7";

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

/// The usual names of the dependency groups that tests need.
const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];
/// The same for formatters, linters and type checkers.
const TOOL_GROUPS: [&str; 7] = [
    "dev",
    "format",
    "lint",
    "linting",
    "typecheck",
    "types",
    "typing",
];

pub fn add(found: &mut Commands, project: Subproject, manifest: &str) {
    if first_manifest(project) != Some(manifest) {
        return;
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
        return;
    }
    let mut options = String::new();
    for other in others.into_iter().filter(|other| fits_a_workflow(other)) {
        options += &format!(" --ignore={}", shell_word(other));
    }
    let project = Project::read(project);

    found.dev.toolchains.need(Step::Uses(SETUP_UV, Vec::new()));
    let tests = project.install_and_test() + &options;
    found
        .dev
        .checks
        .push(project.folder.check("Python tests", &tests));

    let activate = project.install_in(&mut found.sandbox, &["pytest".into()]);
    let tests = format!("{activate}python -m pytest{options}");
    found
        .sandbox
        .checks
        .push(project.folder.check("Python tests", &tests));
}

fn need_toolchain(sandbox: &mut Sandbox) {
    let inputs = vec![
        ("version", UV_VERSION.into()),
        ("enable-cache", "false".into()),
        ("ignore-empty-workdir", "true".into()),
    ];
    sandbox.toolchains.need(Step::Uses(SETUP_UV, inputs));
}

/// Puts a package's programs on the sandbox's `PATH`, in an environment of their own.
pub fn install_for_all(
    sandbox: &mut Sandbox,
    package: &str,
    version: Option<&str>,
    additions: &[String],
) {
    need_toolchain(sandbox);
    let requirement = match version {
        Some(version) => format!("{package}=={version}"),
        None => package.to_owned(),
    };
    let mut command = format!("uv tool install {}", quoted(&requirement));
    for addition in additions {
        command += &format!(" --with {}", quoted(addition));
    }
    sandbox.set_up(command);
}

/// Installs the folder's project, if it has one, and what `pip install` would for these arguments.
/// Gives the words that come before one of their programs.
pub fn use_environment(sandbox: &mut Sandbox, folder: Subproject, arguments: &[String]) -> String {
    Project::read(folder).install_in(sandbox, arguments)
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
    folder.and_ancestors().find(|folder| {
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

struct Project<'a> {
    folder: Subproject<'a>,
    /// The text of `pyproject.toml`.
    settings: String,
}

impl<'a> Project<'a> {
    fn read(folder: Subproject<'a>) -> Self {
        Self {
            folder,
            settings: folder.text("pyproject.toml"),
        }
    }

    fn has_line(&self, start: &str) -> bool {
        let mut lines = self.settings.lines();
        lines.any(|line| line.trim_start().starts_with(start))
    }

    fn uses_poetry(&self) -> bool {
        self.folder.has("poetry.lock") || self.has_line("[tool.poetry")
    }

    fn is_package(&self) -> bool {
        has_setup_script(self.folder) || self.has_line("[build-system]")
    }

    fn requirement_lists(&self) -> impl Iterator<Item = &str> {
        REQUIREMENTS
            .into_iter()
            .filter(|list| self.folder.has(list))
    }

    /// `--group NAME ` for each of these dependency groups that the project has.
    fn group_options(&self, wanted: &[&str]) -> String {
        let Some((_, groups)) = self.settings.split_once("[dependency-groups]") else {
            return String::new();
        };
        let mut options = String::new();
        for line in groups.lines().take_while(|line| !line.starts_with('[')) {
            if let Some((name, _)) = line.split_once('=')
                && wanted.contains(&name.trim())
            {
                options += &format!("--group {} ", name.trim());
            }
        }
        options
    }

    /// One command, for the dev checks. Of the dependency groups, uv installs `dev` unasked.
    fn install_and_test(&self) -> String {
        if self.uses_poetry() {
            return "uvx poetry install && uvx poetry run pytest".into();
        }
        let mut options = String::new();
        if self.has_line("[project]") {
            options += "--all-extras ";
            options += &self.group_options(&TEST_GROUPS);
        } else {
            options += "--no-project ";
            if self.is_package() {
                options += "--with-editable . ";
            }
            for list in self.requirement_lists() {
                options += &format!("--with-requirements {list} ");
            }
        }
        format!("uv run {options}--with pytest python -m pytest")
    }

    /// Gives the words that activate the environment. That lies outside the working copy, where a
    /// linter would take it for the project's code.
    fn install_in(&self, sandbox: &mut Sandbox, more: &[String]) -> String {
        need_toolchain(sandbox);
        let venv = match self.folder.prefix.strip_suffix('/') {
            Some(folder) => format!("~/venvs/{}", quoted(folder)),
            None => "~/venv".to_owned(),
        };
        let pip = format!("uv pip install --python {venv}");
        let groups = self.group_options(&[&TEST_GROUPS[..], &TOOL_GROUPS].concat());
        let mut commands = vec![format!("uv venv {venv}")];
        if self.uses_poetry() {
            commands.push(format!("VIRTUAL_ENV={venv} uvx poetry install"));
        } else if self.folder.has("uv.lock") {
            // uv refuses to install extras together that are declared to conflict.
            let extras = if self.has_line("conflicts") {
                ""
            } else {
                "--all-extras "
            };
            commands.push(format!(
                "UV_PROJECT_ENVIRONMENT={venv} uv sync {extras}{groups}--frozen"
            ));
        } else {
            let mut options = groups;
            if self.is_package() {
                options += "--editable . ";
            }
            if self.has_line("[project]") {
                options += "--all-extras -r pyproject.toml ";
            }
            for list in self.requirement_lists() {
                options += &format!("-r {list} ");
            }
            if !options.is_empty() {
                commands.push(format!("{pip} {}", options.trim_end()));
            }
        }
        // A version that the project has installed by now stays.
        commands.push(format!("{pip} {}", more.join(" ")));
        for command in commands {
            sandbox.set_up(self.folder.command(&command));
        }
        format!("source {venv}/bin/activate && ")
    }
}
