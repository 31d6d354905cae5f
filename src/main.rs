//! The executable. All of skflow is in the library, where the tests reach it.

fn main() -> std::process::ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    use_built_in_name_lookup();
    skflow::main()
}

/// A static glibc still loads the modules that the machine's `nsswitch.conf` names, and crashes on
/// those of another glibc version. `/etc/hosts` and DNS are built in.
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
#[allow(unsafe_code)]
fn use_built_in_name_lookup() {
    use std::ffi::{c_char, c_int};
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // SAFETY: both strings are static and end in NUL, and no other thread exists yet.
    unsafe { __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr()) };
}
