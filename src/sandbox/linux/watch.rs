//! Keeping a command from using up the machine. Limits on each process cannot, since they do not
//! add up and root ignores some, so what the machine has left is watched too.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::time::Duration;

const INTERVAL: Duration = Duration::from_millis(100);
/// Threads count too. It is a little under the hard limit, at which a shell would retry for long.
const PROCESSES: u64 = 4_000;
const HARD_PROCESS_LIMIT: u64 = 4_096;
/// Of memory, and of disk, for skflow and the runner.
const RESERVE: u64 = 512 << 20;

/// What the machine has at one moment. A figure that cannot be read is absent.
#[derive(Clone, Copy)]
struct Resources {
    processes: Option<u64>,
    free_memory: Option<u64>,
    free_disk: Option<u64>,
}

pub struct Watch {
    folder: PathBuf,
    first: Resources,
}

impl Watch {
    pub fn start(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            first: Resources::take(folder),
        }
    }

    /// Waits until the command must be stopped, and says why.
    pub async fn alarm(&self) -> &'static str {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if let Some(why) = Resources::take(&self.folder).danger(self.first) {
                return why;
            }
        }
    }
}

impl Resources {
    fn take(folder: &Path) -> Self {
        let disk = rustix::fs::statvfs(folder).ok();
        Self {
            processes: processes(),
            free_memory: memory("MemAvailable:"),
            free_disk: disk.map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize)),
        }
    }

    fn danger(self, first: Self) -> Option<&'static str> {
        if let (Some(now), Some(before)) = (self.processes, first.processes)
            && now > before + PROCESSES
        {
            return Some("it started more than 4,000 processes or threads");
        }
        if is_nearly_gone(self.free_memory, first.free_memory) {
            return Some("memory was running out");
        }
        if is_nearly_gone(self.free_disk, first.free_disk) {
            return Some("the disk was filling up");
        }
        None
    }
}

/// A command that starts with little may use half of that, so that one which cleans up can run.
fn is_nearly_gone(now: Option<u64>, before: Option<u64>) -> bool {
    match (now, before) {
        (Some(now), Some(before)) => now < RESERVE.min(before / 2),
        _ => false,
    }
}

fn processes() -> Option<u64> {
    // The fourth field is `RUNNING/ALL`.
    let load = read_to_string("/proc/loadavg").ok()?;
    let (_, rest) = load.split_once('/')?;
    rest.split(' ').next()?.parse().ok()
}

/// A figure of `/proc/meminfo`, in bytes.
fn memory(label: &str) -> Option<u64> {
    let figures = read_to_string("/proc/meminfo").ok()?;
    let (_, rest) = figures.split_once(label)?;
    let kilobytes: u64 = rest.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes << 10)
}

/// What bash runs before each command. A limit that cannot be set is lower already.
///
/// They are set inside, since outside the limit on processes would count all of the user's.
pub fn limits_script() -> String {
    let mut script = format!(
        "unset BASH_ENV
ulimit -c 0
ulimit -u {HARD_PROCESS_LIMIT} 2>/dev/null || true
{{ echo 1000 >/proc/self/oom_score_adj; }} 2>/dev/null || true
"
    );
    if let Some(total) = memory("MemTotal:") {
        // A limit on address space would break WebAssembly, which reserves far more than it uses.
        let kilobytes = (total >> 10) / 4 * 3;
        script += &format!("ulimit -d {kilobytes} 2>/dev/null || true\n");
    }
    script
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(processes: u64, memory_mb: u64, disk_mb: u64) -> Resources {
        Resources {
            processes: Some(processes),
            free_memory: Some(memory_mb << 20),
            free_disk: Some(disk_mb << 20),
        }
    }

    #[test]
    fn a_command_is_stopped_for_what_it_took_and_not_for_what_was_short_before() {
        let roomy = reading(9_000, 8_000, 8_000);
        let danger = |now: Resources| now.danger(roomy).unwrap_or_default();
        assert_eq!(danger(reading(13_000, 512, 512)), "");
        assert!(danger(reading(13_001, 512, 512)).contains("processes"));
        assert!(danger(reading(13_000, 511, 512)).contains("memory"));
        assert!(danger(reading(13_000, 512, 511)).contains("disk"));

        let tight = reading(100, 200, 200);
        assert_eq!(reading(100, 100, 100).danger(tight), None);
        assert!(reading(100, 100, 99).danger(tight).is_some());
    }

    #[test]
    fn every_figure_can_be_read_here() {
        let now = Resources::take(Path::new("/"));
        assert!(now.processes > Some(0) && now.free_memory > Some(0) && now.free_disk.is_some());
    }
}
