//! The order as it stands now. Its bundle or its file may have been edited since the last run, and
//! earlier work counts only for what is still asked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::store::Store;
use super::target::{ORDER_NAME, Target, canonical};
use crate::config::{Document, FILE_LIMIT, Version1};
use crate::dispatch::bundle::{Bundle, Driver};
use crate::dispatch::order::{MadeFrom, Order, Step};
use crate::dispatch::schedule::Schedule;
use crate::error::invalid;
use crate::graph::Status;
use crate::text;

pub struct Current {
    /// With the statuses as they are now, which the file may not have yet.
    pub order: Order,
    /// A fingerprint of the order file as it was read; absent for a new order.
    pub fingerprint: Option<String>,
    /// The ids of the steps whose earlier coders, reports and notes no longer count.
    pub outdated: HashSet<String>,
    /// Why steps run that the order file does not ask for, a line for each.
    pub reasons_to_run: Vec<String>,
}

/// The order file, whatever its bundle says by now. A new order is made from the bundle.
pub fn read(target: &Target, store: &Store) -> Result<Current> {
    if !target.order_path.exists() {
        return new_order(target);
    }
    let mut current = read_file(&target.order_path)?;
    current.catch_up(store);
    Ok(current)
}

/// Like [`read`], with the changes that were made to the bundle since.
pub fn read_following_bundle(target: &Target, store: &Store) -> Result<Current> {
    if !target.order_path.exists() {
        return new_order(target);
    }
    let mut current = read_file(&target.order_path)?;
    if let Some(bundle_path) = bundle_to_follow(target, &current.order)? {
        current.follow(&bundle_path, target)?;
    }
    current.catch_up(store);
    Ok(current)
}

fn new_order(target: &Target) -> Result<Current> {
    let Some(bundle_path) = &target.bundle_path else {
        let folder = target.folder().display();
        return Err(invalid!(
            "{folder} holds neither bundle.yaml nor {ORDER_NAME}"
        ));
    };
    let order = order_from_bundle(bundle_path)?;
    Ok(Current {
        // Whatever a deleted order has left behind does not count for this one.
        outdated: order.steps.iter().map(|step| step.id.clone()).collect(),
        order,
        fingerprint: None,
        reasons_to_run: Vec::new(),
    })
}

fn read_file(path: &Path) -> Result<Current> {
    let document = Document::open(path, FILE_LIMIT)?;
    Ok(Current {
        order: Order::parse(&document)?,
        fingerprint: Some(text::fingerprint(&document.text)),
        outdated: HashSet::new(),
        reasons_to_run: Vec::new(),
    })
}

/// The bundle that the order was made from, or the one that was named if that is gone.
fn bundle_to_follow(target: &Target, order: &Order) -> Result<Option<PathBuf>> {
    let Some(made_from) = &order.made_from else {
        return Ok(target.bundle_path.clone());
    };
    let own_bundle = target.folder().join(&made_from.file);
    if !own_bundle.exists() {
        return Ok(target.bundle_path.clone());
    }
    // Following another bundle in the same folder would drop all that the order has recorded.
    if let Some(named) = &target.bundle_path
        && canonical(named)? != canonical(&own_bundle)?
    {
        return Err(invalid!(
            "{} belongs to {}; give {} a folder of its own, or delete that order",
            target.order_path.display(),
            own_bundle.display(),
            named.display()
        ));
    }
    Ok(Some(own_bundle))
}

impl Current {
    /// Takes over the bundle's changes, unless that would undo an edit of the order.
    fn follow(&mut self, bundle_path: &Path, target: &Target) -> Result<()> {
        let from_bundle = order_from_bundle(bundle_path)?;
        if self.order.made_from == from_bundle.made_from {
            return Ok(());
        }
        let own_steps = fingerprint(&self.order.steps);
        let is_unedited = was_made_from(&self.order, &own_steps);
        let agrees_with_bundle = was_made_from(&from_bundle, &own_steps);
        if !is_unedited && !agrees_with_bundle {
            return Err(invalid!(
                "{} and {} have different steps, and taking either could lose an edit. Make them \
                 agree; or dispatch the order file, without any `made_from`, to run it as it \
                 stands; or delete it to start over",
                bundle_path.display(),
                target.order_path.display()
            ));
        }

        // A step keeps its status if it asks for the same as before.
        let mut statuses = HashMap::new();
        for step in &self.order.steps {
            statuses.insert(step.fingerprint(), step.status);
        }
        self.order.made_from = from_bundle.made_from;
        self.order.steps = from_bundle.steps;
        for step in &mut self.order.steps {
            match statuses.get(&step.fingerprint()) {
                Some(status) => step.status = *status,
                None => {
                    let reason = format!("{}: new or changed in the bundle", step.id);
                    self.reasons_to_run.push(reason);
                    self.outdated.insert(step.id.clone());
                }
            }
        }
        Ok(())
    }

    /// Adds what a dispatcher knew but did not write into the order, then takes back whatever was
    /// built on a step that is no longer done.
    fn catch_up(&mut self, store: &Store) {
        let attempts = store.attempts(&self.order.steps);
        for (index, attempt) in &attempts {
            let step = &mut self.order.steps[*index];
            if !attempt.is_for(step) {
                self.outdated.insert(step.id.clone());
                if step.status == Status::Running {
                    step.status = Status::Pending;
                }
                continue;
            }
            // An interrupted attempt stays until the next run, so a status that a person has set
            // meanwhile wins. Any other attempt is newer than the order file.
            let was_interrupted = attempt.status == Status::Pending;
            if !was_interrupted || step.status == Status::Running {
                step.status = attempt.status;
            }
        }

        let mut schedule = Schedule::new(std::mem::take(&mut self.order.steps));
        let mut had_work = schedule.reset_premature_work();
        had_work.extend(attempts.iter().map(|(index, _)| index));
        for index in had_work {
            let id = &schedule.steps()[index].id;
            if let Some(awaited) = schedule.awaited(index).first()
                && self.outdated.insert(id.clone())
            {
                let reason = format!("{id}: to be done again, after {awaited}");
                self.reasons_to_run.push(reason);
            }
        }
        self.order.steps = schedule.into_steps();
    }
}

/// Whether the order's bundle had the steps with this fingerprint.
fn was_made_from(order: &Order, fingerprint: &str) -> bool {
    match &order.made_from {
        Some(made_from) => made_from.fingerprint == fingerprint,
        None => false,
    }
}

/// It does not depend on the sequence of the steps.
fn fingerprint(steps: &[Step]) -> String {
    let mut each: Vec<String> = steps.iter().map(Step::fingerprint).collect();
    each.sort_unstable();
    text::fingerprint(&each.concat())
}

fn order_from_bundle(path: &Path) -> Result<Order> {
    let document = Document::open(path, FILE_LIMIT)?;
    let bundle = Bundle::parse(&document)?;
    let mut steps = bundle.steps(&document, Driver::Local)?;
    for step in &mut steps {
        step.prompt = step.prompt_within(bundle.goal.trim());
    }
    let name = |path: &Path| {
        let name = path.file_name().unwrap_or_default();
        name.to_string_lossy().into_owned()
    };
    let order = Order {
        schema: None,
        schema_version: Version1,
        upstream_bundle: path.parent().map(name).unwrap_or_default(),
        made_from: Some(MadeFrom {
            file: name(path),
            fingerprint: fingerprint(&steps),
        }),
        workspace_root: String::new(),
        steps,
    };
    // An order that is too large to write is refused now, before anything starts.
    order
        .to_yaml(&order.steps)
        .map_err(|error| document.error(error))?;
    Ok(order)
}
