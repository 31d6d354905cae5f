//! The steps in a ticket's text.

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use crate::config::Document;
use crate::dispatch::bundle::{Bundle, Driver};
use crate::dispatch::order::Step;
use crate::error::invalid;
use crate::markdown;

/// What a ticket asks for.
pub struct Block {
    /// What the steps achieve together. It may be empty.
    pub goal: String,
    /// Checked, and in dependency order.
    pub steps: Vec<Step>,
}

/// Only what shows on the ticket's page counts, so a block inside an HTML comment is none.
pub fn read(ticket: &str) -> Result<Block> {
    let document = Document {
        name: "the ticket's YAML block".into(),
        text: block_with_steps(&markdown::visible(ticket))?.into(),
    };
    let bundle = Bundle::parse(&document)?;
    Ok(Block {
        goal: bundle.goal.trim().to_owned(),
        steps: bundle.steps(&document, Driver::Remote)?,
    })
}

fn block_with_steps(text: &str) -> Result<String> {
    let key = Bundle::KEY;
    let mut blocks = yaml_blocks(text);
    // A lone block is read even without the key, so that a typo in the key gets a hint.
    if blocks.len() > 1 {
        blocks.retain(|block| block.contains(key));
    }
    match blocks.len() {
        0 => Err(invalid!("the ticket has no YAML block with `{key}`")),
        1 => Ok(blocks.remove(0)),
        count => Err(invalid!(
            "the ticket has {count} blocks with `{key}`; keep one"
        )),
    }
}

/// The fenced blocks that are marked as YAML, or not marked at all.
fn yaml_blocks(text: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    let mut open: Option<String> = None;
    for event in markdown::parse(text) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                let language = info
                    .split_whitespace()
                    .next()
                    .unwrap_or("yaml")
                    .to_ascii_lowercase();
                if matches!(&*language, "yaml" | "yml") {
                    open = Some(String::new());
                }
            }
            Event::Text(line) => {
                if let Some(block) = &mut open {
                    block.push_str(&line);
                }
            }
            Event::End(TagEnd::CodeBlock) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}
