//! Child processes that end together with everything they started, and the signals that end skflow.

#[cfg(unix)]
mod descriptors;
mod detach;
mod signals;
mod tag;
mod tree;

#[cfg(target_os = "linux")]
pub use descriptors::pass_only;
pub use detach::{detach, start_detached};
pub use signals::{Cancel, HANGUP, abandon, in_background, until_interrupted};
pub use tag::{kill_tagged, new_tag};
#[cfg(target_os = "linux")]
pub use tree::BASH_OPTIONS;
pub use tree::{Ending, LAST_OUTPUT, Tree, bash, kill_orphans};
