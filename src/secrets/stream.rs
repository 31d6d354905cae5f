//! Masking a program's output as it comes, in bounded memory.

use std::io::{self, ErrorKind, Read};

use super::known::known;
use super::mask::{Mask, hide};

/// A longer line is passed on in pieces.
const LONGEST_LINE: usize = 64 << 10;

/// Reads `output` to its end, and passes it on in whole lines without secrets. Other bytes stay as
/// they are, even if they are not UTF-8.
pub fn read_masked(
    mut output: impl Read,
    mut pass_on: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let mut pending = Pending::default();
    let mut chunk = vec![0; LONGEST_LINE];
    loop {
        let count = match output.read(&mut chunk) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            count => count?,
        };
        let ready = pending.advance(&known(), &chunk[..count]);
        if !ready.is_empty() {
            pass_on(&ready)?;
        }
        if count == 0 {
            return Ok(());
        }
    }
}

/// What was read but may be the start of a secret.
#[derive(Default)]
struct Pending(Vec<u8>);

impl Pending {
    /// Takes what was read, which is nothing at the end, and gives what may now be passed on.
    fn advance(&mut self, mask: &Mask, read: &[u8]) -> Vec<u8> {
        let earlier = self.0.len();
        self.0.extend_from_slice(read);
        let mut end = match memchr::memrchr2(b'\n', b'\r', read) {
            _ if read.is_empty() => earlier,
            Some(line_end) => earlier + line_end + 1,
            None if self.0.len() < LONGEST_LINE => return Vec::new(),
            None => self.0.len().saturating_sub(mask.longest()),
        };
        let mut places = mask.find(&self.0);
        places.retain(|place| place.start < end);
        if let Some(last) = places.pop_if(|last| last.end > end) {
            // A secret that the cut would split waits for the next round, since more of it may
            // follow. One that fills the whole buffer cannot wait.
            if last.start == 0 && self.0.len() >= LONGEST_LINE {
                end = last.end;
                places.push(last);
            } else {
                end = last.start;
            }
        }
        let ready = hide(&self.0[..end], &places);
        self.0.drain(..end);
        ready
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    const KEY: &str = "planted/key+0123456789abcdefghijklmnopqrstuvwxyz";
    const PEM: &str = "-----BEGIN KEY-----\nplanted0line1\nplanted0line2\n-----END KEY-----";

    fn mask() -> Mask {
        let mut mask = Mask::default();
        mask.add(KEY);
        mask.add(PEM);
        mask
    }

    fn streamed<'a>(mask: &Mask, reads: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut pending = Pending::default();
        let reads = reads.chain([&[][..]]);
        reads.flat_map(|read| pending.advance(mask, read)).collect()
    }

    #[test]
    fn a_secret_is_masked_wherever_a_giant_line_is_cut() {
        let mask = mask();
        for secret in [KEY.to_owned(), BASE64_STANDARD.encode(format!("ab{KEY}c"))] {
            for length in (LONGEST_LINE - 140..LONGEST_LINE).step_by(20) {
                let output = format!("{}{secret} end", ".".repeat(length)).into_bytes();
                let whole = hide(&output, &mask.find(&output));
                assert!(
                    streamed(&mask, output.chunks(LONGEST_LINE)) == whole,
                    "{length}"
                );
            }
        }
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_sizes_of_the_reads_change_nothing(
            parts in prop::collection::vec(
                prop::sample::select(&[KEY, PEM, "planted", "\n", "\r\n", "é", " "][..]),
                0..8,
            ),
            size in 1..40usize,
        ) {
            let mask = mask();
            let output = parts.concat();
            let streamed = streamed(&mask, output.as_bytes().chunks(size));
            prop_assert_eq!(String::from_utf8(streamed).unwrap(), mask.hide_in_text(&output));
        }
    }
}
