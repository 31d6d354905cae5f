//! Each mode on a usual input, and on a much larger one.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::code;
use crate::measure::Case;
use crate::support::*;

type Build = fn() -> Case;

pub const ALL: &[(&str, Build)] = &[
    ("agent", || agent(project(200), 10)),
    ("agent, TLS set up", with_tls),
    ("agent, 100 comments", || agent(project(2_000), 100)),
    ("agent, 1,000 comments", || agent(project(200), 1_000)),
    ("agent, three states", three_states),
    ("agent, not a trigger", not_a_trigger),
    ("agent, not a trigger, no checkout", || {
        in_empty_workspace(not_a_trigger())
    }),
    ("agent, no checkout", || without_checkout(project(200))),
    ("agent, 500 MB, no checkout", || {
        without_checkout(heavy_project())
    }),
    ("agent, 16 MB of source, no checkout", || {
        let world = code::project(800, 20_000);
        world.model.always(|_| answer("Seen.", "READY_TO_CODE"));
        case(world, &[], |world| {
            let number =
                world
                    .repo
                    .open_issue(&code::prose(1, 8), &code::prose(2, 200), &["agent:on"]);
            let event = world.repo.comment(number, MAINTAINER, "/agent");
            world.step(&event, &["agent"]).without_checkout()
        })
    }),
    ("agent, 50,000 files", || agent(project(50_000), 10)),
    ("agent, 50,000 files, one search", search),
    ("coding, 10 files", || coding(10)),
    ("coding, 100 files", || coding(100)),
    ("coding, 100 calls of 20 kB", || long_turn(100)),
    ("coding, 200 calls of 20 kB", || long_turn(200)),
    ("review, 100 files", || review(100)),
    ("review, 3,000 files", || review(3_000)),
    ("check", || {
        plain(World::new(), &["--check"], &[("mode", "check")])
    }),
    ("run, 30 comments", || one_turn(30)),
    ("run, 3,000 comments", || one_turn(3_000)),
    ("plan, by recipe", || {
        plain(
            World::new(),
            &["plan", "Fix the cart"],
            &[("mode", "plan"), ("goal", "Fix the cart")],
        )
    }),
    ("plan, by model, 10 tasks", || plan_by_model(10)),
    ("plan, by model, 100 tasks", || plan_by_model(100)),
    ("locate, 200 files, 1 MB", || locate(200, 5_000, 200)),
    ("locate, 800 files, 16 MB", || locate(800, 20_000, 200)),
    ("locate, 16 MB, issue of 100 kB", || {
        locate(800, 20_000, 14_000)
    }),
    ("locate, 8,000 files, 160 MB", || locate(8_000, 20_000, 200)),
    ("locate, 50,000 files, by path", || locate(50_000, 200, 200)),
    ("visualize, 1,000 tasks", || visualize(1_000)),
    ("visualize, 10,000 tasks", || visualize(10_000)),
    ("list-recipes, 10", || list_recipes(10)),
    ("list-recipes, 100", || list_recipes(100)),
    ("checks, 1", || checks(1)),
    ("checks, 10", || checks(10)),
    ("sandbox, 1 check", || sandbox(200, 1)),
    ("sandbox, 101 checks", || sandbox(200, 101)),
    ("sandbox, 20,000 files, 1 check", || sandbox(20_000, 1)),
    ("sandbox, 20,000 files, 21 checks", || sandbox(20_000, 21)),
    ("report", || report(100_000)),
    ("report, 100 MB log", || report(100_000_000)),
    ("report, 1 GB log", || report(1_000_000_000)),
    ("dispatch, 100 steps", || dispatch(100)),
    ("dispatch, 1,000 steps", || dispatch(1_000)),
    ("chain, no order", || chain(0)),
    ("chain, 5 steps", || chain(5)),
    ("chain, 50 steps", || chain(50)),
];

