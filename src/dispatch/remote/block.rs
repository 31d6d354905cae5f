//! The steps in a ticket's text.

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};

use crate::config::Document;
use crate::dispatch::bundle::{Bundle, Place};
use crate::dispatch::order::Step;
use crate::error::invalid;
use crate::markdown;

/// The goal of the whole, and the checked steps. Only what shows on the page counts.
pub fn read(ticket: &str) -> Result<(String, Vec<Step>)> {
    let blocks = yaml_blocks(&markdown::visible(ticket));
    let with_steps: Vec<&String> = blocks
        .iter()
        .filter(|block| block.contains(Bundle::KEY))
        .collect();
    let block = match (&with_steps[..], &blocks[..]) {
        // A lone block is read even without the key, so that a slip in the key is named.
        (&[block], _) | ([], [block]) => block,
        ([], _) => {
            return Err(invalid!(
                "the ticket has no YAML block with `{}`",
                Bundle::KEY
            ));
        }
        _ => {
            return Err(invalid!(
                "the ticket has {} blocks with `{}`; keep one",
                with_steps.len(),
                Bundle::KEY
            ));
        }
    };
    let document = Document {
        name: "the ticket's YAML block".into(),
        text: block.clone().into(),
    };
    let bundle = Bundle::parse(&document)?;
    Ok((
        bundle.goal.trim().to_owned(),
        bundle.steps(&document, Place::Repo)?,
    ))
}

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
