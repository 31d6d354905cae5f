//! Processes that outlive skflow.

use std::io;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;

use super::tag;

/// Starts a process that outlives this one and the tree that it is in, and that holds none of their
/// files open.
pub fn detach(command: Command) -> io::Result<()> {
    start_detached(command).map(drop)
}

/// Like [`detach`], for a caller that may want to wait for it.
pub fn start_detached(mut command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    tag::remove(&mut command);
    #[cfg(windows)]
    command.creation_flags(0x208); // DETACHED_PROCESS and CREATE_NEW_PROCESS_GROUP
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    {
        keep_inherited_files_to_self()?;
        command.wrap(process_wrap::tokio::ProcessSession);
    }
    command.spawn()
}

#[cfg(unix)]
#[allow(
    unsafe_code,
    reason = "an inherited descriptor has no owner that could lend it"
)]
fn keep_inherited_files_to_self() -> io::Result<()> {
    for entry in std::fs::read_dir("/dev/fd")?.flatten() {
        if let Ok(number @ 3..) = entry.file_name().to_string_lossy().parse() {
            // SAFETY: the descriptor was just listed as open, and is borrowed only to set a
            // flag that skflow's own have.
            let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
            let _ = rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC);
        }
    }
    Ok(())
}
