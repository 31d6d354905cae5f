//! Child processes that end together with everything they started, and the signals that end skflow.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;

/// Descendants inherit this variable, which gives away those that left the process group.
/// Remove it from a process that is meant to outlive the tree it was started in.
pub const TREE_VARIABLE: &str = "SKFLOW_PROCESS_TREE";

/// What [`interruption`] gives when the terminal was closed.
pub const HANGUP: &str = "SIGHUP";

const GRACE: Duration = Duration::from_secs(2);

pub struct Tree {
    child: Box<dyn ChildWrapper>,
    tag: String,
}

impl Tree {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_tagged(command, new_tag())
    }

    /// For a caller that writes the tag down before the tree exists.
    pub fn spawn_tagged(mut command: Command, tag: String) -> io::Result<Self> {
        command.env(TREE_VARIABLE, &tag);
        let mut command = CommandWrap::from(command);
        // A mere group would keep the terminal, and be stopped for good when it reads from it.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        Ok(Self {
            child: command.spawn()?,
            tag,
        })
    }

    /// The first process, for its pipes and its id.
    pub fn child(&mut self) -> &mut dyn ChildWrapper {
        self.child.as_mut()
    }

    /// Waits for the first process only; what it left in the background runs on until [`Self::end`].
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Asks the tree to stop, gives its first process a moment, then kills whatever is left.
    pub async fn end(&mut self) {
        // Signalling fails when nothing is left, which is the goal.
        #[cfg(unix)]
        if self
            .child
            .signal(rustix::process::Signal::TERM.as_raw())
            .is_ok()
        {
            let _ = tokio::time::timeout(GRACE, self.wait()).await;
        }
        let _ = self.child.start_kill();
        kill_tagged(&self.tag);
        let _ = tokio::time::timeout(GRACE, self.wait()).await;
    }
}

/// Kills every process that inherited a tree's tag. Only Linux shows other processes' environments.
pub fn kill_tagged(tag: &str) {
    #[cfg(target_os = "linux")]
    for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let id = process
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok());
        let Some(id) = id.and_then(rustix::process::Pid::from_raw) else {
            continue;
        };
        let environment = std::fs::read(process.path().join("environ")).unwrap_or_default();
        if memchr::memmem::find(&environment, format!("{TREE_VARIABLE}={tag}\0").as_bytes())
            .is_some()
        {
            let _ = rustix::process::kill_process(id, rustix::process::Signal::KILL);
        }
    }
    #[cfg(not(target_os = "linux"))]
    let _ = tag;
}

pub fn new_tag() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// Kills a tree that another process started. Ids are reused, so its group serves only where tags cannot be seen.
pub fn kill_orphans(tag: &str, first_process: Option<u32>) {
    kill_tagged(tag);
    #[cfg(unix)]
    if let Some(group) =
        first_process.and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        && !cfg!(target_os = "linux")
    {
        let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
    }
    #[cfg(not(unix))]
    let _ = first_process;
}

/// Starts a process that outlives this one and the tree that it is in, and that holds none of their files open.
pub fn detach(mut command: Command) -> io::Result<()> {
    command.env_remove(TREE_VARIABLE);
    #[cfg(windows)]
    command.creation_flags(0x208); // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    {
        keep_inherited_files_to_self()?;
        command.wrap(process_wrap::tokio::ProcessSession);
    }
    command.spawn().map(drop)
}

#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "an inherited descriptor has no owner that could lend it"
)]
fn keep_inherited_files_to_self() -> io::Result<()> {
    for entry in std::fs::read_dir("/dev/fd")?.flatten() {
        if let Some(number @ 3..) = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok())
        {
            // SAFETY: the descriptor was just listed as open, and is borrowed only to set a flag that skflow's own have.
            let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
            let _ = rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC);
        }
    }
    Ok(())
}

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

/// Catches SIGINT, SIGTERM and SIGHUP from this call on. The future gives the name of the first to arrive.
#[cfg(unix)]
pub fn interruption() -> io::Result<impl Future<Output = &'static str>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let mut hangup = (!was_hangup_ignored())
        .then(|| signal(SignalKind::hangup()))
        .transpose()?;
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
