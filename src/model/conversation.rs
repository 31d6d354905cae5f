//! The history of one conversation. It can only grow: providers sign the model's reasoning
//! together with all that came before it, and their caches match from the start.

use bytes::Bytes;
use serde_json::Value;

use super::ToolResult;
use super::window::IMAGE_BYTES;
use super::wire::{Frame, Opening, ToolCall, Wire};

#[derive(Default)]
pub(super) struct Conversation {
    /// The items as JSON, with commas between them. Each is written once, so each request repeats
    /// the last one byte for byte.
    history: String,
    image_count: usize,
    /// How much of `history` is their base64.
    encoded_bytes: usize,
    has_replies: bool,
    ends_with_reply: bool,
}

impl Conversation {
    pub fn new(wire: &dyn Wire, opening: &Opening<'_>) -> Self {
        let mut conversation = Self {
            image_count: opening.images.len(),
            encoded_bytes: opening.images.iter().map(|it| it.base64.len()).sum(),
            ..Self::default()
        };
        conversation.push(&wire.opening(opening));
        conversation
    }

    /// Its size as text. An image's tokens have nothing to do with the length of its base64.
    pub fn bytes(&self) -> usize {
        self.history.len() - self.encoded_bytes + self.image_count * IMAGE_BYTES
    }

    pub fn has_images(&self) -> bool {
        self.image_count > 0
    }

    pub fn has_replies(&self) -> bool {
        self.has_replies
    }

    pub fn add_reply(&mut self, items: &[Value]) {
        self.push(items);
        self.has_replies = true;
        self.ends_with_reply = true;
    }

    pub fn add_results(&mut self, wire: &dyn Wire, results: &[(ToolCall, ToolResult)]) {
        self.push(&wire.results(results));
        self.ends_with_reply = false;
    }

    /// Adds skflow's own words.
    pub fn add_remark(&mut self, wire: &dyn Wire, text: &str) {
        self.push(&wire.remark(text, self.ends_with_reply));
        self.ends_with_reply = false;
    }

    fn push(&mut self, items: &[Value]) {
        for item in items {
            if !self.history.is_empty() {
                self.history.push(',');
            }
            self.history.push_str(&item.to_string());
        }
    }

    /// A request's body: one object with the fields of `frame` around the history.
    pub fn body(&self, frame: &Frame) -> Bytes {
        let before = frame.before.to_string();
        let after = frame.after.to_string();
        let pieces = [
            before.strip_suffix('}').expect("it is an object"),
            if before == "{}" { "\"" } else { ",\"" },
            frame.history_key,
            "\":[",
            &self.history,
            "],",
            after.strip_prefix('{').expect("it is an object"),
        ];
        pieces.concat().into()
    }
}
