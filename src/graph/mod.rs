//! Task graphs: their files, their validation and their drawings. Nothing here reads or writes.

mod dag;
mod dependencies;
pub mod mermaid;
mod recipe;
mod validate;
mod view;
mod wave;

pub use dag::Dag;
pub use dependencies::{Fault, Node, levels};
pub use recipe::{Match, Recipe, Recipes};
pub use validate::check_proposal;
pub use view::{checklist, diagram};
pub use wave::{Status, Task, Wave, proposal_schema};

#[cfg(test)]
mod tests;
