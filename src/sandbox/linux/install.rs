//! Getting a bubblewrap that works. Only on a hosted runner is anything installed or changed.

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::bubblewrap::Bubblewrap;
use super::environment::Environment;
use super::output;
use crate::process;
use crate::sandbox::{Options, is_hosted_runner};
use crate::secrets::{self, Child};

/// For all of it. A stalled mirror would otherwise take the whole job.
const TIME_LIMIT: Duration = Duration::from_secs(90);

/// The image's package lists usually serve, and updating them is what takes long.
const INSTALL: &str = "
    apt_get() { sudo -n env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=60 \"$@\"; }
    install() { apt_get install -y --no-install-recommends bubblewrap; }
    install || { apt_get update && install; }";

/// Ubuntu 24.04 lets a program make user namespaces only if a profile says so. This one names a
/// single path, which the machine-wide setting would not.
const ALLOW_NAMESPACES: &str = "
    sudo -n apparmor_parser --replace <<END
abi <abi/4.0>,
profile skflow-bwrap \"$1\" flags=(unconfined) {
  userns,
}
END";

/// Bubblewrap's words when the kernel refuses it a namespace, or a right within one.
const REFUSED: [&str; 3] = [
    "Operation not permitted",
    "Permission denied",
    "No permissions",
];

enum Unusable {
    Missing,
    Old,
    Refused(Bubblewrap, anyhow::Error),
    Other(anyhow::Error),
}

impl Unusable {
    fn into_error(self) -> anyhow::Error {
        match self {
            Self::Missing => anyhow!("bwrap is not on PATH; install bubblewrap 0.8 or later"),
            Self::Old => anyhow!("bwrap is too old; install bubblewrap 0.8 or later"),
            Self::Refused(_, error) => error.context(
                "this machine refuses unprivileged user namespaces, as containers and AppArmor do",
            ),
            Self::Other(error) => error,
        }
    }
}

pub async fn working_bubblewrap(
    environment: &Environment,
    options: &Options,
) -> Result<Bubblewrap> {
    let limit = TIME_LIMIT.min(options.time_limit().0);
    // This limit alone counts, so that the message is the same whichever step stalls.
    let mut unlimited = options.clone();
    unlimited.config.timeout_minutes = 60.0;
    unlimited.deadline = None;
    match tokio::time::timeout(limit, get(environment, &unlimited)).await {
        Ok(result) => result,
        Err(_) => bail!(
            "bubblewrap was not installed and working within {:.0} s",
            limit.as_secs_f64()
        ),
    }
}

async fn get(environment: &Environment, options: &Options) -> Result<Bubblewrap> {
    let mut found = find(environment, options).await;
    if is_hosted_runner() {
        if let Err(Unusable::Missing | Unusable::Old) = found {
            tracing::info!("installing bubblewrap");
            as_administrator(INSTALL, Path::new(""))
                .await
                .context("cannot install bubblewrap")?;
            found = find(environment, options).await;
        }
        if let Err(Unusable::Refused(bubblewrap, error)) = &found {
            tracing::info!("loading an AppArmor profile for bubblewrap");
            as_administrator(ALLOW_NAMESPACES, &bubblewrap.program.canonicalize()?)
                .await
                .with_context(|| format!("{error:#}; and no AppArmor profile could be loaded"))?;
            found = find(environment, options).await;
        }
    }
    found.map_err(Unusable::into_error)
}

async fn find(environment: &Environment, options: &Options) -> Result<Bubblewrap, Unusable> {
    let program = which::which_global("bwrap").map_err(|_| Unusable::Missing)?;
    let bubblewrap = Bubblewrap { program };
    let Err(error) = bubblewrap.probe(environment, options).await else {
        return Ok(bubblewrap);
    };
    let message = format!("{error:#}");
    if message.contains("Unknown option") {
        Err(Unusable::Old)
    } else if REFUSED.iter().any(|words| message.contains(words)) {
        Err(Unusable::Refused(bubblewrap, error))
    } else {
        Err(Unusable::Other(error))
    }
}

/// Runs a script that calls `sudo`, with `argument` as its `$1`.
async fn as_administrator(script: &str, argument: &Path) -> Result<()> {
    let mut command = process::bash(script);
    command.arg("bash").arg(argument);
    secrets::withhold(&mut command, Child::Check);
    let ran = output::run(command, Duration::MAX, pending(), false).await?;
    ensure!(ran.end.is_success(), output::last_words(&ran));
    Ok(())
}
