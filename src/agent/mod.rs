//! The agent. Each turn reads, decides and writes:
//!
//! ```text
//! snapshot ─► route ─► attempt ─► snapshot ─► admit ─► deliver ─► settle ─► apply
//! (GitHub)    (pure)   (model)    (GitHub)    (pure)   (commit)   (pure)    (comment, labels)
//! ```

mod apply;
pub mod context;
pub mod contract;
mod decide;
pub mod deliver;
mod own_workflow;
pub mod prompt;
pub mod question;
pub mod record;
mod remarks;
mod run;
mod seen;
pub mod situation;
mod snapshot;
mod subject;
mod task;
mod thread;
pub mod turn;
mod turns;
pub mod wording;

pub use record::Section;
pub use run::{handle, turn_away};
pub use snapshot::Opening;
pub use thread::{Plan, Thread};
