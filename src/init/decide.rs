//! What `init` will change. Nothing here writes.

use anyhow::Result;

use super::checkout::Checkout;
use super::commands::{Check, DevChecks};
use super::migrate::{self, Kit};
use super::plan::{AGENT, Change, DEV, DISPATCH, Options, Plan, README, REPORT, SCHEDULE};
use super::survey::Survey;
use super::workflows::{agent, dev, examples};
use super::{projects, settings_file, words};
use crate::config::{AGENT_PATH, Settings};

pub fn decide(checkout: &Checkout, settings: &Settings, options: &Options) -> Result<Plan> {
    let mut decision = Decision {
        checkout,
        settings,
        options,
        plan: Plan::default(),
    };
    decision.make()?;
    let in_the_way = in_the_way(&decision.plan, checkout);
    if !in_the_way.is_empty() {
        return Err(words::files_exist(&in_the_way));
    }
    for path in [DEV, REPORT] {
        if checkout.is_taken(path) && checkout.text(path).trim().is_empty() {
            return Err(words::empty_workflow(path));
        }
    }
    Ok(decision.plan)
}

struct Decision<'a> {
    checkout: &'a Checkout,
    settings: &'a Settings,
    options: &'a Options,
    plan: Plan,
}

impl Decision<'_> {
    fn make(&mut self) -> Result<()> {
        let options = self.options;
        let kit = Kit::find(self.checkout);
        let only_adds = options.migrate || options.labels || options.dispatch || options.dev_checks;
        let is_set_up = only_adds && self.uses_skflow(AGENT);
        if options.app && self.uses_skflow(AGENT) {
            return Err(words::app_needs_update());
        }
        if options.login.is_some() && self.uses_skflow(AGENT) {
            return Err(words::via_needs_update());
        }

        let mut survey = None;
        // The kit's workflows go on running beside one that was changed over by hand.
        if !is_set_up || (options.migrate && !kit.workflows.is_empty()) {
            survey = Some(self.set_up(kit)?);
        } else if options.dev_checks && !self.uses_skflow(DEV) {
            let mut commands = projects::find(self.checkout);
            self.plan.notes.append(&mut commands.notes);
            self.dev_checks(commands.dev, Vec::new())?;
        }
        if options.dispatch && !self.uses_skflow(DISPATCH) {
            self.plan.create(DISPATCH, examples::DISPATCH);
            if !self.uses_skflow(SCHEDULE) {
                self.plan.create(SCHEDULE, examples::SCHEDULE);
            }
        }
        self.settings_file(survey)
    }

    fn uses_skflow(&self, path: &str) -> bool {
        examples::uses_skflow(&self.checkout.text(path))
    }

    fn set_up(&mut self, kit: Kit) -> Result<Survey> {
        let migrate = self.options.migrate;
        if !migrate && !kit.workflows.is_empty() {
            return Err(words::needs_migration(&kit.workflows));
        }
        let mut survey = Survey::of(self.checkout, &kit.workflows);
        self.plan.notes.append(&mut survey.commands.notes);
        for path in kit.workflows {
            let to = format!("{path}.before-skflow");
            self.plan.changes.push(Change::SetAside { path, to });
        }

        if !(migrate && self.uses_skflow(AGENT)) {
            let wanted = agent::Wanted {
                settings: self.settings,
                ci: &survey.ci,
                toolchains: &survey.commands.sandbox.toolchains,
                app: self.options.app,
                login: self.options.login.as_ref(),
            };
            self.plan.create(AGENT, agent::new(&wanted)?);
        }
        if self.options.dev_checks || !kit.checks.is_empty() || !survey.ci.tests_pull_requests() {
            self.dev_checks(std::mem::take(&mut survey.commands.dev), kit.checks)?;
        } else {
            self.plan.notes.push(words::has_ci());
        }
        for path in &kit.other_callers {
            self.plan.notes.push(words::still_calls_the_kit(path));
        }
        if migrate && self.checkout.is_taken(README) {
            self.plan.notes.push(words::readme_kept());
        } else {
            self.plan.create(
                README,
                words::readme(self.settings, self.options.login.as_ref()),
            );
        }
        Ok(survey)
    }

    fn dev_checks(&mut self, mut checks: DevChecks, kits_checks: Vec<Check>) -> Result<()> {
        if !(self.options.migrate && self.uses_skflow(DEV)) {
            if !kits_checks.is_empty() {
                checks.checks = kits_checks;
                self.plan.notes.push(words::review_migrated_checks());
            }
            if checks.checks.is_empty() {
                self.plan.notes.push(words::no_checks());
                checks
                    .checks
                    .push(projects::conflict_markers(self.checkout));
            }
            self.plan.create(DEV, dev::new(&checks)?);
        }
        if !self.uses_skflow(REPORT) {
            self.plan.create(REPORT, examples::REPORT);
        }
        Ok(())
    }

    /// With a survey, the repository is being set up, and the file gets its new keys.
    fn settings_file(&mut self, survey: Option<Survey>) -> Result<()> {
        if survey.is_none() && !self.options.migrate {
            return Ok(());
        }
        let exists = self.checkout.is_taken(AGENT_PATH);
        let mut content = if exists {
            self.checkout.original(AGENT_PATH)?
        } else {
            settings_file::EMPTY.to_owned()
        };
        let mut models = Vec::new();
        if self.options.migrate {
            (content, models) = migrate::update_models(&content)?;
        }
        let mut added = Vec::new();
        if let Some(survey) = survey {
            let login = self.options.login.as_ref();
            let keys = settings_file::missing_keys(&content, &survey.commands.sandbox, login)?;
            if let Some(login) = login
                && !keys.contains_key("providers")
            {
                self.plan.notes.extend(words::set_via(self.settings, login));
            }
            content = settings_file::add(&content, &keys)?;
            if let Some(sandbox) = keys.get("sandbox") {
                self.plan.notes.push(words::sandbox(sandbox));
                self.plan.notes.extend(survey.passed_over);
            } else if survey.commands.sandbox.is_empty() && self.settings.agent.sandbox.is_none() {
                self.plan.notes.push(words::no_sandbox());
                self.plan.notes.extend(survey.passed_over);
            }
            if !keys.contains_key("conversation") {
                self.plan.notes.push(words::own_conversation());
                self.plan.needs_a_switch = !self.settings.agent.conversation.start;
            }
            self.plan.has_new_sandbox = keys.contains_key("sandbox");
            added = keys.into_iter().map(|(key, _)| key).collect();
        }

        if added.is_empty() && models.is_empty() {
            return Ok(());
        }
        if exists {
            self.plan.changes.push(Change::EditSettings {
                content,
                added,
                models,
            });
        } else {
            self.plan.create(AGENT_PATH, content);
        }
        Ok(())
    }
}

/// The files that the changes would overwrite.
fn in_the_way<'a>(plan: &'a Plan, checkout: &Checkout) -> Vec<&'a str> {
    let mut paths = Vec::new();
    for change in &plan.changes {
        let path = match change {
            Change::SetAside { to, .. } => to.as_str(),
            Change::Create { path, .. } => path,
            Change::EditSettings { .. } => continue,
        };
        if checkout.is_taken(path) && !plan.sets_aside(path) {
            paths.push(path);
        }
    }
    paths
}
