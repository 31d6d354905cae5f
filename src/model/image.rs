//! A picture in a prompt.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

#[derive(Clone)]
pub struct Image {
    /// How the prompt's text refers to it.
    pub name: String,
    pub(super) media_type: &'static str,
    pub(super) base64: Arc<str>,
}

impl Image {
    /// Absent unless the first bytes are those of a PNG, JPEG, WebP or GIF. A file's name and its
    /// server often say otherwise, and providers refuse a wrong type.
    pub fn new(name: &str, bytes: &[u8]) -> Option<Self> {
        let media_type = if bytes.starts_with(b"\x89PNG\r\n\x1a\n") {
            "image/png"
        } else if bytes.starts_with(b"\xff\xd8\xff") {
            "image/jpeg"
        } else if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(b"WEBP") {
            "image/webp"
        } else if bytes.starts_with(b"GIF87a") || bytes.starts_with(b"GIF89a") {
            "image/gif"
        } else {
            return None;
        };
        Some(Self {
            name: name.to_owned(),
            media_type,
            base64: BASE64_STANDARD.encode(bytes).into(),
        })
    }

    /// The text that goes before it.
    pub(super) fn caption(&self) -> String {
        format!("The image {}:", self.name)
    }

    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}
