//! Everything that is read and checked before a step starts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::store::Store;
use super::target::{Target, canonical};
use super::{coder, resume};
use crate::config::{DispatchConfig, Folder, WORKFLOW_PATH, WorkflowConfig};
use crate::dispatch::order::{Order, Step};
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
    /// With the statuses as they are now, which the file may not have yet.
    pub order: Order,
    /// A fingerprint of the order file as it was read; absent for a new order.
    pub order_file: Option<String>,
    /// The ids of the steps whose earlier coders, reports and notes no longer count.
    pub outdated: HashSet<String>,
    /// Why steps run that the order file does not ask for, a line for each.
    pub news: Vec<String>,
    /// Each step's folder, with links resolved.
    pub folders: Vec<PathBuf>,
    pub config: DispatchConfig,
    /// This program, for the `chain` command.
    pub skflow: PathBuf,
}

impl Setup {
    pub fn read(target: &Target, store: &Store, request: &Request) -> Result<Self> {
        let mut current = resume::read(target, store, !request.detached)?;
        let order = &mut current.order;
        let stored_root = match current.file {
            Some(_) => Some(target.folder().join(&order.workspace_root)),
            None => None,
        };
        let root = request.workspace_root.as_deref().or(stored_root.as_deref());
        let root = root.unwrap_or(Path::new("."));
        let root = canonical(root)
            .map_err(|error| invalid!("the workspace root {}: {error}", root.display()))?;
        // A root that is gone was moved, with the work in it.
        let stored_root = stored_root.and_then(|stored| canonical(&stored).ok());
        if let Some(stored) = &stored_root {
            check_same_work(&order.steps, stored, &root)?;
        }
        if let Some(relative) = nested_path(target.folder(), &root) {
            order.workspace_root = relative;
        } else if stored_root.as_ref() != Some(&root) {
            order.workspace_root = root.to_string_lossy().into_owned();
        }
        let folders = folders(&order.steps, &root)?;
        let mut config = match store.settings() {
            Some(saved) if request.detached => saved,
            _ => read_config(target, &root)?,
        };
        config.jobs = request.jobs.unwrap_or(config.jobs);
        coder::check_prompts(&config, &order.steps)?;
        match coder::check_programs(&config, &order.steps, store) {
            Err(missing) if request.dry_run => tracing::warn!("{missing}"),
            // It must still record what was reported; a step that it cannot start fails, and says
            // why.
            Err(_) if request.detached => {}
            checked => checked?,
        }
        Ok(Self {
            order: current.order,
            order_file: current.file,
            outdated: current.outdated,
            news: current.news,
            folders,
            config,
            skflow: std::env::current_exe()?,
        })
    }
}

/// A step that was done in one workspace is not done in another.
fn check_same_work(steps: &[Step], stored_root: &Path, root: &Path) -> Result<()> {
    if stored_root == root {
        return Ok(());
    }
    for step in steps {
        let was_begun = matches!(step.status, Status::Running | Status::Done);
        if was_begun && stored_root.join(&step.project).exists() {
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

/// The way between two folders of which one holds the other. Those are copied and moved together.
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

/// A finished step's folder may be gone.
fn folders(steps: &[Step], root: &Path) -> Result<Vec<PathBuf>> {
    let mut known = HashMap::new();
    let mut faults = Vec::new();
    let mut folders = Vec::new();
    for step in steps {
        let found = known.entry(&step.project).or_insert_with(|| {
            match canonical(&root.join(&step.project)) {
                Ok(folder) if !folder.starts_with(root) => Err("is outside the workspace"),
                Ok(folder) if folder.is_dir() => Ok(folder),
                _ => Err("is not a folder in the workspace"),
            }
        });
        if let Err(fault) = found
            && step.status != Status::Done
        {
            faults.push(format!(
                "step `{}`: the project `{}` {fault} {}",
                step.id,
                step.project,
                root.display()
            ));
        }
        folders.push(found.clone().unwrap_or_default());
    }
    if faults.is_empty() {
        Ok(folders)
    } else {
        Err(invalid!("{}", faults.join("\n")))
    }
}

/// The first `config/workflow.yaml` in the current repository, the workspace root, or the order's
/// repository.
fn read_config(target: &Target, workspace: &Path) -> Result<DispatchConfig> {
    let current = Folder::current().0;
    let of_order = target
        .folder()
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let mut roots = [&*current, workspace].into_iter().chain(of_order);
    let root = roots
        .find(|root| root.join(WORKFLOW_PATH).exists())
        .unwrap_or(&current);
    let mut config = WorkflowConfig::load(&Folder(root.to_owned()))?.dispatch;
    // Each coder runs in another folder, where a relative path would name another program.
    if config.command[0].contains(std::path::is_separator) {
        config.command[0] = std::path::absolute(root.join(&config.command[0]))?
            .to_string_lossy()
            .into_owned();
    }
    Ok(config)
}
