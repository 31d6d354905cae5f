//! `skflow checks` and `skflow report`, from the commands to the comment.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

mod artifacts;
mod coders;
mod faults;
mod heads;
mod output;
mod processes;
mod reporting;
mod running;
mod secrets;
mod story;
