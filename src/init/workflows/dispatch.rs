//! The workflows for dispatch across repositories.

use anyhow::Result;

use super::editor::Editor;
use super::examples;
use crate::init::paths::{DISPATCH, SCHEDULE};

pub struct Split {
    pub commands: String,
    pub schedule: String,
}

/// GitHub switches off a quiet repository's workflow if it has a schedule, so that gets a copy of
/// the workflow to itself. `None` if there is no schedule to move.
pub fn split_off_schedule(text: &str) -> Result<Option<Split>> {
    let mut commands = Editor::new(DISPATCH, text);
    let before = commands.value()?;
    let Some(events) = before["on"].as_object() else {
        return Ok(None);
    };
    if !events.contains_key("schedule") || events.len() == 1 {
        return Ok(None);
    }
    commands.remove(&["on", "schedule"])?;

    let mut schedule = Editor::new(SCHEDULE, text);
    let name = Editor::new(SCHEDULE, examples::SCHEDULE).entry(&["name"])?;
    schedule.set(&["name"], &name)?;
    for event in events.keys().filter(|event| *event != "schedule") {
        schedule.remove(&["on", event])?;
    }
    Ok(Some(Split {
        commands: commands.text(),
        schedule: schedule.text(),
    }))
}
