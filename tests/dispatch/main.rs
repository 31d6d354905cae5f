//! Dispatch on one machine and across repositories, through the real binary.

#![allow(clippy::unwrap_used)]

#[path = "../support/mod.rs"]
mod support;

#[cfg(unix)]
mod local;
mod remote;
