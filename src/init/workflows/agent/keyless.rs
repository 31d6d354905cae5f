//! The edits for `--via`: the variables, the login steps and the permission.

use anyhow::Result;
use serde_json::json;

use super::{Fitting, ID_TOKEN, nested, permissions_of};
use crate::init::{ci, words};

impl<'a> Fitting<'a> {
    /// Gives skflow's step the variables that it lacks. Returns the steps that are still to add.
    pub(super) fn login_variables(&mut self) -> Result<&'a str> {
        let Some(login) = self.wanted.login else {
            return Ok("");
        };
        let present = ci::steps(self.job());
        let mut lacking = login.environment();
        for scope in [&present[self.step], self.job(), self.workflow] {
            lacking.retain(|(name, _)| scope["env"][name].is_null());
        }
        if let Some(action) = login.action()
            && present.iter().any(|step| ci::uses(step, action))
        {
            let names: Vec<&str> = lacking.iter().map(|(name, _)| *name).collect();
            if !names.is_empty() {
                self.notes.push(words::own_login(self.path, &names));
            }
            return Ok("");
        }
        for (name, value) in lacking {
            self.add_to_step(self.job, self.step, "env", &format!("{name}: {value}"))?;
        }
        Ok(&login.steps)
    }

    pub(super) fn login(&mut self, steps: &str) -> Result<()> {
        if self.wanted.login.is_none() {
            return Ok(());
        }
        let place = self.step.to_string();
        self.editor
            .insert_before(&["jobs", self.job, "steps", &place], steps)?;

        // An App may just have taken the place of the job's permissions.
        let now = self.editor.value()?;
        let (place, granted) = permissions_of(&now, self.job);
        if *granted == json!({}) {
            let only = nested("permissions", ID_TOKEN);
            self.editor.set(&["jobs", self.job, "permissions"], &only)
        } else if granted.is_object() {
            self.editor
                .set(&[&place[..], &["id-token"]].concat(), ID_TOKEN)
        } else {
            self.notes.push(words::own_permissions(self.path));
            Ok(())
        }
    }
}
