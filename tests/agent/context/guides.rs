//! The maintainers' guides.

use super::*;

#[test]
fn guides_bring_what_they_include_and_a_bad_one_costs_only_itself() {
    let world = World::with_files(&[
        (
            "AGENTS.md",
            "Root rule. See @docs/style.md, @blob and @someone.\n\n`@docs/code.md`",
        ),
        ("CLAUDE.md", "@AGENTS.md @untracked.md @../outside.md @docs"),
        (
            ".github/copilot-instructions.md",
            "\u{feff}Copilot rule.\r\n",
        ),
        ("docs/style.md", "Style rule. @deep.md"),
        ("docs/deep.md", "Deep rule. @style.md\n\nA stray \0"),
        ("docs/code.md", "UNWANTED"),
        ("CONTRIBUTING.md", "UNWANTED"),
        ("blob", "UNWANTED\0"),
    ]);
    // The ranking finds guides for these words, and must not show them again.
    let title = "Root rule, style rule";
    world.repo.open_issue(title, "", &["agent:on"]);
    world.write("untracked.md", "UNWANTED");
    world.write("../outside.md", "UNWANTED");
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    let run = world.ask("/agent").done();

    let prompt = world.model.last_prompt();
    assert_once(
        &prompt,
        &[
            "Root rule.",
            "guide, .github/copilot-instructions.md\n```\nCopilot rule.\n```",
            "guide, docs/style.md\n```\nStyle rule.",
            "Deep rule.",
            "contributors are in CONTRIBUTING.md",
        ],
    );
    assert_lacks(&prompt, &["UNWANTED"]);
    assert_has(&run.stderr, &["will not see blob"]);
}

#[test]
fn a_guide_that_is_not_utf_8_is_still_given_and_the_log_says_what_to_do() {
    let world = switched_on();
    world.write("AGENTS.md", b"Caf\xe9 rule.");
    world.commit(&[]);
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    let run = world.ask("/agent").done();

    assert_has(&world.model.last_prompt(), &["Caf\u{fffd} rule."]);
    assert_has(&run.stderr, &["letters of AGENTS.md; save it as UTF-8"]);
}

#[test]
fn a_folders_guide_comes_once_with_its_first_file() {
    let world = World::with_files(&[
        ("web/AGENTS.md", "Web rule. @notes.md"),
        ("web/notes.md", "Included rule."),
        ("web/ui/AGENTS.md", "UI rule."),
        ("web/ui/a.js", "a"),
        ("web/b.js", "b"),
        ("api/AGENTS.md", "API rule."),
    ])
    .with_issue(&["agent:on"]);
    let rules = ["Web rule.", "Included rule.", "UI rule."];
    let both = ["web/ui/a.js", "web/b.js"].map(|path| ("read_file", json!({ "path": path })));
    world.model.will([Say::Tools(both.to_vec())]);

    let prompt = prompt_for(&world, "/agent");

    assert_lacks(&model::prompt(&world.model.requests()[0]), &rules);
    assert_once(&prompt, &rules);
    assert_lacks(&prompt, &["API rule."]);
    assert_has(&tool_results(&world)[0], &rules);

    // The next step starts with those files, and so with their guides.
    world.model.will([read("web/b.js")]);
    assert_once(&prompt_for(&world, "/agent"), &rules);
    assert_eq!(tool_results(&world), ["1\tb\n"]);
}

#[test]
fn a_new_conversation_gets_a_folders_guide_again() {
    let world = World::with_files(&[("web/AGENTS.md", "Web rule."), ("web/a.js", "a")])
        .with_issue(&["agent:on"]);
    let too_long = Say::error(400, json!({ "message": "The prompt is too long" }));
    world
        .model
        .will([read("web/a.js"), too_long, read("web/a.js")]);

    let prompt = prompt_for(&world, "/agent");

    assert_once(&prompt, &["The work so far", "Web rule."]);
}

#[test]
fn a_branch_cannot_change_the_guides_and_the_model_cannot_change_a_folders() {
    let world = World::with_files(&[
        ("AGENTS.md", "@style.md"),
        ("style.md", "Root rule."),
        ("web/AGENTS.md", "Web rule."),
        ("web/a.js", "a"),
    ])
    .coded();
    git(&world.workspace, &["pull", "-q", "github", BRANCH]);
    for path in ["AGENTS.md", "style.md", "web/AGENTS.md"] {
        world.write(path, format!("Branch's {path}"));
    }
    git(&world.workspace, &["commit", "-qam", "Change the guides"]);
    let target = format!("HEAD:{BRANCH}");
    git(&world.workspace, &["push", "-q", "github", &target]);
    let write = |path| ("write_file", json!({ "path": path, "content": "New" }));
    let calls = vec![
        ("read_file", json!({ "path": "web/a.js" })),
        write("web/AGENTS.md"),
        write("api/AGENTS.md"),
        write("style.md"),
    ];
    world.model.will([Say::Tools(calls), coded("Done.")]);

    world.follow_up("/agent code: tidy up").done();

    let results = tool_results(&world);
    let opening = model::opening(world.model.requests().last().unwrap());
    assert_has(&opening, &["guide, style.md\n```\nRoot rule."]);
    assert_has(&results[0], &["guide, web/AGENTS.md\n```\nWeb rule."]);
    assert_has(&results[1], &["is protected"]);
    assert_has(&results[2], &["is protected"]);
    assert_has(&results[3], &["Wrote style.md"]);
}
