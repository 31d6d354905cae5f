//! A command's environment. Nothing is inherited unless it is named here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::tool_folders::ToolFolders;
use crate::{env, secrets};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// This machine's, for `setup`.
    Host,
    /// A loopback of the command's own.
    Loopback,
}

const FIXED: [(&str, &str); 8] = [
    ("CI", "true"),
    ("LANG", "C.UTF-8"),
    ("LOGNAME", "sandbox"),
    // Python trusts bytecode whose source has the same size and second, so it could run the code
    // from before an edit.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("SHELL", "/bin/bash"),
    ("TERM", "dumb"),
    ("TMPDIR", "/tmp"),
    ("USER", "sandbox"),
];

/// Without them, these tools would retry for minutes before they use what they have.
const OFFLINE: [(&str, &str); 5] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("GOPROXY", "off"),
    ("PIP_NO_INDEX", "1"),
    ("UV_OFFLINE", "1"),
    ("npm_config_offline", "true"),
];

/// Which toolchain is meant, and which mirror its packages came from.
const INHERITED: [&str; 22] = [
    "DOTNET_ROOT",
    "GOROOT",
    "GOTOOLCHAIN",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "RBENV_ROOT",
    "RUSTUP_TOOLCHAIN",
    "UV_PYTHON",
    "COREPACK_NPM_REGISTRY",
    "GOPROXY",
    "GOSUMDB",
    "NPM_CONFIG_REGISTRY",
    "PIP_EXTRA_INDEX_URL",
    "PIP_INDEX_URL",
    "RUSTUP_DIST_SERVER",
    "UV_DEFAULT_INDEX",
    "UV_INDEX",
    "UV_INDEX_URL",
    "npm_config_registry",
];

const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// Each names a file or a folder of authorities.
const CERTIFICATES: [&str; 8] = [
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// Where `setup` can install programs, in the sandbox's home.
const OWN_PROGRAMS: [&str; 3] = [".local/bin", ".cargo/bin", "go/bin"];

#[derive(Default)]
pub struct Variables {
    always: BTreeMap<String, OsString>,
    for_setup: BTreeMap<String, OsString>,
}

impl Variables {
    pub fn new(home: &str, tools: &ToolFolders) -> Self {
        let mut variables = Self::default();
        for (name, value) in FIXED {
            variables.set(name, value);
        }
        variables.set("HOME", home);
        variables.set("PATH", &search_path(home, tools));
        for name in INHERITED {
            if let Some(value) = inherited(name) {
                variables.set(name, &value);
            }
        }
        for capitals in PROXIES {
            for name in [capitals, &capitals.to_lowercase()] {
                if let Some(value) = inherited(name) {
                    variables.set_for_setup(name, &value);
                }
            }
        }
        variables
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.always.insert(name.to_owned(), value.into());
    }

    pub fn set_for_setup(&mut self, name: &str, value: &str) {
        self.for_setup.insert(name.to_owned(), value.into());
    }

    pub fn with(&self, network: Network) -> Vec<(String, OsString)> {
        let mut all = self.always.clone();
        match network {
            Network::Host => all.extend(self.for_setup.clone()),
            Network::Loopback => {
                all.extend(OFFLINE.map(|(name, value)| (name.into(), value.into())))
            }
        }
        all.into_iter().collect()
    }
}

/// What `setup` is given can end up in files that later commands read, so it gets no password.
fn inherited(name: &str) -> Option<String> {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(^|://)[^/\s]+@").expect("the pattern is valid"));
    let value = env::var(name)?;
    if secrets::holds_secret(&value) || (value.contains('@') && LOGIN.is_match(&value)) {
        tracing::warn!("{name} holds a login or a key, so the sandbox does not get it");
        return None;
    }
    Some(value)
}

/// The variables that name authorities, each with the place that it leads to.
pub fn certificates() -> Vec<(&'static str, PathBuf)> {
    let mut found = Vec::new();
    for name in CERTIFICATES {
        if let Some(Ok(place)) = env::var(name).map(std::fs::canonicalize) {
            found.push((name, place));
        }
    }
    found
}

/// This process's `PATH` in its order, without the folders that commands cannot see.
fn search_path(home: &str, tools: &ToolFolders) -> String {
    let mut folders = OWN_PROGRAMS.map(|name| format!("{home}/{name}")).to_vec();
    let own = env::var("PATH").unwrap_or_default();
    let mut hidden = Vec::new();
    for folder in own.split(':').chain(["/usr/bin", "/bin"]) {
        let path = std::path::Path::new(folder);
        if tools.shows(path) {
            folders.push(folder.to_owned());
        } else if path.is_dir() {
            hidden.push(folder);
        }
    }
    if !hidden.is_empty() {
        tracing::info!(
            "on PATH, but not in the sandbox (see sandbox.read_only): {}",
            hidden.join(" ")
        );
    }
    folders.join(":")
}
