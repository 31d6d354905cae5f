//! The command lines of the Node kit, `run_agent.mjs`: the preflight, and one turn from files.

mod context;
mod inputs;
mod one_turn;
mod preflight;

pub use context::Context;
pub use inputs::Inputs;
pub use one_turn::one_turn;
pub use preflight::preflight;
