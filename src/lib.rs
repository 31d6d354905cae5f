//! skflow takes a GitHub issue to a checked plan and a pull request.
//! `docs/architecture.md` is the map of this crate.
//!
//! The crate is a program, not a library. Its modules are private so that the compiler finds
//! dead code.

mod agent;
mod brief;
mod checks;
mod cli;
mod config;
mod console;
mod dispatch;
mod env;
mod error;
mod evidence;
mod files;
mod github;
mod graph;
mod http;
mod init;
mod kit;
mod locate;
mod markdown;
mod model;
mod plan;
mod process;
mod repo;
mod review;
mod sandbox;
mod secrets;
mod text;
mod tools;

#[cfg(test)]
mod testing;

pub use cli::main;

#[doc(hidden)]
pub mod internals;
