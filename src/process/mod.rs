//! Child processes that end together with everything they started, and the signals that end skflow.

mod detach;
mod signals;
mod tag;
mod tree;

pub use detach::{detach, start_detached};
pub use signals::{Cancel, HANGUP, abandon, in_background, interruption, until_interrupted};
pub use tag::{kill_tagged, new_tag};
pub use tree::{Ending, Tree, bash, kill_orphans};
