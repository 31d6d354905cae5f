//! The commands of a `package.json`: its own scripts, run by the package manager that its lock file
//! shows.

use std::fmt;

use anyhow::Result;
use globset::GlobBuilder;
use serde_json::Value;

use crate::init::commands::{Commands, SandboxCommands, SetupStep};
use crate::init::folder::Folder;
use crate::init::quoting::{is_plain_word, quoted};
use crate::init::values::strings;
use crate::init::wording;

const SETUP_BUN: &str = "oven-sh/setup-bun@0c5077e51419868618aeaa5fe8019c62421857d6 # v2.2.0";
const SETUP_NODE: &str = "actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0";
const SETUP_PNPM: &str = "pnpm/action-setup@fc06bc1257f339d1d5d8b3a19a8cae5388b55320 # v5.0.0";

pub const MANIFEST: &str = "package.json";
/// The scripts that become checks as they are.
pub const CHECKED_SCRIPTS: [&str; 3] = ["lint", "typecheck", "test"];

const USUAL_NODE: &str = "24";
const VERSION_FILES: [&str; 2] = [".nvmrc", ".node-version"];

pub fn add(commands: &mut Commands, folder: Folder) {
    let package = match Package::read(folder) {
        Ok(package) => package,
        Err(cause) => {
            commands.notes.push(wording::unreadable_manifest(&cause));
            return;
        }
    };
    let workspace = package.workspace();
    let mut scripts = CHECKED_SCRIPTS.to_vec();
    scripts.retain(|script| package.has_script(script));
    if let Some(root) = &workspace {
        // A workspace's own script of the same name runs its members'.
        scripts.retain(|script| !root.has_script(script));
    }
    if scripts.is_empty() {
        return;
    }

    let root = workspace.as_ref().unwrap_or(&package);
    let manager = root.manager();
    root.need_dev_toolchains(commands);
    root.install_in(&mut commands.sandbox);
    let name = format!("{manager} install");
    let install = root.folder.check(&name, &root.install_command());
    if !commands.dev.installs.contains(&install) {
        commands.dev.installs.push(install);
    }
    for script in scripts {
        let name = format!("{manager} {script}");
        commands.add_check(folder.check(&name, &format!("{manager} run {script}")));
    }
}

/// The key `scripts` of the folder's manifest. Null if that cannot be read.
pub fn scripts(folder: Folder) -> Value {
    match Package::read(folder) {
        Ok(package) => package.manifest["scripts"].clone(),
        Err(_) => Value::Null,
    }
}

/// Puts a package's programs on the sandbox's `PATH`.
pub fn install_globally(
    sandbox: &mut SandboxCommands,
    folder: Folder,
    package: &str,
    version: Option<&str>,
) {
    need_toolchain(sandbox, folder);
    let package = quoted(&format!("{package}@{}", version.unwrap_or("latest")));
    sandbox.add_setup(format!("npm install --global --prefix ~/.local {package}"));
}

/// If the project in this folder depends on the package, installs the project, and gives the words
/// that run one of the package's programs.
pub fn install_with_project(
    sandbox: &mut SandboxCommands,
    folder: Folder,
    dependency: &str,
) -> Option<&'static str> {
    let package = Package::read(folder.nearest_with(MANIFEST)?).ok()?;
    let workspace = package.workspace();
    let root = workspace.as_ref().unwrap_or(&package);
    if !package.depends_on(dependency) && !root.depends_on(dependency) {
        return None;
    }
    root.install_in(sandbox);
    Some(match root.manager() {
        Manager::Pnpm => "pnpm exec ",
        Manager::Yarn => "yarn run ",
        Manager::Bun => "bun run ",
        Manager::Npm => "npx --no-install ",
    })
}

/// Puts the script `build` into the check for the folder's tests. In `setup` it would build the
/// default branch's code, and not the change.
pub fn build_before_tests(sandbox: &mut SandboxCommands, folder: Folder) {
    for manager in Manager::ALL {
        let tests = format!("{manager} run test");
        for check in &mut sandbox.checks {
            if check.command == folder.command(&tests) {
                check.command = folder.command(&format!("{manager} run build && {tests}"));
            }
        }
    }
}

