//! Everything that is read and checked before a step starts.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::store::Store;
use super::{Request, coder};
use crate::config::{
    DispatchConfig, Document, FILE_LIMIT, Folder, Version1, WORKFLOW_PATH, WorkflowConfig,
};
use crate::dispatch::bundle::{Bundle, Place};
use crate::dispatch::order::{Order, Step, has_key};
use crate::error::invalid;
use crate::graph::Status;

const ORDER_NAME: &str = "dispatch-order.yaml";

/// What the command line names.
pub struct Target {
    /// Absolute. The file may not exist yet.
    pub order_path: PathBuf,
    bundle_path: Option<PathBuf>,
}

impl Target {
    pub fn find(given: &Path) -> Result<Self> {
        let path = canonical(given)
            .map_err(|error| invalid!("cannot read {}: {error}", given.display()))?;
        if path.is_dir() {
            let bundle_path = ["bundle.yaml", "bundle.yml"]
                .map(|name| path.join(name))
                .into_iter()
                .find(|at| at.exists());
            return Ok(Self {
                order_path: path.join(ORDER_NAME),
                bundle_path,
            });
        }
        let is_bundle = !path.ends_with(ORDER_NAME)
            && (path.file_stem().is_some_and(|stem| stem == "bundle")
                || has_key(&Document::open(&path, FILE_LIMIT)?, Bundle::KEY));
        Ok(match is_bundle {
            true => Self {
                order_path: path.with_file_name(ORDER_NAME),
                bundle_path: Some(path),
            },
            false => Self {
                order_path: path,
                bundle_path: None,
            },
        })
    }

    fn folder(&self) -> &Path {
        self.order_path.parent().unwrap_or(&self.order_path)
    }
}

pub struct Setup {
    /// With the statuses as they are now, which the file may not have yet.
    pub order: Order,
    /// The order file as it was read; absent for a new order.
    pub order_text: Option<String>,
    /// Each step's folder, with links resolved.
    pub folders: Vec<PathBuf>,
    pub config: DispatchConfig,
    /// This program, for the `chain` command.
    pub skflow: PathBuf,
}

impl Setup {
    pub fn read(target: &Target, store: &Store, request: &Request) -> Result<Self> {
        let (mut order, order_text) = read_order(target, store)?;
        let root = match &request.workspace_root {
            Some(given) => given.clone(),
            None if order_text.is_some() => target.folder().join(&order.workspace_root),
            None => PathBuf::from("."),
        };
        let root = canonical(&root)
            .map_err(|error| invalid!("the workspace root {}: {error}", root.display()))?;
        let is_as_stored = order_text.is_some()
            && canonical(&target.folder().join(&order.workspace_root))
                .is_ok_and(|stored| stored == root);
        match nested_path(target.folder(), &root) {
            Some(relative) => order.workspace_root = relative,
            None if is_as_stored => {}
            None => order.workspace_root = root.to_string_lossy().into_owned(),
        }
        let folders = folders(&order.steps, &root)?;
        let saved = request.detached.then(|| store.settings()).flatten();
        let mut config = saved.map_or_else(|| read_config(target, &root), Ok)?;
        config.jobs = request.jobs.unwrap_or(config.jobs);
        coder::check_prompts(&config, &order.steps)?;
        match coder::check_programs(&config, &order.steps, store) {
            Err(missing) if request.dry_run => tracing::warn!("{missing}"),
            // It must still record what was reported; a step that it cannot start fails, and says why.
            Err(_) if request.detached => {}
            checked => checked?,
        }
        Ok(Self {
            order,
            order_text,
            folders,
            config,
            skflow: std::env::current_exe()?,
        })
    }
}

/// The way between two folders of which one holds the other. Those are copied and moved together.
fn nested_path(from: &Path, to: &Path) -> Option<String> {
    let up = from
        .strip_prefix(to)
        .map(|below| below.iter().map(|_| "..".into()).collect());
    let down = || {
        to.strip_prefix(from)
            .map(|below| below.iter().map(|part| part.to_string_lossy()).collect())
    };
    let parts: Vec<_> = up.or_else(|_| down()).ok()?;
    Some(if parts.is_empty() {
        ".".into()
    } else {
        parts.join("/")
    })
}

fn read_order(target: &Target, store: &Store) -> Result<(Order, Option<String>)> {
    let from_bundle = target.bundle_path.as_deref().map(order_from_bundle);
    if !target.order_path.exists() {
        let missing = || {
            invalid!(
                "{} holds neither bundle.yaml nor {ORDER_NAME}",
                target.folder().display()
            )
        };
        return Ok((from_bundle.ok_or_else(missing)??, None));
    }
    let document = Document::open(&target.order_path, FILE_LIMIT)?;
    let mut order = Order::parse(&document)?;
    let as_new = || {
        order.steps.iter().map(|step| Step {
            status: Status::Pending,
            ..step.clone()
        })
    };
    if from_bundle.is_some_and(|fresh| !fresh.is_ok_and(|fresh| as_new().eq(fresh.steps))) {
        tracing::warn!(
            "resuming {}, which differs from the bundle; delete it to start over",
            document.name
        );
    }
    store.catch_up(&mut order.steps);
    Ok((order, Some(document.text.into_owned())))
}

fn order_from_bundle(path: &Path) -> Result<Order> {
    let document = Document::open(path, FILE_LIMIT)?;
    let bundle = Bundle::parse(&document)?;
    let mut steps = bundle.steps(&document, Place::Project)?;
    let goal = bundle.goal.trim();
    let too_large = || {
        document.error(format!(
            "its order would be larger than the limit of {} MB",
            FILE_LIMIT >> 20
        ))
    };
    if goal.len() * steps.len() > FILE_LIMIT {
        return Err(too_large());
    }
    for step in steps
        .iter_mut()
        .filter(|step| !goal.is_empty() && step.prompt != goal)
    {
        step.prompt += &format!("\n\nThis is one part of a larger change: {goal}");
    }
    let name = path
        .parent()
        .and_then(Path::file_name)
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let order = Order {
        schema: None,
        schema_version: Version1,
        upstream_bundle: name,
        workspace_root: String::new(),
        steps,
    };
    // No status is longer than `pending`, so an order that can be read back now always can.
    if order.to_yaml()?.len() + 4096 > FILE_LIMIT {
        Err(too_large())
    } else {
        Ok(order)
    }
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
        if let (Err(fault), false) = (&found, step.status == Status::Done) {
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

/// The first `config/workflow.yaml` in the current repository, the workspace root, or the order's repository.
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

/// Windows' verbatim prefix is left off, since few programs take it as a working folder.
pub fn canonical(path: &Path) -> std::io::Result<PathBuf> {
    let path = path.canonicalize()?;
    let plain = path
        .to_str()
        .and_then(|text| text.strip_prefix(r"\\?\"))
        .filter(|rest| !rest.starts_with("UNC"));
    Ok(plain.map(PathBuf::from).unwrap_or(path))
}
