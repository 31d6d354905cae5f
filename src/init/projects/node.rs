//! The commands of a `package.json`: its own scripts, run by the package manager that its lock file
//! shows.

use anyhow::Result;
use globset::GlobBuilder;
use serde_json::Value;

use crate::init::commands::{Commands, Sandbox, Step};
use crate::init::subproject::{Subproject, is_plain_word, quoted};
use crate::init::words;

const SETUP_BUN: &str = "oven-sh/setup-bun@0c5077e51419868618aeaa5fe8019c62421857d6 # v2.2.0";
const SETUP_NODE: &str = "actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0";
const SETUP_PNPM: &str = "pnpm/action-setup@fc06bc1257f339d1d5d8b3a19a8cae5388b55320 # v5.0.0";

pub const MANIFEST: &str = "package.json";
/// The scripts that become checks as they are.
pub const CHECKED_SCRIPTS: [&str; 3] = ["lint", "typecheck", "test"];

const USUAL_NODE: &str = "24";
const VERSION_FILES: [&str; 2] = [".nvmrc", ".node-version"];
const LOCK_FILES: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

struct Package<'a> {
    folder: Subproject<'a>,
    manifest: Value,
}

impl<'a> Package<'a> {
    fn read(folder: Subproject<'a>) -> Result<Self> {
        Ok(Self {
            folder,
            manifest: folder.checkout.document(&folder.path(MANIFEST))?.json()?,
        })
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

    fn locked_by(&self) -> Option<&'static str> {
        LOCK_FILES
            .into_iter()
            .find(|(file, _)| self.folder.has(file))
            .map(|(_, manager)| manager)
    }

    /// The name and the version in `packageManager`.
    fn pinned_manager(&self) -> Option<(&'static str, &str)> {
        let (name, version) = self.manifest["packageManager"].as_str()?.split_once('@')?;
        let (_, manager) = LOCK_FILES.into_iter().find(|(_, known)| *known == name)?;
        // A checksum may follow.
        Some((manager, version.split('+').next()?))
    }

    fn manager(&self) -> &'static str {
        match self.pinned_manager() {
            Some((manager, _)) => manager,
            None => self.locked_by().unwrap_or("npm"),
        }
    }

    fn manager_version(&self) -> &str {
        if let Some((_, version)) = self.pinned_manager() {
            return version;
        }
        if self.manager() != "pnpm" {
            return "1";
        }
        let lock = self.folder.text("pnpm-lock.yaml");
        if lock.starts_with("lockfileVersion: '6") {
            "8"
        } else {
            "10"
        }
    }

    fn is_modern_yarn(&self) -> bool {
        self.manager_version().split('.').next() != Some("1")
    }

    fn depends_on(&self, package: &str) -> bool {
        let lists = ["dependencies", "devDependencies"];
        lists
            .iter()
            .any(|list| self.manifest[list][package].is_string())
    }

    /// The root of the workspace that installs for this package.
    fn workspace(&self) -> Option<Self> {
        if self.locked_by().is_some() {
            return None;
        }
        let above = self
            .folder
            .ancestors()
            .filter(|folder| folder.has(MANIFEST));
        above
            .filter_map(|folder| Self::read(folder).ok())
            .find(|root| root.has_member(self.folder))
    }

    fn has_member(&self, folder: Subproject) -> bool {
        let pnpm = self
            .folder
            .checkout
            .document(&self.folder.path("pnpm-workspace.yaml"));
        let pnpm: Value = pnpm
            .and_then(|document| document.yaml())
            .unwrap_or_default();
        let workspaces = &self.manifest["workspaces"];
        let list = [&pnpm["packages"], &workspaces["packages"], workspaces]
            .into_iter()
            .find_map(Value::as_array);
        let patterns = || list.into_iter().flatten().filter_map(Value::as_str);
        let manifest = format!("{}/{MANIFEST}", folder.path_from(self.folder));
        let matches = |pattern: &str| {
            let pattern = format!(
                "{}/{MANIFEST}",
                pattern.trim_start_matches("./").trim_end_matches('/')
            );
            let glob = GlobBuilder::new(&pattern).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(&manifest))
        };
        patterns().any(matches)
            && !patterns()
                .filter_map(|pattern| pattern.strip_prefix('!'))
                .any(matches)
    }

    fn install_command(&self) -> String {
        match self.manager() {
            // In CI, it refuses to write a lock file unless it is told to.
            "yarn" if self.is_modern_yarn() && self.locked_by().is_none() => {
                "yarn install --no-immutable".into()
            }
            manager if self.locked_by() != Some(manager) => format!("{manager} install"),
            "npm" => "npm ci".into(),
            "yarn" if self.folder.has(".yarnrc.yml") => "yarn install --immutable".into(),
            manager => format!("{manager} install --frozen-lockfile"),
        }
    }

    fn need_dev_toolchains(&self, found: &mut Commands) {
        let version = match self.folder.nearest_path(&VERSION_FILES) {
            Some(path) => ("node-version-file", path),
            None => ("node-version", USUAL_NODE.into()),
        };
        found.dev.toolchains.need(node_step(version));
        let is_pinned = self.pinned_manager().is_some();
        let manager = match self.manager() {
            "pnpm" if is_pinned => {
                let manifest = self.folder.path(MANIFEST);
                Step::Uses(SETUP_PNPM, vec![("package_json_file", manifest)])
            }
            "pnpm" => Step::Uses(SETUP_PNPM, vec![("version", self.manager_version().into())]),
            "yarn" if is_pinned => Step::Run("corepack enable".into()),
            "bun" => Step::Uses(SETUP_BUN, Vec::new()),
            _ => return,
        };
        found.dev.toolchains.need(manager);
    }

    /// The package manager is installed in the sandbox too, which keeps one more action out of the
    /// job that has the keys.
    fn install_in(&self, sandbox: &mut Sandbox) {
        need_toolchain(sandbox, self.folder);
        let version = self.manager_version();
        match self.manager() {
            "npm" => {}
            "yarn" if self.is_modern_yarn() => {
                install_for_all(sandbox, self.folder, "@yarnpkg/cli-dist", Some(version));
            }
            manager => install_for_all(sandbox, self.folder, manager, Some(version)),
        }
        sandbox.set_up(self.folder.command(&self.install_command()));
    }
}

