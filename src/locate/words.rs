//! Splitting text into words, and words into the parts that are counted.
//!
//! This is where a ranking spends its time, so it works on bytes. A release is optimised for size,
//! and would not inline the inner steps by itself.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use crate::text::continues_word;

/// A hash that stands for a word or a part of one. It ignores case and underscores, so
/// `max_age`, `maxAge` and `MAX_AGE` have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);

    pub fn of(word: &str) -> Self {
        let mut key = Self::EMPTY;
        for byte in word.bytes() {
            key = key.followed_by(byte);
        }
        key
    }

    #[inline(always)]
    pub fn followed_by(self, byte: u8) -> Self {
        if byte == b'_' {
            return self;
        }
        self.with(byte.to_ascii_lowercase().into())
    }

    /// The key for two terms that follow each other.
    pub fn of_pair(first: u16, second: u16) -> Self {
        Self(0).with(u64::from(first) + 1).with(second.into())
    }

    /// One step of FNV-1a.
    fn with(self, value: u64) -> Self {
        Self((self.0 ^ value).wrapping_mul(0x0100_0000_01b3))
    }
}

/// A map that does not hash its keys a second time.
pub type KeyMap<T> = HashMap<Key, T, BuildHasherDefault<KeyHasher>>;

#[derive(Default)]
pub struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a key is one number");
    }

    fn write_u64(&mut self, key: u64) {
        self.0 = key;
    }

    fn finish(&self) -> u64 {
        // The map looks at the highest bits, which FNV mixes least.
        self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }
}

/// An ASCII identifier, or a run of characters beyond ASCII.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    /// The offset of its first byte.
    pub start: usize,
    pub key: Key,
    /// Whether it is a letter and then only small ones. Most words are, and need no [`split`].
    pub is_plain: bool,
}

pub fn words(text: &str) -> Words<'_> {
    Words { text, position: 0 }
}

pub struct Words<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let bytes = self.text.as_bytes();
        let mut start = self.position;
        while class(*bytes.get(start)?) == Class::Other {
            start += 1;
        }
        let first = bytes[start];
        let mut key = Key::EMPTY.followed_by(first);
        let mut end = start + 1;
        while end < bytes.len() && bytes[end].is_ascii_lowercase() && first.is_ascii() {
            key = key.with(bytes[end].into());
            end += 1;
        }
        let plain_end = end;
        while end < bytes.len() && class(bytes[end]) == class(first) {
            key = key.followed_by(bytes[end]);
            end += 1;
        }
        self.position = end;
        Some(Word {
            text: &self.text[start..end],
            start,
            key,
            is_plain: end == plain_end && first.is_ascii_alphabetic(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Identifier,
    BeyondAscii,
    Other,
}

fn class(byte: u8) -> Class {
    static CLASSES: [Class; 256] = {
        let mut classes = [Class::BeyondAscii; 256];
        let mut byte = 0_u8;
        while byte.is_ascii() {
            classes[byte as usize] = if byte.is_ascii_alphanumeric() || byte == b'_' {
                Class::Identifier
            } else {
                Class::Other
            };
            byte += 1;
        }
        classes
    };
    CLASSES[usize::from(byte)]
}

/// Gives `visit` the parts of a word: `parseHTTPDate_v2` has `parse`, `HTTP`, `Date`, `v` and `2`.
pub fn split(word: &str, mut visit: impl FnMut(&str)) {
    let bytes = word.as_bytes();
    if !bytes.first().is_some_and(u8::is_ascii) {
        return split_beyond_ascii(word, &mut visit);
    }
    let mut start = 0;
    while start < bytes.len() {
        let skip = |mut at: usize, belongs: fn(&u8) -> bool| {
            while at < bytes.len() && belongs(&bytes[at]) {
                at += 1;
            }
            at
        };
        let end = match bytes[start] {
            b'a'..=b'z' => skip(start + 1, u8::is_ascii_lowercase),
            b'0'..=b'9' => skip(start + 1, u8::is_ascii_digit),
            b'A'..=b'Z' => match skip(start + 1, u8::is_ascii_uppercase) {
                end if end == start + 1 => skip(end, u8::is_ascii_lowercase),
                // The last capital starts the next part.
                end if bytes.get(end).is_some_and(u8::is_ascii_lowercase) => end - 1,
                end => end,
            },
            _ => {
                start += 1;
                continue;
            }
        };
        visit(&word[start..end]);
        start = end;
    }
}

/// Scripts such as Chinese mark no end of a word, so there every two characters are a part.
fn split_beyond_ascii(word: &str, visit: &mut dyn FnMut(&str)) {
    for run in word.split(|c: char| !c.is_alphabetic()) {
        if run.is_empty() {
            continue;
        }
        if run.chars().all(continues_word) {
            visit(&run.to_lowercase());
            continue;
        }
        for ((start, _), (last, c)) in run.char_indices().zip(run.char_indices().skip(1)) {
            visit(&run[start..last + c.len_utf8()]);
        }
    }
}
