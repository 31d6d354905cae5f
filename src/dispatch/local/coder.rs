//! The command lines of a coder and a `verify`, and the environment that they get.

use std::ffi::OsString;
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
use crate::{env, secrets, text};

pub const ORDER_VARIABLE: &str = "SKFLOW_ORDER";
pub const STEP_VARIABLE: &str = "SKFLOW_STEP";

/// Linux takes 128 KB in one argument, and the earlier steps' reports need room too.
const ARGUMENT_LIMIT: usize = 100_000;

pub fn takes_prompt_as_argument(config: &DispatchConfig) -> bool {
    config.command.iter().any(|word| word.contains("{prompt}"))
}

pub fn check_prompts(config: &DispatchConfig, steps: &[Step]) -> Result<()> {
    match steps
        .iter()
        .find(|step| step.prompt.len() > ARGUMENT_LIMIT && takes_prompt_as_argument(config))
    {
        Some(step) => Err(invalid!(
            "step `{}`: its prompt is too long for an argument; without {{prompt}} in dispatch.command, it comes on standard input",
            step.id
        )),
        None => Ok(()),
    }
}

/// Only what the unfinished steps need must be installed.
pub fn check_programs(config: &DispatchConfig, steps: &[Step], store: &Store) -> Result<()> {
    let due = || steps.iter().filter(|step| step.status != Status::Done);
    let needs = [
        (
            due().next().is_some(),
            &*config.command[0],
            format!("name another coder in dispatch.command in {WORKFLOW_PATH}"),
        ),
        (
            due().any(|step| step.verify.is_some()),
            "bash",
            "leave out `verify`".into(),
        ),
        (
            config.notify == Notify::Claude && !store.done_path().exists(),
            "claude",
            "set dispatch.notify to `file`".into(),
        ),
    ];
    match needs
        .into_iter()
        .find(|(needed, program, _)| *needed && find_program(program).is_none())
    {
        Some((_, program, otherwise)) => Err(invalid!(
            "`{program}` is not installed; install it, or {otherwise}"
        )),
        None => Ok(()),
    }
}

fn find_program(name: &str) -> Option<PathBuf> {
    let suffixes: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd", ""]
    } else {
        &[""]
    };
    let path = std::env::var_os("PATH").unwrap_or_default();
    // Joining an absolute name gives that name.
    let folders =
        std::env::split_paths(&path).chain(Path::new(name).is_absolute().then(PathBuf::new));
    let mut candidates = folders.flat_map(|folder| {
        suffixes
            .iter()
            .map(move |end| folder.join(format!("{name}{end}")))
    });
    std::path::absolute(candidates.find(|file| is_executable(file))?).ok()
}

fn is_executable(file: &Path) -> bool {
    #[cfg(unix)]
    return file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    #[cfg(not(unix))]
    file.is_file()
}

pub fn coder(config: &DispatchConfig, folder: &Path, prompt: &str) -> Result<Command> {
    let mut command = command(&config.command[0], folder);
    command.args(
        config.command[1..]
            .iter()
            .map(|word| text::fill(word, &[("prompt", prompt)])),
    );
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
    let mut command = command("bash", folder);
    command.args(["-e", "-o", "pipefail", "-c", "--", script]);
    command
}

/// A program that gets the providers' keys, which a coder needs, but no way into GitHub or the runner.
pub fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(find_program(program).unwrap_or_else(|| program.into()));
    // opencode believes PWD rather than its working folder.
    command
        .current_dir(folder)
        .env("PWD", folder)
        .stdin(Stdio::null());
    for name in github_variables()
        .into_iter()
        .chain(secrets::RUNNER_FILES.map(Into::into))
    {
        command.env_remove(name);
    }
    command
}

/// Those that are named like a GitHub token, and any other that holds the same value or what looks like one.
fn github_variables() -> Vec<OsString> {
    let is_github = |name: &String| {
        name.to_ascii_uppercase()
            .split('_')
            .any(|word| matches!(word, "GITHUB" | "GH" | "ACTIONS" | "DISPATCH"))
    };
    let names: Vec<String> = secrets::secret_names().filter(is_github).collect();
    let tokens: Vec<String> = names
        .iter()
        .filter_map(|name| env::var(name))
        .filter(|it| secrets::holds_secret(it))
        .collect();
    let holds_token = |value: &str| {
        tokens.iter().any(|it| value.contains(it)) || secrets::github_tokens(value).next().is_some()
    };
    secrets::names_where(holds_token)
        .chain(names.into_iter().map(Into::into))
        .collect()
}
