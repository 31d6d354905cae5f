//! What a model is told when its turn has a merge to resolve.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use crate::brief::data;
use crate::model::Inspector;
use crate::process::in_background;
use crate::repo::Merge;
use crate::tools::Toolbox;

/// How often a model is sent back for markers that it has left.
const REMINDERS: usize = 2;

/// A part of the prompt.
pub fn instructions(merge: &Merge) -> String {
    let paths = Vec::from_iter(merge.marked_paths()).join("\n");
    format!(
        "# Conflicts\n\nThe branch conflicts with its base, and your tools read the merge of the \
         two. In the files below, each conflict has this branch's lines after `<<<<<<<`, the lines \
         that both started from after `|||||||`, and the base's after `=======`. Resolve each so \
         that both changes do what they were meant to, and remove its markers. Nothing is committed \
         while one is left.\n\n{}",
        data("The files with conflicts", &paths)
    )
}

/// Accepts no work with a conflict marker in it.
pub struct Resolving<'a> {
    /// Inspects the work once its markers are gone.
    next: Option<&'a dyn Inspector>,
    toolbox: &'a Toolbox,
    merge: Arc<Merge>,
    reminders: Cell<usize>,
}

impl<'a> Resolving<'a> {
    pub fn new(next: Option<&'a dyn Inspector>, toolbox: &'a Toolbox, merge: Arc<Merge>) -> Self {
        Self {
            next,
            toolbox,
            merge,
            reminders: Cell::new(0),
        }
    }

    async fn look_for_markers(&self, answer: &Value, can_go_on: bool) -> Result<Option<String>> {
        let overlay = self.toolbox.overlay();
        // A question is answered without a commit, and the conflict stays for another turn.
        if overlay.changes().is_empty() {
            return Ok(None);
        }
        let merge = self.merge.clone();
        let unresolved = in_background(move || merge.unresolved(&overlay)).await?;
        if unresolved.is_empty() {
            return match self.next {
                Some(next) => next.inspect(answer, can_go_on).await,
                None => Ok(None),
            };
        }
        // A model that asks for a person has given up already.
        if !can_go_on || answer["needs_human"] == true || self.reminders.get() == REMINDERS {
            return Ok(None);
        }
        self.reminders.update(|count| count + 1);
        Ok(Some(format!(
            "Conflict markers are left, so nothing can be committed. Resolve them, and answer \
             again.\n\n{}",
            data("The files with conflicts", &unresolved.join("\n"))
        )))
    }
}

impl Inspector for Resolving<'_> {
    fn inspect<'a>(
        &'a self,
        answer: &'a Value,
        can_go_on: bool,
    ) -> LocalBoxFuture<'a, Result<Option<String>>> {
        Box::pin(self.look_for_markers(answer, can_go_on))
    }
}
