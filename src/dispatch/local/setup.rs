//! Everything that is read and checked before a step starts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::coder;
use super::resume::{self, Current};
use super::store::Store;
use super::target::{Target, canonical};
use crate::config::{DispatchConfig, Folder, WORKFLOW_PATH, WorkflowConfig};
use crate::dispatch::order::Step;
use crate::error::invalid;
use crate::graph::Status;

pub struct Request {
    /// A bundle's folder or file, or an order file.
    pub target: PathBuf,
    pub workspace_root: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub dry_run: bool,
    pub json: bool,
    /// Started by `chain`: it keeps the last dispatcher's settings, and retries nothing.
    pub detached: bool,
}

pub struct Setup {
    pub current: Current,
    /// Each step's folder, with links resolved.
    pub folders: Vec<PathBuf>,
    pub config: DispatchConfig,
    /// This program, for the `chain` command.
    pub skflow: PathBuf,
    /// As in [`Request`].
    pub detached: bool,
}

impl Setup {
    pub fn read(target: &Target, store: &Store, request: &Request) -> Result<Self> {
        // A dispatcher in the background only carries on with what a person has started.
        let mut current = if request.detached {
            resume::read(target, store)?
        } else {
            resume::read_following_bundle(target, store)?
        };
        let root = settle_workspace_root(&mut current, target, request)?;
        let steps = &current.order.steps;
        let folders = folders(steps, &root)?;

        let mut config = match store.settings() {
            Some(saved) if request.detached => saved,
            _ => read_config(target, &root)?,
        };
        if let Some(jobs) = request.jobs {
            config.jobs = jobs;
        }
        coder::check_prompts(&config, steps)?;
        // A detached dispatcher must still record what was reported. A step whose program is
        // missing then fails, and says why.
        if let Err(missing) = coder::check_programs(&config, steps, store) {
            if request.dry_run {
                tracing::warn!("{missing}");
            } else if !request.detached {
                return Err(missing);
            }
        }
        Ok(Self {
            current,
            folders,
            config,
            skflow: std::env::current_exe()?,
            detached: request.detached,
        })
    }

    /// With the statuses that they had when they were read.
    pub fn steps(&self) -> &[Step] {
        &self.current.order.steps
    }

    pub fn is_outdated(&self, step: &Step) -> bool {
        self.current.outdated.contains(&step.id)
    }
}

/// Returns the workspace root that was asked for, or else the order's, or else the current folder.
/// The order is updated to name it.
fn settle_workspace_root(
    current: &mut Current,
    target: &Target,
    request: &Request,
) -> Result<PathBuf> {
    let order = &mut current.order;
    let is_new_order = current.fingerprint.is_none();
    let stored_root = target.folder().join(&order.workspace_root);
    let root = match &request.workspace_root {
        Some(asked_for) => asked_for,
        None if is_new_order => Path::new("."),
        None => &stored_root,
    };
    let root = canonical(root)
        .map_err(|error| invalid!("the workspace root {}: {error}", root.display()))?;

    // A stored root that is gone is taken to have been moved, with the work in it.
    let mut is_stored = false;
    if !is_new_order && let Ok(stored_root) = canonical(&stored_root) {
        check_same_work(&order.steps, &stored_root, &root)?;
        is_stored = stored_root == root;
    }
    if let Some(relative) = nested_path(target.folder(), &root) {
        order.workspace_root = relative;
    } else if !is_stored {
        order.workspace_root = root.to_string_lossy().into_owned();
    }
    Ok(root)
}

/// A step that was done in one workspace is not done in another.
fn check_same_work(steps: &[Step], stored_root: &Path, root: &Path) -> Result<()> {
    if stored_root == root {
        return Ok(());
    }
    for step in steps {
        if step.was_begun() && stored_root.join(&step.project).exists() {
            return Err(invalid!(
                "step `{}` is {} in the workspace {}, not in {}. If that is a copy of the same \
                 work, change `workspace_root` in the order; otherwise give the new workspace a \
                 copy of the bundle, without the order",
                step.id,
                step.status.name(),
                stored_root.display(),
                root.display()
            ));
        }
    }
    Ok(())
}

/// The relative path between two folders, if one holds the other. Such folders are copied and moved
/// together, so a relative path stays right where an absolute one would not.
fn nested_path(from: &Path, to: &Path) -> Option<String> {
    if from == to {
        return Some(".".into());
    }
    if let Ok(up) = from.strip_prefix(to) {
        return Some(vec![".."; up.iter().count()].join("/"));
    }
    let down = to.strip_prefix(from).ok()?;
    let parts: Vec<_> = down.iter().map(|part| part.to_string_lossy()).collect();
    Some(parts.join("/"))
}

/// Each step's folder. A finished step's may be gone, and is then an empty path.
fn folders(steps: &[Step], root: &Path) -> Result<Vec<PathBuf>> {
    // Thousands of steps may share a project, which is then looked up only once.
    let mut by_project = HashMap::new();
    let mut faults = Vec::new();
    let mut folders = Vec::new();
    for step in steps {
        let found = by_project
            .entry(&step.project)
            .or_insert_with(|| find_project(root, &step.project));
        match found {
            Ok(folder) => folders.push(folder.clone()),
            Err(_) if step.status == Status::Done => folders.push(PathBuf::new()),
            Err(fault) => faults.push(format!(
                "step `{}`: the project `{}` {fault} {}",
                step.id,
                step.project,
                root.display()
            )),
        }
    }
    if faults.is_empty() {
        Ok(folders)
    } else {
        Err(invalid!("{}", faults.join("\n")))
    }
}

fn find_project(root: &Path, project: &str) -> Result<PathBuf, &'static str> {
    match canonical(&root.join(project)) {
        Ok(folder) if !folder.starts_with(root) => Err("is outside the workspace"),
        Ok(folder) if folder.is_dir() => Ok(folder),
        _ => Err("is not a folder in the workspace"),
    }
}

/// The first `config/workflow.yaml` in the current repository, the workspace root, or the order's
/// repository.
fn read_config(target: &Target, workspace: &Path) -> Result<DispatchConfig> {
    let current = Folder::current().0;
    let mut roots = vec![current.as_path(), workspace];
    let mut around_order = target.folder().ancestors();
    if let Some(repository) = around_order.find(|folder| folder.join(".git").exists()) {
        roots.push(repository);
    }
    let root = roots
        .into_iter()
        .find(|root| root.join(WORKFLOW_PATH).exists())
        .unwrap_or(&current);
    let mut config = WorkflowConfig::load(&Folder(root.to_owned()))?.dispatch;
    // Each coder runs in another folder, where a relative path would name another program.
    if config.command[0].contains(std::path::is_separator) {
        let program = std::path::absolute(root.join(&config.command[0]))?;
        config.command[0] = program.to_string_lossy().into_owned();
    }
    Ok(config)
}
