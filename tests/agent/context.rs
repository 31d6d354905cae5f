//! What the model starts from.

mod guides;
mod images;
mod lines;
mod links;
mod thread;

use super::support::server::{Reply, Request, Server};
use super::*;

/// The prompt that a command on issue 1 leads to.
fn prompt_for(world: &World, command: &str) -> String {
    world.model.will([answer("Seen.", "UNDERSTANDING")]);
    world.ask(command).done();
    world.model.last_prompt()
}

#[track_caller]
fn assert_in_order(text: &str, pieces: &[&str]) {
    let mut rest = text;
    for piece in pieces {
        match rest.split_once(piece) {
            Some((_, after)) => rest = after,
            None => panic!("{piece:?} is missing or too early in:\n{text}"),
        }
    }
}

#[track_caller]
fn assert_once(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert_eq!(text.matches(piece).count(), 1, "{piece:?} in:\n{text}");
    }
}

fn read(path: &str) -> Say {
    Say::tool("read_file", json!({ "path": path }))
}

fn read_lines(path: &str, first: usize, last: usize) -> Say {
    let arguments = json!({ "path": path, "start_line": first, "end_line": last });
    Say::tool("read_file", arguments)
}
