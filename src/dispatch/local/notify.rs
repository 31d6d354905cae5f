//! Telling the reviewer that every step is done.

use std::path::Path;

use anyhow::{Result, bail};

use super::run::Run;
use super::setup::Setup;
use super::store::Store;
use super::{coder, log, prompt};
use crate::config::Notify;
use crate::files;
use crate::process::{self, Cancel, Ending, Tree};

/// Writes the summary of a finished order, once, and hands it to `claude` if the settings say so.
pub async fn if_finished(
    run: &mut Run,
    setup: &Setup,
    store: &Store,
    cancel: &Cancel,
) -> Result<()> {
    let done_path = store.done_path();
    if !run.schedule.is_finished() || run.was_edited || done_path.exists() {
        return Ok(());
    }
    let summary = prompt::for_reviewer(&setup.current.order.upstream_bundle, store, setup.steps());
    // The file comes first, so that nobody is told twice.
    files::write(&done_path, &summary)?;
    if setup.config.notify == Notify::Claude {
        run.notify_error = tell_claude(setup, store, &summary, cancel).await.err();
    }
    Ok(())
}

async fn tell_claude(setup: &Setup, store: &Store, summary: &str, cancel: &Cancel) -> Result<()> {
    let log_path = store.path("notify.log");
    let folder = store.order_path.parent().unwrap_or(Path::new("."));
    let mut claude = coder::command("claude", folder);
    claude.args(["-p", summary]);
    log::attach(&mut claude, &log_path, "claude")?;
    let tree = Tree::spawn(claude)?;
    let ending = tree.finish(setup.config.timeout(), cancel.wait()).await?;
    let see_log = format!("see {}", log_path.display());
    process::in_background(move || Ok(log::finish(&log_path)?)).await?;
    match ending {
        Ending::Exited(status) if status.success() => Ok(()),
        Ending::Exited(status) => bail!("it failed ({status}); {see_log}"),
        Ending::TimedOut => bail!("it timed out; {see_log}"),
        Ending::Stopped(signal) => bail!("interrupted by {signal}"),
    }
}
