//! A file that is to be ranked.

use super::content::Content;
use super::kinds::Kind;
use super::query::Query;

pub struct File<'a> {
    pub path: &'a str,
    pub text: Text,
    pub(super) kind: Kind,
}

pub enum Text {
    Unread,
    Read(Box<Content>),
    /// It turned out to be binary, minified or generated.
    MadeByAProgram,
}

impl Text {
    pub fn read(query: &Query, text: &str) -> Self {
        match Content::read(query, text) {
            Some(content) => Self::Read(Box::new(content)),
            None => Self::MadeByAProgram,
        }
    }
}

impl<'a> File<'a> {
    pub fn new(path: &'a str) -> Self {
        Self {
            path,
            text: Text::Unread,
            kind: Kind::of(path),
        }
    }

    pub fn content(&self) -> Option<&Content> {
        match &self.text {
            Text::Read(content) => Some(content),
            Text::Unread | Text::MadeByAProgram => None,
        }
    }
}
