//! The calls of known linters that a project has, and the commands that were not understood.

use std::collections::BTreeMap;

use crate::init::folder::Folder;
use crate::init::known_linters::Linter;
use crate::text;

/// This much of a command is enough to recognise it, in characters.
const SHOWN_LENGTH: usize = 60;

/// What a call means for a change. The surest kind comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It is part of a script that is a check already.
    AlreadyChecked,
    /// A change must pass it.
    Required,
    /// The project has a command for it, but nothing insists that it passes.
    Optional,
}

/// Where a call's program comes from, if not from the toolchain.
#[derive(Clone)]
pub enum Install {
    /// From the project's own dependencies.
    WithProject {
        /// Further arguments of `pip install`.
        requirements: Vec<String>,
    },
    /// By itself, as pre-commit installs it.
    Alone {
        version: Option<String>,
        /// Packages to install beside it, such as plug-ins.
        additions: Vec<String>,
    },
}

/// One place where the project runs a known linter.
pub struct Call<'a> {
    pub linter: &'static Linter,
    pub folder: Folder<'a>,
    pub role: Role,
    /// `None` where they cannot be known, as when they hold a variable.
    pub args: Option<String>,
    /// A pipeline that lists the files to give it, each ended by a zero byte.
    pub files: Option<String>,
    pub install: Install,
}

/// A command, action or hook that the project insists on, and that gets no check.
pub struct PassedOver {
    file: String,
    /// Its name, or its first words.
    what: String,
}

#[derive(Default)]
pub struct Found<'a> {
    pub calls: Vec<Call<'a>>,
    /// The packages whose tests CI runs only after their script `build`.
    pub built_before_tests: Vec<Folder<'a>>,
    pub passed_over: Vec<PassedOver>,
    /// The errors of the files that could not be read.
    pub unreadable: Vec<anyhow::Error>,
}

impl Found<'_> {
    pub fn pass_over(&mut self, file: &str, what: &str) {
        self.passed_over.push(PassedOver {
            file: file.to_owned(),
            what: text::one_line(what).chars().take(SHOWN_LENGTH).collect(),
        });
    }

    /// Without repeats.
    pub fn passed_over_by_file(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut by_file: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for PassedOver { file, what } in &self.passed_over {
            let of_file = by_file.entry(file).or_default();
            if !of_file.contains(&what.as_str()) {
                of_file.push(what);
            }
        }
        by_file
    }
}