fn need_toolchain(sandbox: &mut SandboxCommands, folder: Folder) {
    let file = folder.nearest_text(&VERSION_FILES).unwrap_or_default();
    let version = match file.trim() {
        version if is_plain_word(version) => version,
        _ => USUAL_NODE,
    };
    sandbox.toolchains.need(node_step("node-version", version));
}

/// `input` is the one that chooses the version.
fn node_step(input: &'static str, value: &str) -> SetupStep {
    // The cache looks for a lock file at the root, and fails without one.
    let no_cache = ("package-manager-cache", "false");
    SetupStep::uses(SETUP_NODE, &[(input, value), no_cache])
}

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Pnpm,
    Yarn,
    Bun,
    Npm,
}

impl Manager {
    /// Where a folder has several lock files, the first counts.
    const ALL: [Self; 4] = [Self::Pnpm, Self::Yarn, Self::Bun, Self::Npm];

    fn name(self) -> &'static str {
        match self {
            Self::Pnpm => "pnpm",
            Self::Yarn => "yarn",
            Self::Bun => "bun",
            Self::Npm => "npm",
        }
    }

    fn has_lock_file_in(self, folder: Folder) -> bool {
        match self {
            Self::Pnpm => folder.has("pnpm-lock.yaml"),
            Self::Yarn => folder.has("yarn.lock"),
            Self::Bun => folder.has("bun.lock") || folder.has("bun.lockb"),
            Self::Npm => folder.has("package-lock.json"),
        }
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

/// What `packageManager` says.
struct Pin<'a> {
    manager: Manager,
    version: &'a str,
}

struct Package<'a> {
    folder: Folder<'a>,
    manifest: Value,
}

impl<'a> Package<'a> {
    fn read(folder: Folder<'a>) -> Result<Self> {
        let manifest = folder.checkout.json(&folder.path(MANIFEST))?;
        Ok(Self { folder, manifest })
    }

    /// Without those that can never pass: the placeholder that `npm init` writes, and watchers.
    fn has_script(&self, name: &str) -> bool {
        let Some(script) = self.manifest["scripts"][name].as_str() else {
            return false;
        };
        let only_fails = script.trim() == "exit 1" || script.trim_end().ends_with("&& exit 1");
        let never_ends = script
            .split_whitespace()
            .any(|word| word == "--watch" || word == "--watchAll");
        !only_fails && !never_ends && !script.contains("no test specified")
    }

    fn depends_on(&self, package: &str) -> bool {
        self.manifest["dependencies"][package].is_string()
            || self.manifest["devDependencies"][package].is_string()
    }

    fn locked_by(&self) -> Option<Manager> {
        Manager::ALL
            .into_iter()
            .find(|manager| manager.has_lock_file_in(self.folder))
    }

