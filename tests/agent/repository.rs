//! Which commit and which settings a run reads, and what happens when git fails.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use super::coding::BRANCH;
use super::*;

const PROTECTS_DEPLOY: &str = r#"{"pull_request": {"protected_paths": ["deploy/"]}}"#;

fn step(world: &World, comment: &str) -> Skflow {
    world.step(&world.repo.comment(1, MAINTAINER, comment), &["agent"])
}

/// `skflow agent --issue acme/shop#1` on a terminal, with a token.
fn by_hand(world: &World, comment: &str) -> Skflow {
    let issue = ["--issue", "acme/shop#1", "--comment", comment];
    let command = world.skflow(&[&["agent", "--dry-run"], &issue[..]].concat());
    command.with_keys().with_token()
}

/// A repository with a guide, settings and code of its own.
fn other_project(world: &World) -> PathBuf {
    let folder = world.scratch.path().join("other");
    std::fs::create_dir_all(folder.join(".github/ai")).unwrap();
    for (path, content) in [(CODY, "{}"), ("AGENTS.md", "Foreign"), ("foreign.py", "")] {
        std::fs::write(folder.join(path), content).unwrap();
    }
    git(&folder, &["init", "--template=", "-b", "main"]);
    git(&folder, &["add", "."]);
    git(&folder, &["commit", "-m", "Start"]);
    folder
}

fn shop() -> World {
    World::with_files(&[(CODY, PROTECTS_DEPLOY), ("AGENTS.md", "Shop's own")]).planned()
}

#[track_caller]
fn assert_shops_rules_apply(world: &World, command: Skflow) {
    let finished = answer("Changed.", "READY_TO_CODE");
    world.model.will([write("deploy/a", "x"), finished]);
    command.run().done();
    assert_has(&tool_results(world)[0], &["is protected"]);
    let prompt = world.model.last_prompt();
    assert_has(&prompt, &["Shop's own"]);
    assert_lacks(&prompt, &["Foreign", "foreign.py"]);
}

#[test]
fn typed_in_another_project_an_issue_gets_its_own_repositorys_settings() {
    let world = shop();
    let other = other_project(&world);
    let command = by_hand(&world, "/agent code").in_folder(&other);
    assert_shops_rules_apply(&world, command.clone());

    let url = "git@github.com:acme/workshop.git";
    git(&other, &["remote", "add", "origin", url]);
    assert_shops_rules_apply(&world, command.clone());

    // In that project's own job, the runner announces that project's commit.
    let in_its_job = command
        .clone()
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_REPOSITORY", "acme/workshop")
        .env("GITHUB_REF", "refs/heads/main")
        .env("GITHUB_SHA", git(&other, &["rev-parse", "HEAD"]))
        .env("GITHUB_WORKSPACE", &other);
    assert_shops_rules_apply(&world, in_its_job);

    world.github.fail_git_when(|_| true, 1, Fault::Status(404));
    command.run().failed("cannot fetch from");
}

#[test]
fn without_a_token_another_projects_files_are_not_used_either() {
    let world = switched_on();
    let other = other_project(&world);
    let url = "https://github.com/acme/workshop";
    git(&other, &["remote", "add", "origin", url]);
    let event = world.repo.comment(1, MAINTAINER, "/agent");
    let file = world.scratch.path().join("event.json");
    std::fs::write(&file, event.payload.to_string()).unwrap();
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    let replay = world.skflow(&["agent", "--dry-run", "--event", file.to_str().unwrap()]);
    let run = replay.with_keys().in_folder(other).run().done();

    assert_has(&run.stderr, &["no clone of acme/shop"]);
    assert_lacks(&world.model.last_prompt(), &["Foreign", "foreign.py"]);
}

#[test]
fn a_clone_supplies_its_working_copy_unless_that_is_sparse() {
    let world = shop();
    world.write("AGENTS.md", "Shop's own, not pushed yet");
    assert_shops_rules_apply(&world, by_hand(&world, "/agent code"));
    assert_has(&world.model.last_prompt(), &["not pushed yet"]);
    assert_eq!(world.github.git_requests(), 0);

    git(&world.workspace, &["checkout", "."]);
    git(&world.workspace, &["sparse-checkout", "set", "src"]);
    assert!(!world.workspace.join(CODY).exists());
    assert_shops_rules_apply(&world, by_hand(&world, "/agent code"));
}

