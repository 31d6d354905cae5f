//! The sandbox's own `/etc`: copies of what toolchains need, and made-up accounts and host names.
//! One folder of copies starts faster than a mount for each.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

/// Settings of package managers are not among them, since those may hold a registry's password.
const COPIED: [&str; 28] = [
    "R",
    "alternatives",
    "ca-certificates/extracted",
    "crypto-policies",
    "debian_version",
    "fonts",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "localtime",
    "lsb-release",
    "maven/logging",
    "maven/m2.conf",
    "mime.types",
    "mono",
    "os-release",
    "perl",
    "php",
    "pki/ca-trust/extracted",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
    "timezone",
];

/// Projects' tests take these for granted.
const ACCOUNTS: &str = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n";
const GROUPS: &str = "root:x:0:\nnogroup:x:65534:\n";
const HOSTS: &str = "127.0.0.1 localhost sandbox\n::1 localhost ip6-localhost\n";
const NAME_SERVICES: &str = "passwd: files\ngroup: files\nhosts: files dns\n";

pub fn write(folder: &Path, user_id: &str, home: &str) -> io::Result<()> {
    let original = Path::new("/etc");
    fs::create_dir_all(folder.join("ssl"))?;
    for name in COPIED {
        copy(&original.join(name), &folder.join(name))?;
    }
    // Each JDK of a distribution keeps its settings here, under a name with its version.
    for entry in original.read_dir()?.flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(b"java") {
            copy(&entry.path(), &folder.join(entry.file_name()))?;
        }
    }
    // Java takes the home from here, whatever `HOME` says.
    let accounts = format!("{ACCOUNTS}sandbox:x:{user_id}:{user_id}::{home}:/bin/bash\n");
    fs::write(folder.join("passwd"), accounts)?;
    fs::write(
        folder.join("group"),
        format!("{GROUPS}sandbox:x:{user_id}:\n"),
    )?;
    fs::write(folder.join("hosts"), HOSTS)?;
    fs::write(folder.join("resolv.conf"), "")?;
    fs::write(folder.join("nsswitch.conf"), NAME_SERVICES)
}

/// The hosts of `setup`: the sandbox's own name, which Java looks up, and this machine's list.
pub fn hosts_with_network() -> String {
    let theirs = fs::read_to_string("/etc/hosts").unwrap_or_default();
    format!("{HOSTS}{theirs}")
}

/// Copies what every user of this machine may read at `from`, if anything. Links stay links.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(metadata) = from.symlink_metadata() else {
        return Ok(());
    };
    if metadata.mode() & 0o004 == 0 {
        return Ok(());
    }
    if let Some(parent) = to.parent()
        && !parent.exists()
    {
        fs::create_dir_all(parent)?;
    }
    if metadata.is_symlink() {
        symlink(from.read_link()?, to)?;
    } else if metadata.is_file() {
        fs::copy(from, to)?;
    } else if let Ok(entries) = from.read_dir() {
        for entry in entries.flatten() {
            copy(&entry.path(), &to.join(entry.file_name()))?;
        }
    }
    Ok(())
}
