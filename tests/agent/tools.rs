//! Reading the repository.

use super::*;

/// What each call gives, when all are made in one round.
fn results(world: &World, calls: &[(&'static str, Value)]) -> Vec<String> {
    world
        .model
        .will([Say::Tools(calls.to_vec()), answer("Seen.", "UNDERSTANDING")]);
    world.ask("/agent").done();
    let results = tool_results(world);
    assert_eq!(results.len(), calls.len(), "{results:#?}");
    results
}

fn read(path: &str) -> (&'static str, Value) {
    ("read_file", json!({ "path": path }))
}

#[test]
fn files_are_listed_searched_and_read() {
    let world = World::with_files(&[
        ("src/cart.py", "a = 1\r\ntotal = 2\r\nb = total\r\n"),
        ("docs/café.md", "Total\n"),
    ])
    .with_issue(&["agent:on"]);
    let calls = [
        ("list_files", json!({ "glob": null })),
        ("list_files", json!({ "glob": "*.{py,rs}" })),
        ("search", json!({ "pattern": "(?i)total$" })),
        ("search", json!({ "pattern": "^b", "glob": "docs/" })),
        (
            "read_file",
            json!({ "path": "./src/cart.py", "start_line": 2, "end_line": 9 }),
        ),
    ];
    let expected = [
        "README.md\ndocs/café.md\nsrc/cart.py\n",
        "src/cart.py\n",
        "docs/café.md:1: Total\nsrc/cart.py:3: b = total\n",
        "No match in 1 files.\n",
        "2\ttotal = 2\n3\tb = total\n",
    ];
    assert_eq!(results(&world, &calls), expected);
}

#[test]
fn a_search_shows_the_lines_around_its_matches_once() {
    let long: String = (1..=40).map(|number| format!("line {number}\n")).collect();
    let world = World::with_files(&[
        (
            "a.py",
            "x = 1\r\nif x:\r\n    y = 2\r\n\r\nb\r\nc\r\nd\r\nx",
        ),
        ("long.txt", &long),
    ])
    .with_issue(&["agent:on"]);
    let calls = [
        ("search", json!({ "pattern": "x", "context": 1 })),
        ("search", json!({ "pattern": "line 20", "context": 999 })),
    ];

    let results = results(&world, &calls);

    assert_eq!(
        results[0],
        "a.py:1: x = 1\na.py:2: if x:\na.py-3-     y = 2\na.py-7- d\na.py:8: x\n"
    );
    let lines: Vec<&str> = results[1].lines().collect();
    assert_eq!(lines.len(), 21);
    assert_eq!(lines[0], "long.txt-10- line 10");
    assert_eq!(lines[10], "long.txt:20: line 20");
}

#[test]
fn an_edit_shows_the_lines_that_it_made() {
    let letters = "a\r\nb\r\nc\r\nd\r\ne\r\nf\r\ng\r\nh\r\ni\r\n";
    let many = "same\n".repeat(5_000);
    let world = World::with_files(&[("letters", letters), ("many", &many)]).planned();
    let edit = |path, old, new| {
        let arguments = json!({ "path": path, "old": old, "new": new, "all": true });
        ("edit_file", arguments)
    };
    let edits = vec![
        edit("letters", "e\n", "E\nEE\n"),
        edit("letters", "i\n", ""),
        edit("many", "same", "other"),
    ];
    world.model.will([Say::Tools(edits), coded("Edited.")]);

    world.ask("/agent code").done();

    let results = tool_results(&world);
    assert_eq!(
        results[..2],
        [
            "Wrote letters (10 lines).\n2\tb\n3\tc\n4\td\n5\tE\n6\tEE\n7\tf\n8\tg\n9\th",
            "Wrote letters (9 lines).\n7\tf\n8\tg\n9\th",
        ]
    );
    assert_eq!(results[2].matches("\n5\tother").count(), 1);
    assert_has(&results[2], &["[… cut: continue with start_line"]);
    assert!(results[2].len() < 3_200);
}

#[cfg(unix)]
#[test]
fn no_tool_returns_a_byte_from_outside_the_default_branchs_tracked_files() {
    let world = World::new().with_issue(&["agent:on"]);
    let outside = world.scratch.path().join("outside.txt");
    std::fs::write(&outside, "PRIVATE").unwrap();
    for (link, target) in [
        ("absolute", outside.to_str().unwrap()),
        ("up", ".."),
        ("loop", "loop"),
        ("inside", "README.md"),
        ("CLAUDE.md", "../outside.txt"),
    ] {
        std::os::unix::fs::symlink(target, world.workspace.join(link)).unwrap();
    }
    world.commit(&[]);
    git(&world.workspace, &["checkout", "-qb", "other"]);
    world.write("branch.txt", "PRIVATE");
    git(&world.workspace, &["add", "."]);
    git(&world.workspace, &["commit", "-qm", "Elsewhere"]);
    ["untracked.txt", "README.md", ".git/notes"]
        .into_iter()
        .for_each(|path| _ = world.write(path, "PRIVATE"));

    let paths = [
        outside.to_str().unwrap(),
        "../outside.txt",
        "absolute",
        "up/outside.txt",
        "loop",
        "untracked.txt",
        "branch.txt",
        ".git/notes",
        "other:branch.txt",
    ];
    let others = [
        read("inside"),
        ("search", json!({ "pattern": "PRIV.TE" })),
        ("list_files", json!({ "glob": "../*" })),
    ];
    let given = results(&world, &[&paths.map(read)[..], &others].concat());

    assert!(
        given[..paths.len()]
            .iter()
            .all(|result| result.starts_with("Error: ")),
        "{given:#?}"
    );
    assert_eq!(
        given[paths.len()..],
        [
            "1\t# Shop\n",
            "No match in 1 files.\n",
            "No tracked file matches."
        ]
    );
    assert_lacks(&world.model.last_prompt(), &["PRIVATE"]);
}

#[test]
fn every_mistake_goes_back_to_the_model_and_every_result_is_bounded() {
    let world = World::with_files(&[
        ("logo.png", "\0PNG"),
        ("src/cart.py", ""),
        ("huge.log", &"line\n".repeat(400_000)),
        ("many.txt", &"hit\n".repeat(500)),
    ]);
    let world = world.with_issue(&["agent:on"]);
    let cases = [
        (
            ("search", json!({ "pattern": "(" })),
            "not a valid regular expression",
        ),
        (
            ("list_files", json!({ "glob": "[" })),
            "the glob is not valid",
        ),
        (read("lib/cart.py"), "did you mean `src/cart.py`"),
        (read("src"), "is a folder"),
        (read("logo.png"), "binary"),
        (read("huge.log"), "larger than 1 MB"),
        (
            ("read_file", json!({ "path": "README.md", "start_line": 5 })),
            "has lines 1 to 1",
        ),
        (("search", json!({ "pattern": "hit" })), "more matches cut"),
        (("read_file", json!("{\"path\": ")), "not a JSON object"),
        (
            ("read_file", json!({ "file": "a" })),
            "unknown field `file`",
        ),
        (
            ("write_file", json!({ "path": "a", "content": "" })),
            "there is no tool `write_file`",
        ),
    ];
    let given = results(&world, &cases.clone().map(|(call, _)| call));
    for (result, (_, expected)) in given.iter().zip(cases) {
        assert_has(result, &[expected]);
        assert!(result.len() < 21_000);
    }
}

#[test]
fn a_model_that_keeps_calling_tools_must_answer_or_is_stopped() {
    let world = World::with_files(&[(CONFIG, r#"{"budget": {"max_tool_calls": 3}}"#)])
        .with_issue(&["agent:on"]);
    let pair = || Say::Tools(vec![read("README.md"); 2]);
    world
        .model
        .will([pair(), pair(), answer("Seen.", "UNDERSTANDING")]);
    world.ask("/agent").done();
    assert_eq!(world.model.requests()[2].json()["tool_choice"], "none");
    assert_has(&tool_results(&world)[1], &["used up"]);

    world.model.always(move |_| pair());
    world.ask("/agent").failed("keeps calling tools");
    assert_eq!(world.model.calls(), 3 + 5);
}

#[test]
fn each_wire_format_replays_the_models_turn_unchanged() {
    for provider in ["codex", "claude", "gemini", "local"] {
        let config = format!(
            r#"{{"providers": {{"{provider}": {{"model": "m", "reasoning_effort": "low"}}}}}}"#
        );
        let world = World::with_files(&[(CONFIG, &config)]).with_issue(&["agent:on"]);
        world.model.will([
            Say::Tools(vec![read("README.md"), read("nothing")]),
            Say::Text("Done.".into()),
            answer("Seen.", "PLANNING"),
        ]);
        let step = world.step(
            &world.repo.comment(1, MAINTAINER, "/agent"),
            &["agent", "--provider", provider],
        );

        let run = step
            .env("LOCAL_BASE_URL", format!("{}/v1", world.model.url()))
            .run()
            .done();

        assert_eq!(
            ["input_tokens", "cached_tokens", "output_tokens"].map(|name| run.output(name)),
            ["300", "120", "30"]
        );
        let mut body = world.model.requests()[2].json();
        shorten(&mut body);
        // It stands for the shared part of the prompt, which names the commit.
        if let Some(key) = body.get_mut("prompt_cache_key") {
            *key = "[fingerprint]".into();
        }
        insta::assert_json_snapshot!(format!("wire_{provider}"), body);
    }
}

/// The prompts have a snapshot of their own.
fn shorten(value: &mut Value) {
    match value {
        Value::String(text) if text.len() > 200 => *text = "[prompt]".into(),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