#[test]
fn an_old_clone_in_the_workspace_supplies_no_settings() {
    let world = World::with_files(&[("AGENTS.md", "Old guide")]).with_issue(&["agent:on"]);
    let origin = world.origin();
    let clone = ["clone", origin.to_str().unwrap(), "stale"];
    git(world.scratch.path(), &clone);
    world.commit(&[("AGENTS.md", "New guide")]);
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    step(&world, "/agent")
        .env("GITHUB_REF", "refs/pull/2/merge")
        .env("GITHUB_WORKSPACE", world.scratch.path().join("stale"))
        .run()
        .done();

    assert_has(&world.model.last_prompt(), &["New guide"]);
}

#[test]
fn other_tools_files_stop_neither_planning_nor_coding() {
    let world = World::with_files(&[
        ("recipes/pancakes.yaml", "name: Pancakes\nserves: 4\n"),
        ("config/workflow.yaml", "- build\n- test\n"),
    ])
    .planned();
    let finished = answer("Changed.", "READY_TO_CODE");
    world.model.will([write("a.txt", "x"), finished]);
    world.ask("/agent code").done();
    let committed = git(&world.origin(), &["show", &format!("{BRANCH}:a.txt")]);
    assert_eq!(committed, "x");
}

#[test]
fn one_guide_that_is_not_utf8_hides_neither() {
    let world = World::new();
    world.write("AGENTS.md", b"Name the caf\xe9");
    world.commit(&[("CLAUDE.md", "Round once")]);
    let world = world.with_issue(&["agent:on"]);
    world.model.will([answer("Seen.", "UNDERSTANDING")]);
    world.ask("/agent").done();
    assert_has(&world.model.last_prompt(), &["Name the caf", "Round once"]);
}

#[test]
fn a_git_server_that_goes_away_ends_the_turn() {
    for call in [
        Say::tool("read_file", json!({ "path": "logo.png" })),
        Say::tool("search", json!({ "pattern": "Shop" })),
    ] {
        // No ranking fetches an image.
        let world = World::with_files(&[("logo.png", "Shop")]);
        let world = world.with_issue(&["agent:on", "agent:PLANNING"]);
        let is_gone = Arc::new(AtomicBool::new(false));
        let has_gone = is_gone.clone();
        let applies = move |_: &_| has_gone.load(Ordering::SeqCst);
        let fault = Fault::Status(404);
        world.github.fail_git_when(applies, usize::MAX, fault);
        world.model.always(move |_| {
            is_gone.store(true, Ordering::SeqCst);
            call.clone()
        });

        let command = step(&world, "/agent").without_checkout();
        command.run().failed("cannot fetch from");

        assert_eq!(world.model.calls(), 1);
        assert_has(&world.thread(), &["cannot fetch from"]);
        command.assert_no_temporary_folder();
    }
}

#[test]
fn a_cut_connection_and_a_server_error_are_retried() {
    let world = switched_on();
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    let broken_off = |body: &str| {
        let kind = "application/x-git-upload-pack-result";
        Fault::Reply(server::Reply::bytes(200, body).header("content-type", kind))
    };
    for (part, fault) in [
        ("info/refs", Fault::Cut),
        ("info/refs", Fault::Status(503)),
        ("command=ls-refs", Fault::Status(502)),
        ("command=fetch", Fault::Status(500)),
        ("command=fetch", broken_off("000dpackfile\n0100\u{1}PACK")),
    ] {
        let applies = move |request: &server::Request| {
            request.path.contains(part) || request.text().contains(part)
        };
        world.github.fail_git_when(applies, 1, fault);
        let command = step(&world, "/agent").env("GITHUB_REF", "refs/pull/2/merge");
        assert_has(&command.run().done().stderr, &["trying again"]);
    }
}

#[cfg(unix)]
#[test]
fn a_cancel_ends_the_agent_and_its_fetch() {
    let world = switched_on();
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.local_addr().unwrap());
    let command = step(&world, "/agent").env("GITHUB_SERVER_URL", url);
    let said = command.without_checkout().cancel_while_waiting_for(&server);
    assert_has(&said, &["SIGTERM"]);
}

