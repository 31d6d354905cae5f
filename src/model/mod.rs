//! Talking to models. From the top down:
//!
//! - `failover` takes a [`Turn`] to one provider after another.
//! - `dialogue` is the loop with one of them, and decides what follows each reply.
//! - `session` holds the `conversation`, and keeps it inside the `window`.
//! - `call` makes one request and meters it. `receive` reads the reply, `rejection` an error.
//! - A [`Provider`] is a model, a `wire` format and an `endpoint`.

mod answer;
mod call;
mod catalog;
mod conversation;
mod dialogue;
mod endpoint;
mod failover;
mod failure;
pub mod feature;
mod image;
mod inspector;
mod json;
mod live;
mod meter;
mod mishap;
mod provider;
mod receive;
mod rejection;
mod remarks;
mod schema;
mod session;
mod spend;
mod tools;
mod turn;
mod window;
pub mod wire;

pub use answer::Answer;
pub use failover::take_turn;
pub use failure::{Failure, FailureKind};
pub use image::Image;
pub use inspector::Inspector;
pub use meter::Meter;
pub use provider::Provider;
#[cfg(test)]
pub use remarks::shortened;
pub use schema::Schema;
pub use spend::{Charge, Spend, Usage};
pub use tools::{ToolResult, ToolSpec, Tools};
pub use turn::{Candidate, Expected, Turn};
pub use wire::{Extras, Prompt};
