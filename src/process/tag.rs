//! The tag that all processes of a tree inherit. On Linux it gives away those that left the process
//! group, also when several trees run at once or the skflow that started them is gone.
//!
//! It is carried in two ways. A variable is the plain one, but `env -i` drops it, and a daemon that
//! sets its title overwrites it. So the tag is also the soft limit on file locks (`ulimit -x`),
//! which every process inherits and which Linux has not enforced since 2.4.25.

use std::ops::Range;

use tokio::process::Command;

const VARIABLE: &str = "SKFLOW_PROCESS_TREE";

/// Too large to be anybody's real limit, and short of the number that means none.
const TAGS: Range<u64> = 1 << 62..1 << 63;

pub fn new_tag() -> String {
    format!("{:016x}", fastrand::u64(TAGS))
}

pub(super) fn put_on(command: &mut Command, tag: &str) {
    command.env(VARIABLE, tag);
    #[cfg(target_os = "linux")]
    linux::set_limit(command, linux::as_limit(tag));
}

pub(super) fn remove(command: &mut Command) {
    command.env_remove(VARIABLE);
    #[cfg(target_os = "linux")]
    linux::set_limit(command, None);
}

/// Kills every process that inherited a tree's tag.
pub fn kill_tagged(tag: &str) {
    #[cfg(target_os = "linux")]
    linux::kill_tagged(tag);
    #[cfg(not(target_os = "linux"))]
    let _ = tag;
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashSet;

    use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
    use tokio::process::Command;

    pub fn as_limit(tag: &str) -> Option<u64> {
        let limit = u64::from_str_radix(tag, 16).ok();
        limit.filter(|limit| super::TAGS.contains(limit))
    }

    /// Without a limit, the soft limit becomes the hard one.
    #[allow(unsafe_code, reason = "it must be set before the program runs")]
    pub fn set_limit(command: &mut Command, limit: Option<u64>) {
        let maximum = getrlimit(Resource::Locks).maximum;
        let current = limit.or(maximum);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe {
            command.pre_exec(move || {
                // Under a lower hard limit this fails, and the variable alone carries the tag.
                let _ = setrlimit(Resource::Locks, Rlimit { current, maximum });
                Ok(())
            });
        }
    }

    pub fn kill_tagged(tag: &str) {
        let limit = as_limit(tag);
        let variable = format!("{}={tag}\0", super::VARIABLE);
        let mut killed = HashSet::new();
        // A process may start another just before it is killed, so look until nothing new is found.
        loop {
            let earlier = killed.len();
            for id in all_processes() {
                let has_limit = limit.is_some() && limit_of(id) == limit;
                if (has_limit || has_variable(id, &variable))
                    && kill_process(id, Signal::KILL).is_ok()
                {
                    killed.insert(id);
                }
            }
            if killed.len() == earlier {
                return;
            }
        }
    }

    fn all_processes() -> impl Iterator<Item = Pid> {
        let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
    }

    #[allow(unsafe_code, reason = "rustix cannot read it without setting it")]
    fn limit_of(id: Pid) -> Option<u64> {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the null pointer sets nothing, and `limit` is there to be written.
        match unsafe {
            libc::prlimit(
                id.as_raw_pid(),
                libc::RLIMIT_LOCKS,
                std::ptr::null(),
                &mut limit,
            )
        } {
            0 => Some(limit.rlim_cur),
            _ => None,
        }
    }

    fn has_variable(id: Pid, variable: &str) -> bool {
        let path = format!("/proc/{}/environ", id.as_raw_pid());
        let environment = std::fs::read(path).unwrap_or_default();
        memchr::memmem::find(&environment, variable.as_bytes()).is_some()
    }
}
