//! The model of `demo.sh`: a script of three replies, written for `shop/`. It understands nothing.
//!
//! `scripted_model COMMAND...` runs the command with this as its provider `local`. It uses only
//! the standard library, so that `rustc` alone builds it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, ExitCode};
use std::{env, thread};

const BUG: &str = "total += with_tax(prices[i], tax_percent);\n    return total;";
const FIX: &str = "total += prices[i];\n    return with_tax(total, tax_percent);";
const TEST_PATH: &str = "tests/rounding.c";
const TEST: &str = r#"#include <stdio.h>
#include "cart.h"

int main(void) {
    long prices[] = {99, 99, 99};
    long total = cart_total(prices, 3, 19);
    printf("three items: expected 353, got %ld\n", total);
    return total != 353;
}
"#;
const TITLE: &str = "Round the total once";
const SUMMARY: &str = "`cart_total` rounded the tax on each item, so the errors added up. It now \
    adds the prices first, and rounds once. A new test has the cart from the issue.";

/// The next message, in the format of Chat Completions. For these ASCII texts, `{:?}` writes JSON.
fn reply(request: &str) -> String {
    let replies_so_far = request.matches(r#""role":"assistant""#).count();
    let calls = match replies_so_far {
        0 => vec![call("read_file", r#"{"path": "cart.c"}"#)],
        1 => vec![
            call(
                "write_file",
                &format!(r#"{{"path": {TEST_PATH:?}, "content": {TEST:?}}}"#),
            ),
            call(
                "edit_file",
                &format!(r#"{{"path": "cart.c", "old": {BUG:?}, "new": {FIX:?}}}"#),
            ),
        ],
        _ => return format!(r#"{{"content": {:?}}}"#, answer(request)),
    };
    format!(r#"{{"tool_calls": [{}]}}"#, calls.join(", "))
}

fn call(tool: &str, arguments: &str) -> String {
    format!(r#"{{"function": {{"name": {tool:?}, "arguments": {arguments:?}}}}}"#)
}

fn answer(request: &str) -> String {
    let mut fields = format!(
        r#""title": {TITLE:?}, "comment_markdown": {SUMMARY:?}, "next_state": "READY_TO_CODE",
        "needs_human": false, "labels_add": [], "labels_remove": []"#
    );
    // skflow asks which test shows the fix only if it has a sandbox to run that in.
    if request.contains(r#"\"proof\""#) {
        fields += &format!(
            r#", "proof": {{"command": "sh test.sh {TEST_PATH}", "files": [{TEST_PATH:?}]}}"#
        );
    }
    format!("{{{fields}}}")
}

fn serve(mut stream: &TcpStream) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?;
        if line.is_empty() {
            break;
        }
        if let Some(value) = line.strip_prefix("content-length: ") {
            length = value.parse().map_err(io::Error::other)?;
        }
    }
    let request = io::read_to_string(reader.take(length))?;
    let body = format!(r#"{{"choices": [{{"message": {}}}]}}"#, reply(&request));
    let head = "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close";
    write!(
        stream,
        "{head}\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

fn main() -> io::Result<ExitCode> {
    let mut arguments = env::args_os().skip(1);
    let Some(program) = arguments.next() else {
        return Err(io::Error::other("examples/demo.sh starts this"));
    };
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            // skflow reports a connection that fails.
            let _ = serve(&stream);
        }
    });
    let status = Command::new(program)
        .args(arguments)
        .env("LOCAL_BASE_URL", url)
        .env("LOCAL_MODEL", "scripted")
        .status()?;
    if status.success() {
        Ok(ExitCode::SUCCESS)
    } else {
        Ok(ExitCode::FAILURE)
    }
}
