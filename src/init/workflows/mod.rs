//! The text of skflow's workflows. A new one is the example, edited to fit the repository; an
//! update makes the same edits to the file that is there.

pub mod agent;
mod conditions;
pub mod dev;
pub mod dispatch;
pub mod editor;
pub mod examples;
mod yaml;
