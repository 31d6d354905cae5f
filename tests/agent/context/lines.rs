//! The lines of files that a step starts with.

use super::*;

/// Lines such as `alpha_7 = "…"`, of about 40 bytes.
fn source(word: &str, count: usize) -> String {
    let line = |number| format!("{word}_{number} = \"{}\"\n", "x".repeat(24));
    (1..=count).map(line).collect()
}

/// How the prompt starts a line of `source`.
fn line(word: &str, number: usize) -> String {
    format!("\n{number}\t{word}_{number} = ")
}

/// Takes issue 1 to a pull request, with a model that needs all 200 lines of `path` in every step
/// and reads them only if it has not been shown them. Coding is a run of its own.
fn to_a_pull_request(world: &World, path: &'static str, word: &'static str) {
    world.model.always(move |request| {
        let prompt = model::prompt(request);
        if !(1..=200).all(|number| prompt.contains(&line(word, number))) {
            read(path)
        } else if prompt.contains("# Your task: UNDERSTANDING") {
            answer("Understood.", "PLANNING")
        } else if prompt.contains("# Your task: PLANNING") {
            answer("Round once.", "READY_TO_CODE").with("plan", plan())
        } else if prompt.contains("# Your task: CODE") && !prompt.contains("Wrote ") {
            let old = format!("{word}_200 =");
            let arguments = json!({ "path": path, "old": old, "new": "last =" });
            Say::tool("edit_file", arguments)
        } else {
            answer("It holds.", "READY_TO_CODE")
        }
    });
    world.press("cody:enabled").done();
    world.ask("/agent code").done();

    assert_eq!(world.changed_files(), path);
    assert!(world.repo.issue(2).pull.is_some());
    for request in world.model.requests() {
        assert!(model::opening(&request).matches(&line(word, 100)).count() <= 1);
    }
}

