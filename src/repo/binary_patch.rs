//! Git's binary form of a change: a delta or the whole file, in a zlib stream, in base 85.
//!
//! A delta builds the new file from pieces of the old one, which it names by their place. So it
//! can carry a secret over without holding it.

use similar::{DiffOp, DiffTag};

use crate::secrets;

const LONGEST_INSERT: usize = 127;
const BYTES_PER_LINE: usize = 52;
const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";

/// The body of a patch, for two texts of under 16 MB by line and the steps between them.
pub fn delta(before: &[&str], after: &[&str], steps: &[DiffOp]) -> String {
    let size_of = |lines: &[&str]| lines.iter().map(|line| line.len()).sum();
    let old = before.concat();
    let mut delta = Delta::new(old.len(), size_of(after));
    let mut position = 0;
    for step in steps {
        let old_size = size_of(&before[step.old_range()]);
        if step.tag() == DiffTag::Equal {
            delta.copy(position, old_size);
        } else {
            for line in &after[step.new_range()] {
                delta.add_line(line, old.as_bytes());
            }
        }
        position += old_size;
    }
    let encoded = encode(&delta.0);
    format!("GIT binary patch\ndelta {}\n{encoded}\n", delta.0.len())
}

/// The body of a patch that gives a file's whole content.
pub fn literal(bytes: &[u8]) -> String {
    let encoded = encode(bytes);
    format!("GIT binary patch\nliteral {}\n{encoded}\n", bytes.len())
}

/// See "Deltified representation" in gitformat-pack(5).
struct Delta(Vec<u8>);

impl Delta {
    fn new(old_size: usize, new_size: usize) -> Self {
        let mut bytes = Vec::new();
        for size in [old_size, new_size] {
            // Seven bits a byte, the lowest first. A byte's top bit says that another follows.
            bytes.extend([0, 7, 14].map(|shift| (size >> shift) as u8 | 0x80));
            bytes.push((size >> 21) as u8);
        }
        Self(bytes)
    }

    fn copy(&mut self, offset: usize, size: usize) {
        // This instruction says that four bytes of offset and three of size follow.
        self.0.push(0xff);
        self.0.extend(&offset.to_le_bytes()[..4]);
        self.0.extend(&size.to_le_bytes()[..3]);
    }

    fn insert(&mut self, bytes: &[u8]) {
        for piece in bytes.chunks(LONGEST_INSERT) {
            self.0.push(piece.len() as u8);
            self.0.extend(piece);
        }
    }

    /// A line with a secret is put together from the old file's bytes, so that only somebody who
    /// has that file can read it.
    fn add_line(&mut self, line: &str, old: &[u8]) {
        if !secrets::holds_secret(line) {
            return self.insert(line.as_bytes());
        }
        for byte in line.bytes() {
            match memchr::memchr(byte, old) {
                Some(offset) => self.copy(offset, 1),
                None => self.insert(&[byte]),
            }
        }
    }
}

/// Each line starts with a letter for its number of bytes. Four bytes make five digits, and unlike
/// other users of base 85, git pads the last four.
fn encode(bytes: &[u8]) -> String {
    let bytes = miniz_oxide::deflate::compress_to_vec_zlib(bytes, 1);
    let letters = &DIGITS[10..62];
    let mut text = String::new();
    for line in bytes.chunks(BYTES_PER_LINE) {
        text.push(letters[line.len() - 1].into());
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            for place in (0..5).rev() {
                let digit = number / 85_u32.pow(place) % 85;
                text.push(DIGITS[digit as usize].into());
            }
        }
        text.push('\n');
    }
    text
}