    fn pin(&self) -> Option<Pin<'_>> {
        let (name, version) = self.manifest["packageManager"].as_str()?.split_once('@')?;
        Some(Pin {
            manager: Manager::ALL
                .into_iter()
                .find(|known| known.name() == name)?,
            // A checksum may follow.
            version: version.split('+').next()?,
        })
    }

    fn manager(&self) -> Manager {
        match self.pin() {
            Some(pin) => pin.manager,
            None => self.locked_by().unwrap_or(Manager::Npm),
        }
    }

    /// Unless it is pinned, a major version that can read the lock file. npm comes with Node.
    fn manager_version(&self) -> &str {
        if let Some(pin) = self.pin() {
            return pin.version;
        }
        if self.manager() != Manager::Pnpm {
            return "1";
        }
        let lock = self.folder.text("pnpm-lock.yaml");
        if lock.starts_with("lockfileVersion: '6") {
            "8"
        } else {
            "10"
        }
    }

    /// From version 2 on, Yarn is another package, with other options.
    fn has_modern_yarn(&self) -> bool {
        self.manager() == Manager::Yarn && self.manager_version().split('.').next() != Some("1")
    }

    /// The root of the workspace that installs for this package.
    fn workspace(&self) -> Option<Self> {
        if self.locked_by().is_some() {
            return None;
        }
        for folder in self.folder.ancestors() {
            if folder.has(MANIFEST)
                && let Ok(root) = Self::read(folder)
                && root.has_member(self.folder)
            {
                return Some(root);
            }
        }
        None
    }

    fn has_member(&self, folder: Folder) -> bool {
        let pnpm_path = self.folder.path("pnpm-workspace.yaml");
        let pnpm = self.folder.checkout.yaml(&pnpm_path).unwrap_or_default();
        let workspaces = &self.manifest["workspaces"];
        let lists = [&pnpm["packages"], &workspaces["packages"], workspaces];
        let Some(patterns) = lists.into_iter().find(|list| list.is_array()) else {
            return false;
        };
        let path = folder.path_from(self.folder);
        let mut is_member = false;
        for pattern in strings(patterns) {
            match pattern.strip_prefix('!') {
                Some(excluded) if matches_folder(excluded, path) => return false,
                Some(_) => {}
                None => is_member |= matches_folder(pattern, path),
            }
        }
        is_member
    }

    fn install_command(&self) -> String {
        let manager = self.manager();
        if self.has_modern_yarn() && self.locked_by().is_none() {
            // In CI, it refuses to write a lock file unless it is told to.
            return "yarn install --no-immutable".into();
        }
        if self.locked_by() != Some(manager) {
            return format!("{manager} install");
        }
        match manager {
            Manager::Npm => "npm ci".into(),
            Manager::Yarn if self.folder.has(".yarnrc.yml") => "yarn install --immutable".into(),
            _ => format!("{manager} install --frozen-lockfile"),
        }
    }

    fn need_dev_toolchains(&self, commands: &mut Commands) {
        let toolchains = &mut commands.dev.toolchains;
        toolchains.need(match self.folder.nearest_path(&VERSION_FILES) {
            Some(path) => node_step("node-version-file", &path),
            None => node_step("node-version", USUAL_NODE),
        });
        let is_pinned = self.pin().is_some();
        toolchains.need(match self.manager() {
            Manager::Pnpm if is_pinned => {
                let manifest = self.folder.path(MANIFEST);
                SetupStep::uses(SETUP_PNPM, &[("package_json_file", &manifest)])
            }
            Manager::Pnpm => SetupStep::uses(SETUP_PNPM, &[("version", self.manager_version())]),
            Manager::Yarn if is_pinned => SetupStep::Run("corepack enable".into()),
            Manager::Bun => SetupStep::uses(SETUP_BUN, &[]),
            // The runner has both.
            Manager::Yarn | Manager::Npm => return,
        });
    }

    /// The package manager is installed in the sandbox too, which keeps one more action out of the
    /// job that has the keys.
    fn install_in(&self, sandbox: &mut SandboxCommands) {
        need_toolchain(sandbox, self.folder);
        let version = Some(self.manager_version());
        if self.has_modern_yarn() {
            install_globally(sandbox, self.folder, "@yarnpkg/cli-dist", version);
        } else if self.manager() != Manager::Npm {
            install_globally(sandbox, self.folder, self.manager().name(), version);
        }
        sandbox.add_setup(self.folder.command(&self.install_command()));
    }
}

/// Package managers match a workspace's patterns against manifests, so `apps/**` takes in `apps`.
fn matches_folder(pattern: &str, folder: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    let pattern = format!("{pattern}/{MANIFEST}");
    match GlobBuilder::new(&pattern).literal_separator(true).build() {
        Ok(glob) => glob
            .compile_matcher()
            .is_match(format!("{folder}/{MANIFEST}")),
        Err(_) => false,
    }
}
