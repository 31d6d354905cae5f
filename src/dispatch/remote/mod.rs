//! The driver for GitHub Actions: a ticket holds the order, and each step is an issue in its own
//! repository.
//!
//! Every run works from the API alone and can be repeated, so a lost, doubled or forged event does
//! no harm.

mod block;
mod downstream;
mod engine;
mod errors;
mod home;
mod lookup;
mod outcome;
mod progress;
mod record;
mod rules;
mod wording;

pub use engine::{run, run_for_one_ticket};
pub use home::{Home, RulesSource};
pub use rules::{Handler, TOKEN_VARIABLE, handler};
