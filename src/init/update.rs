//! `init --update`: the patch that brings a repository's files up to date. It writes nothing.

use std::fs;

use anyhow::{Context, Result};
use similar::TextDiff;

use super::checkout::Checkout;
use super::commands::Toolchains;
use super::login::Login;
use super::plan::{DEV, DISPATCH, REPORT, SCHEDULE};
use super::survey::Survey;
use super::workflows::{agent, dev, dispatch, examples};
use super::{settings_file, words};
use crate::config::{AGENT_PATH, Settings};

#[derive(Default)]
pub struct Update {
    pub patch: String,
    /// What a person should look at besides.
    pub notes: Vec<String>,
}

impl Update {
    pub fn of(
        checkout: &Checkout,
        settings: &Settings,
        app: bool,
        login: Option<&Login>,
    ) -> Result<Self> {
        let mut update = Self::default();
        let survey = Survey::of(checkout, &[]);

        let before = read(checkout, AGENT_PATH)?;
        let file = before.as_deref().unwrap_or(settings_file::EMPTY);
        let keys = settings_file::missing_keys(file, &survey.commands.sandbox, login)?;
        update.add(
            AGENT_PATH,
            before.as_deref(),
            &settings_file::add(file, &keys)?,
        );
        if !keys.is_empty() {
            update.notes.push(words::new_keys(keys.keys()));
        }
        // A sandbox that is there already has the toolchains that its author gave it.
        let mut toolchains = &Toolchains::default();
        if keys.contains_key("sandbox") {
            toolchains = &survey.commands.sandbox.toolchains;
            update.notes.extend(survey.commands.notes.clone());
            update.notes.extend(survey.passed_over.clone());
        }

        let wanted = agent::Wanted {
            settings,
            ci: &survey.ci,
            toolchains,
            app,
            login,
        };
        let mut has_agent = false;
        for path in checkout.workflows() {
            if let Some(before) = own_workflow(checkout, path)?
                && let Some(after) = agent::update(path, &before, &wanted, &mut update.notes)?
            {
                has_agent = true;
                update.add(path, Some(&before), &after);
            }
        }
        if !has_agent {
            return Err(words::nothing_to_update());
        }
        if app {
            update.notes.push(words::app_steps());
        }
        if let Some(login) = login {
            update.notes.push(words::login_steps(login));
            if !keys.contains_key("providers") {
                update.notes.extend(words::set_via(settings, login));
            }
        }

        if let Some(checks) = own_workflow(checkout, DEV)?
            && let Some(report) = own_workflow(checkout, REPORT)?
        {
            let [new_checks, new_report] = dev::update(&checks, &report)?;
            update.add(DEV, Some(&checks), &new_checks);
            update.add(REPORT, Some(&report), &new_report);
        }
        if !checkout.is_taken(SCHEDULE)
            && let Some(before) = own_workflow(checkout, DISPATCH)?
            && let Some([commands, schedule]) = dispatch::split_off_schedule(&before)?
        {
            update.add(DISPATCH, Some(&before), &commands);
            update.add(SCHEDULE, None, &schedule);
        }
        Ok(update)
    }

    fn add(&mut self, path: &str, before: Option<&str>, after: &str) {
        // A tab ends a name that may have spaces.
        let new_name = format!("b/{path}\t");
        let old_name = match before {
            Some(_) => format!("a/{path}\t"),
            None => "/dev/null".to_owned(),
        };
        let diff = TextDiff::from_lines(before.unwrap_or_default(), after);
        self.patch += &diff.unified_diff().header(&old_name, &new_name).to_string();
    }
}

fn own_workflow(checkout: &Checkout, path: &str) -> Result<Option<String>> {
    if examples::uses_skflow(&checkout.text(path)) {
        read(checkout, path)
    } else {
        Ok(None)
    }
}

/// A patch applies to a file's very bytes, so they are not decoded.
fn read(checkout: &Checkout, path: &str) -> Result<Option<String>> {
    if !checkout.is_taken(path) {
        return Ok(None);
    }
    let bytes =
        fs::read(checkout.root.join(path)).with_context(|| format!("cannot read {path}"))?;
    match String::from_utf8(bytes) {
        Ok(text) if !text.replace("\r\n", "").contains('\r') => Ok(Some(text)),
        _ => Err(words::cannot_patch(path)),
    }
}
