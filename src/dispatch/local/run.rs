//! What a dispatcher has done so far, and in the end.

use std::collections::HashMap;
use std::time::Duration;

use super::store::Store;
use crate::dispatch::schedule::Schedule;
use crate::graph::Status;

pub struct Run {
    pub schedule: Schedule,
    /// How many steps it took up.
    pub dispatched: usize,
    /// How long each step took that has ended, by its index.
    pub durations: HashMap<usize, Duration>,
    /// A signal's name, or words for another cause.
    pub interrupted_by: Option<&'static str>,
    /// Somebody else changed or deleted the order file, so `schedule` may not be what is asked.
    pub was_edited: bool,
    /// Why the reviewer was not told, although every step is done.
    pub notify_error: Option<anyhow::Error>,
}

impl Run {
    pub fn new(schedule: Schedule) -> Self {
        Self {
            schedule,
            dispatched: 0,
            durations: HashMap::new(),
            interrupted_by: None,
            was_edited: false,
            notify_error: None,
        }
    }

    pub fn was_cut_short(&self) -> bool {
        self.interrupted_by.is_some() || self.was_edited
    }

    /// Whether a step that failed, or could start, has a report that nobody has acted on.
    pub fn has_unread_reports(&self, store: &Store) -> bool {
        let failed = self.schedule.with_status(Status::Failed);
        let mut idle = failed.chain(self.schedule.ready());
        idle.any(|index| store.report(&self.schedule.steps()[index].id).is_some())
    }
}
