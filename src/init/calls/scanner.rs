//! Looks for known linters in a script, and in the scripts, targets and environments that it calls.

use std::collections::HashSet;

use super::command::{self, Variables};
use super::found::{Call, Found, Install, Role};
use super::recipes;
use super::shell::{self, Piece, is_literal, unquoted};
use crate::init::folder::Folder;
use crate::init::known_linters::{Linter, Origin, strip_words};
use crate::init::projects::node;

/// How many scripts deep a call is followed.
const DEPTH_LIMIT: usize = 8;

/// What is known of the shell that would run a command.
#[derive(Clone)]
pub struct Shell<'a> {
    /// The file that the command stands in.
    pub file: String,
    /// `None` after a `cd` that cannot be followed.
    pub folder: Option<Folder<'a>>,
    /// Where each `popd` leads back to.
    pushed_folders: Vec<Option<Folder<'a>>>,
    role: Role,
    /// Whether `cargo` is a nightly one, whose rustfmt and Clippy judge differently.
    pub has_nightly_rust: bool,
    /// Whether whoever runs the command adds arguments to it, as pre-commit adds the files.
    pub gets_more_arguments: bool,
    /// The arguments of the `pip install` commands so far.
    requirements: Vec<String>,
    /// The folder of the package whose script `build` has run.
    built: Option<&'a str>,
    variables: Variables,
    depth: usize,
}

impl<'a> Shell<'a> {
    pub fn new(file: &str, folder: Folder<'a>, role: Role) -> Self {
        Self {
            file: file.to_owned(),
            folder: Some(folder),
            pushed_folders: Vec::new(),
            role,
            has_nightly_rust: false,
            gets_more_arguments: false,
            requirements: Vec::new(),
            built: None,
            variables: Variables::default(),
            depth: 0,
        }
    }

    /// The shell of a script that this one calls.
    fn child(&self, file: &str) -> Self {
        Self {
            file: file.to_owned(),
            gets_more_arguments: false,
            depth: self.depth + 1,
            ..self.clone()
        }
    }

    fn change_folder(&mut self, arguments: &[String]) {
        self.folder = match (self.folder, arguments.first()) {
            (Some(folder), Some(target)) => folder.enter(unquoted(target)),
            _ => None,
        };
    }
}

/// Each method that gives a `bool` tells whether it understood the command.
#[derive(Default)]
pub struct Scanner<'a> {
    pub found: Found<'a>,
    /// Each file and target that was followed already.
    visited: HashSet<(String, String)>,
    /// How many commands so far run a known linter, an install or tests.
    recognised: usize,
}

impl<'a> Scanner<'a> {
    pub fn script(&mut self, script: &str, shell: &mut Shell<'a>) {
        if shell.depth <= DEPTH_LIMIT {
            self.pieces(&shell::parse(script), shell);
        }
    }

    fn pieces(&mut self, pieces: &[Piece], shell: &mut Shell<'a>) {
        let role = shell.role;
        for (index, piece) in pieces.iter().enumerate() {
            // As in `mypy . || true`. A check of it would fail where the project lets it.
            if let Some(Piece::Command(next)) = pieces.get(index + 1)
                && (next[..] == ["true"] || next[..] == [":"])
            {
                shell.role = Role::Optional;
            }
            match piece {
                Piece::Command(words) => {
                    let words = shell.variables.resolve(words);
                    self.command(&words, shell);
                }
                Piece::Subshell(inner) => self.pieces(inner, &mut shell.clone()),
            }
            shell.role = role;
        }
    }

