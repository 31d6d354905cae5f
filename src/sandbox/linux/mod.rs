//! The sandbox on Linux. From the top down:
//!
//! - `sandbox` puts a tree into the working `copy`, runs a command, and gets a `listing` of what
//!   changed.
//! - `install` gets a `bubblewrap` that passes its probe.
//! - A command sees only its `environment`, which has the `tool_folders` and the `variables`.
//!   `seccomp` and `watch` limit it, and `output` reads it.

mod bubblewrap;
mod copy;
mod environment;
mod etc;
mod folders;
mod ignores;
mod install;
mod listing;
mod output;
mod placed;
mod sandbox;
mod seccomp;
mod tool_folders;
mod variables;
mod watch;

pub use sandbox::Sandbox;

#[cfg(test)]
mod tests;
