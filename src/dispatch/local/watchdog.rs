//! A cancel ends a dispatcher even while that waits for a reader of its output, such as a pager.

use std::fs::File;
use std::sync::Weak;
use std::time::Duration;

use anyhow::Result;

use super::store::Store;
use crate::graph::Status;
use crate::process;

/// Longer than a dispatcher that hears the cancel needs to end its coders.
const PATIENCE: Duration = Duration::from_secs(4);

/// The coders of the order are this dispatcher's for as long as it has `lock`.
pub fn start(store: Store, lock: Weak<File>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?;
    let interruption = {
        let _context = runtime.enter();
        process::interruption()?
    };
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(interruption);
        std::thread::sleep(PATIENCE);
        if let Some(_lock) = lock.upgrade() {
            for attempt in store.every_attempt() {
                if attempt.status == Status::Running {
                    process::kill_orphans(&attempt.tag, attempt.process);
                }
            }
        }
        // The next run takes over as it does after a crash.
        std::process::exit(1);
    })?;
    Ok(())
}
