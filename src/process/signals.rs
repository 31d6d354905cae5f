//! The signals that end skflow, and staying able to hear them.

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use tokio::sync::watch;

/// What [`Cancel::wait`] gives when the terminal was closed.
pub const HANGUP: &str = "SIGHUP";

/// So that a cancel ends skflow within five seconds.
const WIND_UP: Duration = Duration::from_millis(4_200);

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
    let cancel = Cancel::listen()?;
    tokio::select! {
        result = work => result,
        signal = cancel.wait() => anyhow::bail!("interrupted by {signal}; {advice}"),
    }
}

/// A signal to stop. skflow then has [`WIND_UP`] to end by itself, and is ended after that.
pub struct Cancel(watch::Receiver<Option<&'static str>>);

impl Cancel {
    pub fn listen() -> io::Result<Self> {
        Self::listen_with_last_act(|| {})
    }

    /// `last_act` runs just before skflow is ended by force.
    pub fn listen_with_last_act(last_act: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        // The main thread may be stuck in printing to a reader that has stopped, such as a pager.
        // So the signal is heard on another.
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let interruption = {
            let _context = runtime.enter();
            interruption()?
        };
        let (sender, receiver) = watch::channel(None);
        thread::Builder::new().spawn(move || {
            let signal = runtime.block_on(interruption);
            sender.send_replace(Some(signal));
            thread::sleep(WIND_UP);
            last_act();
            abandon(&format!("interrupted by {signal}"));
        })?;
        Ok(Self(receiver))
    }

    /// The signal's name, if one has come.
    pub fn signal(&self) -> Option<&'static str> {
        *self.0.borrow()
    }

    pub async fn wait(&self) -> &'static str {
        let _ = self.0.clone().wait_for(Option::is_some).await;
        self.signal().unwrap_or("a signal")
    }
}

/// Exits with a failure at once, for when the usual way would have to print and cannot.
pub fn abandon(why: &str) -> ! {
    let line = format!("ERROR {why}\n");
    // Standard error may be stuck as well.
    thread::spawn(move || io::stderr().write_all(line.as_bytes()));
    thread::sleep(Duration::from_millis(200));
    std::process::exit(1)
}

/// Catches SIGINT, SIGTERM and SIGHUP from this call on. The future gives the name of the first to
/// arrive.
#[cfg(unix)]
fn interruption() -> io::Result<impl Future<Output = &'static str>> {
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

/// Whether skflow was started with SIGHUP ignored, as `nohup` does it. The only way to ask is to set
/// it, so it is ignored from the first call until a handler takes over.
#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "only the C library tells a signal's disposition"
)]
fn was_hangup_ignored() -> bool {
    static WAS_IGNORED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    // SAFETY: SIG_IGN runs no code, and this happens once, before any handler is installed.
    *WAS_IGNORED
        .get_or_init(|| unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN)
}

#[cfg(windows)]
fn interruption() -> io::Result<impl Future<Output = &'static str>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
        "Ctrl-C"
    })
}
