//! The checks of a `package.json`: its own scripts, run by the package manager that its lock file
//! shows.

use anyhow::Result;
use globset::GlobBuilder;
use serde_json::Value;

use super::dev_checks::{DevChecks, Step};
use super::subproject::Subproject;
use super::words;

const SETUP_BUN: &str = "oven-sh/setup-bun@0c5077e51419868618aeaa5fe8019c62421857d6 # v2.2.0";
const SETUP_NODE: &str = "actions/setup-node@48b55a011bda9f5d6aeb4c2d9c7362e8dae4041e # v6.4.0";
const SETUP_PNPM: &str = "pnpm/action-setup@fc06bc1257f339d1d5d8b3a19a8cae5388b55320 # v5.0.0";

const MANIFEST: &str = "package.json";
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

    fn pinned_manager(&self) -> Option<&'static str> {
        let (name, _version) = self.manifest["packageManager"].as_str()?.split_once('@')?;
        LOCK_FILES
            .into_iter()
            .map(|(_, manager)| manager)
            .find(|manager| *manager == name)
    }

    fn manager(&self) -> &'static str {
        self.pinned_manager().or(self.locked_by()).unwrap_or("npm")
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
            manager if self.locked_by() != Some(manager) => format!("{manager} install"),
            "npm" => "npm ci".into(),
            "yarn" if self.folder.has(".yarnrc.yml") => "yarn install --immutable".into(),
            manager => format!("{manager} install --frozen-lockfile"),
        }
    }

    fn steps(&self) -> impl Iterator<Item = Step> {
        let folders = [self.folder].into_iter().chain(self.folder.ancestors());
        let mut version_files =
            folders.flat_map(|folder| [".nvmrc", ".node-version"].map(|name| folder.path(name)));
        let version = match version_files.find(|path| self.folder.checkout.files.contains(path)) {
            Some(path) => ("node-version-file", path),
            None => ("node-version", "24".into()),
        };
        // The cache looks for a lock file at the root, and fails without one.
        let node = Step::Uses(
            SETUP_NODE,
            vec![version, ("package-manager-cache", "false".into())],
        );
        let pnpm = |key, value| Some(Step::Uses(SETUP_PNPM, vec![(key, value)]));
        let manager = match (self.manager(), self.pinned_manager()) {
            ("pnpm", Some(_)) => pnpm("package_json_file", self.folder.path(MANIFEST)),
            ("pnpm", None)
                if self
                    .folder
                    .text("pnpm-lock.yaml")
                    .starts_with("lockfileVersion: '6") =>
            {
                pnpm("version", "8".into())
            }
            ("pnpm", None) => pnpm("version", "10".into()),
            ("yarn", Some(_)) => Some(Step::Run("corepack enable")),
            ("bun", _) => Some(Step::Uses(SETUP_BUN, Vec::new())),
            _ => None,
        };
        [node].into_iter().chain(manager)
    }
}

pub fn add(dev: &mut DevChecks, folder: Subproject, _manifest: &str) -> Result<()> {
    let package = match Package::read(folder) {
        Ok(package) => package,
        Err(cause) => {
            dev.notes.push(words::unreadable(&cause));
            return Ok(());
        }
    };
    let workspace = package.workspace();
    // A workspace's own script of the same name runs its members'.
    let is_covered = |script| {
        workspace
            .as_ref()
            .is_some_and(|root| root.has_script(script))
    };
    let mut scripts: Vec<_> = ["lint", "typecheck", "test"]
        .into_iter()
        .filter(|name| package.has_script(name))
        .collect();
    scripts.retain(|script| !is_covered(script));
    if scripts.is_empty() {
        return Ok(());
    }
    let root = workspace.as_ref().unwrap_or(&package);
    let manager = root.manager();
    for step in root.steps() {
        dev.need(step);
    }
    let install = root
        .folder
        .check(&format!("{manager} install"), &root.install_command());
    if !dev
        .installs
        .iter()
        .any(|earlier| earlier.command == install.command)
    {
        dev.installs.push(install);
    }
    let check = |script| {
        folder.check(
            &format!("{manager} {script}"),
            &format!("{manager} run {script}"),
        )
    };
    dev.checks.extend(scripts.into_iter().map(check));
    Ok(())
}
