//! What `init` will change. Nothing here writes.

use anyhow::Result;

use super::checkout::Checkout;
use super::{Options, migrate, tools, words, workflows};
use crate::config::{AGENT_PATH, Settings};

pub const AGENT: &str = ".github/workflows/ai-agent.yml";
pub const DEV: &str = ".github/workflows/ai-agent-dev.yml";
const REPORT: &str = ".github/workflows/ai-agent-dev-report.yml";
pub const DISPATCH: &str = ".github/workflows/ai-dispatch.yml";
pub const README: &str = ".github/ai/README.md";

pub enum Change {
    /// Renames a workflow so that GitHub no longer runs it.
    SetAside {
        path: String,
        to: String,
    },
    Create {
        path: &'static str,
        content: String,
    },
    UpdateModels {
        content: String,
        updates: Vec<migrate::ModelUpdate>,
    },
}

impl Change {
    pub fn path(&self) -> &str {
        match self {
            Self::SetAside { path, .. } => path,
            Self::Create { path, .. } => path,
            Self::UpdateModels { .. } => AGENT_PATH,
        }
    }
}

#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// What a person should look at afterwards.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn creates(&self, wanted: &str) -> bool {
        self.changes
            .iter()
            .any(|change| matches!(change, Change::Create { path, .. } if *path == wanted))
    }

    fn create(&mut self, path: &'static str, content: impl Into<String>) {
        self.changes.push(Change::Create {
            path,
            content: content.into(),
        });
    }

    /// The files that the changes would overwrite.
    fn in_the_way(&self, checkout: &Checkout) -> Vec<&str> {
        let is_freed = |wanted: &str| {
            self.changes
                .iter()
                .any(|change| matches!(change, Change::SetAside { path, .. } if path == wanted))
        };
        let new_paths = self.changes.iter().filter_map(|change| match change {
            Change::SetAside { to, .. } => Some(to.as_str()),
            Change::Create { path, .. } => Some(*path),
            Change::UpdateModels { .. } => None,
        });
        new_paths
            .filter(|path| checkout.is_taken(path) && !is_freed(path))
            .collect()
    }
}

pub fn decide(checkout: &Checkout, settings: &Settings, options: Options) -> Result<Plan> {
    let mut plan = Plan::default();
    let only_adds = options.migrate || options.labels || options.dispatch;
    if !(only_adds && workflows::uses_skflow(&checkout.text(AGENT))) {
        set_up(&mut plan, checkout, settings, options)?;
    }
    if options.dispatch && !workflows::uses_skflow(&checkout.text(DISPATCH)) {
        plan.create(DISPATCH, workflows::DISPATCH);
    }
    if options.migrate && checkout.is_taken(AGENT_PATH) {
        let (content, updates) = migrate::update_models(&checkout.original(AGENT_PATH)?)?;
        plan.changes
            .extend((!updates.is_empty()).then_some(Change::UpdateModels { content, updates }));
    }
    let in_the_way = plan.in_the_way(checkout);
    if !in_the_way.is_empty() {
        return Err(words::files_exist(&in_the_way));
    }
    Ok(plan)
}

fn set_up(
    plan: &mut Plan,
    checkout: &Checkout,
    settings: &Settings,
    options: Options,
) -> Result<()> {
    let kit = migrate::Kit::find(checkout);
    if !options.migrate && !kit.workflows.is_empty() {
        return Err(words::needs_migration(&kit.workflows));
    }
    let mut dev = tools::find(checkout)?;
    if !kit.checks.is_empty() {
        dev.checks = kit.checks;
        plan.notes.push(words::review_migrated_checks());
    }
    dev.number_namesakes();
    plan.notes.append(&mut dev.notes);
    plan.notes
        .extend(dev.checks.is_empty().then(words::no_checks));
    plan.notes.extend(
        kit.other_callers
            .iter()
            .map(|path| words::still_calls_the_kit(path)),
    );

    let set_aside = |path: String| Change::SetAside {
        to: format!("{path}.before-skflow"),
        path,
    };
    plan.changes
        .extend(kit.workflows.into_iter().map(set_aside));
    plan.create(AGENT, workflows::agent(settings));
    plan.create(DEV, workflows::dev(&dev));
    plan.create(REPORT, workflows::REPORT);
    if options.migrate && checkout.is_taken(README) {
        plan.notes.push(words::readme_kept());
    } else {
        plan.create(README, words::readme(settings));
    }
    Ok(())
}
