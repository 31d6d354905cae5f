//! A working copy, and a command in it. It knows nothing of models or GitHub.
//!
//! Each command gets a bubblewrap of its own, which needs Linux. On other systems no [`Sandbox`]
//! can be made, so nothing runs.

#[cfg(not(target_os = "linux"))]
mod elsewhere;
#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
mod values;

#[cfg(not(target_os = "linux"))]
pub use elsewhere::Sandbox;
#[cfg(target_os = "linux")]
pub use linux::Sandbox;
pub use values::{Changes, End, Found, Options, Ran, SetupFailed, is_hosted_runner};
