//! Coders, their reports, and what each kind of ending leads to.

use super::*;
use crate::support::{MAINTAINER, OPENAI_KEY, assert_has, assert_lacks, github::TOKEN};

/// Leaves one process in the coder's group and, where `setsid` exists, one outside it.
const LEAVES_PROCESSES: &str = r#"sleep 300 & echo $$ $! >>"$root/pids"
    if command -v setsid; then setsid sleep 300 & echo $! >>"$root/pids"; fi"#;

#[test]
fn steps_run_in_dependency_order_and_hear_what_came_before() {
    let workspace = Workspace::new(&[
        "{project: web, goal: Read unit_price, depends_on: [api]}",
        "{project: api, bundle: B-007, goal: Serve unit_price, verify: test -e served}",
    ]);
    workspace.work("api", "touch served; finish '- It is in cents'");
    let run = workspace
        .skflow(&[
            "dispatch",
            "B-001",
            "--workspace-root",
            ".",
            "--format",
            "json",
        ])
        .run()
        .done();

    assert_eq!(
        workspace.events(),
        ["start api", "end api", "start web", "end web"]
    );
    assert_eq!(workspace.statuses(), "api:done web:done");
    assert_has(
        &workspace.read("api/prompt.txt"),
        &[
            "Serve unit_price",
            "Rename the price",
            "bundle B-007 complete",
        ],
    );
    assert_has(
        &workspace.read("web/prompt.txt"),
        &["- api (in api): - It is in cents"],
    );
    assert_has(
        &workspace.read(DONE),
        &["Every step of B-001 is done", "It is in cents"],
    );
    let printed: Value = serde_json::from_str(&run.stdout).unwrap();
    assert!(printed["dispatch_order"].as_str().unwrap().ends_with(ORDER));
    assert_eq!(printed["steps_dispatched"], 2);
    assert_has(run.output("mermaid"), &["api --> web", ":::done"]);
}

#[test]
fn a_step_does_not_wait_for_the_rest_of_its_wave() {
    let workspace = Workspace::new(&[
        "{project: slow}",
        "{project: quick}",
        "{project: next, depends_on: quick}",
    ]);
    workspace.work("slow", "await next/prompt.txt; finish");
    workspace.dispatch().run().done();
}

#[test]
fn jobs_and_folders_limit_what_runs_at_once() {
    let at_most = |workspace: &Workspace| {
        let change = |event: &String| if event.starts_with("start") { 1 } else { -1 };
        let events = workspace.events();
        (0..=events.len())
            .map(|end| events[..end].iter().map(change).sum::<i32>())
            .max()
            .unwrap()
    };
    let apart = Workspace::new(&["{project: a}", "{project: b}", "{project: c}"]);
    apart.work("a", "await b/prompt.txt; sleep 0.1; finish");
    apart.work("b", "await a/prompt.txt; sleep 0.1; finish");
    apart.configure("jobs: 2");
    apart.dispatch().run().done();
    assert_eq!(at_most(&apart), 2);

    let together = Workspace::new(&["{project: a}", "{project: ./a/}", "{project: link}"]);
    fs::remove_dir(together.workspace.join("link")).unwrap();
    std::os::unix::fs::symlink("a", together.workspace.join("link")).unwrap();
    together.work("a", "sleep 0.1; finish");
    together.dispatch().run().done();
    assert_eq!(at_most(&together), 1);
}

