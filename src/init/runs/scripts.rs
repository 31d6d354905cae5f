//! Looks for known tools in a script, and in the scripts, targets and environments that it calls.

use std::collections::HashSet;

use serde_json::Value;

use super::command::{self, Variables};
use super::found::{Install, Role, Run, Runs};
use super::recipes;
use super::shell::{self, Piece, is_literal, unquoted};
use crate::init::known_tools::{Tool, after};
use crate::init::projects::node;
use crate::init::subproject::Subproject;

/// How many scripts deep a call is followed.
const DEPTH_LIMIT: usize = 8;

/// Where a command stands.
#[derive(Clone)]
pub struct Place<'a> {
    pub file: String,
    /// `None` after a `cd` that cannot be followed.
    pub folder: Option<Subproject<'a>>,
    pub role: Role,
    /// Whether `cargo` is a nightly one, whose rustfmt and Clippy judge differently.
    pub has_nightly_rust: bool,
    /// Whether the tool's files are added to the command by whoever runs it.
    pub gets_files: bool,
    /// The arguments of the `pip install` commands so far.
    pub requirements: Vec<String>,
    /// The package whose script `build` has run.
    built: Option<&'a str>,
    variables: Variables,
    depth: usize,
}

impl<'a> Place<'a> {
    pub fn new(file: &str, folder: Subproject<'a>, role: Role) -> Self {
        Self {
            file: file.to_owned(),
            folder: Some(folder),
            role,
            has_nightly_rust: false,
            gets_files: false,
            requirements: Vec::new(),
            built: None,
            variables: Variables::default(),
            depth: 0,
        }
    }

    fn inside(&self, file: &str) -> Self {
        Self {
            file: file.to_owned(),
            gets_files: false,
            depth: self.depth + 1,
            ..self.clone()
        }
    }
}

#[derive(Default)]
pub struct Reader<'a> {
    pub runs: Runs<'a>,
    /// Each file and target that was followed already.
    seen: HashSet<(String, String)>,
    /// How many commands so far run a known tool, an install or tests.
    recognised: usize,
}

impl<'a> Reader<'a> {
    pub fn script(&mut self, script: &str, place: &mut Place<'a>) {
        if place.depth <= DEPTH_LIMIT {
            self.pieces(&shell::parse(script), place);
        }
    }

    fn pieces(&mut self, pieces: &[Piece], place: &mut Place<'a>) {
        for piece in pieces {
            match piece {
                Piece::Command(words) => {
                    let words = place.variables.resolve(words);
                    self.command(&words, place);
                }
                Piece::Subshell(inner) => self.pieces(inner, &mut place.clone()),
            }
        }
    }

    fn command(&mut self, words: &[String], place: &mut Place<'a>) {
        let Some((program, arguments)) = words.split_first() else {
            return;
        };
        if program == "cd" || program == "pushd" {
            let target = arguments.first().map_or("/", |word| unquoted(word));
            place.folder = place.folder.and_then(|folder| folder.enter(target));
            return;
        }
        if command::is_plumbing(program) {
            return;
        }
        if command::is_taken_care_of(words) {
            self.recognised += 1;
            return;
        }
        let is_understood = match place.folder {
            Some(folder) => self.follow(words, folder, place),
            None => false,
        };
        if !is_understood && place.role == Role::Gate {
            let start = &words[..words.len().min(3)];
            self.runs.pass_over(&place.file, &start.join(" "));
        }
    }

    /// Reads a script or a target, once. If nothing in it is recognised, the answer is `false` and
    /// its commands are not listed: the call is passed over as a whole.
    fn descend(&mut self, file: &str, target: &str, read: impl FnOnce(&mut Self)) -> bool {
        if !self.seen.insert((file.to_owned(), target.to_owned())) {
            return true;
        }
        let recognised = self.recognised;
        let passed_over = self.runs.passed_over.len();
        read(self);
        if self.recognised == recognised {
            self.runs.passed_over.truncate(passed_over);
        }
        self.recognised > recognised
    }

    /// This and the methods below tell whether the command is understood.
    fn follow(&mut self, words: &[String], folder: Subproject<'a>, place: &mut Place<'a>) -> bool {
        if let Some((tool, arguments)) = Tool::called_by(words) {
            return self.tool(tool, arguments, folder, place);
        }
        for install in ["pip install", "pip3 install", "uv pip install"] {
            if let Some(arguments) = after(words, install) {
                place
                    .requirements
                    .extend(command::requirements(arguments, folder));
                return true;
            }
        }
        let arguments = &words[1..];
        match words[0].as_str() {
            "make" => self.make(&["GNUmakefile", "Makefile"], arguments, folder, place),
            "just" => self.make(&["justfile", "Justfile"], arguments, folder, place),
            "tox" => self.tox(arguments, folder, place),
            "npm" | "pnpm" | "yarn" | "bun" => {
                let arguments = after(arguments, "run").unwrap_or(arguments);
                let Some(name) = arguments.first() else {
                    return true;
                };
                if self.package_script(name, folder, place) {
                    return true;
                }
                // Without a script of that name, the others run a dependency's program.
                match Tool::called_by(arguments) {
                    Some((tool, arguments)) => self.tool(tool, arguments, folder, place),
                    None => false,
                }
            }
            "bash" | "sh" => match arguments.first() {
                Some(path) => self.shell_file(path, folder, place),
                None => false,
            },
            path => self.shell_file(path, folder, place),
        }
    }

