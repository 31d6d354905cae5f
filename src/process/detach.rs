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
        super::descriptors::keep_inherited_files_to_self()?;
        command.wrap(process_wrap::tokio::ProcessSession);
    }
    command.spawn()
}
