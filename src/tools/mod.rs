//! The tools that a model is offered. Its mistakes go back to it as text; a fault of git's ends
//! the turn.

mod editing;
mod excerpts;
pub mod finding;
mod guides;
mod places;
mod reading;
pub mod replace;
mod searching;
mod threads;
mod tool;
mod toolbox;
mod view;

pub use excerpts::Excerpts;
pub use guides::Guides;
pub use places::{Place, Places};
pub use tool::{parse, spec};
pub use toolbox::{Prompted, Toolbox};
pub use view::{refuse_marks, without_secrets};
