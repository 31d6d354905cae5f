//! The commands of a Cargo package or workspace. Members are checked through their root.

use crate::init::commands::{Commands, Sandbox, Step};
use crate::init::subproject::{Subproject, is_plain_word};

pub const MANIFEST: &str = "Cargo.toml";

pub fn add(found: &mut Commands, project: Subproject, _manifest: &str) {
    let is_for_fuzzing = project.text(MANIFEST).contains("cargo-fuzz = true");
    if is_for_fuzzing || !project.files().any(|(_, name)| name.ends_with(".rs")) {
        return;
    }
    let is_workspace = |folder: Subproject| folder.text(MANIFEST).contains("[workspace");
    let locked = if project.has("Cargo.lock") {
        " --locked"
    } else if project.ancestors().any(is_workspace) {
        return;
    } else {
        ""
    };
    need_pinned_toolchain(&mut found.sandbox, project);
    let fetch = project.command(&format!("cargo fetch{locked}"));
    found.sandbox.set_up(fetch);
    let tests = format!("cargo test --workspace{locked}");
    found.check(project.check("Cargo tests", &tests));
}

/// In the sandbox rustup cannot install what a toolchain file asks for, so a step does.
fn need_pinned_toolchain(sandbox: &mut Sandbox, project: Subproject) {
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
    sandbox.toolchains.need(Step::Run(command));
}

/// The string, or the list of strings, that a TOML file gives for a key.
fn strings_of<'a>(file: &'a str, key: &str) -> Vec<&'a str> {
    let value = file.match_indices(key).find_map(|(at, _)| {
        let line_so_far = file[..at].rsplit('\n').next().unwrap_or_default();
        if !line_so_far.trim().is_empty() {
            return None;
        }
        file[at + key.len()..].trim_start().strip_prefix('=')
    });
    let value = value.unwrap_or_default().trim_start();
    let end = if value.starts_with('[') { ']' } else { '\n' };
    let value = value.split(end).next().unwrap_or_default();
    let strings = value.split(['"', '\'']).skip(1).step_by(2);
    strings.filter(|string| is_plain_word(string)).collect()
}
