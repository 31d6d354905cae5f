//! Reading many blobs through one `git cat-file`, without holding any of them in memory.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::Stdio;

use super::git::GitError;
use super::leftovers;
use super::store::Store;

impl Store {
    /// Gives `visit` each blob's index, size and content, for as long as it answers `true`. A
    /// temporary repository passes over the blobs that it has not fetched.
    pub fn stream(
        &self,
        blobs: &[&str],
        visit: impl FnMut(usize, u64, &mut dyn Read) -> io::Result<bool>,
    ) -> Result<(), GitError> {
        if blobs.is_empty() {
            return Ok(());
        }
        let mut command = self.command(&["cat-file", "--batch", "--buffer"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let (mut child, _listed) = leftovers::spawn(&mut command)?;
        let mut input = BufWriter::new(child.stdin.take().expect("the input is piped"));
        let output = child.stdout.take().expect("the output is piped");
        let result = std::thread::scope(|scope| {
            scope.spawn(move || blobs.iter().try_for_each(|id| writeln!(input, "{id}")));
            self.read_batch(BufReader::with_capacity(64 << 10, output), blobs, visit)
        });
        let _ = child.kill();
        child.wait()?;
        result.map_err(|error| GitError(format!("cannot read the repository: {error}")))
    }

    /// Git answers each id with `ID blob SIZE`, the content and a newline, or with `ID missing`.
    fn read_batch(
        &self,
        mut output: impl BufRead,
        blobs: &[&str],
        mut visit: impl FnMut(usize, u64, &mut dyn Read) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut header = String::new();
        for (index, blob) in blobs.iter().enumerate() {
            header.clear();
            output.read_line(&mut header)?;
            let last_word = header.trim_end().rsplit(' ').next().unwrap_or_default();
            if last_word == "missing" && self.is_temporary() {
                continue;
            }
            let Ok(size) = last_word.parse() else {
                return Err(io::Error::other(format!("git cannot give the blob {blob}")));
            };
            let mut content = Exactly(output.by_ref().take(size));
            if !visit(index, size, &mut content)? {
                break;
            }
            io::copy(&mut content, &mut io::sink())?;
            output.read_exact(&mut [0])?;
        }
        Ok(())
    }
}

/// Fails if git stops within a blob, so that half a file cannot pass for the whole.
struct Exactly<R>(io::Take<R>);

impl<R: Read> Read for Exactly<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        if count == 0 && !buffer.is_empty() && self.0.limit() > 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(count)
    }
}
