//! The one thread comment: a record, and the latest answer of each kind.

mod comment;
mod find;
mod plan;
mod slots;
mod value;

pub use plan::Plan;
pub use slots::marks;
pub use value::{ShownAnswer, Thread};

#[cfg(test)]
mod tests;
