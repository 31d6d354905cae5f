//! What one simple command runs, behind its variables, keywords and launchers.

use std::collections::HashMap;

use super::shell::{is_literal, unquoted};
use crate::init::known_tools::{Tool, after};
use crate::init::subproject::Subproject;

/// Words that come before a command's program and change nothing of interest.
const LEAD_INS: &str = "! { command cross-env do elif else env exec export if then time while";

/// Folders that only hold a project's installed programs.
const PROGRAM_FOLDERS: [&str; 3] = ["node_modules/.bin/", ".venv/bin/", "venv/bin/"];

/// Programs that run another, which comes somewhere after their own options.
const LAUNCHERS: &str = "bunx, coverage run, hatch run, npm exec, npx, pdm run, pipenv run, \
    pipx run, pnpm exec, poetry run, python -m, python3 -m, uv run, uvx";

/// Programs that a launcher may run, besides the known tools.
const LAUNCHED: &str = "just make pip pre-commit prek pytest tox";

/// Options of a launcher whose value may look like a program.
const NAMING_OPTIONS: &str = "--extra --from --group --only-group --package --with -p";

/// What the build tools' own install and tests stand for, and pre-commit, whose settings are read.
const TAKEN_CARE_OF: &str = "bun install, cargo fetch, cargo test, corepack, go mod download, \
    go test, gradle test, mvn test, npm ci, npm i, npm install, pnpm i, pnpm install, \
    poetry install, pre-commit, prek, pytest, rustup, uv sync, uv venv, yarn install";

/// The shell's own words and the usual helpers, which nobody expects to become checks.
const PLUMBING: &str = "[ [[ } . awk basename break case cat chmod continue cp curl cut date diff \
    dirname done echo esac exit false fi find for function gh git grep head jq ln local ls mkdir \
    mv popd printf pwd read return rm sed set shift sleep sort source tail tar tee test touch tr \
    trap true uname unset wc which";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn starts_as_one_of(list: &str, words: &[String]) -> bool {
    list.split(", ").any(|start| after(words, start).is_some())
}

pub fn is_taken_care_of(words: &[String]) -> bool {
    starts_as_one_of(TAKEN_CARE_OF, words)
}

/// Besides the helpers: a pattern of `case`, and a Makefile's variable, which is in capitals.
pub fn is_plumbing(program: &str) -> bool {
    is_among(PLUMBING, program) || program.contains('*') || !program.contains(char::is_lowercase)
}

/// The variables that a script has set to plain words. The first value holds, since a later one is
/// usually set under a condition.
#[derive(Clone, Default)]
pub struct Variables(HashMap<String, String>);

impl Variables {
    /// The command from its program on. It keeps the variables that the command only sets.
    pub fn resolve(&mut self, words: &[String]) -> Vec<String> {
        let start = words
            .iter()
            .position(|word| !word.contains('=') && !is_among(LEAD_INS, word));
        let Some(start) = start else {
            self.keep(words);
            return Vec::new();
        };
        let mut words: Vec<String> = words[start..]
            .iter()
            .flat_map(|it| self.expand(it))
            .collect();
        if let Some(program) = words.first_mut() {
            for folder in PROGRAM_FOLDERS {
                if let Some(name) = program.trim_start_matches("./").strip_prefix(folder) {
                    *program = name.to_owned();
                }
            }
        }
        launched(&words).to_vec()
    }

    fn keep(&mut self, assignments: &[String]) {
        let is_plain = |c: char| c.is_alphanumeric() || " ._/-".contains(c);
        for (name, value) in assignments.iter().filter_map(|word| word.split_once('=')) {
            let value = unquoted(value);
            if value.chars().all(is_plain) && !self.0.contains_key(name) {
                self.0.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    /// For a word that is `$NAME`, or starts with `${NAME}`.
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

fn launched(words: &[String]) -> &[String] {
    if starts_as_one_of(LAUNCHERS, words) {
        for at in 1..words.len() {
            let is_program =
                is_among(LAUNCHED, &words[at]) || Tool::called_by(&words[at..]).is_some();
            if is_program && !is_among(NAMING_OPTIONS, &words[at - 1]) {
                return &words[at..];
            }
        }
    }
    words
}

/// The arguments of `pip install` that name packages or the project's lists of them. With an option
/// that changes where those come from, there are none.
pub fn requirements(arguments: &[String], folder: Subproject) -> Vec<String> {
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
