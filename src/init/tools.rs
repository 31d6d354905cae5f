//! The build tools of each subproject, as set-up steps and checks for the dev workflow.

use anyhow::Result;
use regex::Regex;

use super::checkout::Checkout;
use super::node;

const SETUP_GO: &str = "actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0";
const SETUP_JAVA: &str = "actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0";
const SETUP_UV: &str = "astral-sh/setup-uv@08807647e7069bb48b6ef5acd8ec9567f424441b # v8.1.0";

/// A manifest under one of these is sample data or someone else's code.
const NOT_PROJECTS: [&str; 9] =
    ["node_modules", "vendor", "third_party", "examples", "fixtures", "testdata", "test", "tests", "templates"];

pub struct Check {
    pub name: String,
    pub command: String,
}

impl Check {
    pub fn new(name: &str, command: impl Into<String>) -> Self {
        // A colon ends a check's name, and a bar ends it in results.txt.
        Self { name: name.replace([':', '|'], "-"), command: command.into() }
    }
}

pub enum Step {
    Uses(&'static str, Vec<(&'static str, String)>),
    Run(&'static str),
}

impl Step {
    fn tool(&self) -> &'static str {
        let (Self::Uses(tool, _) | Self::Run(tool)) = self;
        tool
    }
}

#[derive(Default)]
pub struct DevChecks {
    pub steps: Vec<Step>,
    /// They run as checks too, so that a failed install is reported with its log.
    pub installs: Vec<Check>,
    pub checks: Vec<Check>,
    /// Manifests whose path cannot stand in a workflow.
    pub passed_over: Vec<String>,
}

impl DevChecks {
    /// A job has one version of each tool, so the first subproject to need it decides.
    pub fn need(&mut self, step: Step) {
        if !self.steps.iter().any(|earlier| earlier.tool() == step.tool()) {
            self.steps.push(step);
        }
    }
}

/// A folder of the repository.
#[derive(Clone, Copy)]
pub struct Subproject<'a> {
    pub checkout: &'a Checkout,
    /// Empty for the root; otherwise it ends in a slash.
    prefix: &'a str,
}

impl<'a> Subproject<'a> {
    pub fn path(self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn has(self, name: &str) -> bool {
        self.checkout.files.contains(&self.path(name))
    }

    pub fn text(self, name: &str) -> String {
        self.checkout.text(&self.path(name))
    }

    /// The folders that this one is in, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |folder| {
            let path = folder.prefix.strip_suffix('/')?;
            Some(Self { prefix: split(path).0, ..*folder })
        })
        .skip(1)
    }

    pub fn check(self, name: &str, command: &str) -> Check {
        let Some(folder) = self.prefix.strip_suffix('/') else { return Check::new(name, command) };
        let is_plain = !folder.starts_with('-') && folder.chars().all(|c| c.is_alphanumeric() || "._/-".contains(c));
        let word = if is_plain { folder.to_owned() } else { format!("'./{}'", folder.replace('\'', r"'\''")) };
        Check::new(&format!("{name} ({folder})"), format!("cd {word} && {command}"))
    }

    fn is_inside(self, manifest: &str) -> bool {
        self.ancestors().any(|ancestor| ancestor.has(manifest))
    }

    fn wrapper_or(self, wrapper: &str, program: &str) -> String {
        if self.has(wrapper) { format!("bash {wrapper}") } else { program.to_owned() }
    }

    fn has_python_tests(self) -> bool {
        let inside = self.checkout.files.range(self.path("")..).take_while(|path| path.starts_with(self.prefix));
        let mut modules = inside.filter_map(|path| split(path).1.strip_suffix(".py"));
        modules.any(|module| module.starts_with("test_") || module.ends_with("_test"))
    }
}

/// A path's folder, with its slash, and its name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