#[test]
fn each_kind_of_failure_holds_back_only_its_dependents_and_is_retried() {
    let workspace = Workspace::new(&[
        "{project: gives-up}",
        "{project: silent}",
        "{project: unverified, verify: \"test -e fixed\\necho more\"}",
        "{project: fine}",
        "{project: held, depends_on: [silent, fine]}",
    ]);
    workspace.work("gives-up", &format!("{LEAVES_PROCESSES}\ngive_up; finish"));
    workspace.work("silent", LEAVES_PROCESSES);
    let run = workspace
        .dispatch()
        .run()
        .failed("gives-up, silent, unverified failed, with 1 of 5 steps done");
    assert_eq!(
        workspace.statuses(),
        "gives-up:failed silent:failed unverified:failed fine:done held:pending"
    );
    assert_has(
        &run.stdout,
        &[
            "failed: why not",
            "without calling `skflow chain`",
            "verify failed",
            "waits for silent",
        ],
    );
    assert_has(&run.stdout, &["dispatch-order.run/logs/silent.log"]);
    assert!(!workspace.has(DONE));
    workspace.assert_no_strays();

    fs::remove_dir_all(workspace.workspace.join("B-001/dispatch-order.run/logs")).unwrap();
    workspace.work("gives-up", "finish");
    workspace.work("silent", "finish");
    workspace.work("unverified", "touch fixed; finish");
    workspace.skflow(&["dispatch", ORDER]).run().done();
    assert_eq!(
        (
            workspace.times("start fine"),
            workspace.times("start silent")
        ),
        (1, 2)
    );
}

#[test]
fn a_time_out_ends_a_coder_and_all_that_it_started() {
    let workspace = Workspace::new(&["{project: stuck}"]);
    workspace.work("stuck", &format!("{LEAVES_PROCESSES}\nwait"));
    workspace.configure("timeout_minutes: 0.04");
    assert_has(
        &workspace.dispatch().run().failed("stuck failed").stdout,
        &["timed out after 0.04 minutes"],
    );
    assert_eq!(workspace.statuses(), "stuck:failed");
    workspace.assert_no_strays();
}

#[test]
fn a_coder_that_lingers_after_its_report_is_ended_and_counts_as_done() {
    let workspace = Workspace::new(&["{project: api}"]);
    workspace.work("api", &format!("{LEAVES_PROCESSES}\nfinish; wait"));
    workspace
        .dispatch()
        .env("SKFLOW_LINGER", "0.05")
        .run()
        .done();
    workspace.assert_no_strays();
}

#[test]
fn ctrl_c_ends_the_coders_and_the_next_run_takes_up_what_is_left() {
    let workspace = Workspace::new(&[
        "{project: api}",
        "{project: web, depends_on: api}",
        "{project: docs}",
    ]);
    workspace.work("web", &format!("{LEAVES_PROCESSES}\ntouch waiting; wait"));
    workspace.work(
        "docs",
        &format!("{LEAVES_PROCESSES}\nfinish; touch waiting; wait"),
    );
    let mut dispatcher = start_quietly(&workspace.dispatch().env("SKFLOW_LINGER", "600"));
    wait_until("both coders", || {
        workspace.has("web/waiting") && workspace.has("docs/waiting")
    });
    interrupt(&dispatcher);
    assert_eq!(dispatcher.wait().unwrap().code(), Some(1));
    assert_eq!(workspace.statuses(), "api:done docs:pending web:pending");
    workspace.assert_no_strays();

    workspace.work("web", "finish");
    workspace.dispatch().run().done();
    assert_eq!(
        ["api", "docs", "web"].map(|id| workspace.times(&format!("start {id}"))),
        [1, 1, 2]
    );
}

#[test]
fn a_goal_and_an_id_stay_text_in_an_argument() {
    let workspace = Workspace::new(&[
        r#"{project: api, id: "it's \"$(touch pwned)\" ../x", goal: "--help 'a' \"b\" $(touch pwned)\n`touch pwned` {prompt}"}"#,
    ]);
    let coder = workspace.workspace.join("coder.sh");
    workspace.write(
        "config/workflow.yaml",
        format!("dispatch: {{command: [bash, {coder:?}, '{{prompt}}']}}"),
    );
    workspace.work("api", "cat >input.txt; finish");
    workspace.dispatch().run().done();
    let prompt = workspace.read("api/prompt.txt");
    assert_has(
        &prompt,
        &["\n--help 'a' \"b\" $(touch pwned)\n`touch pwned` {prompt}\n"],
    );
    assert_has(
        &prompt,
        &["Work only in the current folder, the project `api`."],
    );
    assert_lacks(prompt.split("## How to end").nth(1).unwrap(), &["\""]);
    assert!(
        prompt.starts_with("You are")
            && workspace.read("api/input.txt").is_empty()
            && !workspace.has("api/pwned")
    );
}

