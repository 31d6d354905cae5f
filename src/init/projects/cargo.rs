//! The commands of a Cargo package or workspace. Members are checked through their root.

use crate::init::commands::{Commands, SandboxCommands, SetupStep};
use crate::init::folder::Folder;
use crate::init::quoting::is_plain_word;

pub const MANIFEST: &str = "Cargo.toml";

pub fn add(commands: &mut Commands, project: Folder) {
    let is_for_fuzzing = project.text(MANIFEST).contains("cargo-fuzz = true");
    if is_for_fuzzing || !project.files().any(|(_, name)| name.ends_with(".rs")) {
        return;
    }
    let has_lock_file = project.has("Cargo.lock");
    let is_workspace = |folder: Folder| folder.text(MANIFEST).contains("[workspace");
    let is_member = !has_lock_file && project.ancestors().any(is_workspace);
    if is_member {
        return;
    }
    let locked = if has_lock_file { " --locked" } else { "" };
    need_pinned_toolchain(&mut commands.sandbox, project);
    let fetch = project.command(&format!("cargo fetch{locked}"));
    commands.sandbox.add_setup(fetch);
    let tests = format!("cargo test --workspace{locked}");
    commands.add_check(project.check("Cargo tests", &tests));
}

/// In the sandbox rustup cannot install what a toolchain file asks for, so a step does.
fn need_pinned_toolchain(sandbox: &mut SandboxCommands, project: Folder) {
    let Some(file) = project.nearest_text(&["rust-toolchain", "rust-toolchain.toml"]) else {
        return;
    };
    // The older form of the file holds nothing but the channel.
    let channel = strings_of(&file, "channel").pop().unwrap_or(file.trim());
    if !is_plain_word(channel) {
        return;
    }
    let mut components = strings_of(&file, "components");
    components.extend(["clippy", "rustfmt"]);
    components.sort_unstable();
    components.dedup();
    let mut command = format!(
        "rustup toolchain install {channel} --no-self-update --profile minimal --component {}",
        components.join(",")
    );
    for target in strings_of(&file, "targets") {
        command += &format!(" --target {target}");
    }
    sandbox.toolchains.need(SetupStep::Run(command));
}

/// The string, or the list of strings, that a TOML file gives for a key.
fn strings_of<'a>(file: &'a str, key: &str) -> Vec<&'a str> {
    let Some(value) = text_after_key(file, key) else {
        return Vec::new();
    };
    let end = if value.starts_with('[') { ']' } else { '\n' };
    let value = value.split(end).next().unwrap_or_default();
    // Every second piece lies between two quotes.
    let strings = value.split(['"', '\'']).skip(1).step_by(2);
    strings.filter(|string| is_plain_word(string)).collect()
}

/// The rest of the file after `KEY =`, where that starts a line.
fn text_after_key<'a>(file: &'a str, key: &str) -> Option<&'a str> {
    let mut rest = file;
    loop {
        if let Some(after_key) = rest.trim_start().strip_prefix(key)
            && let Some(value) = after_key.trim_start().strip_prefix('=')
        {
            return Some(value.trim_start());
        }
        (_, rest) = rest.trim_start().split_once('\n')?;
    }
}
