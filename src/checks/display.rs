//! What `skflow checks` prints while it works.
//!
//! A thread of its own prints it all, and reads the checks' output back from their logs. So a
//! reader that is slow, or has stopped, holds up neither a check nor a time-out.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::log::Log;
use super::plain::without_colour;
use crate::github::runner;
use crate::{console, process};

/// The most that is printed at once. A longer line is printed in pieces.
const CHUNK: u64 = 64 << 10;
/// A reader that takes no chunk for this long has stopped.
const STALL: Duration = Duration::from_secs(3);

pub enum Message {
    Group(String),
    EndGroup,
    Started {
        name: String,
        command: String,
    },
    Output(Arc<UnprintedOutput>),
    Ended {
        name: String,
    },
    Warning(String),
    Table(String),
    /// Is answered once everything before it has been printed.
    Flush(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Display {
    messages: Sender<Message>,
    /// Grows whenever something has been printed.
    progress: Arc<AtomicU64>,
}

/// The part of a log that has not been printed yet.
pub struct UnprintedOutput {
    log: Arc<Log>,
    /// What each printed line starts with.
    prefix: String,
    /// Where in the log the unprinted part starts, and how many bytes it has.
    start: AtomicU64,
    length: AtomicU64,
}

impl UnprintedOutput {
    pub fn new(log: Arc<Log>, prefix: String) -> Arc<Self> {
        Arc::new(Self {
            log,
            prefix,
            start: AtomicU64::new(0),
            length: AtomicU64::new(0),
        })
    }
}

impl Display {
    pub fn start() -> Self {
        let (messages, received) = mpsc::channel();
        let progress = Arc::new(AtomicU64::new(0));
        let printed = Arc::clone(&progress);
        thread::spawn(move || print_all(received, &printed));
        Self { messages, progress }
    }

    pub fn show(&self, message: Message) {
        // The thread that receives it lives as long as any sender does.
        let _ = self.messages.send(message);
    }

    /// Tells the printer that a log has grown. While one such message waits, no other is sent, so
    /// the queue stays short however slow the reader is.
    pub fn show_output(&self, output: &Arc<UnprintedOutput>, added: usize) {
        let already_waiting = output.length.fetch_add(added as u64, Relaxed);
        if already_waiting == 0 {
            self.show(Message::Output(Arc::clone(output)));
        }
    }

    pub async fn flush(&self) {
        let (answer, answered) = oneshot::channel();
        self.show(Message::Flush(answer));
        let _ = answered.await;
    }

    /// Ends skflow if its reader has stopped and `deadline` has passed.
    pub fn give_up_on_reader_after(&self, deadline: Instant) {
        let progress = Arc::clone(&self.progress);
        thread::spawn(move || {
            loop {
                let earlier = progress.load(Relaxed);
                thread::sleep(STALL);
                if progress.load(Relaxed) == earlier && Instant::now() >= deadline {
                    process::abandon("nobody reads the output; the results and logs are written");
                }
            }
        });
    }
}

fn print_all(messages: Receiver<Message>, progress: &AtomicU64) {
    let mut spinners = HashMap::new();
    for message in messages {
        match message {
            Message::Group(title) => runner::command("group", &title),
            Message::EndGroup => runner::command("endgroup", ""),
            Message::Started { name, command } => {
                tracing::info!("{name}: {command}");
                spinners.insert(name.clone(), console::spinner(name));
            }
            Message::Output(output) => print_output(&output, progress),
            Message::Ended { name } => {
                spinners.remove(&name);
            }
            Message::Warning(warning) => tracing::warn!("{warning}"),
            Message::Table(table) => console::print(&table),
            Message::Flush(answer) => {
                let _ = answer.send(());
            }
        }
        progress.fetch_add(1, Relaxed);
    }
}

fn print_output(output: &UnprintedOutput, progress: &AtomicU64) {
    let length = output.length.swap(0, Relaxed);
    let mut start = output.start.fetch_add(length, Relaxed);
    let end = start + length;
    while start < end {
        let mut chunk = match output.log.read(start..end.min(start + CHUNK)) {
            Ok(chunk) if !chunk.is_empty() => chunk,
            // The check has emptied its own log.
            _ => return,
        };
        // The next chunk starts with the line that this one would cut.
        if start + CHUNK < end
            && let Some(line_end) = memchr::memrchr(b'\n', &chunk)
        {
            chunk.truncate(line_end + 1);
        }
        start += chunk.len() as u64;

        let mut text = String::new();
        for line in String::from_utf8_lossy(&chunk).lines() {
            text.extend([&output.prefix, &without_colour(line), "\n"]);
        }
        console::print(&text);
        progress.fetch_add(1, Relaxed);
    }
}
