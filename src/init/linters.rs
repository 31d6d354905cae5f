//! Adds the formatters and linters that a project runs to its sandbox.

use super::commands::Sandbox;
use super::known_tools::{Origin, TOOLS};
use super::projects::{go, node, python};
use super::runs::{Install, Role, Run};
use crate::text;

/// Each tool gets one check for each folder that it runs in. They come before the tests, which
/// take longer.
pub fn add(sandbox: &mut Sandbox, runs: &[Run]) {
    let mut checks = Vec::new();
    for tool in &TOOLS {
        let of_tool = || runs.iter().filter(|run| run.tool.name == tool.name);
        let mut folders: Vec<&str> = of_tool().map(|run| run.folder.prefix).collect();
        folders.sort_unstable();
        folders.dedup();
        for folder in folders {
            let here: Vec<&Run> = of_tool()
                .filter(|run| run.folder.prefix == folder)
                .collect();
            let has = |role| here.iter().any(|run| run.role == role);
            let needs_check = has(Role::Gate) && !has(Role::InCheck);
            if !needs_check && tool.format.is_none() {
                continue;
            }
            let run = *here
                .iter()
                .find(|run| run.args.is_some())
                .unwrap_or(&here[0]);
            let launcher = install(sandbox, run);
            if let Some(template) = tool.format {
                let command = command(run, &launcher, template);
                sandbox.format.push(run.folder.command(&command));
            }
            if needs_check {
                let command = command(run, &launcher, tool.check);
                checks.push(run.folder.check(tool.name, &command));
            }
        }
    }
    sandbox.checks.splice(0..0, checks);
}

fn command(run: &Run, launcher: &str, template: &str) -> String {
    let args = run.args.as_deref().unwrap_or(run.tool.usual_args);
    let command = text::fill(template, &[("args", args)]);
    match &run.files {
        Some(files) => format!("{files} | xargs -0r {launcher}{}", command.trim_end()),
        None => format!("{launcher}{}", command.trim_end()),
    }
}

/// Gives the words that come before the tool's program.
fn install(sandbox: &mut Sandbox, run: &Run) -> String {
    match (run.tool.origin, &run.install) {
        (Origin::Rust, _) => {}
        (Origin::Go, _) => go::need_toolchain(sandbox, run.folder),
        (Origin::PyPi(package), Install::Alone { version, additions }) => {
            python::install_for_all(sandbox, package, version.as_deref(), additions);
        }
        (Origin::PyPi(package), Install::WithProject(requirements)) => {
            let mut arguments = requirements.clone();
            if !arguments.iter().any(|argument| argument == package) {
                arguments.push(package.to_owned());
            }
            return python::use_environment(sandbox, run.folder, &arguments);
        }
        (Origin::Npm(package), Install::Alone { version, .. }) => {
            node::install_for_all(sandbox, run.folder, package, version.as_deref());
        }
        (Origin::Npm(package), Install::WithProject(_)) => {
            if let Some(launcher) = node::use_dependency(sandbox, run.folder, package) {
                return launcher.to_owned();
            }
            node::install_for_all(sandbox, run.folder, package, None);
        }
    }
    String::new()
}
