//! Dependent steps, run in order: by coders on one machine, or as issues across repositories.

mod bundle;
pub mod local;
mod order;
pub mod remote;
mod schedule;

pub use order::{Order, waves};

#[cfg(test)]
mod tests;
