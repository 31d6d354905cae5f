//! Standard output and standard error. Everything printed passes here, so nothing prints a secret
//! or commands the runner.

use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use console::Term;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, TermLike};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::prelude::*;

use crate::{env, secrets};

/// Every progress line joins this, so that logs print above them. It draws only on a terminal.
pub static PROGRESS: LazyLock<MultiProgress> = LazyLock::new(|| {
    let progress = MultiProgress::new();
    if !progress.is_hidden() {
        progress.set_draw_target(ProgressDrawTarget::term_like_with_hz(
            Box::new(Closable(Term::buffered_stderr())),
            20,
        ));
    }
    progress
});

/// Why standard output could not be written, the first time that it could not.
static OUTPUT_ERROR: OnceLock<io::Error> = OnceLock::new();

/// A terminal whose errors are dropped, because `suspend` would panic once it is closed.
#[derive(Debug)]
struct Closable(Term);

impl TermLike for Closable {
    fn width(&self) -> u16 {
        self.0.size().1
    }

    fn height(&self) -> u16 {
        self.0.size().0
    }

    fn move_cursor_up(&self, count: usize) -> io::Result<()> {
        self.0.move_cursor_up(count).or(Ok(()))
    }

    fn move_cursor_down(&self, count: usize) -> io::Result<()> {
        self.0.move_cursor_down(count).or(Ok(()))
    }

    fn move_cursor_right(&self, count: usize) -> io::Result<()> {
        self.0.move_cursor_right(count).or(Ok(()))
    }

    fn move_cursor_left(&self, count: usize) -> io::Result<()> {
        self.0.move_cursor_left(count).or(Ok(()))
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.0.write_line(text).or(Ok(()))
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        self.0.write_str(text).or(Ok(()))
    }

    fn clear_line(&self) -> io::Result<()> {
        self.0.clear_line().or(Ok(()))
    }

    fn flush(&self) -> io::Result<()> {
        self.0.flush().or(Ok(()))
    }
}

pub fn start_logging() {
    let level = match env::var("SKFLOW_LOG").map(|level| level.parse()) {
        Some(Ok(level)) => level,
        _ if env::var("RUNNER_DEBUG").is_some() => LevelFilter::DEBUG,
        _ => LevelFilter::INFO,
    };
    // Libraries' debug output holds request headers, so only skflow's own events are shown.
    let own_events = tracing_subscriber::filter::Targets::new().with_target("skflow", level);
    let lines = tracing_subscriber::fmt::layer()
        .without_time()
        .with_target(false)
        .with_writer(|| Log);
    tracing_subscriber::registry()
        .with(lines)
        .with(own_events)
        .init();
}

struct Log;

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = inert(&String::from_utf8_lossy(event));
        PROGRESS.suspend(|| io::stderr().write_all(text.as_bytes()))?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Prints a result, ending in one newline. Pipes and files outside Actions get it unchanged, but
/// for secrets.
pub fn print(text: &str) {
    let interpreted = env::in_actions() || io::stdout().is_terminal();
    let text = if interpreted {
        inert(text).into()
    } else {
        secrets::redact(text)
    };
    print_trusted(text.strip_suffix('\n').unwrap_or(&text));
}

/// Prints a line as it is. Only for skflow's own runner commands.
pub fn print_trusted(line: &str) {
    note_output(PROGRESS.suspend(|| writeln!(io::stdout().lock(), "{line}")));
}

/// Remembers a failed write to standard output. The work goes on, since it may have been paid for.
pub fn note_output(written: io::Result<()>) {
    // A reader that closed the pipe, such as `head`, has what it wanted.
    if let Err(error) = written
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        OUTPUT_ERROR.get_or_init(|| error);
    }
}

/// Fails if anything that was printed did not arrive.
pub fn check_output() -> anyhow::Result<()> {
    match OUTPUT_ERROR.get() {
        Some(error) => anyhow::bail!("cannot write standard output: {error}"),
        None => Ok(()),
    }
}

/// Text that neither a terminal nor the Actions runner will act on, without secrets.
pub fn inert(text: &str) -> String {
    let mut plain = text.replace("\r\n", "\n").replace('\r', "\n");
    plain.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    let mut result = String::with_capacity(plain.len());
    for line in secrets::redact(&plain).split_inclusive('\n') {
        let start = line.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        if start.starts_with("::") {
            result.push_str("| ");
        }
        result.push_str(&line.replace("##[", "## ["));
    }
    result
}

/// A spinner that lasts until it is dropped.
pub fn spinner(message: String) -> ProgressBar {
    if !io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let bar = PROGRESS.add(
        ProgressBar::new_spinner()
            .with_message(inert(&message))
            .with_finish(ProgressFinish::AndClear),
    );
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

#[cfg(test)]
mod tests {
    use super::inert;

    #[test]
    fn runner_commands_are_defused_wherever_the_runner_would_read_them() {
        assert_eq!(
            inert("a\r::error::x\n \t::add-mask::y"),
            "a\n| ::error::x\n|  \t::add-mask::y"
        );
        assert_eq!(
            inert("see ##[error]x and #\u{7}#[group]"),
            "see ## [error]x and ## [group]"
        );
        assert_eq!(inert("std::vec::Vec"), "std::vec::Vec");
    }
}
