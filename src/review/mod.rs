//! Reviewing a change. The model quotes the line that each finding is about, and code checks the
//! quote, because GitHub accepts any wrong line in a hunk and refuses a whole review for one outside.
//!
//! ```text
//! Diff ─► scope ─► ask ─► anchor ─► Draft ─► Review::of ─► markdown, or terminal
//!         (pure)   (model) (pure)             (pure)
//! ```

pub mod anchor;
pub mod answer;
mod ask;
mod branch;
mod diff;
pub mod markdown;
mod memory;
mod result;
mod scope;
pub mod terminal;

pub use ask::{Request, ask};
pub use branch::LocalBranch;
pub use diff::{Diff, Status};
pub use memory::Memory;
pub use result::{Draft, Review};

#[cfg(test)]
mod tests;
