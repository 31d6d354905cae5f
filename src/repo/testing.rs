//! A real repository for the unit tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::store::Store;
use super::{Commit, Mode, Overlay, Sha, git};

/// Each file's content, with any stray byte escaped, and whether it is executable.
pub type Files = BTreeMap<String, (String, bool)>;

pub struct Sample {
    pub commit: Arc<Commit>,
    folder: TempDir,
    files: Vec<(String, Vec<u8>)>,
}

/// Git with no settings of this machine's. It must succeed.
fn run(folder: &Path, arguments: &[&str], input: &str) -> String {
    let mut command = git::command(folder);
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command.env("HOME", folder).env("XDG_CONFIG_HOME", folder);
    command.args(["-c", "user.name=Maintainer"]);
    command.args(["-c", "user.email=maintainer@example.com"]);
    git::line(command.args(arguments), input.as_bytes())
        .unwrap_or_else(|error| panic!("{error}\n{input}"))
}

impl Sample {
    /// One commit of these files, of which scripts are executable. `hash` is `sha1` or `sha256`.
    pub fn new(hash: &str, files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let files: Vec<_> = files
            .iter()
            .map(|(path, bytes)| ((*path).to_owned(), bytes.to_vec()))
            .collect();
        write_files(folder.path(), &files);
        let git = |arguments: &[&str]| run(folder.path(), arguments, "");
        git(&["init", "--template=", &format!("--object-format={hash}")]);
        git(&["add", "."]);
        git(&["commit", "--message=Start"]);
        let id = Sha::new(git(&["rev-parse", "HEAD"]));
        Self {
            commit: Arc::new(Commit::open(Store::clone_at(folder.path()), id).unwrap()),
            folder,
            files,
        }
    }

    /// What `git apply` makes of a fresh working copy.
    pub fn applied(&self, patch: &str) -> Files {
        let copy = tempfile::tempdir().unwrap();
        write_files(copy.path(), &self.files);
        let git_dir = format!("--git-dir={}", self.folder.path().join(".git").display());
        run(copy.path(), &[&git_dir, "--work-tree=.", "apply"], patch);
        let mut files = Files::new();
        read_files(copy.path(), "", &mut files);
        files
    }

    pub fn files_of(&self, overlay: &Overlay) -> Files {
        let mut files = Files::new();
        for path in overlay.paths("") {
            let file = overlay.file(path).unwrap();
            let bytes = if overlay.changes().contains_key(path) {
                overlay.bytes(&file, u64::MAX).unwrap()
            } else {
                let original = self.files.iter().find(|(name, _)| name == path);
                original.unwrap().1.clone()
            };
            let is_executable = cfg!(unix) && file.mode == Mode::Executable;
            let content = bytes.escape_ascii().to_string();
            files.insert(path.to_owned(), (content, is_executable));
        }
        files
    }
}

fn write_files(root: &Path, files: &[(String, Vec<u8>)]) {
    for (path, bytes) in files {
        let file = root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(&file, bytes).unwrap();
        #[cfg(unix)]
        if bytes.starts_with(b"#!/") {
            use std::os::unix::fs::PermissionsExt;
            fs::set_permissions(&file, PermissionsExt::from_mode(0o755)).unwrap();
        }
    }
}

fn read_files(folder: &Path, prefix: &str, files: &mut Files) {
    for entry in fs::read_dir(folder).unwrap().flatten() {
        let path = format!("{prefix}{}", entry.file_name().to_str().unwrap());
        let metadata = entry.metadata().unwrap();
        if metadata.is_dir() {
            read_files(&entry.path(), &format!("{path}/"), files);
            continue;
        }
        #[cfg(unix)]
        let is_executable = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o100 != 0;
        #[cfg(not(unix))]
        let is_executable = false;
        let content = fs::read(entry.path()).unwrap().escape_ascii().to_string();
        files.insert(path, (content, is_executable));
    }
}
