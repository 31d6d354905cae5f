//! The build tools of each subproject, as set-up steps and checks for the dev workflow.

use std::collections::HashSet;

use anyhow::Result;
use regex::Regex;

use super::checkout::Checkout;
use super::{node, python, words};

const SETUP_GO: &str = "actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0";
const SETUP_JAVA: &str = "actions/setup-java@be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0";

/// A manifest under one of these is sample data or someone else's code.
const NOT_PROJECTS: [&str; 9] = [
    "node_modules",
    "vendor",
    "third_party",
    "examples",
    "fixtures",
    "testdata",
    "test",
    "tests",
    "templates",
];

pub struct Check {
    pub name: String,
    pub command: String,
}

impl Check {
    pub fn new(name: &str, command: impl Into<String>) -> Self {
        // A colon ends a check's name, and a bar ends it in results.txt.
        Self {
            name: crate::text::one_line(&name.replace([':', '|'], "-")),
            command: command.into(),
        }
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
    /// Which manifests were passed over, and why.
    pub notes: Vec<String>,
}

impl DevChecks {
    /// A job has one version of each tool, so the first subproject to need it decides.
    pub fn need(&mut self, step: Step) {
        if !self
            .steps
            .iter()
            .any(|earlier| earlier.tool() == step.tool())
        {
            self.steps.push(step);
        }
    }

    /// `skflow checks` refuses two checks of one name.
    pub fn number_namesakes(&mut self) {
        let mut taken = HashSet::new();
        for check in self.installs.iter_mut().chain(&mut self.checks) {
            let (name, mut number) = (check.name.clone(), 1);
            while !taken.insert(check.name.clone()) {
                number += 1;
                check.name = format!("{name} {number}");
            }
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
            Some(Self {
                prefix: split(path).0,
                ..*folder
            })
        })
        .skip(1)
    }

    pub fn check(self, name: &str, command: &str) -> Check {
        let Some(folder) = self.prefix.strip_suffix('/') else {
            return Check::new(name, command);
        };
        Check::new(
            &format!("{name} ({folder})"),
            format!("cd {} && {command}", shell_word(folder)),
        )
    }

    fn is_inside(self, manifest: &str) -> bool {
        self.ancestors().any(|ancestor| ancestor.has(manifest))
    }

    fn wrapper_or(self, wrapper: &str, program: &str) -> String {
        if self.has(wrapper) {
            format!("bash {wrapper}")
        } else {
            program.to_owned()
        }
    }

    /// The folder of each file in this one or below it, and the file's name.
    pub fn files(self) -> impl Iterator<Item = (Self, &'a str)> {
        let inside = self
            .checkout
            .files
            .range(self.path("")..)
            .take_while(move |path| path.starts_with(self.prefix));
        inside
            .map(|path| split(path))
            .map(move |(prefix, name)| (Self { prefix, ..self }, name))
    }

    /// The way here from a folder that this one is in; empty from itself.
    pub fn path_from(self, ancestor: Self) -> &'a str {
        self.prefix[ancestor.prefix.len()..].trim_end_matches('/')
    }

    pub fn may_be_project(self) -> bool {
        !self
            .prefix
            .split('/')
            .any(|part| part.starts_with('.') || NOT_PROJECTS.contains(&part))
    }

    /// The runner would evaluate an expression, and a line break would end the check.
    pub fn fits_a_workflow(self) -> bool {
        !self.prefix.contains("${{")
            && !self
                .prefix
                .contains(|c: char| c.is_control() || (c.is_whitespace() && c != ' '))
    }
}

/// A relative path as one word for bash, which no program takes for an option.
pub fn shell_word(path: &str) -> String {
    let is_plain = !path.starts_with('-')
        && path
            .chars()
            .all(|c| c.is_alphanumeric() || "._/-".contains(c));
    if is_plain {
        path.to_owned()
    } else {
        format!("'./{}'", path.replace('\'', r"'\''"))
    }
}

/// A path's folder, with its slash, and its name.
fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind('/').map_or(0, |at| at + 1))
}

pub fn find(checkout: &Checkout) -> Result<DevChecks> {
    let mut dev = DevChecks::default();
    let root = Subproject {
        checkout,
        prefix: "",
    };
    let mut files: Vec<_> = root
        .files()
        .filter(|(folder, _)| folder.may_be_project())
        .collect();
    files.sort_unstable_by_key(|(folder, name)| (folder.prefix, *name));
    for (folder, name) in files {
        match tool_of(name) {
            Some(add) if folder.fits_a_workflow() => add(&mut dev, folder, name)?,
            Some(_) => dev.notes.push(words::passed_over(&folder.path(name))),
            None => {}
        }
    }
    if dev.checks.is_empty()
        && root
            .text("Makefile")
            .lines()
            .any(|line| line.starts_with("test:"))
    {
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
        _ if python::MANIFESTS.contains(&manifest) => python::add,
        "package.json" => node::add,
        _ => return None,
    })
}

fn cargo(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if project.has("Cargo.lock") {
        dev.checks
            .push(project.check("Cargo tests", "cargo test --workspace --locked"));
    } else if !project
        .ancestors()
        .any(|ancestor| ancestor.text(manifest).contains("[workspace"))
    {
        dev.checks
            .push(project.check("Cargo tests", "cargo test --workspace"));
    }
    Ok(())
}

fn go(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    dev.need(Step::Uses(
        SETUP_GO,
        vec![("go-version-file", project.path(manifest))],
    ));
    dev.checks.push(project.check("Go tests", "go test ./..."));
    Ok(())
}

fn maven(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    if !project.is_inside(manifest) {
        dev.need(java(&project.text(manifest))?);
        dev.checks.push(project.check(
            "Maven tests",
            &format!("{} -B -ntp test", project.wrapper_or("mvnw", "mvn")),
        ));
    }
    Ok(())
}

fn gradle(dev: &mut DevChecks, project: Subproject, manifest: &str) -> Result<()> {
    let files = [
        "settings.gradle",
        "settings.gradle.kts",
        "build.gradle",
        "build.gradle.kts",
    ];
    let is_first = files.into_iter().find(|file| project.has(file)) == Some(manifest);
    if is_first && !files.iter().any(|file| project.is_inside(file)) {
        dev.need(java(&files.map(|file| project.text(file)).concat())?);
        dev.checks.push(project.check(
            "Gradle tests",
            &format!("{} test", project.wrapper_or("gradlew", "gradle")),
        ));
    }
    Ok(())
}

/// The JDK that a build file asks for, but at least 17, which current build tools need.
fn java(build_file: &str) -> Result<Step> {
    let asks = r"(?:java\.version>|release>|compiler\.target>|JavaLanguageVersion\.of\(|jvmToolchain\()\s*([0-9]+)";
    let asked = Regex::new(asks)?
        .captures_iter(build_file)
        .filter_map(|found| found[1].parse::<u16>().ok())
        .max();
    let version = asked.unwrap_or(21).max(17);
    Ok(Step::Uses(
        SETUP_JAVA,
        vec![
            ("distribution", "temurin".into()),
            ("java-version", version.to_string()),
        ],
    ))
}
