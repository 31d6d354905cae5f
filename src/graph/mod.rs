//! Task graphs: their files, their validation and their drawings. Nothing here reads or writes.

mod dag;
mod dependencies;
mod ids;
pub mod mermaid;
mod proposal;
mod recipe;
mod validate;
mod view;
mod wave;

pub use dag::Dag;
pub use dependencies::{Fault, Node, levels};
pub use ids::Ids;
pub use mermaid::Anchors;
pub use proposal::{check_proposal, proposal_schema};
pub use recipe::{Match, Recipe, Recipes};
pub use view::{checklist, diagram};
pub use wave::{Status, Task, Wave};

#[cfg(test)]
mod tests;
