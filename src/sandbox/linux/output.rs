//! Running a program to its end, and keeping the start and the end of what it prints.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::process::Command;
use tokio::sync::Notify;

use crate::process::{Ending, LAST_OUTPUT, Tree};
use crate::sandbox::{End, Ran};
use crate::{console, secrets, text};

/// Of the start, and again of the end.
const KEPT: usize = 1 << 20;
/// A program that prints more is taken to be in a loop.
const FLOOD: usize = 64 << 20;

#[derive(Default)]
struct Output {
    start: Vec<u8>,
    end: VecDeque<u8>,
    size: usize,
}

impl Output {
    fn add(&mut self, bytes: &[u8]) {
        self.size += bytes.len();
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(KEPT));
    }

    fn joined(&self) -> Vec<u8> {
        let mut bytes = self.start.clone();
        let missing = self.size - self.start.len() - self.end.len();
        if missing > 0 {
            bytes.extend(format!("\n[… {missing} more bytes cut]\n").bytes());
        }
        bytes.extend(&self.end);
        bytes
    }
}

/// `alarm` stops the program, and says why. If this future is dropped, the program is killed.
pub async fn run(
    mut command: Command,
    limit: Duration,
    alarm: impl Future<Output = &'static str>,
    prints: bool,
) -> io::Result<Ran> {
    let started = Instant::now();
    let (pipe, writer) = io::pipe()?;
    command.stderr(writer.try_clone()?).stdout(writer);
    let tree = Tree::spawn(command)?.contained();

    let output = Arc::new(Mutex::new(Output::default()));
    let flood = Arc::new(Notify::new());
    let reading = tokio::task::spawn_blocking({
        let output = output.clone();
        let flood = flood.clone();
        move || {
            secrets::read_masked(pipe, |lines| {
                if prints {
                    console::print(&String::from_utf8_lossy(lines));
                }
                let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
                output.add(lines);
                if output.size > FLOOD {
                    flood.notify_one();
                }
                Ok(())
            })
        }
    });
    let stop = async {
        tokio::select! {
            why = alarm => why,
            () = flood.notified() => "it printed more than 64 MB",
        }
    };
    let end = match tree.finish(limit, stop).await? {
        Ending::Exited(status) => End::Exited(status.code().map_or(u8::MAX, |code| code as u8)),
        Ending::TimedOut => End::TimedOut(limit),
        Ending::Stopped(why) => End::Stopped(why),
    };
    if let Ok(read) = tokio::time::timeout(LAST_OUTPUT, reading).await {
        read??;
    }
    let output = output.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Ran {
        end,
        output: output.joined(),
        took: started.elapsed(),
    })
}

/// The last line that a program printed, for a message about its failure.
pub fn last_words(ran: &Ran) -> String {
    match String::from_utf8_lossy(&ran.output).trim().lines().last() {
        Some(line) => text::cut(&text::one_line(line), 300).into_owned(),
        None => format!("it {} and printed nothing", ran.end),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_of_a_long_output_is_left_out() {
        let mut output = Output::default();
        output.add(b"first");
        output.add(&vec![b'.'; 2 * KEPT - 5]);
        assert_eq!(output.joined().len(), 2 * KEPT);
        output.add(b"last");
        let text = String::from_utf8(output.joined()).unwrap();
        assert_eq!(text.replace('.', ""), "first\n[… 4 more bytes cut]\nlast");
    }
}
