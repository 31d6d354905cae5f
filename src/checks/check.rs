//! A named command, and the name of its log.

use std::collections::HashSet;

use anyhow::Result;

use crate::error::invalid;
use crate::{secrets, text};

/// At four bytes a character, this still leaves a file name under 255 bytes.
const LOG_NAME_LIMIT: usize = 60;

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub command: String,
    /// A file name that no other check has, even where case is ignored.
    pub(super) log: String,
}

impl Check {
    /// Reads `NAME: COMMAND` arguments.
    pub fn parse_all(arguments: &[String]) -> Result<Vec<Self>> {
        let mut checks = Vec::new();
        let mut names = HashSet::new();
        let mut logs = HashSet::new();
        for argument in arguments {
            let Some((name, command)) = split(argument) else {
                return Err(invalid!(
                    "`{argument}` is not a check; expected 'NAME: COMMAND', such as \
                     'Tests: cargo test'"
                ));
            };
            if name.contains('|') {
                return Err(invalid!(
                    "the name `{name}` holds a `|`, which separates the fields of results.txt"
                ));
            }
            if !names.insert(name.clone()) {
                return Err(invalid!(
                    "two checks are named `{name}`; give each its own name"
                ));
            }
            checks.push(Self {
                log: log_name(&name, &mut logs),
                name,
                command,
            });
        }
        Ok(checks)
    }
}

/// The name and the command. The space after the colon is needed, because both may hold a
/// colon, as in `test:unit`.
fn split(argument: &str) -> Option<(String, String)> {
    let (colon, _) = argument
        .match_indices(':')
        .find(|(at, _)| argument[at + 1..].starts_with(char::is_whitespace))?;
    let name = text::one_line(&secrets::redact(&argument[..colon]));
    let command = argument[colon + 1..].trim();
    if name.is_empty() || command.is_empty() {
        return None;
    }
    Some((name, command.to_owned()))
}

fn log_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut stem: String = name
        .replace([' ', '/'], "_")
        .chars()
        .filter(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        .take(LOG_NAME_LIMIT)
        .collect();
    if stem.is_empty() {
        stem.push_str("check");
    }
    let mut file = format!("{stem}.log");
    while !taken.insert(file.to_lowercase()) {
        file = format!("{stem}.{}.log", taken.len() + 1);
    }
    file
}
