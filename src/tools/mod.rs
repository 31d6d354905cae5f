//! The tools that a model is offered. Its mistakes go back to it as text; a fault of git's ends
//! the turn.

mod editing;
mod finding;
mod reading;
mod replace;
mod searching;
mod tool;
mod toolbox;
mod view;

pub use toolbox::Toolbox;