    fn tool(
        &mut self,
        tool: &'static Tool,
        arguments: &[String],
        folder: Subproject<'a>,
        place: &Place<'a>,
    ) -> bool {
        let is_nightly = place.has_nightly_rust && tool.calls[0].starts_with("cargo ");
        if is_nightly || !folder.counts() {
            return false;
        }
        let is_known = !place.gets_files && arguments.iter().all(|word| is_literal(word));
        let args = if is_known {
            Some(tool.own_args(arguments))
        } else {
            None
        };
        // Each tool gets one check in a folder, so a second way to call it is left out.
        let differs = |run: &Run| {
            (run.tool.name, run.folder.prefix, run.role) == (tool.name, folder.prefix, Role::Gate)
                && run.args.is_some()
                && run.args != args
        };
        if self.runs.known.iter().any(differs) {
            return false;
        }
        self.recognised += 1;
        self.runs.known.push(Run {
            tool,
            folder,
            role: place.role,
            args,
            files: None,
            install: Install::WithProject(place.requirements.clone()),
        });
        true
    }

    pub fn package_script(
        &mut self,
        name: &str,
        folder: Subproject<'a>,
        place: &mut Place<'a>,
    ) -> bool {
        let Some(folder) = folder.nearest_with(node::MANIFEST) else {
            return false;
        };
        let scripts = package_scripts(folder);
        let Some(script) = scripts[name].as_str() else {
            return false;
        };
        if name == "build" {
            place.built = Some(folder.prefix);
        } else if name == "test" && place.built == Some(folder.prefix) {
            self.runs.built_before_tests.push(folder);
        }
        let file = folder.path(node::MANIFEST);
        let mut inner = place.inside(&file);
        inner.folder = Some(folder);
        self.descend(&file, name, |reader| reader.script(script, &mut inner))
    }

    fn make(
        &mut self,
        files: &[&str],
        arguments: &[String],
        folder: Subproject<'a>,
        place: &Place<'a>,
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
        let inner = place.inside(&folder.path(file));
        let mut is_understood = true;
        for target in targets {
            is_understood &= self.make_target(&text, &target, &inner);
        }
        is_understood
    }

    fn make_target(&mut self, text: &str, target: &str, place: &Place<'a>) -> bool {
        let Some(recipe) = recipes::make_target(text, target) else {
            return false;
        };
        place.depth <= DEPTH_LIMIT
            && self.descend(&place.file, target, |reader| {
                for need in &recipe.needs {
                    reader.make_target(text, need, &place.inside(&place.file));
                }
                for line in &recipe.lines {
                    reader.script(line, &mut place.clone());
                }
            })
    }

    fn tox(&mut self, arguments: &[String], folder: Subproject<'a>, place: &Place<'a>) -> bool {
        let Some(option) = arguments.windows(2).find(|pair| pair[0] == "-e") else {
            return false;
        };
        if !folder.has("tox.ini") || !is_literal(&option[1]) {
            return false;
        }
        let file = folder.path("tox.ini");
        let mut is_understood = true;
        for name in unquoted(&option[1]).split(',') {
            let script = recipes::tox_environment(&folder.text("tox.ini"), name);
            let mut inner = place.inside(&file);
            inner.requirements.clear();
            is_understood &= self.descend(&file, name, |reader| reader.script(&script, &mut inner));
        }
        is_understood
    }

    fn shell_file(&mut self, path: &str, folder: Subproject<'a>, place: &Place<'a>) -> bool {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let Some(parent) = folder.enter(parent).filter(|parent| parent.has(name)) else {
            return false;
        };
        let script = parent.text(name);
        let first_line = script.lines().next().unwrap_or_default();
        let names_a_shell = first_line.starts_with("#!") && first_line.contains("sh");
        if !name.ends_with(".sh") && !names_a_shell {
            return false;
        }
        let file = parent.path(name);
        let mut inner = place.inside(&file);
        self.descend(&file, "", |reader| reader.script(&script, &mut inner))
    }
}

pub fn package_scripts(folder: Subproject) -> Value {
    let document = folder.checkout.document(&folder.path(node::MANIFEST));
    let manifest: Value = document.and_then(|it| it.json()).unwrap_or_default();
    manifest["scripts"].clone()
}