#[test]
fn either_hash_works_without_a_checkout_under_the_defaults_of_git_3() {
    let settings = "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n\
        [safe]\nbareRepository = explicit\n";
    for hash in ["sha1", "sha256"] {
        let files = [("old.txt", "x"), ("AGENTS.md", "Shop's own")];
        let world = World::with_hash(hash, &files).planned();
        std::fs::write(world.scratch.path().join(".gitconfig"), settings).unwrap();
        world.model.will([
            Say::Tools(vec![
                ("delete_file", json!({ "path": "old.txt" })),
                ("move_file", json!({ "path": "README.md", "to": "a.md" })),
                ("search", json!({ "pattern": "# Shop" })),
            ]),
            answer("Changed.", "READY_TO_CODE"),
        ]);
        // No commit is announced for a pull request, so the branch is fetched by its name.
        let command = step(&world, "/agent code").env("GITHUB_REF", "refs/pull/2/merge");
        command.without_checkout().run().done();
        assert_eq!(tool_results(&world)[2], "a.md:1: # Shop\n");
        let files = git(&world.origin(), &["ls-tree", "--name-only", BRANCH]);
        assert_eq!(files, "AGENTS.md\na.md");

        world.model.will([answer("Seen.", "READY_TO_CODE")]);
        step(&world, "/agent").without_checkout().run().done();
        assert_has(&world.model.last_prompt(), &["Shop's own"]);
    }
}

#[cfg(unix)]
#[test]
fn a_git_that_is_too_old_is_named_as_the_cause() {
    use std::os::unix::fs::PermissionsExt;
    let world = switched_on();
    let script = "#!/bin/sh\n[ \"$3\" = --version ] && echo 'git version 2.30.2'\n";
    let program = world.write("bin/git", script);
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    let command = step(&world, "/agent").env("PATH", world.workspace.join("bin"));
    command
        .run()
        .failed("needs git 2.31 or newer, and this is 2.30.2");
}

