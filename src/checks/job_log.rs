//! A job's log as GitHub stores it, turned back into what its commands printed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use super::excerpt::excerpt;

/// A longer line is copied in pieces, so that no log can fill the memory.
const PIECE: u64 = 64 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// The runner ends a failed step with such a line, and puts this before any that it takes for an
/// error.
const ERROR_MARK: &[u8] = b"##[error]";
const MARKS: [&[u8]; 4] = [ERROR_MARK, b"##[group]", b"##[endgroup]", b"##[warning]"];

/// At most `room` bytes that say why the job failed.
pub fn cause(mut stored: File, room: usize) -> io::Result<String> {
    stored.rewind()?;
    let mut plain = tempfile::tempfile()?;
    let length = copy_without_marks(BufReader::new(stored), BufWriter::new(&plain))?;
    plain.set_len(length)?;
    excerpt(&mut plain, room)
}

/// Copies the log without the runner's time stamps and marks. Returns the length of the copy up to
/// its last error, because after that a job only cleans up.
fn copy_without_marks(mut stored: impl BufRead, mut plain: impl Write) -> io::Result<u64> {
    let mut length = 0;
    let mut end_of_last_error = None;
    let mut is_line_start = true;
    let mut is_error = false;
    let mut piece = Vec::new();
    while stored.by_ref().take(PIECE).read_until(b'\n', &mut piece)? > 0 {
        let mut text = piece.as_slice();
        if is_line_start {
            text = without_time(text);
            is_error = text.starts_with(ERROR_MARK);
            text = without_mark(text);
        }
        plain.write_all(text)?;
        length += text.len() as u64;
        if is_error {
            end_of_last_error = Some(length);
        }
        is_line_start = piece.ends_with(b"\n");
        piece.clear();
    }
    plain.flush()?;
    Ok(end_of_last_error.unwrap_or(length))
}

fn without_time(line: &[u8]) -> &[u8] {
    /// A `0` stands for any digit.
    const SHAPE: &[u8] = b"0000-00-00T00:00:00.0000000Z ";
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    let fits =
        |(byte, shape): (&u8, &u8)| byte == shape || (*shape == b'0' && byte.is_ascii_digit());
    match line.split_at_checked(SHAPE.len()) {
        Some((start, rest)) if start.iter().zip(SHAPE).all(fits) => rest,
        _ => line,
    }
}

fn without_mark(line: &[u8]) -> &[u8] {
    for mark in MARKS {
        if let Some(rest) = line.strip_prefix(mark) {
            return rest;
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const TIME: &str = "2027-01-02T10:00:00.1234567Z ";

    fn plain(stored: &[u8]) -> Vec<u8> {
        let mut plain = Vec::new();
        let length = copy_without_marks(stored, &mut plain).unwrap();
        plain.truncate(length as usize);
        plain
    }

    #[test]
    fn a_log_loses_its_times_its_marks_and_its_cleaning_up() {
        let lines = [
            "##[group]Run go vet",
            "##[error]a.go:2:23: undefined: taxRate\r",
            "  indented",
            "##[error]Process completed with exit code 1.",
            "Post job cleanup.",
        ];
        let stored: String = lines.map(|line| format!("{TIME}{line}\n")).concat();
        assert_eq!(
            String::from_utf8(plain(format!("\u{feff}{stored}").as_bytes())).unwrap(),
            "Run go vet\na.go:2:23: undefined: taxRate\r\n  indented\n\
             Process completed with exit code 1.\n"
        );
    }

    #[test]
    fn a_mark_within_a_long_line_is_none() {
        let line = "a".repeat(PIECE as usize) + "##[error]b\nThe cause\n";
        assert_eq!(plain(line.as_bytes()), line.as_bytes());
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn whatever_a_command_printed_comes_back(printed: Vec<u8>) {
            let mut stored = Vec::new();
            for line in printed.split_inclusive(|byte| *byte == b'\n') {
                stored.extend([TIME.as_bytes(), line].concat());
            }
            prop_assert_eq!(plain(&stored), printed);
        }
    }
}
