//! The cases of `agent` on an issue.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::case::Case;
use crate::inputs::{CONFIG, path, project, prose, python_project, words};
use crate::support::server::Reply;
use crate::support::*;

const TITLE: &str = "Totals are off";

pub fn open_issue(world: &World, labels: &[&str], comments: usize) -> u64 {
    let number = world.repo.open_issue(TITLE, &words(2, 200), labels);
    let mut state = world.github.state();
    for seed in 0..comments {
        state.add_comment(REPO, number, STRANGER, &words(seed, 60));
    }
    number
}

/// The job that a maintainer's comment starts.
pub fn on_comment(world: &World, number: u64, comment: &str) -> Skflow {
    world.step(&world.repo.comment(number, MAINTAINER, comment), &["agent"])
}

fn on_usual_issue(world: &World, comment: &str) -> Skflow {
    on_comment(world, open_issue(world, &["agent:on"], 10), comment)
}

pub fn turn(comments: usize) -> Case {
    let case = Case::agent(project(200), TITLE, move |world| {
        on_comment(world, open_issue(world, &["agent:on"], comments), "/agent")
    });
    Case {
        yardstick: &["node", "-e", ""],
        ..case
    }
}

/// The fakes speak plain HTTP. A proxy that is then bypassed makes skflow load its root
/// certificates, as HTTPS does.
pub fn with_tls() -> Case {
    Case::agent(project(200), TITLE, |world| {
        on_usual_issue(world, "/agent")
            .env("HTTP_PROXY", world.github.url())
            .env("NO_PROXY", "127.0.0.1")
    })
}

pub fn three_states() -> Case {
    Case::agent(project(200), TITLE, |world| {
        on_comment(world, open_issue(world, &["cody:enabled"], 10), "/agent")
    })
}

pub fn question() -> Case {
    Case::agent(project(200), "is it rounded", |world| {
        on_usual_issue(world, "/agent ask: where is it rounded?")
    })
}

pub fn no_trigger() -> Case {
    Case::new(project(200), &[], |world| {
        on_usual_issue(world, "See docs/agent").without_checkout()
    })
}

pub fn without_checkout(megabytes: usize) -> Case {
    let world = python_project(megabytes * 50, 20_000);
    world.commit(&[(CONFIG, "{}")]);
    world.model.always(|_| answer("Seen.", "READY_TO_CODE"));
    Case::agent(world, "best at lines", |world| {
        let labels = ["agent:on"];
        let number = world.repo.open_issue(&prose(1, 8), &prose(2, 200), &labels);
        on_comment(world, number, "/agent").without_checkout()
    })
}

pub fn beside_assets(megabytes: usize) -> Case {
    let world = project(200);
    let mut noise = vec![0; 1_000_000];
    fastrand::Rng::with_seed(1).fill(&mut noise);
    for number in 0..megabytes {
        noise[..size_of::<usize>()].copy_from_slice(&number.to_le_bytes());
        world.write(&format!("assets/{number}.bin"), &noise);
    }
    // Without deltas and compression, git would send each of them at its full size.
    world.write(".gitattributes", "*.bin -delta\n");
    git(&world.workspace, &["config", "core.compression", "0"]);
    world.commit(&[]);
    Case::agent(world, TITLE, |world| {
        on_usual_issue(world, "/agent").without_checkout()
    })
}

/// An issue that shows so many screenshots of 500 kB, and links as many other issues.
pub fn with_attachments(count: usize) -> Case {
    let world = project(200);
    let mut image = b"\x89PNG\r\n\x1a\n".to_vec();
    image.resize(500_000, b'.');
    let mut body = words(2, 200);
    for number in 0..count {
        let id = format!("0f8fad5b-d9cb-469f-a165-{number:012}");
        let reply = Reply::bytes(200, image.clone()).header("content-type", "image/png");
        world.github.serve(&format!("/1/2-{id}.png"), reply);
        let url = format!("{}/user-attachments/assets/{id}", world.github.url());
        body += &format!("\n\n![]({url}) #{}", open_issue(&world, &[], 0));
    }
    Case::agent(world, "data:image/png", move |world| {
        let number = world.repo.open_issue(TITLE, &body, &["agent:on"]);
        on_comment(world, number, "/agent")
    })
}

pub fn search(files: usize) -> Case {
    let world = project(files);
    world.commit(&[("zebra.py", "def needle_fn(): pass\n")]);
    let case = Case::agent(world, "needle_fn", |world| {
        let search = Say::tool("search", json!({ "pattern": "needle_[a-z]+" }));
        world.model.will([search]);
        on_usual_issue(world, "/agent")
    });
    Case {
        yardstick: &["git", "grep", "-nE", "needle_[a-z]+", "HEAD"],
        ..case
    }
}

/// One round of calls that edits the first so many files of a [`project`].
pub fn edits(files: usize) -> Say {
    let edit = |number| {
        let edit = json!({ "path": path(number), "old": "cart", "new": "basket", "all": true });
        ("edit_file", edit)
    };
    Say::Tools((0..files).map(edit).collect())
}

pub fn coding(files: usize) -> Case {
    Case::agent(project(200), "basket", move |world| {
        world.model.will([edits(files)]);
        on_usual_issue(world, "/agent code")
    })
}

/// The model edits a file and runs a command, and then skflow runs one check.
pub fn coding_in_sandbox(files: usize) -> Case {
    let world = project(files);
    world.commit(&[(CONFIG, r#"{"sandbox": {"checks": ["Tests: true"]}}"#)]);
    Case::agent(world, "ran-42", |world| {
        let run = Say::tool("run", json!({ "command": "echo ran-$((6 * 7))" }));
        world.model.will([edits(1), run]);
        on_usual_issue(world, "/agent code")
    })
}

/// One call a round. The first writes a file and the others read one, over several conversations.
pub fn long_turn(calls: usize) -> Case {
    let world = project(200);
    world.commit(&[("long.txt", &words(4, 4_000))]);
    Case::agent(world, "long.txt", move |world| {
        let made = AtomicUsize::new(0);
        world.model.always(move |request| {
            if made.load(Ordering::Relaxed) == calls {
                answer("Added.", "READY_TO_CODE")
            } else if model::has_tools_off(request) {
                Say::Text(words(5, 300))
            } else if made.fetch_add(1, Ordering::Relaxed) == 0 {
                write("new.txt", &words(6, 300))
            } else {
                Say::tool("read_file", json!({ "path": "long.txt" }))
            }
        });
        on_usual_issue(world, "/agent code")
    })
}

pub fn write(path: &str, content: &str) -> Say {
    Say::tool("write_file", json!({ "path": path, "content": content }))
}
