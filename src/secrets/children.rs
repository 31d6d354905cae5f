//! Keeping secrets from the programs that skflow starts.

use std::sync::LazyLock;

use tokio::process::Command;

use super::known::holds_secret;
use super::mask::Mask;
use super::variables::{ENVIRONMENT, Variable};

/// Whoever can write to these can command the runner, so no child is told where they are.
const RUNNER_FILES: [&str; 5] = [
    "GITHUB_OUTPUT",
    "GITHUB_ENV",
    "GITHUB_PATH",
    "GITHUB_STATE",
    "GITHUB_STEP_SUMMARY",
];

/// What a program is trusted with.
#[derive(Clone, Copy)]
pub enum Child {
    /// No secret at all.
    Check,
    /// Its model's keys and the like, but no way into GitHub or the runner.
    Coder,
}

/// Takes from a command's environment what its kind of program must not have.
pub fn withhold(command: &mut Command, child: Child) {
    for variable in withheld(child) {
        command.env_remove(&variable.name);
    }
    for name in RUNNER_FILES {
        command.env_remove(name);
    }
}

/// The variables that are withheld as secrets and are not empty, in order.
pub fn withheld_names(child: Child) -> Vec<String> {
    let mut names = Vec::new();
    for variable in withheld(child) {
        if !variable.value.is_empty() {
            names.push(variable.name.to_string_lossy().into_owned());
        }
    }
    names.sort();
    names
}

/// Overwrites the withheld values in skflow's own environment, where a child could otherwise read
/// them in `/proc` or with `ps`. They are still masked, but can no longer be used.
pub fn erase_own_copies(child: Child) {
    for variable in withheld(child) {
        if !RUNNER_FILES.iter().any(|name| variable.name == *name) {
            erase(variable);
        }
    }
}

#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "removing a variable leaves its bytes where other processes read them"
)]
fn erase(variable: &Variable) {
    use std::ffi::{CStr, CString, c_char};
    unsafe extern "C" {
        fn getenv(name: *const c_char) -> *mut c_char;
    }
    let Ok(name) = CString::new(variable.name.as_encoded_bytes()) else {
        return;
    };
    // SAFETY: skflow sets no variable, so the pointer leads into the writable block that the
    // process started with. Only the value's own bytes change, and they stay a C string.
    unsafe {
        let value = getenv(name.as_ptr());
        if !value.is_null() {
            let length = CStr::from_ptr(value).count_bytes();
            value.write_bytes(b'*', length);
        }
    }
}

#[cfg(not(unix))]
fn erase(_: &Variable) {}

/// A variable that holds a copy of a withheld secret, as a URL may, is withheld too.
fn withheld(child: Child) -> Vec<&'static Variable> {
    static FROM_CODERS: LazyLock<Vec<&Variable>> = LazyLock::new(withheld_from_coders);
    match child {
        Child::Check => ENVIRONMENT
            .iter()
            .filter(|variable| variable.secret().is_some() || holds_secret(&variable.value))
            .collect(),
        Child::Coder => FROM_CODERS.clone(),
    }
}

fn withheld_from_coders() -> Vec<&'static Variable> {
    let mut github = Mask::default();
    for variable in ENVIRONMENT.iter() {
        if let Some(secret) = variable.github_secret() {
            github.add(secret);
        }
        for token in variable.github_tokens() {
            github.add(token);
        }
    }
    let holds_copy = |variable: &Variable| !github.find(variable.value.as_bytes()).is_empty();
    ENVIRONMENT
        .iter()
        .filter(|variable| variable.github_secret().is_some() || holds_copy(variable))
        .collect()
}
