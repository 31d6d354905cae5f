//! How full a model's context window is. Sizes come in as the bytes of a request, and are turned
//! into tokens with the help of the provider's last count.

use super::remarks::shortened;
use super::{ToolResult, Usage};

/// A conversation ends here even in a larger window: longer ones cost more and are followed worse.
const LONGEST_CONVERSATION: u64 = 200_000;
/// The percentage of the window at which notes are asked for.
const FULL: u64 = 70;
/// The percentage of the window that tool results may fill. The rest is for the notes.
const FULL_WITH_RESULTS: u64 = 90;
/// The percentage of the window up to which a prompt is filled with excerpts.
const FULL_OPENING: u64 = 50;
/// On the safe side for code, and for scripts other than Latin.
const BYTES_PER_NEW_TOKEN: u64 = 3;
const MOST_BYTES_PER_TOKEN: usize = 4;
/// An image counts as so much text until the provider has counted it: 2,000 tokens, or about a
/// screenshot.
pub(super) const IMAGE_BYTES: usize = 6_000;
const SMALLEST_WINDOW: u64 = 1_024;
/// A tool's result is not cut below so many bytes, so that the model learns whether it worked.
const SHORTEST_RESULT: usize = 500;

pub(super) struct Window {
    /// In tokens. Absent until the configuration, the catalog or a refusal tells.
    size: Option<u64>,
    /// The bytes of the conversation's first request.
    opening: usize,
    counted: Counted,
    /// The bytes by which replies outweigh their counted tokens. Signatures and encrypted reasoning
    /// are long, but take little of the window.
    padding: usize,
}

/// The last request of this conversation that the provider has counted.
#[derive(Default)]
struct Counted {
    bytes: usize,
    tokens: u64,
}

impl Window {
    pub fn new(size: Option<u32>) -> Self {
        Self {
            size: size.map(u64::from),
            opening: 0,
            padding: 0,
            counted: Counted::default(),
        }
    }

    pub fn start_conversation(&mut self, opening: usize) {
        self.opening = opening;
        self.padding = 0;
        self.counted = Counted::default();
    }

    /// A request of `bytes` was answered.
    pub fn note_request(&mut self, bytes: usize, usage: Usage) {
        if !usage.is_estimated {
            self.counted = Counted {
                bytes: self.without_padding(bytes),
                tokens: usage.input,
            };
        }
    }

    /// A reply has added `bytes` to the history.
    pub fn note_reply(&mut self, bytes: usize, usage: Usage) {
        if !usage.is_estimated {
            self.padding += bytes.saturating_sub(usage.output as usize * MOST_BYTES_PER_TOKEN);
        }
    }

    fn without_padding(&self, bytes: usize) -> usize {
        bytes.saturating_sub(self.padding)
    }

    fn tokens(&self, bytes: usize) -> u64 {
        let bytes = self.without_padding(bytes);
        let added = bytes.saturating_sub(self.counted.bytes) as u64;
        let tokens = self.counted.tokens + added / BYTES_PER_NEW_TOKEN;
        // A count may be wrong: some servers leave out what they had cached, or cut off.
        tokens.clamp((bytes / MOST_BYTES_PER_TOKEN) as u64, bytes as u64)
    }

    fn threshold(&self) -> u64 {
        match self.size {
            Some(size) => (size * FULL / 100).min(LONGEST_CONVERSATION),
            None => LONGEST_CONVERSATION,
        }
    }

    /// Whether it is time for a new conversation. It is not if that would be hardly shorter.
    pub fn is_full(&self, bytes: usize) -> bool {
        let gain =
            self.without_padding(bytes).saturating_sub(self.opening) as u64 / BYTES_PER_NEW_TOKEN;
        self.tokens(bytes) > self.threshold() && gain > self.threshold() / 8
    }

    /// Whether a conversation that starts with `bytes` has room enough to work in.
    pub fn takes_opening(&self, bytes: usize) -> bool {
        let tokens = bytes as u64 / BYTES_PER_NEW_TOKEN;
        self.size
            .is_none_or(|size| tokens <= size * FULL_OPENING / 100)
    }

