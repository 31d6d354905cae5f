//! The signals that end skflow, and staying able to hear them.

use std::io;

/// What [`interruption`] gives when the terminal was closed.
pub const HANGUP: &str = "SIGHUP";

/// Runs work that blocks, such as git, on another thread. skflow's runtime has only one thread,
/// and while that is busy no request goes out and no cancel is heard.
pub async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs `work`, unless a signal comes first; the error then names it, with `advice`.
pub async fn until_interrupted<T>(
    advice: &str,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<T> {
    let interruption = interruption()?;
    tokio::select! {
        result = work => result,
        signal = interruption => anyhow::bail!("interrupted by {signal}; {advice}"),
    }
}

/// Catches SIGINT, SIGTERM and SIGHUP from this call on. The future gives the name of the first to
/// arrive.
#[cfg(unix)]
pub fn interruption() -> io::Result<impl Future<Output = &'static str>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = None;
    if !was_hangup_ignored() {
        hangup = Some(signal(SignalKind::hangup())?);
    }
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => "SIGINT",
            _ = terminate.recv() => "SIGTERM",
            Some(()) = async { hangup.as_mut()?.recv().await } => HANGUP,
        }
    })
}

/// As `nohup` leaves it. The first call sets it to be ignored, until a handler takes over.
#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "only the C library tells a signal's disposition"
)]
fn was_hangup_ignored() -> bool {
    const IGNORE: usize = 1;
    static WAS_IGNORED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    unsafe extern "C" {
        fn signal(number: std::ffi::c_int, handler: usize) -> usize;
    }
    // SAFETY: SIG_IGN runs no code, and this happens once, before any handler is installed.
    *WAS_IGNORED
        .get_or_init(|| unsafe { signal(rustix::process::Signal::HUP.as_raw(), IGNORE) } == IGNORE)
}

#[cfg(windows)]
pub fn interruption() -> io::Result<impl Future<Output = &'static str>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        "Ctrl-C"
    })
}