#[test]
fn lines_that_one_step_has_read_are_never_read_again() {
    let world = World::with_files(&[("lib/zeta.py", &source("alpha", 200))]).with_issue(&[]);

    to_a_pull_request(&world, "lib/zeta.py", "alpha");

    assert_eq!(world.model.calls(), 6);
    assert_has(&world.thread(), &[r#"["lib/zeta.py",1,200]"#]);
    assert_lacks(&world.thread(), &["alpha_"]);
}

#[test]
fn lines_that_the_ranking_shows_are_never_read() {
    let mut files = vec![("src/totals.py".to_owned(), source("cent", 200))];
    for number in 0..6 {
        files.push((format!("src/items_{number}.py"), source("item", 300)));
    }
    let files: Vec<(&str, &str)> = files.iter().map(|it| (&*it.0, &*it.1)).collect();
    let world = World::with_files(&files).with_issue(&[]);
    for _ in 0..10 {
        world.repo.comment(1, STRANGER, &"Me too. ".repeat(50));
    }

    to_a_pull_request(&world, "src/totals.py", "cent");

    let requests = world.model.requests();
    assert_eq!(requests.len(), 5);
    assert!(
        requests[0].body.len() < 30_000,
        "{}",
        requests[0].body.len()
    );
    let shared = |index: usize| requests[index].json()["input"][0]["content"][0].clone();
    assert!(shared(0) == shared(1) && shared(0) == shared(2));
    assert_has(shared(0)["text"].as_str().unwrap(), &[&line("cent", 200)]);
}

#[test]
fn the_maintainers_words_count_for_the_ranking_but_the_command_does_not() {
    let world = World::with_files(&[
        ("agent/ask.py", "ask = agent\n"),
        ("pay.py", "refund = 1\n"),
    ])
    .with_issue(&["agent:on"]);

    let prompt = prompt_for(&world, "/agent ask where is a refund made?");

    assert_has(&prompt, &["\n1\trefund = 1"]);
    assert_lacks(&prompt, &["ask = agent"]);
}

#[test]
fn coding_starts_with_the_plans_places_and_the_lines_as_they_are_now() {
    let world = World::with_files(&[
        ("a.py", &source("alpha", 400)),
        ("b.py", &source("beta", 20)),
        ("gone.py", &source("gamma", 20)),
        ("pkg/__init__.py", &source("delta", 20)),
    ])
    .with_issue(&["agent:on", "agent:PLANNING"]);
    let plan_text = "Change `a.py:100-110` and a.py:300, as in pkg/__init__.py and `none.py:1`.";
    world.model.will([
        read_lines("a.py", 105, 120),
        read("./b.py"),
        read("gone.py"),
        answer(plan_text, "READY_TO_CODE").with("plan", plan()),
    ]);
    world.ask("/agent").done();
    std::fs::remove_file(world.workspace.join("gone.py")).unwrap();
    world.commit(&[("b.py", &source("newer", 5))]);
    let edit = json!({ "path": "b.py", "old": "newer_1 =", "new": "coded =" });
    world
        .model
        .will([Say::tool("edit_file", edit), coded("Done.")]);

    world.ask("/agent code").done();

    let prompt = model::opening(world.model.requests().last().unwrap());
    let main = git(&world.origin(), &["rev-parse", "main"]);
    assert_once(
        &prompt,
        &[
            &format!("Your tools read commit {main}. It is on the default branch."),
            "## a.py, lines 97-120, 270-330 of 400\n",
            &line("alpha", 107),
            "## b.py, lines 1-5 of 5\n",
            &line("newer", 1),
            &line("delta", 20),
        ],
    );
    assert_lacks(&prompt, &["beta_", "gamma_", &line("alpha", 121)]);

    world.model.will([write("c.py", "c"), coded("More.")]);
    world.follow_up("/agent code: add c.py").done();

    let prompt = model::opening(world.model.requests().last().unwrap());
    let head = git(&world.origin(), &["rev-parse", &format!("{BRANCH}~")]);
    let told = format!("commit {head}. It is the head of {BRANCH}");
    assert_once(&prompt, &[&told, "\n1\tcoded = "]);
    assert_lacks(&prompt, &[&line("newer", 1)]);
}

#[test]
fn during_a_merge_the_lines_are_the_merges() {
    let world = World::new().coded();
    world.commit(&[("a.txt", "theirs\n")]);
    world
        .model
        .will([write("a.txt", "both\n"), coded("Merged.")]);

    world.follow_up("/agent code: resolve a.txt").done();

    let prompt = model::opening(world.model.requests().last().unwrap());
    let told = format!("It is {BRANCH} with its base merged in.");
    assert_once(&prompt, &[&told, "\n1\t<<<<<<< ", "\ttheirs\n"]);
}

/// Issue 1, in which an earlier step has read four files of 17 kB.
fn after_much_reading(config: &str) -> World {
    let names = ["a", "b", "c", "d"];
    let world = World::with_files(&[(CONFIG, config)]).with_issue(&["agent:on"]);
    for name in names {
        world.write(name, source(name, 450));
    }
    world.commit(&[]);
    world.model.will(names.map(read));
    prompt_for(&world, "/agent");
    world
}

#[test]
fn what_is_carried_is_bounded_and_gives_way_to_a_small_window() {
    let world = after_much_reading("{}");
    let prompt = prompt_for(&world, "/agent");
    assert_has(&prompt, &[&line("d", 450), &line("c", 1)]);
    assert_lacks(&prompt, &[&line("b", 1)]);
    assert!(prompt.len() < 45_000, "{}", prompt.len());

    // Whether the server says how large its window is, or does not.
    let stated = "This model's maximum context length is 16384 tokens";
    for message in [stated, "The prompt is too long"] {
        let refusal = Say::error(400, json!({ "message": message }));
        world.model.will([refusal]);
        assert_lacks(&prompt_for(&world, "/agent"), &[&line("d", 1)]);
    }

    let small = r#"{"providers": {"codex": {"context_window": 16384}}}"#;
    world.commit(&[(CONFIG, small)]);
    assert_lacks(&prompt_for(&world, "/agent"), &[&line("d", 1)]);
}

#[test]
fn a_new_conversation_does_not_start_with_lines_that_were_edited_since() {
    let cody = r#"{"providers": {"default": "codex", "fallback_order": ["claude"]}}"#;
    let world = World::with_files(&[(CODY, cody), ("src/cart.py", &source("alpha", 9))]).planned();
    world.model.will([
        write("src/cart.py", "other\n"),
        Say::error(401, json!({ "message": "Invalid key" })),
        coded("Done."),
    ]);

    world.ask("/agent code").done();

    let requests = world.model.requests();
    assert_has(&model::prompt(&requests[1]), &[&line("alpha", 1)]);
    assert_eq!(model::provider(&requests[3]), "claude");
    assert_lacks(&model::prompt(&requests[3]), &[&line("alpha", 1)]);
}
