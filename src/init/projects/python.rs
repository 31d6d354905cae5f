//! The commands of a Python project. Each test file belongs to the nearest manifest above it.

use std::collections::BTreeSet;

use crate::init::commands::{Commands, SandboxCommands, SetupStep};
use crate::init::folder::Folder;
use crate::init::quoting::{fits_a_workflow, quoted, quoted_path};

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

pub fn add(commands: &mut Commands, folder: Folder) {
    if !has_manifest(folder) {
        return;
    }
    let mut has_tests = false;
    // Other projects have checks of their own, with their own dependencies, and samples have none.
    let mut ignored = BTreeSet::new();
    for (parent, name) in folder.files() {
        if !is_test(name) {
            continue;
        }
        if let Some(owner) = owner_of_tests(parent)
            && owner.prefix.len() > folder.prefix.len()
        {
            ignored.insert(owner.path_from(folder));
        } else if !has_tests {
            // pytest fails where it collects nothing, as in a `test_data.py` that only has data.
            has_tests = parent.text(name).contains("def test");
        }
    }
    if !has_tests {
        return;
    }
    let mut options = String::new();
    for path in ignored {
        if fits_a_workflow(path) {
            options += &format!(" --ignore={}", quoted_path(path));
        }
    }
    let project = Project::read(folder);

    let Commands { dev, sandbox, .. } = commands;
    dev.toolchains.need(SetupStep::uses(SETUP_UV, &[]));
    let tests = project.install_and_test() + &options;
    dev.checks.push(folder.check("Python tests", &tests));

    let activate = project.install_in(sandbox, &["pytest".into()]);
    let tests = format!("{activate}python -m pytest{options}");
    sandbox.checks.push(folder.check("Python tests", &tests));
}

fn need_toolchain(sandbox: &mut SandboxCommands) {
    let inputs = [
        ("version", UV_VERSION),
        ("enable-cache", "false"),
        ("ignore-empty-workdir", "true"),
    ];
    sandbox.toolchains.need(SetupStep::uses(SETUP_UV, &inputs));
}

/// Puts a package's programs on the sandbox's `PATH`, in an environment of their own.
pub fn install_globally(
    sandbox: &mut SandboxCommands,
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
    sandbox.add_setup(command);
}

/// Installs the folder's project, if it has one, and what `pip install` would for these arguments.
/// Gives the words that come before one of their programs.
pub fn install_with_project(
    sandbox: &mut SandboxCommands,
    folder: Folder,
    arguments: &[String],
) -> String {
    Project::read(folder).install_in(sandbox, arguments)
}

fn is_test(file: &str) -> bool {
    file.strip_suffix(".py")
        .is_some_and(|module| module.starts_with("test_") || module.ends_with("_test"))
}

/// The sample that the tests in this folder belong to, or else the nearest project.
fn owner_of_tests(folder: Folder) -> Option<Folder> {
    // `tests/test_templates` holds the project's own tests, and so may a package named `templates`.
    if let Some(sample) = folder.sample()
        && sample.may_be_project()
        && !sample.has("__init__.py")
    {
        return Some(sample);
    }
    folder.self_and_ancestors().find(|&folder| {
        folder.may_be_project() && fits_a_workflow(folder.prefix) && has_manifest(folder)
    })
}

fn has_manifest(folder: Folder) -> bool {
    folder.has("pyproject.toml") || folder.has("requirements.txt") || has_setup_script(folder)
}

/// An ordinary module may be called `setup.py` too.
fn has_setup_script(folder: Folder) -> bool {
    if !folder.has("setup.py") {
        return false;
    }
    let script = folder.text("setup.py");
    script.contains("setuptools") || script.contains("distutils")
}

struct Project<'a> {
    folder: Folder<'a>,
    /// The text of `pyproject.toml`.
    settings: String,
}

impl<'a> Project<'a> {
    fn read(folder: Folder<'a>) -> Self {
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

    /// Installs the project, and then `more`. Gives the words that activate the environment. That
    /// lies outside the working copy, because a linter would take it for the project's code.
    fn install_in(&self, sandbox: &mut SandboxCommands, more: &[String]) -> String {
        need_toolchain(sandbox);
        let venv = match self.folder.prefix.strip_suffix('/') {
            Some(folder) => format!("~/venvs/{}", quoted(folder)),
            None => "~/venv".to_owned(),
        };
        let pip = format!("uv pip install --python {venv}");
        let wanted_groups = [&TEST_GROUPS[..], &TOOL_GROUPS].concat();
        let groups = self.group_options(&wanted_groups);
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
            sandbox.add_setup(self.folder.command(&command));
        }
        format!("source {venv}/bin/activate && ")
    }
}
