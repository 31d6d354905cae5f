//! What one simple command runs, behind its variables, keywords and launchers.

use std::collections::HashMap;

use super::shell::{is_literal, unquoted};
use crate::init::folder::Folder;
use crate::init::known_linters::{Linter, strip_words};

/// Words that come before a command's program and change nothing of interest.
const LEAD_INS: &str = "! { command cross-env do elif else env exec export if then time while";

/// Folders that only hold a project's installed programs.
const PROGRAM_FOLDERS: [&str; 3] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/"];

/// Programs that run another, which comes somewhere after their own options.
const LAUNCHERS: &str = "bunx, coverage run, hatch run, npm exec, npx, pdm run, pipenv run, \
    pipx run, pnpm exec, poetry run, python -m, python3 -m, uv run, uvx";

/// Programs that a launcher may run, besides the known linters.
const LAUNCHED: &str = "just make pip pre-commit prek pytest tox";

/// Options of a launcher whose value may look like a program.
const NAMING_OPTIONS: &str = "--extra --from --group --only-group --package --with -p";

/// Installs and tests, which `projects` writes from the manifests, and pre-commit, whose own file
/// is read.
const COVERED_ELSEWHERE: &str = "bun install, cargo fetch, cargo test, corepack, go mod download, \
    go test, gradle test, mvn test, npm ci, npm i, npm install, pnpm i, pnpm install, \
    poetry install, pre-commit, prek, pytest, rustup, uv sync, uv venv, yarn install";

/// The shell's own words and the usual helpers, which nobody expects to become checks.
const PLUMBING: &str = "[ [[ } . awk basename break case cat chmod continue cp curl cut date diff \
    dirname done echo esac exit false fi find for function gh git grep head jq ln local ls mkdir \
    mv printf pwd read return rm sed set shift sleep sort source tail tar tee test touch tr \
    trap true uname unset wc which";

/// For a list of words with spaces between them.
fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// For a list of commands with commas between them.
fn starts_as_one_of(list: &str, words: &[String]) -> bool {
    list.split(", ")
        .any(|start| strip_words(words, start).is_some())
}

pub fn is_covered_elsewhere(words: &[String]) -> bool {
    starts_as_one_of(COVERED_ELSEWHERE, words)
}

/// Whether the command checks nothing, so that nobody would miss it among the checks.
pub fn is_plumbing(program: &str, arguments: &[String]) -> bool {
    let is_case_pattern = program.contains('*');
    // Such as `$(CC)` in a Makefile.
    let is_variable = !program.contains(char::is_lowercase);
    // CI often logs a linter's version first. As a check, that could never fail.
    let prints_version = arguments.last().is_some_and(|last| last == "--version");
    is_among(PLUMBING, program) || is_case_pattern || is_variable || prints_version
}

/// The variables that a script has set to plain words. The first value holds, since a later one is
/// usually set under a condition.
#[derive(Clone, Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// The command from its program on, with the known variables put in. If it only sets variables,
    /// they are remembered and nothing is left of it.
    pub fn resolve(&mut self, command: &[String]) -> Vec<String> {
        let is_program = |word: &String| !word.contains('=') && !is_among(LEAD_INS, word);
        let Some(start) = command.iter().position(is_program) else {
            self.remember(command);
            return Vec::new();
        };
        let mut words = Vec::new();
        for word in &command[start..] {
            words.extend(self.expand(word));
        }
        if let Some(program) = words.first_mut() {
            for folder in PROGRAM_FOLDERS {
                if let Some(name) = program.trim_start_matches("./").strip_prefix(folder) {
                    *program = name.to_owned();
                }
            }
        }
        without_launcher(&words).to_vec()
    }

    fn remember(&mut self, assignments: &[String]) {
        let is_plain = |c: char| c.is_alphanumeric() || " ._/-".contains(c);
        for (name, value) in assignments.iter().filter_map(|word| word.split_once('=')) {
            let value = unquoted(value);
            if value.chars().all(is_plain) && !self.0.contains_key(name) {
                self.0.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    /// Puts in the value if the word is `$NAME`, or starts with `${NAME}`. That may give any number
    /// of words.
    fn expand(&self, word: &str) -> Vec<String> {
        let (name, rest) = match word.strip_prefix("${") {
            Some(inside) => inside.split_once('}').unwrap_or_default(),
            None => (word.strip_prefix('$').unwrap_or_default(), ""),
        };
        let Some(value) = self.0.get(name) else {
            return vec![word.to_owned()];
        };
        let mut words: Vec<String> = value.split(' ').map(String::from).collect();
        if let Some(last) = words.last_mut() {
            *last += rest;
        }
        words.retain(|word| !word.is_empty());
        words
    }
}

/// Such as `ruff check` of `uv run --group lint ruff check`.
fn without_launcher(words: &[String]) -> &[String] {
    if starts_as_one_of(LAUNCHERS, words) {
        for at in 1..words.len() {
            let is_program =
                is_among(LAUNCHED, &words[at]) || Linter::called_by(&words[at..]).is_some();
            if is_program && !is_among(NAMING_OPTIONS, &words[at - 1]) {
                return &words[at..];
            }
        }
    }
    words
}

/// The arguments of `pip install` that name packages or the project's lists of them. With an option
/// that changes where those come from, there are none.
pub fn requirements(arguments: &[String], folder: Folder) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-U" | "--upgrade" | "-q" | "--quiet" | "--system" | "--user" | "pip" => {}
            "-e" | "--editable" => _ = words.next(),
            "-r" | "--requirement" => {
                if let Some(list) = words.next()
                    && folder.has(list.trim_start_matches("./"))
                {
                    kept.push(format!("-r {list}"));
                }
            }
            option if option.starts_with('-') => return Vec::new(),
            package => {
                let is_name = unquoted(package).starts_with(char::is_alphanumeric);
                if is_name && is_literal(package) && !package.contains('/') {
                    kept.push(package.to_owned());
                }
            }
        }
    }
    kept
}