    /// How many bytes can be added to a request that has `bytes`.
    pub fn room(&self, bytes: usize) -> usize {
        let Some(size) = self.size else {
            return usize::MAX;
        };
        let tokens = (size * FULL_WITH_RESULTS / 100).saturating_sub(self.tokens(bytes));
        (tokens * BYTES_PER_NEW_TOKEN) as usize
    }

    /// How many bytes of notes and diff a new conversation may start with.
    pub fn handover_limit(&self, prompt_bytes: usize) -> usize {
        let all = (self.threshold() * BYTES_PER_NEW_TOKEN) as usize;
        (all.saturating_sub(prompt_bytes) / 2).clamp(all / 10, all / 3)
    }

    /// As much of `cap` as fits beside the request, since many servers refuse more.
    pub fn fit_cap(&self, cap: u32, bytes: usize) -> u32 {
        let Some(size) = self.size else {
            return cap;
        };
        let free = size.saturating_sub(self.tokens(bytes) + size / 50);
        // The estimate may be too high, so even a window that seems full leaves a small cap.
        u64::from(cap).min(free.max(size / 16).max(1)) as u32
    }

    /// Takes a size that the server has stated, and tells whether that is news.
    pub fn learn(&mut self, stated: Option<u64>) -> bool {
        let known = self.size.unwrap_or(u64::MAX);
        match stated {
            Some(stated) if (SMALLEST_WINDOW..known).contains(&stated) => {
                self.size = Some(stated);
                true
            }
            _ => false,
        }
    }

    /// Learns from a refusal of `bytes`, together with `cap` tokens of output if those counted.
    pub fn shrink(&mut self, bytes: usize, cap: Option<u32>, stated: Option<u64>) {
        let known = self.size.unwrap_or(u64::MAX);
        let size = match (stated, cap) {
            (Some(stated), _) if stated < known => stated,
            (_, Some(cap)) => self.tokens(bytes) + u64::from(cap) / 2,
            (_, None) => self.tokens(bytes) * 3 / 4,
        };
        // It shrinks by a tenth at least, so that the next request differs, and it never grows.
        self.size = Some(size.min(known / 10 * 9).max(SMALLEST_WINDOW).min(known));
    }
}

/// Cuts the longest results until all fit in `room` bytes, and tells whether any was cut.
pub(super) fn fit_results(results: &mut [ToolResult], mut room: usize) -> bool {
    let count = results.len();
    let mut texts: Vec<&mut String> = results
        .iter_mut()
        .map(|(Ok(text) | Err(text))| text)
        .collect();
    texts.sort_by_key(|text| text.len());
    let mut was_cut = false;
    for (done, text) in texts.into_iter().enumerate() {
        let share = (room / (count - done)).max(SHORTEST_RESULT);
        if text.len() > share {
            *text = shortened(text, share);
            was_cut = true;
        }
        room = room.saturating_sub(text.len());
    }
    was_cut
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        /// A server that counts a token for every three or four bytes never has to refuse.
        #[test]
        fn no_request_with_its_cap_outgrows_a_known_window(
            size in 8_000_u32..400_000,
            bytes_per_token in 3_usize..=4,
            rounds in prop::collection::vec(0_usize..200_000, 1..60),
        ) {
            let opening = 6_000;
            let mut window = Window::new(Some(size));
            window.start_conversation(opening);
            let mut bytes = opening;
            for results in rounds {
                let input = (bytes / bytes_per_token) as u64;
                window.note_request(bytes, Usage { input, ..Usage::default() });
                bytes += results.min(window.room(bytes));
                let asked = bytes / bytes_per_token + window.fit_cap(64_000, bytes) as usize;
                prop_assert!(asked <= size as usize);
                if window.is_full(bytes) {
                    bytes = opening + window.handover_limit(opening);
                    window.start_conversation(bytes);
                    prop_assert!(!window.is_full(bytes) && window.room(bytes) > 0);
                }
            }
        }
    }
}
