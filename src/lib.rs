//! skflow takes a GitHub issue to a checked plan and a pull request. `docs/architecture.md` is the map of this crate.

pub mod agent;
pub mod checks;
pub mod cli;
pub mod config;
pub mod console;
pub mod dispatch;
pub mod env;
pub mod error;
pub mod github;
pub mod graph;
pub mod http;
pub mod init;
pub mod markdown;
pub mod model;
pub mod plan;
pub mod process;
pub mod repo;
pub mod text;

#[cfg(test)]
mod testing;
