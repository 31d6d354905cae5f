//! The command lines of the Node kit, `run_agent.mjs`: the preflight, and one turn from files.

mod inputs;
mod one_turn;
mod preflight;

pub use inputs::Inputs;
pub use one_turn::{Context, one_turn};
pub use preflight::preflight;