#[test]
fn a_coder_gets_its_keys_but_no_github_token_and_leaks_neither() {
    let workspace = Workspace::new(&["{project: api, verify: env >verify.env}"]);
    workspace.work(
        "api",
        r#"env | tee coder.env; finish "my key is $OPENAI_API_KEY""#,
    );
    let unnamed = format!("ghp_{}", "planted".repeat(5));
    let dispatch = workspace
        .dispatch()
        .env("RELEASE_PAT", &unnamed)
        .env("GITHUB_OAUTH", format!("{unnamed}2"));
    dispatch
        .with_keys()
        .with_token()
        .env("GH_TOKEN", "gho_planted_too")
        .env("A_COPY", TOKEN)
        .run()
        .done();
    for file in ["api/coder.env", "api/verify.env"] {
        assert_has(
            &workspace.read(file),
            &[OPENAI_KEY, "SKFLOW_STEP=api", ORDER],
        );
        assert_lacks(
            &workspace.read(file),
            &[TOKEN, "gho_planted_too", "ghp_", "GITHUB_OUTPUT"],
        );
    }
    assert_has(
        &workspace.read("B-001/dispatch-order.run/logs/api.log"),
        &["OPENAI_API_KEY=***"],
    );
    assert_has(&workspace.read(DONE), &["my key is ***"]);
}

