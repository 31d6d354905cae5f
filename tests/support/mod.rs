//! The scenario harness: the real binary between a stateful fake GitHub and a scripted model.

// Each test program uses its own part of the harness, and a harness that is stuck should panic.
#![allow(dead_code, unused_imports, clippy::unwrap_used)]

pub mod github;
pub mod model;
pub mod server;
mod sweep;
mod world;

pub use github::{BOT, Event, FakeGitHub, Fault, MAINTAINER, REPO, Repo, STRANGER, TRIAGER};
pub use model::{Say, answer};
pub use sweep::{for_each_case, is_whole_sweep, sweep, sweep_signals_at_the_model};
pub use world::{ANTHROPIC_KEY, GEMINI_KEY, OPENAI_KEY, Run, Skflow, World, git};

/// Fails with the whole text in view unless it holds every part.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
    }
}

/// Tests started by `nohup` ignore SIGHUP, and so would every program that they start. A signal
/// that is caught is not passed on in that way, and tokio's handler stays for good.
#[cfg(unix)]
pub fn let_children_hear_hangups() {
    use tokio::signal::unix::{SignalKind, signal};
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .unwrap();
    let _inside = runtime.enter();
    drop(signal(SignalKind::hangup()).unwrap());
}

/// The same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 40,
        ..Default::default()
    }
}