#[test]
fn json_with_too_many_values_for_its_size_is_refused() {
    let phrases = vec!["\"a\""; 100_000].join(",");
    let config = format!(r#"{{"trigger_phrases": [{phrases}]}}"#);
    let world = World::with_files(&[(CONFIG, &config)]).with_issue(&["agent:on"]);
    world
        .ask("/agent")
        .invalid("100,001 values are more than the limit of 52,500");
}

const REFUND: &str = "def refund(order):\n    return order.total\n";

/// With settings that are not the default, source, and an image that no ranking reads.
fn with_source(config: &str) -> World {
    let world = World::with_files(&[
        (CONFIG, config),
        ("shop/pay.py", REFUND),
        ("logo.png", "refund"),
    ]);
    world.repo.open_issue("Refunds fail", "", &["agent:on"]);
    world.model.always(|_| answer("Seen.", "UNDERSTANDING"));
    world
}

/// The requests to the git server from now on. Git compresses none that is as short as these.
fn watch_git(world: &World) -> Arc<Mutex<Vec<String>>> {
    let bodies = Arc::new(Mutex::new(Vec::new()));
    let seen = bodies.clone();
    let note = move |request: &server::Request| {
        seen.lock().unwrap().push(request.text().to_string());
        false
    };
    world.github.fail_git_when(note, 1, Fault::Cut);
    bodies
}

fn want(world: &World, path: &str) -> String {
    let blob = git(&world.workspace, &["rev-parse", &format!("HEAD:{path}")]);
    format!("want {blob}")
}

#[test]
fn without_a_checkout_the_source_comes_in_one_request_whatever_the_phrase() {
    for (config, comment) in [
        (r#"{"conversation": {"notify": true}}"#, "/agent"),
        (r#"{"trigger_phrases": ["@bot"]}"#, "@bot"),
    ] {
        let world = with_source(config);
        let asked = watch_git(&world);
        let find = Say::tool("find_code", json!({ "query": "the order's total" }));
        world.model.will([find]);
        step(&world, comment).without_checkout().run().done();

        assert_has(&tool_results(&world)[0], &["shop/pay.py (2 lines"]);
        let asked = asked.lock().unwrap().concat();
        // The trees, the source, and the settings unless they have come with the source by then.
        assert!(asked.matches("command=fetch").count() <= 3, "{asked}");
        assert_eq!(asked.matches(&want(&world, "shop/pay.py")).count(), 1);
        assert_lacks(&asked, &[&want(&world, "logo.png")]);
        let requests = world.github.requests();
        let permissions = requests
            .iter()
            .filter(|it| it.path.ends_with("/permission"));
        assert_eq!(permissions.count(), 1);
    }
}

#[test]
fn the_issue_is_read_before_the_settings_are_fetched() {
    let world = with_source(r#"{"conversation": {"notify": true}}"#);
    let settings = want(&world, CONFIG);
    let is_for_settings = move |request: &server::Request| request.text().contains(&settings);
    world
        .github
        .fail_git_when(is_for_settings, usize::MAX, Fault::Status(404));

    let command = step(&world, "/agent").without_checkout();
    command.run().failed("cannot fetch from");

    let requests = world.github.requests();
    assert!(
        requests
            .iter()
            .any(|it| it.path.ends_with("/issues/1/comments"))
    );
    assert!(world.github.writes().is_empty());
    command.assert_no_temporary_folder();
}

#[test]
fn a_remark_and_a_strangers_command_fetch_no_source() {
    let world = with_source("{}");
    let asked = watch_git(&world);
    let remark = step(&world, "Thanks").without_checkout();
    remark.run().skipped("no trigger phrase");
    assert!(world.github.requests().is_empty());

    let command = world.repo.comment(1, STRANGER, "/agent");
    let command = world.step(&command, &["agent"]).without_checkout();
    command.run().done_or_skipped();
    assert_eq!(world.model.calls(), 0);
    let asked = asked.lock().unwrap().concat();
    assert_lacks(&asked, &[&want(&world, "shop/pay.py")]);
}

#[test]
fn an_event_that_the_settings_skip_does_not_wait_for_the_source() {
    let world = with_source(r#"{"trigger_phrases": ["@bot"]}"#);
    let source = want(&world, "shop/pay.py");
    let is_for_source = move |request: &server::Request| request.text().contains(&source);
    world
        .github
        .fail_git_when(is_for_source, usize::MAX, Fault::Hang);
    let command = step(&world, "/agent").without_checkout();
    command.run().skipped("no trigger phrase");
    command.assert_no_temporary_folder();
}

#[test]
fn find_code_sees_the_models_edits() {
    let world = World::with_files(&[("shop/pay.py", REFUND), ("shop/old.py", REFUND)]).planned();
    let find = |query| ("find_code", json!({ "query": query }));
    world.model.will([
        Say::Tools(vec![
            ("delete_file", json!({ "path": "shop/old.py" })),
            (
                "move_file",
                json!({ "path": "shop/pay.py", "to": "shop/money.py" }),
            ),
            (
                "write_file",
                json!({ "path": "shop/new.py", "content": "refund(last)\n" }),
            ),
            find("refunds"),
            find("zebra"),
            find("it is"),
        ]),
        answer("Changed.", "READY_TO_CODE"),
    ]);
    world.ask("/agent code").done();
    let results = tool_results(&world);
    let mut listed: Vec<&str> = results[3].lines().collect();
    listed.sort_unstable();
    let expected = [
        "shop/money.py (2 lines, 0.1 kB): best at lines 1-2",
        "shop/new.py (1 lines, 0.1 kB): best at lines 1-1",
    ];
    assert_eq!(listed, expected);
    assert_has(&results[4], &["No file has any of these words"]);
    assert_has(&results[5], &["no word to look for"]);
}

#[test]
fn source_that_cannot_be_fetched_is_ranked_by_its_paths() {
    let world = World::with_files(&[("shop/refund.py", REFUND)]);
    world.repo.open_issue("Refunds fail", "", &["agent:on"]);
    world.model.will([answer("Seen.", "UNDERSTANDING")]);
    let source = want(&world, "shop/refund.py");
    let is_for_source = move |request: &server::Request| request.text().contains(&source);
    let refusal = Fault::Status(404);
    world
        .github
        .fail_git_when(is_for_source, usize::MAX, refusal);

    let run = step(&world, "/agent").without_checkout().run().done();

    assert_has(&run.stderr, &["cannot fetch from"]);
    let listed = "shop/refund.py\n[only paths were ranked, since git could not give the files]";
    assert_has(&world.model.last_prompt(), &[listed]);
}