fn node_step(version: (&'static str, String)) -> Step {
    // The cache looks for a lock file at the root, and fails without one.
    let no_cache = ("package-manager-cache", "false".into());
    Step::Uses(SETUP_NODE, vec![version, no_cache])
}

fn need_toolchain(sandbox: &mut Sandbox, folder: Subproject) {
    let file = folder.nearest_text(&VERSION_FILES).unwrap_or_default();
    let version = match file.trim() {
        version if is_plain_word(version) => version,
        _ => USUAL_NODE,
    };
    let step = node_step(("node-version", version.into()));
    sandbox.toolchains.need(step);
}

/// Puts a package's programs on the sandbox's `PATH`.
pub fn install_for_all(
    sandbox: &mut Sandbox,
    folder: Subproject,
    package: &str,
    version: Option<&str>,
) {
    need_toolchain(sandbox, folder);
    let package = quoted(&format!("{package}@{}", version.unwrap_or("latest")));
    sandbox.set_up(format!("npm install --global --prefix ~/.local {package}"));
}

/// If the project in this folder depends on the package, installs the project, and gives the words
/// that run one of the package's programs.
pub fn use_dependency(
    sandbox: &mut Sandbox,
    folder: Subproject,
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
        "pnpm" => "pnpm exec ",
        "yarn" => "yarn run ",
        "bun" => "bun run ",
        _ => "npx --no-install ",
    })
}

/// What `setup` built would be the default branch's code, so the check builds.
pub fn build_before_tests(sandbox: &mut Sandbox, folder: Subproject) {
    for (_, manager) in LOCK_FILES {
        let tests = format!("{manager} run test");
        for check in &mut sandbox.checks {
            if check.command == folder.command(&tests) {
                check.command = folder.command(&format!("{manager} run build && {tests}"));
            }
        }
    }
}

pub fn add(found: &mut Commands, folder: Subproject, _manifest: &str) {
    let package = match Package::read(folder) {
        Ok(package) => package,
        Err(cause) => {
            found.notes.push(words::unreadable(&cause));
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
    root.need_dev_toolchains(found);
    root.install_in(&mut found.sandbox);
    let name = format!("{manager} install");
    let install = root.folder.check(&name, &root.install_command());
    if !found.dev.installs.contains(&install) {
        found.dev.installs.push(install);
    }
    for script in scripts {
        let name = format!("{manager} {script}");
        found.check(folder.check(&name, &format!("{manager} run {script}")));
    }
}