    fn command(&mut self, words: &[String], shell: &mut Shell<'a>) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        match program.as_str() {
            "cd" => shell.change_folder(arguments),
            "pushd" => {
                shell.pushed_folders.push(shell.folder);
                shell.change_folder(arguments);
            }
            "popd" => shell.folder = shell.pushed_folders.pop().flatten(),
            _ if command::is_plumbing(program, arguments) => {}
            _ if command::is_covered_elsewhere(words) => self.recognised += 1,
            _ => {
                if !self.follow(words, shell) && shell.role == Role::Required {
                    let start = &words[..words.len().min(3)];
                    self.found.pass_over(&shell.file, &start.join(" "));
                }
            }
        }
    }

    /// Scans a script or a target, unless it was visited before. If nothing in it is recognised,
    /// its commands are not listed one by one: the command that calls it is passed over as a whole.
    fn visit(&mut self, file: &str, target: &str, scan: impl FnOnce(&mut Self)) -> bool {
        if !self.visited.insert((file.to_owned(), target.to_owned())) {
            return true;
        }
        let recognised_before = self.recognised;
        let passed_over_before = self.found.passed_over.len();
        scan(self);
        if self.recognised == recognised_before {
            self.found.passed_over.truncate(passed_over_before);
            return false;
        }
        true
    }

    fn follow(&mut self, words: &[String], shell: &mut Shell<'a>) -> bool {
        let Some(folder) = shell.folder else {
            return false;
        };
        if self.linter(words, folder, shell) {
            return true;
        }
        for install in ["pip install", "pip3 install", "uv pip install"] {
            if let Some(arguments) = strip_words(words, install) {
                let requirements = command::requirements(arguments, folder);
                shell.requirements.extend(requirements);
                return true;
            }
        }
        let arguments = &words[1..];
        match words[0].as_str() {
            "make" => self.make(&["GNUmakefile", "Makefile"], arguments, folder, shell),
            "just" => self.make(&["justfile", "Justfile"], arguments, folder, shell),
            "tox" => self.tox(arguments, folder, shell),
            "npm" | "pnpm" | "yarn" | "bun" => {
                let arguments = strip_words(arguments, "run").unwrap_or(arguments);
                // By itself, `yarn` installs.
                let Some(name) = arguments.first() else {
                    return true;
                };
                // Without a script of that name, all but npm run a dependency's program.
                self.package_script(name, folder, shell) || self.linter(arguments, folder, shell)
            }
            "bash" | "sh" => match arguments.first() {
                Some(path) => self.shell_file(path, folder, shell),
                None => false,
            },
            path => self.shell_file(path, folder, shell),
        }
    }

    fn linter(&mut self, words: &[String], folder: Folder<'a>, shell: &Shell<'a>) -> bool {
        let Some((linter, arguments)) = Linter::called_by(words) else {
            return false;
        };
        let is_nightly = shell.has_nightly_rust && linter.origin == Origin::Rust;
        if is_nightly || !folder.gets_commands() {
            return false;
        }
        let mut args = None;
        if !shell.gets_more_arguments && arguments.iter().all(|word| is_literal(word)) {
            args = Some(linter.own_args(arguments));
        }
        // Each linter gets one check in a folder, so a second way to call it is passed over.
        for earlier in &self.found.calls {
            if earlier.linter.name == linter.name
                && earlier.folder.prefix == folder.prefix
                && earlier.role == Role::Required
                && earlier.args.is_some()
                && earlier.args != args
            {
                return false;
            }
        }
        self.recognised += 1;
        self.found.calls.push(Call {
            linter,
            folder,
            role: shell.role,
            args,
            files: None,
            install: Install::WithProject {
                requirements: shell.requirements.clone(),
            },
        });
        true
    }

    pub fn package_script(
        &mut self,
        name: &str,
        folder: Folder<'a>,
        shell: &mut Shell<'a>,
    ) -> bool {
        let Some(folder) = folder.nearest_with(node::MANIFEST) else {
            return false;
        };
        let scripts = node::scripts(folder);
        let Some(script) = scripts[name].as_str() else {
            return false;
        };
        if name == "build" {
            shell.built = Some(folder.prefix);
        } else if name == "test" && shell.built == Some(folder.prefix) {
            self.found.built_before_tests.push(folder);
        }
        let file = folder.path(node::MANIFEST);
        let mut inner = shell.child(&file);
        inner.folder = Some(folder);
        self.visit(&file, name, |scanner| scanner.script(script, &mut inner))
    }

    /// For `just` too, whose recipes look like make's. `files` are the names that their file may have.
    fn make(
        &mut self,
        files: &[&str],
        arguments: &[String],
        folder: Folder<'a>,
        shell: &Shell<'a>,
    ) -> bool {
        let Some(file) = files.iter().find(|file| folder.has(file)) else {
            return false;
        };
        let mut targets = arguments.to_vec();
        targets.retain(|word| !word.contains('=') && !word.starts_with("-j") && word != "-s");
        // Another option may name another file or folder.
        if targets.is_empty() || targets.iter().any(|word| word.starts_with('-')) {
            return false;
        }
        let text = folder.text(file);
        let inner = shell.child(&folder.path(file));
        let mut is_understood = true;
        for target in targets {
            is_understood &= self.make_target(&text, &target, &inner);
        }
        is_understood
    }

    fn make_target(&mut self, text: &str, target: &str, shell: &Shell<'a>) -> bool {
        let Some(recipe) = recipes::make_target(text, target) else {
            return false;
        };
        if shell.depth > DEPTH_LIMIT {
            return false;
        }
        self.visit(&shell.file, target, |scanner| {
            for need in &recipe.needs {
                scanner.make_target(text, need, &shell.child(&shell.file));
            }
            for line in &recipe.lines {
                scanner.script(line, &mut shell.clone());
            }
        })
    }

    fn tox(&mut self, arguments: &[String], folder: Folder<'a>, shell: &Shell<'a>) -> bool {
        let Some(environments) = arguments.iter().skip_while(|word| *word != "-e").nth(1) else {
            return false;
        };
        if !folder.has("tox.ini") || !is_literal(environments) {
            return false;
        }
        let file = folder.path("tox.ini");
        let mut is_understood = true;
        for name in unquoted(environments).split(',') {
            let script = recipes::tox_environment(&folder.text("tox.ini"), name);
            let mut inner = shell.child(&file);
            inner.requirements.clear();
            is_understood &= self.visit(&file, name, |scanner| scanner.script(&script, &mut inner));
        }
        is_understood
    }

    fn shell_file(&mut self, path: &str, folder: Folder<'a>, shell: &Shell<'a>) -> bool {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let Some(parent) = folder.enter(parent) else {
            return false;
        };
        if !parent.has(name) {
            return false;
        }
        let script = parent.text(name);
        let first_line = script.lines().next().unwrap_or_default();
        let names_a_shell = first_line.starts_with("#!") && first_line.contains("sh");
        if !name.ends_with(".sh") && !names_a_shell {
            return false;
        }
        let file = parent.path(name);
        let mut inner = shell.child(&file);
        self.visit(&file, "", |scanner| scanner.script(&script, &mut inner))
    }
}
