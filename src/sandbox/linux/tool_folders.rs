//! The folders of this machine that commands may read, each at its own path.
//!
//! Tokens live beside tools, as `.cargo/credentials.toml` does beside `.cargo/bin`. So folders are
//! named one by one, and being on `PATH` is not enough.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};

use crate::config::Folder;
use crate::env;

/// On most systems, all but the first are links into it.
const SYSTEM: [&str; 6] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];

const KNOWN: [&str; 23] = [
    "/home/linuxbrew/.linuxbrew",
    "/nix/store",
    "/opt/hostedtoolcache",
    "/opt/pipx",
    "/opt/pipx_bin",
    "~/.bun/bin",
    "~/.cargo/bin",
    "~/.deno/bin",
    "~/.dotnet/tools",
    "~/.local/bin",
    "~/.local/pipx/venvs",
    "~/.local/share/mise/installs",
    "~/.local/share/pipx/venvs",
    "~/.local/share/uv/python",
    "~/.local/share/uv/tools",
    "~/.nvm/versions",
    "~/.pyenv",
    "~/.rbenv",
    "~/.sdkman/candidates",
    "~/.volta/tools",
    "~/go/bin",
    "~/sdk",
    "~/setup-pnpm",
];

/// Each names a folder of tools.
const VARIABLES: [&str; 6] = [
    "RUNNER_TOOL_CACHE",
    "JAVA_HOME",
    "GOROOT",
    "DOTNET_ROOT",
    "PYENV_ROOT",
    "RBENV_ROOT",
];

/// The sandbox has its own of these, or they hold sockets and settings.
const RESERVED: [&str; 7] = ["/sandbox", "/tmp", "/etc", "/dev", "/proc", "/run", "/sys"];

pub struct ToolFolders {
    /// None is inside another.
    pub folders: Vec<PathBuf>,
    /// Each link, and where it leads.
    pub links: Vec<(PathBuf, PathBuf)>,
}

/// What no tool folder may show.
struct Private {
    /// Tools may be inside these, beside things that are private.
    shared: Vec<PathBuf>,
    whole: Vec<PathBuf>,
}

impl ToolFolders {
    /// `own` is the sandbox's folder on this machine.
    pub fn find(read_only: &[String], own: &Path) -> Result<Self> {
        let private = Private::here(own);
        let mut folders = Vec::new();
        let mut links = Vec::new();
        for folder in SYSTEM.map(PathBuf::from) {
            if let Ok(target) = folder.read_link() {
                links.push((folder, target));
            } else if let Some(clash) = private.held_by(&folder) {
                bail!(
                    "commands must read {}, but must not see {}, which is inside it",
                    folder.display(),
                    clash.display()
                );
            } else if folder.is_dir() {
                folders.push(folder);
            }
        }
        for folder in known() {
            if folder.is_dir() && private.clash(&folder).is_none() {
                folders.push(folder);
            }
        }
        for name in read_only {
            let Some(folder) = expanded(name).filter(|folder| folder.is_dir()) else {
                tracing::warn!("sandbox.read_only: there is no folder {name}");
                continue;
            };
            if let Some(clash) = private.clash(&folder) {
                bail!(
                    "sandbox.read_only: {name} overlaps {}, which commands may not share; name \
                     only the tools' own folder",
                    clash.display()
                );
            }
            folders.push(folder);
        }
        folders.retain(|folder| !links.iter().any(|(link, _)| folder.starts_with(link)));
        folders.sort();
        folders.dedup_by(|later, earlier| later.starts_with(earlier));
        Ok(Self { folders, links })
    }

    pub fn shows(&self, path: &Path) -> bool {
        let links = self.links.iter().map(|(link, _)| link);
        self.folders
            .iter()
            .chain(links)
            .any(|folder| path.starts_with(folder))
    }
}

impl Private {
    fn here(own: &Path) -> Self {
        let mut shared = ["/opt", "/home", "/var", "/var/lib", "/var/tmp"]
            .map(PathBuf::from)
            .to_vec();
        shared.extend(expanded("~/"));
        let mut whole = RESERVED.map(PathBuf::from).to_vec();
        whole.push(own.to_owned());
        for name in ["GITHUB_WORKSPACE", "RUNNER_TEMP"] {
            whole.extend(env::var(name).map(PathBuf::from));
        }
        let clone = Folder::current().0;
        if clone.join(".git").exists() {
            // A home may be a clone too, and still hold tools.
            whole.push(clone.join(".git"));
            shared.push(clone);
        }
        let resolved = |paths: Vec<PathBuf>| paths.iter().map(|path| real(path)).collect();
        Self {
            shared: resolved(shared),
            whole: resolved(whole),
        }
    }

    fn held_by(&self, folder: &Path) -> Option<&PathBuf> {
        let mut all = self.shared.iter().chain(&self.whole);
        all.find(|private| private.starts_with(folder) && private.exists())
    }

    /// What forbids showing `folder`, under its own name or where its links lead.
    fn clash(&self, folder: &Path) -> Option<&PathBuf> {
        for name in [folder, &real(folder)] {
            let around = self.whole.iter().find(|private| name.starts_with(private));
            if let Some(private) = around.or(self.held_by(name)) {
                return Some(private);
            }
        }
        None
    }
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn known() -> Vec<PathBuf> {
    let mut names = KNOWN.map(str::to_owned).to_vec();
    names.extend(VARIABLES.into_iter().filter_map(env::var));
    names.extend(env::var("CARGO_HOME").map(|home| format!("{home}/bin")));
    let mut folders: Vec<PathBuf> = names.iter().filter_map(|name| expanded(name)).collect();
    folders.extend(rustup_home().map(|home| home.join("toolchains")));
    folders
}

pub fn rustup_home() -> Option<PathBuf> {
    expanded(env::var("RUSTUP_HOME").as_deref().unwrap_or("~/.rustup"))
}

/// An absolute path without `..`, for a name that may start with `~/`.
fn expanded(name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(rest) => Path::new(&env::var("HOME")?).join(rest),
        None => PathBuf::from(name),
    };
    if !path.is_absolute() || path.components().any(|part| part == Component::ParentDir) {
        return None;
    }
    Some(path.components().collect())
}
