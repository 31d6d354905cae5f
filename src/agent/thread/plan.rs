//! A plan as the thread comment shows it. That text is what a maintainer approves and what the
//! coder gets, so nothing ever cuts it.

use crate::graph::{self, Anchors, Wave};
use crate::markdown::Safe;
use crate::text::{Fingerprint, thousands};

/// About half of the comment. The other answers share the rest.
const LIMIT: usize = 32_000;
/// A larger graph is drawn by wave. The checklist still has every task.
const DIAGRAM_LIMIT: usize = 6_000;
const FEWEST_TASKS_DRAWN: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    pub text: Safe,
    pub diagram: Safe,
    pub tasks: Safe,
}

impl Plan {
    /// The error tells the model how much to shorten.
    pub fn new(markdown: &str, waves: &[Wave]) -> Result<Self, String> {
        let mut plan = Self::default();
        // Sanitising is slow, and cannot make so long a text fit.
        let mut size = markdown.len();
        if size <= LIMIT {
            plan.text = Safe::markdown(markdown, usize::MAX);
            let task_count: usize = waves.iter().map(|wave| wave.tasks.len()).sum();
            if task_count >= FEWEST_TASKS_DRAWN {
                let drawn = graph::mermaid::draw(waves, Anchors::Hidden);
                plan.diagram = graph::diagram(waves, &drawn, DIAGRAM_LIMIT);
            }
            if task_count > 0 {
                plan.tasks = graph::checklist(waves);
            }
            size = plan.len();
        }
        if size > LIMIT {
            return Err(format!(
                "the plan takes {} bytes as it is shown, and has room for {}; shorten the comment \
                 and the tasks",
                thousands(size as u64),
                thousands(LIMIT as u64)
            ));
        }
        Ok(plan)
    }

    pub(super) fn len(&self) -> usize {
        self.text.len() + self.diagram.len() + self.tasks.len()
    }

    /// Ticking a task's box changes no plan.
    pub(super) fn hash(&self) -> Fingerprint {
        let whole = Safe::paragraphs([&self.text, &self.diagram, &self.tasks].map(Safe::clone));
        Fingerprint::of(&whole.as_str().replace("[x]", "[ ]").replace("[X]", "[ ]"))
    }
}
