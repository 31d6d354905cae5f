//! The known tools that a project runs, and the commands that were not understood.

use crate::init::known_tools::Tool;
use crate::init::subproject::Subproject;
use crate::text;

/// What a tool's run means for a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A change must pass it.
    Gate,
    /// It is part of a script that is a check already.
    InCheck,
    /// The project has a script for it, but nothing insists on that.
    Offered,
}

/// Where a run's program comes from, if not from the toolchain.
#[derive(Clone)]
pub enum Install {
    /// From the project's own dependencies, and these further arguments of `pip install`.
    WithProject(Vec<String>),
    /// By itself, as pre-commit installs it.
    Alone {
        version: Option<String>,
        additions: Vec<String>,
    },
}

pub struct Run<'a> {
    pub tool: &'static Tool,
    pub folder: Subproject<'a>,
    pub role: Role,
    /// `None` where they cannot be known, as when they hold a variable.
    pub args: Option<String>,
    /// A pipeline that lists the files to give it, each ended by a zero byte.
    pub files: Option<String>,
    pub install: Install,
}

#[derive(Default)]
pub struct Runs<'a> {
    pub known: Vec<Run<'a>>,
    /// The packages whose tests CI runs only after their script `build`.
    pub built_before_tests: Vec<Subproject<'a>>,
    /// Each is a file, and how a command in it starts.
    pub passed_over: Vec<(String, String)>,
    /// Which files could not be read.
    pub notes: Vec<String>,
}

impl Runs<'_> {
    pub fn pass_over(&mut self, file: &str, what: &str) {
        let what: String = text::one_line(what).chars().take(60).collect();
        self.passed_over.push((file.to_owned(), what));
    }
}
