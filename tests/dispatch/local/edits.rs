//! A step is done only for what is asked now, whatever was edited since it ran.

use super::*;
use crate::support::{assert_has, assert_lacks};

const BUNDLE: &str = "B-001/bundle.yaml";
/// Works until the file `go` appears, and tells what `chain` then answered.
const OLD_CODER: &str = r#"rm work.sh; echo $$ >>"$root/pids"; await go
    finish 'The old goal'; echo $? >"$root/draft"; mv "$root/draft" "$root/answer""#;

fn line_of_three() -> Workspace {
    Workspace::new(&[
        "{project: api, goal: Serve it}",
        "{project: web, goal: Read it, depends_on: api}",
        "{project: docs, depends_on: web}",
    ])
}

fn runs(workspace: &Workspace) -> [usize; 3] {
    ["api", "web", "docs"].map(|id| workspace.times(&format!("start {id}")))
}

#[test]
fn a_step_that_is_added_to_the_bundle_runs_and_one_that_is_removed_goes() {
    let workspace = Workspace::new(&["{project: api}"]);
    workspace.dispatch().run().done();
    workspace.work("web", "give_up");
    let added = "  - {project: web, depends_on: api}\n";
    workspace.write(BUNDLE, workspace.read(BUNDLE) + added);

    workspace
        .dispatch()
        .run()
        .failed("web failed, with 1 of 2 steps done");
    assert!(!workspace.has(DONE));

    workspace.edit(BUNDLE, added, "");
    workspace.dispatch().run().done();
    assert_eq!(workspace.statuses(), "api:done");
    assert_eq!(runs(&workspace), [1, 1, 0]);
}

#[test]
fn a_step_that_changes_in_the_bundle_runs_again_with_all_that_was_built_on_it() {
    let workspace = line_of_three();
    workspace.dispatch().run().done();
    workspace.edit(BUNDLE, "Read it", "Show it");

    let rehearsal = workspace
        .skflow(&["dispatch", ORDER, "--dry-run"])
        .run()
        .done();
    assert_has(&rehearsal.stdout, &["Would run web", "Would run docs"]);
    let run = workspace.skflow(&["dispatch", ORDER]).run().done();

    assert_eq!(runs(&workspace), [1, 2, 2]);
    assert_has(&workspace.read("web/prompt.txt"), &["Show it"]);
    assert_has(
        &run.stderr,
        &["web: new or changed", "docs: to be done again, after web"],
    );
}

#[test]
fn another_bundle_in_the_same_folder_does_not_take_over_the_order_but_a_renamed_one_does() {
    let workspace = line_of_three();
    workspace.dispatch().run().done();
    let order = workspace.read(ORDER);
    workspace.write(
        "B-001/next.yaml",
        "downstream_bundles: [{project: api, goal: Tidy}]",
    );
    let next = workspace.skflow(&["dispatch", "B-001/next.yaml"]);

    next.run().invalid("a folder of its own");
    assert_eq!(workspace.read(ORDER), order);

    let folder = workspace.workspace.join("B-001");
    fs::rename(folder.join("bundle.yaml"), folder.join("next.yaml")).unwrap();
    next.run().done();
    assert_eq!(runs(&workspace), [1, 1, 1]);
}

#[test]
fn a_step_that_is_set_to_pending_takes_its_dependents_with_it() {
    let workspace = line_of_three();
    workspace.dispatch().run().done();
    workspace.edit(ORDER, "status: done", "status: pending");
    workspace.work("api", "give_up");

    workspace.dispatch().run().failed("with 0 of 3 steps done");

    assert_eq!(workspace.statuses(), "api:failed web:pending docs:pending");
    assert!(!workspace.has(DONE));
}

#[test]
fn an_edit_of_the_order_holds_and_is_never_lost_to_an_edit_of_the_bundle() {
    let workspace = line_of_three();
    workspace.work("web", "give_up");
    workspace.dispatch().run().failed("web failed");
    workspace.edit(ORDER, "Read it", "Read it twice");
    workspace.dispatch().run().failed("web failed");
    assert_has(&workspace.read("web/prompt.txt"), &["Read it twice"]);

    workspace.edit(BUNDLE, "Read it", "Show it");
    let order = workspace.read(ORDER);
    workspace.dispatch().run().invalid("have different steps");
    assert_eq!(workspace.read(ORDER), order);

    workspace.edit(BUNDLE, "Show it", "Read it twice");
    workspace.work("web", "finish");
    workspace.dispatch().run().done();
    assert_eq!(runs(&workspace), [1, 3, 1]);
}

