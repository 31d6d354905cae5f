//! Which open files a child inherits.

use std::io;

#[allow(
    unsafe_code,
    reason = "an inherited descriptor has no owner that could lend it"
)]
pub(super) fn keep_inherited_files_to_self() -> io::Result<()> {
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

/// Lets a command inherit these files, and no others but its standard three. Gives their numbers.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "other children must not inherit them")]
pub fn pass_only<const COUNT: usize>(
    command: &mut tokio::process::Command,
    files: [std::os::fd::OwnedFd; COUNT],
) -> io::Result<[String; COUNT]> {
    use std::os::fd::AsRawFd;
    keep_inherited_files_to_self()?;
    let numbers = files.each_ref().map(|file| file.as_raw_fd().to_string());
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe {
        command.pre_exec(move || {
            for file in &files {
                rustix::io::fcntl_setfd(file, rustix::io::FdFlags::empty())?;
            }
            Ok(())
        });
    }
    Ok(numbers)
}