#[test]
fn claude_is_told_once() {
    let workspace = Workspace::new(&["{project: api}"]);
    let dispatch = workspace.dispatch_with_claude(r#"echo "$@" >>told"#);
    dispatch.run().done();
    dispatch.run().done();
    assert_eq!(
        workspace.read("B-001/told").trim(),
        format!("-p {}", workspace.read(DONE).trim())
    );

    let dispatch = workspace.dispatch_with_claude("exit 1");
    workspace.edit(ORDER, "status: done", "status: pending");
    dispatch
        .run()
        .failed("1 of 1 step done, but `claude` did not take the summary");
}

#[test]
fn a_cancel_that_meets_the_last_steps_end_is_a_plain_interruption() {
    let workspace = Workspace::new(&["{project: api}"]);
    // The dispatcher is paused, so that it learns of the signal and of the coder's exit at once.
    let coder = "finish; kill -STOP $PPID; sleep 0.1; kill -INT $PPID
        (sleep 0.2; kill -CONT $PPID) &";
    workspace.work("api", coder);

    let run = workspace.dispatch_with_claude("sleep 300").run();

    run.failed("interrupted by SIGINT");
    workspace.dispatch_with_claude("true").run().done();
    assert_eq!(workspace.times("start api"), 1);
}

#[test]
fn a_step_finished_by_hand_sets_the_chain_going_but_no_failure_is_retried() {
    let workspace = Workspace::new(&[
        "{project: api}",
        "{project: other}",
        "{project: web, depends_on: api}",
    ]);
    workspace.work("api", "give_up");
    workspace.work("other", "give_up");
    workspace.dispatch().run().failed("api, other failed");

    let chain = workspace.skflow(&["chain", ORDER, "api", "--summary", "Done by hand"]);
    chain.run().done();
    wait_until("the next step", || {
        workspace.statuses() == "api:done other:failed web:done"
    });
    chain.run().skipped("already recorded as done");
    assert_has(&workspace.read("web/prompt.txt"), &["Done by hand"]);
    assert_eq!(
        ["api", "other", "web"].map(|id| workspace.times(&format!("start {id}"))),
        [1, 1, 1]
    );
}

#[test]
fn a_dry_run_through_the_scripts_changes_nothing() {
    let workspace = Workspace::new(&["{project: api}", "{project: web, depends_on: api}"]);
    let mut rehearsal = workspace.dispatch();
    rehearsal.arguments.push("--dry-run".into());
    assert_has(
        &rehearsal.run().done().stdout,
        &[
            "Would run api in",
            "web, after api",
            "dispatch-order.yaml web --summary",
        ],
    );
    assert!(!workspace.has(ORDER));

    let order = "workspace_root: ..\nsteps:\n- {id: a, project: api, prompt: A}\n- {id: b, project: web, prompt: B, depends_on: a}\n";
    workspace.write(ORDER, order);
    let script = |name: &str, arguments: &[&str]| {
        let mut script = workspace
            .skflow(arguments)
            .env("SKFLOW_BIN", env!("CARGO_BIN_EXE_skflow"));
        script.program = format!("{}/scripts/{name}", env!("CARGO_MANIFEST_DIR")).into();
        script.run().done().stdout
    };
    assert_has(
        &script("dispatch.sh", &[ORDER, "--dry-run"]),
        &["Would run b in"],
    );
    assert_eq!(
        script("chain.sh", &[ORDER, "a", "--dry-run"]),
        "Would record a as done\nWould then start b in web\n"
    );
    assert_eq!(workspace.read(ORDER), order);
    assert_eq!(
        fs::read_dir(workspace.workspace.join("B-001"))
            .unwrap()
            .count(),
        2
    );
}

#[test]
fn a_long_order_is_true_at_its_end() {
    let entries: Vec<String> = (0..120)
        .map(|number| format!("{{project: p{}, id: s{number}}}", number % 7))
        .collect();
    let workspace = Workspace::new(&entries.iter().map(String::as_str).collect::<Vec<_>>());
    workspace.dispatch().run().done();
    assert_eq!(
        (
            workspace.statuses().matches(":done").count(),
            workspace.events().len()
        ),
        (120, 240)
    );
}

#[test]
fn the_action_dispatches_and_chains() {
    let workspace = Workspace::new(&["{project: api}"]);
    let action = |inputs: &[(&str, &str)]| {
        let step = workspace.step(
            &workspace.repo.run_manually(MAINTAINER, Value::Null),
            &["action"],
        );
        inputs
            .iter()
            .fold(step, |step, (name, value)| {
                step.env(&format!("SKFLOW_INPUT_{name}"), value)
            })
            .run()
    };
    let run = action(&[
        ("MODE", "dispatch"),
        ("BUNDLE", "B-001"),
        ("WORKSPACE_ROOT", "."),
        ("JOBS", "2"),
    ])
    .done();
    assert_has(&run.summary, &["```mermaid", "api  done"]);
    action(&[("MODE", "chain"), ("ORDER", ORDER), ("STEP", "api")])
        .skipped("already recorded as done");
    action(&[("MODE", "chain")]).skipped("no ticket has an open order");
}

#[test]
fn visualize_draws_an_order() {
    let workspace = Workspace::new(&[
        "{project: api, goal: Serve it}",
        "{project: web, depends_on: api}",
    ]);
    workspace.work("web", "give_up");
    workspace.dispatch().run().failed("web failed");
    let drawn = workspace.skflow(&["visualize", ORDER]).run().done().stdout;
    assert_has(
        &drawn,
        &[
            r#"api(["api<br/>Serve it"]):::done"#,
            ":::failed",
            "api --> web",
        ],
    );
}

#[test]
fn a_broken_file_of_any_name_is_refused_for_its_fault_and_not_as_another_kind_of_file() {
    let workspace = Workspace::new(&["{project: api}"]);
    for (command, text) in [
        ("visualize", "workspace_root: .\nsteps:\n- {id: 'api}\n"),
        (
            "dispatch",
            "goal: Serve\ndownstream_bundles:\n- {project: 'api}\n",
        ),
    ] {
        workspace.write("mine.yaml", text);
        let refused = workspace.skflow(&[command, "mine.yaml"]).run();
        refused.invalid("line 3");
    }
}

#[test]
fn a_failure_reported_before_a_steps_turn_is_retried_with_its_coder() {
    let workspace = Workspace::new(&["{project: api}", "{project: web, depends_on: api}"]);
    workspace.work("api", "give_up");
    workspace.dispatch().run().failed("api failed");
    workspace
        .skflow(&["chain", ORDER, "web", "--failed", "Not yet"])
        .run()
        .done();
    workspace.wait_for_text("B-001/dispatch-order.run/dispatcher.log", "resume with");

    workspace.work("api", "finish");
    workspace.dispatch().run().done();
    assert_eq!(workspace.times("start web"), 1);
}

#[test]
fn a_failure_keeps_the_summary_that_came_with_it() {
    let workspace = Workspace::new(&["{project: api}"]);
    let report = r#"eval "$(grep -e ' --failed ' <<<"$prompt") --summary 'Half of it'""#;
    workspace.work("api", report);
    let run = workspace.dispatch().run().failed("api failed");
    assert_has(&run.stderr, &["why not", "Half of it"]);
}

#[test]
fn a_copy_of_the_workspace_runs_its_own_projects() {
    for (project, root) in [("api", "."), ("B-001/projects/api", "B-001/projects")] {
        let workspace = Workspace::new(&["{project: api}"]);
        workspace.work(project, "give_up");
        workspace
            .skflow(&["dispatch", "B-001", "--workspace-root", root])
            .run()
            .failed("api failed");
        let copy = workspace.scratch.path().join("copy");
        assert!(
            std::process::Command::new("cp")
                .arg("-a")
                .args([&workspace.workspace, &copy])
                .status()
                .unwrap()
                .success()
        );

        fs::write(copy.join(project).join("work.sh"), "finish").unwrap();
        workspace
            .skflow(&["dispatch", "B-001"])
            .in_folder(copy)
            .run()
            .done();
        assert_eq!(workspace.statuses(), "api:failed");
    }
}

#[test]
fn two_orders_in_one_folder_each_say_when_they_are_done() {
    let workspace = Workspace::new(&["{project: api}"]);
    workspace.dispatch().run().done();
    workspace.write(
        "B-001/later.yaml",
        "workspace_root: ..\nsteps: [{id: tidy, project: api, prompt: Tidy}]",
    );
    workspace
        .skflow(&["dispatch", "B-001/later.yaml"])
        .run()
        .done();
    assert_has(&workspace.read("B-001/later.done"), &["tidy"]);
    assert_lacks(&workspace.read(DONE), &["tidy"]);
}

#[test]
fn a_retry_is_told_why_the_last_attempt_failed() {
    let verify = r#"verify: "seq 3000; echo $OPENAI_API_KEY is not fixed; test -e fixed""#;
    let workspace = Workspace::new(&[&format!("{{project: api, {verify}}}"), "{project: web}"]);
    workspace.work("api", "echo Thinking; finish");
    workspace.work("web", "give_up");
    let dispatch = workspace.dispatch().with_keys();
    dispatch.run().failed("api, web failed");
    assert_lacks(&workspace.read("api/prompt.txt"), &["last attempt"]);

    workspace.work("api", "touch fixed; finish");
    workspace.work("web", "finish");
    dispatch.run().done();
    let prompt = workspace.read("api/prompt.txt");
    assert_has(
        &prompt,
        &[
            "but verify failed (exit status: 1)",
            "\n3000\n*** is not fixed\n",
        ],
    );
    assert_lacks(&prompt, &["Thinking"]);
    assert_has(
        &workspace.read("web/prompt.txt"),
        &["reported as failed: why not"],
    );

    workspace.edit(ORDER, "status: done", "status: pending");
    dispatch.run().done();
    assert_lacks(&workspace.read("api/prompt.txt"), &["last attempt"]);
}

#[test]
fn a_report_that_is_not_taken_is_a_failure() {
    let workspace = Workspace::new(&["{project: api}", "{project: web}"]);
    workspace.work("web", "give_up; finish; echo $? >exit-code");
    workspace.dispatch().run().failed("web failed");

    assert_eq!(workspace.read("web/exit-code"), "1\n");
    let too_late = workspace.skflow(&["chain", ORDER, "api", "--failed", "It broke"]);
    too_late.run().failed("already recorded as done");
}
