//! All that a command sees: an empty root with tools that it can read, and three folders that it
//! can write.
//!
//! Nothing is ever mounted below one of those three. Before 0.12, bubblewrap would follow a link
//! that a command had planted there, and so write outside.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folders::PrivateFolder;
use super::tool_folders::{self, ToolFolders};
use super::variables::{self, Network, Variables};
use super::{etc, watch};

const WORK: &str = "/sandbox/work";
const HOME: &str = "/sandbox/home";
const WRITABLE: [&str; 3] = [WORK, HOME, "/tmp"];
const LIMITS: &str = "/etc/sandbox-limits.sh";
/// Beside the folders that are mounted, so that later commands do not see it.
const SETUP_HOSTS: &str = "/hosts-of-setup";
/// The paths of the tracked files, for git.
pub const TRACKED: &str = "/etc/sandbox-tracked";

/// The same for root and for anybody else, since programs that think they are root try more.
pub const USER_ID: &str = "1000";
const SHARED_MEMORY: u64 = 512 << 20;
const GIT_SETTINGS: &str = "[user]\nname = sandbox\nemail = sandbox@localhost\n[gc]\nauto = 0\n";

pub struct Environment {
    tools: ToolFolders,
    variables: Variables,
    /// Holds each of the environment's own folders under its path inside.
    folder: PrivateFolder,
}

impl Environment {
    pub fn new(read_only: &[String]) -> Result<Self> {
        let folder = PrivateFolder::new().context("cannot make the sandbox's folder")?;
        let tools = ToolFolders::find(read_only, folder.path())?;
        let mut environment = Self {
            variables: Variables::new(HOME, &tools),
            tools,
            folder,
        };
        environment.variables.set("BASH_ENV", LIMITS);
        environment
            .write_files()
            .context("cannot write the sandbox's folder")?;
        Ok(environment)
    }

    fn write_files(&mut self) -> Result<()> {
        for inside in WRITABLE {
            fs::create_dir_all(self.outside(inside))?;
        }
        etc::write(&self.outside("/etc"), USER_ID, HOME)?;
        fs::write(self.outside(SETUP_HOSTS), etc::hosts_with_network())?;
        fs::write(self.outside(LIMITS), watch::limits_script())?;
        fs::write(self.outside(HOME).join(".gitconfig"), GIT_SETTINGS)?;
        for (name, place) in variables::certificates() {
            let inside = format!("/etc/ssl/{name}");
            etc::copy(&place, &self.outside(&inside))?;
            self.variables.set_for_setup(name, &inside);
        }
        self.link_toolchains()
    }

    /// rustup writes to its home, so it gets one of its own in which the toolchains are links.
    fn link_toolchains(&self) -> Result<()> {
        let Some(theirs) = tool_folders::rustup_home() else {
            return Ok(());
        };
        let Ok(toolchains) = theirs.join("toolchains").read_dir() else {
            return Ok(());
        };
        let ours = self.outside(HOME).join(".rustup");
        fs::create_dir_all(ours.join("toolchains"))?;
        for toolchain in toolchains.flatten() {
            let link = ours.join("toolchains").join(toolchain.file_name());
            symlink(toolchain.path(), link)?;
        }
        if let Ok(settings) = fs::read(theirs.join("settings.toml")) {
            fs::write(ours.join("settings.toml"), settings)?;
        }
        Ok(())
    }

    /// Where one of the environment's own paths is on this machine.
    pub fn outside(&self, inside: &str) -> PathBuf {
        self.folder.path().join(inside.trim_start_matches('/'))
    }

    pub fn work(&self) -> PathBuf {
        self.outside(WORK)
    }

    pub fn variables(&self, network: Network) -> Vec<(String, OsString)> {
        self.variables.with(network)
    }

    /// As arguments of bubblewrap.
    pub fn mounts(&self, network: Network) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = Vec::new();
        let mut add = |option: &str, from: &Path, to: &Path| {
            arguments.extend([option.into(), from.into(), to.into()]);
        };
        for (place, target) in &self.tools.links {
            add("--symlink", target, place);
        }
        for folder in &self.tools.folders {
            add("--ro-bind", folder, folder);
        }
        add("--ro-bind", &self.outside("/etc"), Path::new("/etc"));
        if network == Network::Host {
            let name_servers = Path::new("/etc/resolv.conf");
            add("--ro-bind-try", name_servers, name_servers);
            add(
                "--ro-bind",
                &self.outside(SETUP_HOSTS),
                Path::new("/etc/hosts"),
            );
        }
        for inside in WRITABLE {
            add("--bind", &self.outside(inside), Path::new(inside));
        }

        // The root and /dev are in memory, where nothing else would limit what is written.
        let rest = format!(
            "--proc /proc --dev /dev --size {SHARED_MEMORY} --tmpfs /dev/shm \
             --remount-ro /dev --remount-ro / --chdir {WORK}"
        );
        arguments.extend(rest.split(' ').map(OsString::from));
        arguments
    }
}