fn case(
    world: World,
    inputs: &[(&'static str, &str)],
    prepare: impl Fn(&World) -> Skflow + 'static,
) -> Case {
    let inputs = inputs
        .iter()
        .map(|(name, value)| (*name, (*value).to_owned()))
        .collect();
    Case {
        world,
        prepare: Box::new(prepare),
        inputs: Some(inputs),
        yardstick: &[],
    }
}

fn plain(world: World, arguments: &[&str], inputs: &[(&'static str, &str)]) -> Case {
    let skflow = world.skflow(arguments).with_keys();
    case(world, inputs, move |_| skflow.clone())
}

/// Seeded words that look like prose and compress like code.
fn words(seed: usize, count: usize) -> String {
    const WORDS: [&str; 12] = [
        "the",
        "cart",
        "total",
        "`price`",
        "café",
        "when",
        "returns",
        "@someone",
        "**empty**",
        "→",
        "order",
        "\n",
    ];
    let mut random = fastrand::Rng::with_seed(seed as u64);
    (0..count)
        .map(|_| {
            format!(
                "{}{} ",
                WORDS[random.usize(..12)],
                if random.u8(..4) == 0 {
                    random.u16(..).to_string()
                } else {
                    String::new()
                }
            )
        })
        .collect()
}

/// A packed repository, as a checkout step leaves it, with settings and a guide.
fn project(files: usize) -> World {
    let world = World::new();
    (0..files).for_each(|number| {
        _ = world.write(
            &format!(
                "src/area{}/part{}/file{number}.py",
                number % 20,
                number % 300
            ),
            words(number, 300),
        )
    });
    let settings = [
        (
            ".github/ai/agent.config.json",
            r#"{"context": {"max_comments": 30}}"#,
        ),
        (".github/ai/cody.json", r#"{"version": 1}"#),
    ];
    world.write("AGENTS.md", words(0, 400));
    world.commit(&settings);
    git(&world.workspace, &["gc", "--quiet"]);
    world
        .model
        .always(|_| answer(&words(1, 200), "READY_TO_CODE"));
    world
}

fn heavy_project() -> World {
    let world = project(2_000);
    let mut random = fastrand::Rng::with_seed(1);
    for number in 0..500 {
        let mut noise = vec![0; 1_000_000];
        random.fill(&mut noise);
        world.write(&format!("assets/{number}.bin"), noise);
    }
    git(&world.workspace, &["config", "core.compression", "0"]);
    world.commit(&[]);
    world
}

fn open_issue(world: &World, labels: &[&str], comments: usize) -> u64 {
    let number = world
        .repo
        .open_issue("Totals are off", &words(2, 200), labels);
    (0..comments).for_each(|seed| {
        _ = world
            .github
            .state()
            .add_comment(REPO, number, STRANGER, &words(seed, 60))
    });
    number
}

fn on_comment(world: &World, label: &str, comments: usize) -> Skflow {
    world.step(
        &world
            .repo
            .comment(open_issue(world, &[label], comments), MAINTAINER, "/agent"),
        &["agent"],
    )
}

fn agent(world: World, comments: usize) -> Case {
    case(world, &[], move |world| {
        on_comment(world, "agent:on", comments)
    })
}

/// A pull request that adds so many files of 5 kB, on which the model has ten findings.
fn review(files: usize) -> Case {
    let world = project(200);
    let run = |arguments: &[&str]| git(&world.workspace, arguments);
    run(&["switch", "--create", "change"]);
    for number in 0..files {
        let text = format!("first\n{}", words(number, 700));
        world.write(&format!("new/{number}.py"), text);
    }
    run(&["add", "--all"]);
    run(&["commit", "--quiet", "--message=Change"]);
    run(&["push", "--quiet", "github", "change"]);
    let findings = (0..10).map(|number| {
        json!({
            "path": format!("new/{number}.py"), "line": 1, "quote": "first", "severity": "nit",
            "body": words(number, 60),
        })
    });
    let answer = json!({ "summary": words(1, 60), "findings": Vec::from_iter(findings) });
    world.model.always(move |_| Say::json(&answer));
    let number = world.repo.open_pull(MAINTAINER, REPO, "change");
    world.repo.list_real_files(number);
    world.repo.label(number, MAINTAINER, "agent:on");
    case(world, &[], move |world| {
        world.repo.change_pull(number, |pull| pull.reviews.clear());
        world.repo.change(number, |pull| pull.comments.clear());
        let event = world.repo.comment(number, MAINTAINER, "/agent review");
        world.step(&event, &["agent"])
    })
}

/// The fakes speak plain HTTP. A proxy that is then bypassed makes skflow load its root certificates, as HTTPS does.
fn with_tls() -> Case {
    case(project(200), &[], |world| {
        on_comment(world, "agent:on", 10)
            .env("HTTP_PROXY", "http://127.0.0.1:1")
            .env("NO_PROXY", "127.0.0.1")
    })
}

fn three_states() -> Case {
    case(project(200), &[], |world| {
        on_comment(world, "cody:enabled", 10)
    })
}

fn not_a_trigger() -> Case {
    case(project(200), &[], |world| {
        world.step(
            &world
                .repo
                .comment(open_issue(world, &[], 0), MAINTAINER, "See docs/agent"),
            &["agent"],
        )
    })
}

fn without_checkout(world: World) -> Case {
    in_empty_workspace(agent(world, 10))
}

fn in_empty_workspace(case: Case) -> Case {
    let prepare = case.prepare;
    Case {
        prepare: Box::new(move |world| prepare(world).without_checkout()),
        ..case
    }
}

fn locate(files: usize, bytes_each: usize, issue_words: usize) -> Case {
    let issue = format!("{}\n{}", code::prose(1, 8), code::prose(2, issue_words));
    Case {
        inputs: None,
        ..plain(code::project(files, bytes_each), &["locate", &issue], &[])
    }
}

fn search() -> Case {
    let world = project(50_000);
    world.commit(&[("zebra.py", "def needle_fn(): pass\n")]);
    let prepare = |world: &World| {
        world
            .model
            .will([Say::tool("search", json!({ "pattern": "needle_[a-z]+" }))]);
        on_comment(world, "agent:on", 10)
    };
    Case {
        yardstick: &["git", "grep", "-nE", "needle_[a-z]+", "HEAD"],
        ..case(world, &[], prepare)
    }
}

fn coding(files: usize) -> Case {
    let world = project(200);
    world.commit(&[(
        ".github/ai/cody.json",
        r#"{"pull_request": {"require_plan": false}}"#,
    )]);
    case(world, &[], move |world| {
        let edit = |number| {
            let path = format!("src/area{}/part{number}/file{number}.py", number % 20);
            (
                "edit_file",
                json!({ "path": path, "old": "cart", "new": "basket", "all": true }),
            )
        };
        world
            .model
            .will([Say::Tools((0..files).map(edit).collect())]);
        world.step(
            &world.repo.comment(
                open_issue(world, &["agent:on"], 10),
                MAINTAINER,
                "/agent code",
            ),
            &["agent"],
        )
    })
}

/// One call a round. The first writes a file and the others read one, over several conversations.
fn long_turn(calls: usize) -> Case {
    let world = project(200);
    world.commit(&[
        (
            ".github/ai/cody.json",
            r#"{"pull_request": {"require_plan": false}}"#,
        ),
        ("long.txt", &words(4, 4_000)),
    ]);
    case(world, &[], move |world| {
        let made = AtomicUsize::new(0);
        world.model.forget();
        world.model.always(move |request| {
            if made.load(Ordering::Relaxed) == calls {
                answer("Added.", "READY_TO_CODE")
            } else if model::has_tools_off(request) {
                Say::Text(words(5, 300))
            } else if made.fetch_add(1, Ordering::Relaxed) == 0 {
                Say::tool(
                    "write_file",
                    json!({ "path": "new.txt", "content": words(6, 300) }),
                )
            } else {
                Say::tool("read_file", json!({ "path": "long.txt" }))
            }
        });
        let number = open_issue(world, &["agent:on"], 10);
        world.step(
            &world.repo.comment(number, MAINTAINER, "/agent code"),
            &["agent"],
        )
    })
}

/// For three labels added together, and then for a re-run.
pub fn model_calls() -> (usize, usize) {
    let world = project(1);
    let number = open_issue(&world, &[], 0);
    let run = |event: &Event| {
        let mut step = world.step(event, &["agent"]);
        step.program = std::env::var_os("SKFLOW_BIN").unwrap().into();
        step.run().done_or_skipped();
    };
    let events = ["agent:on", "claude", "agent:PLANNING"]
        .map(|label| world.repo.label(number, MAINTAINER, label));
    events.iter().for_each(run);
    let together = world.model.calls();
    run(&events[0]);
    (together, world.model.calls() - together)
}

fn one_turn(comments: usize) -> Case {
    let world = project(0);
    let comments: Value = (0..comments)
        .map(|seed| json!({ "id": seed, "user": STRANGER, "body": words(seed, 60) }))
        .collect();
    world.write(
        "context.json",
        json!({ "title": "Totals are off", "body": words(2, 200), "comments": comments })
            .to_string(),
    );
    plain(
        world,
        &["--context", "context.json"],
        &[("mode", "run"), ("context", "context.json")],
    )
}

fn waves(tasks: usize) -> Value {
    let task = |number: usize| {
        let depends_on: Vec<String> = [5, 10]
            .iter()
            .filter_map(|back| number.checked_sub(*back))
            .map(|earlier| format!("task-{earlier}"))
            .collect();
        json!({
            "id": format!("task-{number}"), "name": words(number, 4), "agent_type": "build", "description": words(number, 12),
            "depends_on": depends_on, "verification": "The tests pass",
        })
    };
    (0..tasks / 5).map(|wave| json!({ "name": words(wave, 3), "parallel": true, "tasks": (wave * 5..wave * 5 + 5).map(task).collect::<Value>() })).collect()
}

fn plan_by_model(tasks: usize) -> Case {
    let world = project(200);
    let proposal = Say::json(&json!({ "waves": waves(tasks) }));
    world.model.always(move |_| proposal.clone());
    plain(
        world,
        &["plan", "Tune the oven"],
        &[("mode", "plan"), ("goal", "Tune the oven")],
    )
}

fn visualize(tasks: usize) -> Case {
    let world = World::new();
    world.write(
        "plan.yaml",
        serde_saphyr::to_string(&json!({ "waves": waves(tasks) })).unwrap(),
    );
    plain(
        world,
        &["visualize", "plan.yaml"],
        &[("mode", "visualize"), ("file", "plan.yaml")],
    )
}

fn list_recipes(count: usize) -> Case {
    let world = World::new();
    for name in (0..count).map(|number| format!("recipe-{number}")) {
        world.write(
            &format!("recipes/{name}.yaml"),
            serde_saphyr::to_string(&json!({ "name": name, "waves": waves(10) })).unwrap(),
        );
    }
    plain(world, &["list-recipes"], &[("mode", "list-recipes")])
}

fn checks(count: usize) -> Case {
    let checks: Vec<String> = (0..count)
        .map(|number| format!("Check {number}: true"))
        .collect();
    let arguments: Vec<&str> = ["checks"]
        .into_iter()
        .chain(checks.iter().map(String::as_str))
        .collect();
    Case {
        yardstick: &["bash", "-c", "true"],
        ..plain(
            World::new(),
            &arguments,
            &[("mode", "checks"), ("checks", &checks.join("\n"))],
        )
    }
}

fn sandbox(files: usize, count: usize) -> Case {
    let world = project(files);
    let checks: Vec<String> = (0..count)
        .map(|number| format!("Check {number}: true"))
        .collect();
    let config = json!({ "sandbox": { "checks": checks } }).to_string();
    world.commit(&[(".github/ai/agent.config.json", &config)]);
    Case {
        inputs: None,
        yardstick: &["bash", "-c", "true"],
        ..plain(world, &["sandbox"], &[])
    }
}

fn report(log_size: usize) -> Case {
    let world = project(200);
    world.write(
        "logs/results.txt",
        "Tests|failure|artifacts/agent-dev/Tests.log\n",
    );
    let mut log = std::fs::File::create(world.workspace.join("logs/Tests.log")).unwrap();
    let block = words(3, 13_000);
    (0..log_size.div_ceil(block.len())).for_each(|_| log.write_all(block.as_bytes()).unwrap());
    log.write_all(b"\nerror: the cause is at the very end\n")
        .unwrap();
    case(
        world,
        &[
            ("mode", "report"),
            ("results", "logs"),
            ("job_result", "failure"),
        ],
        |world| {
            let event = world.repo.event_about(
                "pull_request_target",
                "opened",
                world.repo.open_pull(STRANGER, REPO, "change"),
                STRANGER,
            );
            world.step(
                &event,
                &["report", "--results", "logs", "--job-result", "failure"],
            )
        },
    )
}

fn dispatch(steps: usize) -> Case {
    let world = World::new();
    let coder = [
        "sh",
        "-c",
        r#"exec "$SKFLOW_BIN" chain "$SKFLOW_ORDER" "$SKFLOW_STEP""#,
    ];
    world.write(
        "config/workflow.yaml",
        json!({ "dispatch": { "command": coder } }).to_string(),
    );
    let step = |number: usize| {
        world.write(&format!("p{}/README.md", number % 10), "");
        let depends_on: Vec<String> = number
            .checked_sub(7)
            .map(|earlier| format!("s{earlier}"))
            .into_iter()
            .collect();
        json!({ "id": format!("s{number}"), "project": format!("p{}", number % 10), "goal": words(number, 8), "depends_on": depends_on })
    };
    let bundle = serde_saphyr::to_string(
        &json!({ "goal": "Rename it", "downstream_bundles": (0..steps).map(step).collect::<Value>() }),
    )
    .unwrap();
    case(
        world,
        &[("mode", "dispatch"), ("bundle", "bundle")],
        move |world| {
            let _ = std::fs::remove_dir_all(world.workspace.join("bundle"));
            world.write("bundle/bundle.yaml", &bundle);
            world
                .skflow(&["dispatch", "bundle"])
                .env("SKFLOW_BIN", std::env::var_os("SKFLOW_BIN").unwrap())
        },
    )
}

/// An order whose steps are all running.
fn chain(steps: usize) -> Case {
    let world = World::with_files(&[("config/workflow.yaml", "dispatch: {repos: [acme/api]}")]);
    world.github.add_repo("acme/api");
    world
        .github
        .add_token("ghs_dispatch_token", "dispatcher[bot]", &["acme/api"]);
    let run = |world: &World, event: &Event| {
        world
            .step(event, &["chain"])
            .env("SKFLOW_DISPATCH_TOKEN", "ghs_dispatch_token")
    };
    if steps > 0 {
        let entries: String = (0..steps)
            .map(|number| format!("- {{id: s{number}, repo: acme/api, goal: Part {number}}}\n"))
            .collect();
        let ticket = world.repo.open_issue(
            "Rename it",
            &format!("```yaml\ndownstream_bundles:\n{entries}```"),
            &["agent:on"],
        );
        run(
            &world,
            &world.repo.comment(ticket, MAINTAINER, "/agent dispatch"),
        )
        .run()
        .done();
    }
    case(world, &[("mode", "chain")], move |world| {
        run(world, &world.repo.event("schedule", MAINTAINER, json!({})))
    })
}
