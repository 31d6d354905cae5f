//! Getting the sandbox ready while the model reads.

use std::sync::Arc;

use anyhow::Result;
use tokio::sync::{Mutex, OnceCell};
use tokio::task::JoinSet;

use super::output;
use super::value::Untested;
use crate::repo::{Commit, Overlay};
use crate::sandbox::{Options, Sandbox, SetupFailed, is_hosted_runner};

const EXCERPT_ROOM: usize = 2_000;

pub struct Preparing {
    /// One task at most. A set ends its tasks when it is dropped.
    task: Mutex<JoinSet<Result<Sandbox>>>,
    result: OnceCell<Result<Sandbox, Untested>>,
}

impl Preparing {
    /// `setup` runs on `trusted`, and only then does `parent` come into the sandbox.
    pub async fn start(options: Options, trusted: Arc<Commit>, parent: Arc<Overlay>) -> Self {
        let preparing = Self {
            task: Mutex::new(JoinSet::new()),
            result: OnceCell::new(),
        };
        // Only an installation takes long. Without one, the model can be told at once whether it
        // has a sandbox, and where one is required, nothing is paid before that is known.
        let mut probed = None;
        if options.config.required || !is_hosted_runner() {
            match Sandbox::get(options.clone()).await {
                Ok(sandbox) => probed = Some(sandbox),
                Err(error) => {
                    let _ = preparing.result.set(Err(untested(&error)));
                    return preparing;
                }
            }
        }
        preparing.task.lock().await.spawn(async move {
            let sandbox = match probed {
                Some(sandbox) => sandbox,
                None => Sandbox::get(options).await?,
            };
            sandbox.set_up(&trusted).await?;
            sandbox.check_out(&parent).await?;
            Ok(sandbox)
        });
        preparing
    }

    /// Why there is no sandbox, if that is known by now.
    pub fn failure(&self) -> Option<&Untested> {
        self.result.get()?.as_ref().err()
    }

    pub async fn sandbox(&self) -> Result<&Sandbox, &Untested> {
        let wait = async || {
            let joined = self.task.lock().await.join_next().await;
            let prepared = joined.expect("a task runs unless there is a result");
            prepared
                .unwrap_or_else(|error| Err(error.into()))
                .map_err(|error| untested(&error))
        };
        self.result.get_or_init(wait).await.as_ref()
    }
}

/// It also tells the log.
pub fn untested(error: &anyhow::Error) -> Untested {
    let excerpt = match error.downcast_ref::<SetupFailed>() {
        Some(failure) => output::shown(&failure.ran, EXCERPT_ROOM),
        None => String::new(),
    };
    let reason = format!("{error:#}");
    tracing::warn!("nothing can be tested: {reason}\n{excerpt}");
    Untested { reason, excerpt }
}
