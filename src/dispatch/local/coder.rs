//! The command lines of a coder and a `verify`, and the environment that they get.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::Result;
use tokio::process::Command;

use super::store::Store;
use crate::config::{DispatchConfig, Notify, WORKFLOW_PATH};
use crate::dispatch::order::Step;
use crate::error::invalid;
use crate::graph::Status;
use crate::secrets::{self, Child};
use crate::{process, text};

// What a coder's `skflow chain` learns from its environment: the order, the step, and the tag of
// the attempt, by which it can tell a report that comes too late.
pub const ORDER_VARIABLE: &str = "SKFLOW_ORDER";
pub const STEP_VARIABLE: &str = "SKFLOW_STEP";
pub const ATTEMPT_VARIABLE: &str = "SKFLOW_ATTEMPT";

/// Linux takes 128 KB in one argument, and the earlier steps' reports need room too.
const ARGUMENT_LIMIT: usize = 100_000;

pub fn takes_prompt_as_argument(config: &DispatchConfig) -> bool {
    config.command.iter().any(|word| word.contains("{prompt}"))
}

pub fn check_prompts(config: &DispatchConfig, steps: &[Step]) -> Result<()> {
    if !takes_prompt_as_argument(config) {
        return Ok(());
    }
    for step in steps {
        if step.prompt.len() > ARGUMENT_LIMIT {
            return Err(invalid!(
                "step `{}`: its prompt is too long for an argument; without {{prompt}} in \
                 dispatch.command, it comes on standard input",
                step.id
            ));
        }
    }
    Ok(())
}

/// Only what the unfinished steps need must be installed.
pub fn check_programs(config: &DispatchConfig, steps: &[Step], store: &Store) -> Result<()> {
    let unfinished: Vec<&Step> = steps
        .iter()
        .filter(|step| step.status != Status::Done)
        .collect();
    if !unfinished.is_empty() {
        let otherwise = format!("name another coder in dispatch.command in {WORKFLOW_PATH}");
        require(&config.command[0], &otherwise)?;
    }
    if unfinished.iter().any(|step| step.verify.is_some()) {
        require("bash", "leave out `verify`")?;
    }
    if config.notify == Notify::Claude && !store.done_path().exists() {
        require("claude", "set dispatch.notify to `file`")?;
    }
    Ok(())
}

fn require(program: &str, otherwise: &str) -> Result<()> {
    match find_program(program) {
        Some(_) => Ok(()),
        None => Err(invalid!(
            "`{program}` is not installed; install it, or {otherwise}"
        )),
    }
}

/// An absolute path, since the program starts in another folder.
fn find_program(name: &str) -> Option<PathBuf> {
    let found = which::which(name).ok()?;
    std::path::absolute(found).ok()
}

pub fn coder(config: &DispatchConfig, folder: &Path, prompt: &str) -> Result<Command> {
    let mut command = command(&config.command[0], folder);
    for word in &config.command[1..] {
        command.arg(text::fill(word, &[("prompt", prompt)]));
    }
    if !takes_prompt_as_argument(config) {
        // Unlike a pipe, a file stays whole if the dispatcher dies.
        let mut input = tempfile::tempfile()?;
        input.write_all(prompt.as_bytes())?;
        input.rewind()?;
        command.stdin(input);
    }
    Ok(command)
}

pub fn verify(script: &str, folder: &Path) -> Command {
    in_project(process::bash(script), folder)
}

/// A program that gets the providers' keys, which a coder needs, but no way into GitHub or the
/// runner.
pub fn command(program: &str, folder: &Path) -> Command {
    let program = find_program(program).unwrap_or_else(|| program.into());
    in_project(Command::new(program), folder)
}

fn in_project(mut command: Command, folder: &Path) -> Command {
    // opencode believes PWD rather than its working folder.
    command
        .current_dir(folder)
        .env("PWD", folder)
        .stdin(Stdio::null());
    secrets::withhold(&mut command, Child::Coder);
    secrets::erase_own_copies(Child::Coder);
    command
}
