//! `/agent review`, and the automatic form.

mod again;
mod automatic;
mod faults;
mod own_pull;
mod posting;
mod trust;

use super::*;
use crate::support::github::{LineComment, Review};

const CART: &str = "src/cart.py";
const MEAN: &str = "    return total(items) / len(items)";
const NO_SWITCH_NEEDED: &str = r#"{"conversation": {"start": true, "follow_up": true}}"#;

/// Twenty numbered lines, and then the functions.
fn cart(functions: &str) -> String {
    let rates = (1..=20).map(|number| format!("RATE_{number} = {number}\n"));
    format!("{}{functions}", String::from_iter(rates))
}

const TOTAL: &str = "def total(items):\n    return sum(items)\n";

/// It adds lines 23 and 24, of which `MEAN` is the second.
fn cart_with_mean() -> String {
    cart(&format!("{TOTAL}def mean(items):\n{MEAN}\n"))
}

fn finding(path: &str, line: u64, quote: &str, body: &str) -> Value {
    json!({ "path": path, "line": line, "quote": quote, "severity": "should_fix", "body": body })
}

fn on_the_mean() -> Value {
    finding(CART, 24, MEAN, "An empty cart divides by zero.")
}

fn reviewed(findings: &[Value]) -> Say {
    Say::json(&json!({ "summary": "It adds the mean.", "findings": findings }))
}

impl World {
    /// A stranger's issue 1, and the maintainer's pull request 2, which adds `mean` to the cart.
    fn with_a_pull(files: &[(&str, &str)]) -> Self {
        let old = cart(TOTAL);
        let world =
            World::with_files(&[&[(CONFIG, NO_SWITCH_NEEDED), (CART, &old)], files].concat())
                .with_issue(&[]);
        world.repo.open_pull(MAINTAINER, REPO, "mean");
        world.push(&[(CART, Some(&cart_with_mean()))]);
        world
    }

    /// Pushes to pull request 2.
    fn push(&self, files: &[(&str, Option<&str>)]) -> String {
        let head = self.repo.push(&self.repo.pull(2).head, files);
        self.repo.list_real_files(2);
        head
    }

    fn pushed_by(&self, sender: &str) -> Event {
        self.repo
            .event_about("pull_request", "synchronize", 2, sender)
    }

    fn reviews(&self) -> Vec<Review> {
        let mut reviews = self.repo.pull(2).reviews;
        reviews.retain(|review| review.author == BOT && !review.body.is_empty());
        reviews
    }

    #[track_caller]
    fn last_review(&self) -> String {
        self.reviews().pop().unwrap().body
    }

    fn line_comments(&self) -> Vec<LineComment> {
        self.repo.pull(2).line_comments
    }

    /// The path and the line of each.
    fn anchors(&self) -> Vec<String> {
        let comments = self.line_comments().into_iter();
        comments
            .map(|it| format!("{}:{}", it.path, it.line.unwrap()))
            .collect()
    }
}