pub fn find(checkout: &Checkout) -> Result<DevChecks> {
    let mut dev = DevChecks::default();
    let mut paths: Vec<_> = checkout.files.iter().map(|path| split(path)).collect();
    paths.retain(|(prefix, _)| !prefix.split('/').any(|part| part.starts_with('.') || NOT_PROJECTS.contains(&part)));
    paths.sort_unstable();
    for (prefix, name) in paths {
        let Some(add) = tool_of(name) else { continue };
        // The runner would evaluate an expression, and a line break would end the check.
        if prefix.contains("${{") || prefix.contains(|c: char| c.is_control() || (c.is_whitespace() && c != ' ')) {
            dev.passed_over.push(format!("{prefix}{name}"));
        } else {
            add(&mut dev, Subproject { checkout, prefix }, name)?;
        }
    }
    let root = Subproject { checkout, prefix: "" };
    if dev.checks.is_empty() && root.text("Makefile").lines().any(|line| line.starts_with("test:")) {
        dev.checks.push(root.check("Make tests", "make test"));
    }
    Ok(dev)
}

type Tool = fn(&mut DevChecks, Subproject, &str) -> Result<()>;

fn tool_of(manifest: &str) -> Option<Tool> {
    Some(match manifest {
        "Cargo.toml" => cargo,
        "go.mod" => go,
        "pom.xml" => maven,
        "settings.gradle" | "settings.gradle.kts" | "build.gradle" | "build.gradle.kts" => gradle,
        "pyproject.toml" | "requirements.txt" => python,
        "package.json" => node::add,
        _ => return None,
    })
}

fn cargo(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if project.has("Cargo.lock") {
        dev.checks.push(project.check("Cargo tests", "cargo test --workspace --locked"));
    } else if !project.ancestors().any(|ancestor| ancestor.text(manifest).contains("[workspace")) {
        dev.checks.push(project.check("Cargo tests", "cargo test --workspace"));
    }
    Ok(())
}

fn go(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    dev.need(Step::Uses(SETUP_GO, vec![("go-version-file", project.path(manifest))]));
    dev.checks.push(project.check("Go tests", "go test ./..."));
    Ok(())
}

fn maven(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if !project.is_inside(manifest) {
        dev.need(java(&project.text(manifest))?);
        dev.checks.push(project.check("Maven tests", &format!("{} -B -ntp test", project.wrapper_or("mvnw", "mvn"))));
    }
    Ok(())
}

fn gradle(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    let files = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
    let is_first = files.into_iter().find(|file| project.has(file)) == Some(manifest);
    if is_first && !files.iter().any(|file| project.is_inside(file)) {
        dev.need(java(&files.map(|file| project.text(file)).concat())?);
        dev.checks.push(project.check("Gradle tests", &format!("{} test", project.wrapper_or("gradlew", "gradle"))));
    }
    Ok(())
}

/// The JDK that a build file asks for, but at least 17, which current build tools need.
fn java(build_file: &str) -> Result<Step> {
    let asks = r"(?:java\.version>|release>|compiler\.target>|JavaLanguageVersion\.of\(|jvmToolchain\()\s*([0-9]+)";
    let asked = Regex::new(asks)?.captures_iter(build_file).filter_map(|found| found[1].parse::<u16>().ok()).max();
    let version = asked.unwrap_or(21).max(17);
    Ok(Step::Uses(SETUP_JAVA, vec![("distribution", "temurin".into()), ("java-version", version.to_string())]))
}

fn python(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    let is_second_manifest = manifest == "requirements.txt" && project.has("pyproject.toml");
    if is_second_manifest || !project.has_python_tests() {
        return Ok(());
    }
    let command = if project.has("poetry.lock") {
        "uvx poetry install && uvx poetry run pytest".into()
    } else if project.text("pyproject.toml").lines().any(|line| line.starts_with("[project]")) {
        "uv run --all-extras --with pytest python -m pytest".into()
    } else {
        let lists = ["requirements.txt", "requirements-dev.txt"].into_iter().filter(|list| project.has(list));
        let lists: String = lists.map(|list| format!("--with-requirements {list} ")).collect();
        format!("uv run --no-project {lists}--with pytest python -m pytest")
    };
    dev.need(Step::Uses(SETUP_UV, Vec::new()));
    dev.checks.push(project.check("Python tests", &command));
    Ok(())
}
