//! Adds the formatters and linters that a project runs to its sandbox.

use std::collections::BTreeMap;

use super::calls::{Call, Install, Role};
use super::commands::{Check, SandboxCommands};
use super::known_linters::{LINTERS, Origin};
use super::projects::{go, node, python};
use crate::text;

/// Each linter gets at most one check for each folder that it runs in. They come before the tests,
/// which take longer.
pub fn add(sandbox: &mut SandboxCommands, calls: &[Call]) {
    let mut checks = Vec::new();
    for linter in &LINTERS {
        let mut by_folder: BTreeMap<&str, Vec<&Call>> = BTreeMap::new();
        for call in calls {
            if call.linter.name == linter.name {
                by_folder.entry(call.folder.prefix).or_default().push(call);
            }
        }
        for calls in by_folder.values() {
            checks.extend(add_one(sandbox, calls));
        }
    }
    sandbox.checks.splice(0..0, checks);
}

/// For the calls of one linter in one folder: adds its install and its command for formatting, and
/// gives its check, if it needs one.
fn add_one(sandbox: &mut SandboxCommands, calls: &[&Call]) -> Option<Check> {
    // The surest call with known arguments is the one to copy. Among equals, that is the first.
    let call = calls
        .iter()
        .min_by_key(|call| (call.args.is_none(), call.role))?;
    let linter = call.linter;
    let has_role = |role| calls.iter().any(|call| call.role == role);
    let needs_check = has_role(Role::Required) && !has_role(Role::AlreadyChecked);
    if !needs_check && linter.format.is_none() {
        return None;
    }

    let launcher = install(sandbox, call);
    if let Some(template) = linter.format {
        let command = command(call, &launcher, template);
        sandbox.format.push(call.folder.command(&command));
    }
    if !needs_check {
        return None;
    }
    let command = command(call, &launcher, linter.check);
    Some(call.folder.check(linter.name, &command))
}

fn command(call: &Call, launcher: &str, template: &str) -> String {
    let args = call.args.as_deref().unwrap_or(call.linter.usual_args);
    let command = text::fill(template, &[("args", args)]);
    match &call.files {
        Some(files) => format!("{files} | xargs -0r {launcher}{}", command.trim_end()),
        None => format!("{launcher}{}", command.trim_end()),
    }
}

/// Gives the launcher: the words that come before the linter's program, such as `pnpm exec `. It is
/// empty for a program on the `PATH`.
fn install(sandbox: &mut SandboxCommands, call: &Call) -> String {
    match (call.linter.origin, &call.install) {
        (Origin::Rust, _) => {}
        (Origin::Go, _) => go::need_toolchain(sandbox, call.folder),
        (Origin::PyPi(package), Install::Alone { version, additions }) => {
            python::install_globally(sandbox, package, version.as_deref(), additions);
        }
        (Origin::PyPi(package), Install::WithProject { requirements }) => {
            let mut arguments = requirements.clone();
            if !arguments.iter().any(|argument| argument == package) {
                arguments.push(package.to_owned());
            }
            return python::install_with_project(sandbox, call.folder, &arguments);
        }
        (Origin::Npm(package), Install::Alone { version, .. }) => {
            node::install_globally(sandbox, call.folder, package, version.as_deref());
        }
        (Origin::Npm(package), Install::WithProject { .. }) => {
            if let Some(launcher) = node::install_with_project(sandbox, call.folder, package) {
                return launcher.to_owned();
            }
            node::install_globally(sandbox, call.folder, package, None);
        }
    }
    String::new()
}
