//! Task graphs: their files, their validation and their drawings. Nothing here reads or writes.

mod dag;
mod dependencies;
pub mod mermaid;
mod recipe;
mod validate;
mod view;

pub use dag::{Dag, Status, Task, Wave, proposal_schema};
pub use dependencies::{Fault, Node, levels};
pub use recipe::{Match, Recipe, Recipes};
pub use validate::check_proposal;
pub use view::{checklist, diagram};

#[cfg(test)]
mod tests;