#[test]
fn an_order_that_does_not_name_its_bundle_is_resumed_and_follows_it_from_then_on() {
    let workspace = Workspace::new(&["{project: api}", "{project: web, depends_on: api}"]);
    let order = "schema_version: 1\nupstream_bundle: B-001\nworkspace_root: ..\nsteps:\n\
        - {id: api, project: api, prompt: Rename the price, depends_on: [], status: done}\n\
        - {id: web, project: web, prompt: Rename the price, depends_on: [api], status: failed}\n";
    workspace.write(ORDER, order);
    workspace.dispatch().run().done();
    assert_eq!(runs(&workspace), [0, 1, 0]);
    // With another value, every stored order would take its bundle for changed.
    assert_has(&workspace.read(ORDER), &["fingerprint: 37e10b7518ecd817"]);

    workspace.write(ORDER, order);
    workspace.edit(BUNDLE, "the price", "the tax");
    workspace.dispatch().run().invalid("have different steps");
    workspace.skflow(&["dispatch", ORDER]).run().done();
    assert_eq!(runs(&workspace), [0, 2, 0]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_coder_with_an_outdated_goal_is_ended() {
    let changes: [fn(&Workspace); 3] = [
        |workspace| {
            fs::remove_file(workspace.workspace.join(ORDER)).unwrap();
            workspace.edit(BUNDLE, "Serve it", "Remove it");
        },
        |workspace| workspace.edit(BUNDLE, "Serve it", "Remove it"),
        |workspace| workspace.edit(ORDER, "Serve it", "Remove it"),
    ];
    for change in changes {
        let workspace = line_of_three();
        workspace.work("api", OLD_CODER);
        workspace.orphan_the_coder();
        change(&workspace);

        workspace.dispatch().run().done();

        workspace.assert_no_strays();
        assert_eq!(runs(&workspace), [2, 1, 1]);
        assert_has(&workspace.read("api/prompt.txt"), &["Remove it"]);
    }
}

#[test]
fn a_coder_that_nobody_knows_of_cannot_complete_the_new_step() {
    let workspace = line_of_three();
    workspace.work("api", OLD_CODER);
    workspace.orphan_the_coder();
    fs::remove_file(workspace.workspace.join(ORDER)).unwrap();
    fs::remove_dir_all(workspace.workspace.join("B-001/dispatch-order.run")).unwrap();
    workspace.edit(BUNDLE, "Serve it", "Remove it");

    let mut dispatcher = workspace.start_dispatcher();
    wait_until("the new order", || workspace.has(ORDER));
    workspace.write("go", "");

    assert!(dispatcher.wait().unwrap().success());
    assert_eq!(workspace.read("answer"), "1\n");
    assert_has(&workspace.read("api/prompt.txt"), &["Remove it"]);
    assert_lacks(&workspace.read(DONE), &["The old goal"]);
}

#[test]
fn a_report_from_before_an_interruption_does_not_outlast_an_edit() {
    for (old, new, expected) in [
        ("Read it", "Show it", [1, 2, 1]),
        ("status: done", "status: pending", [2, 2, 1]),
    ] {
        let workspace = line_of_three();
        workspace.work("web", "rm work.sh; finish; touch reported; await never");
        let mut dispatcher = start_quietly(&workspace.dispatch().env("SKFLOW_LINGER", "600"));
        wait_until("the report", || workspace.has("web/reported"));
        interrupt(&dispatcher);
        dispatcher.wait().unwrap();
        workspace.edit(ORDER, old, new);

        workspace.dispatch().run().done();

        assert_eq!(runs(&workspace), expected, "{new}");
    }
}

#[test]
fn an_edit_during_a_run_is_not_overwritten_and_finished_work_is_kept() {
    let workspace = line_of_three();
    workspace.work("api", "touch waiting; await go; finish");
    let mut dispatcher = workspace.start_dispatcher();
    wait_until("the coder", || workspace.has("api/waiting"));
    workspace.edit(ORDER, "Read it", "Show it");
    workspace.write("go", "");

    assert_eq!(dispatcher.wait().unwrap().code(), Some(1));
    assert_eq!(runs(&workspace), [1, 0, 0]);
    workspace.dispatch().run().done();
    assert_eq!(runs(&workspace), [1, 1, 1]);
    assert_has(&workspace.read("web/prompt.txt"), &["Show it"]);
}

#[test]
fn what_is_done_in_one_workspace_is_not_done_in_another() {
    let workspace = Workspace::new(&["{project: api}"]);
    workspace.dispatch().run().done();
    workspace.write("second/api/README.md", "");
    let elsewhere = workspace.skflow(&["dispatch", "B-001", "--workspace-root", "second"]);

    elsewhere
        .run()
        .invalid("step `api` is done in the workspace");

    fs::remove_dir_all(workspace.workspace.join("api")).unwrap();
    elsewhere.run().done();
}
