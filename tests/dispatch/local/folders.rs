//! No two coders work on the same files.

use super::*;

/// Keeps a coder at work until the file `go` appears.
const HOLDS_ON: &str = r#"echo $$ >>"$root/pids"; await go; finish"#;

fn monorepo(entries: &[&str]) -> Workspace {
    let workspace = Workspace::new(entries);
    for project in ["mono/api", "mono/web"] {
        fs::create_dir_all(workspace.workspace.join(project)).unwrap();
    }
    std::os::unix::fs::symlink("mono/api", workspace.workspace.join("link")).unwrap();
    workspace
}

fn write_order(workspace: &Workspace, path: &str, project: &str) {
    let step = format!("{{id: other, project: {project}, prompt: Tidy}}");
    workspace.write(path, format!("workspace_root: .\nsteps: [{step}]"));
}

#[test]
fn nested_projects_take_turns_and_their_neighbours_do_not() {
    let workspace = monorepo(&[
        "{project: mono}",
        "{project: mono/api}",
        "{project: mono/web}",
    ]);
    workspace.edit("B-001/bundle.yaml", "mono/api", "link");
    workspace.work("mono", "sleep 0.1; finish");
    workspace.work("mono/api", "await mono/web/prompt.txt; finish");
    workspace.work("mono/web", "await mono/api/prompt.txt; finish");

    workspace.dispatch().run().done();

    assert_eq!(workspace.events()[..2], ["start mono", "end mono"]);
}

#[test]
fn another_orders_coder_keeps_out_those_around_it_and_inside_it_even_without_its_dispatcher() {
    for (first, second) in [("mono", "link"), ("mono/api", "mono")] {
        let workspace = monorepo(&[&format!("{{project: {first}, id: first}}")]);
        workspace.work(first, HOLDS_ON);
        workspace.orphan_the_coder();
        write_order(&workspace, "other.yaml", second);
        let other = workspace.skflow(&["dispatch", "other.yaml"]);
        let mut other = workspace.start_logged(&other, "other.log");

        workspace.wait_for_text("other.log", "waiting for another coder");
        workspace.write("go", "");

        assert!(other.wait().unwrap().success());
        assert_eq!(
            workspace.events(),
            ["start first", "end first", "start other", "end other"]
        );
        wait_until("the first order's end", || workspace.has(DONE));
    }
}

#[test]
fn a_coder_may_dispatch_parts_of_its_own_project() {
    let workspace = monorepo(&["{project: mono}"]);
    workspace.configure("timeout_minutes: 1");
    write_order(&workspace, "parts.yaml", "mono/api");
    workspace.work(
        "mono",
        r#"(cd "$root" && "$SKFLOW" dispatch parts.yaml) && finish"#,
    );

    let dispatch = workspace.dispatch();
    dispatch
        .env("SKFLOW", env!("CARGO_BIN_EXE_skflow"))
        .run()
        .done();

    assert_eq!(workspace.times("end other"), 1);
}
