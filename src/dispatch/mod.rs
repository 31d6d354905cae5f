//! Dependent steps, run in order: by coders on one machine, or as issues across repositories.

pub mod bundle;
pub mod local;
mod order;
mod schedule;

pub use order::{Order, waves};

#[cfg(test)]
mod tests;
