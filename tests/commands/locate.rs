//! `skflow locate`.

use super::*;

const CART: &str = "def total(cart):\n    return sum(item.price for item in cart)\n";

fn shop() -> World {
    let pay = format!(
        "{}def refund(order):\n    pass\n",
        "# Payments\n".repeat(44)
    );
    World::with_files(&[
        ("shop/cart.py", CART),
        ("shop/pay.py", &pay),
        (
            "tests/test_cart.py",
            "def test_total():\n    assert total([]) == 0\n",
        ),
    ])
}

fn paths(skflow: Skflow) -> Vec<String> {
    let printed: Value = serde_json::from_str(&skflow.run().done().stdout).unwrap();
    let files = printed["files"].as_array().unwrap().iter();
    files
        .map(|file| file["path"].as_str().unwrap().to_owned())
        .collect()
}

fn locate(world: &World, arguments: &[&str]) -> Skflow {
    world.skflow(&[&["locate", "--format", "json"], arguments].concat())
}

#[test]
fn the_best_files_are_listed_with_their_best_lines() {
    let world = shop();
    let text = world
        .skflow(&["locate", "Refunds fail"])
        .run()
        .done()
        .stdout;
    let (score, place) = text.trim().split_once("  ").unwrap();
    assert_eq!(place, "shop/pay.py:31-46");

    let json = locate(&world, &["Refunds fail"]).run().done().stdout;
    let score: f64 = score.parse().unwrap();
    let file = json!({ "path": "shop/pay.py", "score": score, "start_line": 31, "end_line": 46 });
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap(),
        json!({ "files": [file] })
    );
    assert!(world.github.requests().is_empty());
}

#[test]
fn ten_files_are_listed_unless_a_limit_is_given() {
    let world = World::new();
    for number in 0..12 {
        world.write(&format!("cart{number}.py"), CART);
    }
    world.commit(&[]);
    assert_eq!(paths(locate(&world, &["total"])).len(), 10);
    assert_eq!(paths(locate(&world, &["total", "--limit", "11"])).len(), 11);
    let none = locate(&world, &["total", "--limit", "0"]).run();
    assert_eq!(none.code, Some(2));
}

#[test]
fn the_first_line_of_the_input_is_the_title_however_it_was_saved() {
    let world = shop();
    let first = |input: &[u8]| paths(locate(&world, &["-"]).input(input)).remove(0);
    assert_eq!(first(b"total\nrefund"), "shop/cart.py");
    assert_eq!(first(b"refund\ntotal"), "shop/pay.py");
    assert_eq!(
        first(b"\xef\xbb\xbf\r\nrefund \xff\r\ntotal"),
        "shop/pay.py"
    );
    assert_eq!(first(b"refund\rtotal"), "shop/pay.py");
    let utf16 = "\u{feff}refund\r\ntotal"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    assert_eq!(first(&utf16.collect::<Vec<u8>>()), "shop/pay.py");
}

#[test]
fn a_commit_is_read_from_any_kind_of_clone_and_never_the_working_copy() {
    let world = shop();
    git(&world.workspace, &["mv", "shop/pay.py", "shop/money.py"]);
    world.commit(&[]);
    world.write("shop/untracked.py", "def refund(): pass");
    git(&world.workspace, &["worktree", "add", "-q", "../linked"]);
    git(
        &world.workspace,
        &["clone", "-q", "--bare", ".", "inner.git"],
    );
    world.write("../.gitconfig", "[safe]\nbareRepository = explicit\n");
    for folder in [".", "shop", "../linked", "inner.git"] {
        let here = |arguments| locate(&world, arguments).in_folder(world.workspace.join(folder));
        assert_eq!(paths(here(&["refund"])), ["shop/money.py"], "{folder}");
        assert_eq!(
            paths(here(&["refund", "--commit", "HEAD~"])),
            ["shop/pay.py"]
        );
    }
}

#[test]
fn a_partial_clone_fetches_nothing_and_says_what_it_lacks() {
    let world = shop();
    git(
        &world.workspace,
        &["config", "uploadpack.allowFilter", "true"],
    );
    let url = format!("file://{}", world.workspace.display());
    let clone = [
        "clone",
        "-q",
        "--bare",
        "--filter=blob:limit=200",
        &url,
        "../partial",
    ];
    git(&world.workspace, &clone);
    let partial = world.workspace.join("../partial");
    let objects = git(&partial, &["count-objects", "-v"]);

    let skflow = locate(&world, &["The price to pay"]).in_folder(&partial);
    assert_has(
        &skflow.run().done().stderr,
        &["this partial clone lacks 1 files"],
    );
    assert_eq!(paths(skflow), ["shop/cart.py", "shop/pay.py"]);
    assert_eq!(git(&partial, &["count-objects", "-v"]), objects);
}

#[test]
fn any_issue_and_any_files_give_a_ranking_or_an_empty_one() {
    let world = shop();
    world.write("web/app.js", "function total(a){return(a)};".repeat(5_000));
    world.write("shop/blob.py", b"total\0\xff\xfe");
    world.write("shop/huge.py", "total = 1\n".repeat(110_000));
    world.write("shop/latin.py", b"# caf\xe9\ncoupon = 1\n");
    world.commit(&[("shop/empty.py", ""), ("shop/stock.py", "# 检查库存数量\n")]);
    let ranked = |text: &str| paths(locate(&world, &["-"]).input(text));

    for text in ["", " \n\n", "it is the", "🙂 ?!", "Корзина пуста"] {
        assert!(ranked(text).is_empty(), "{text}");
    }
    assert_eq!(ranked("库存不对"), ["shop/stock.py"]);
    assert_eq!(ranked("coupon"), ["shop/latin.py"]);
    let long = format!("total\n{}", "zebra ".repeat(500_000));
    assert_eq!(ranked(&long), ["shop/cart.py", "tests/test_cart.py"]);
}

#[test]
fn an_empty_repository_has_an_empty_ranking_but_a_mistake_is_named() {
    let world = World::new();
    git(&world.workspace, &["init", "-q", "../new"]);
    let empty = world.workspace.join("../new");
    assert!(paths(locate(&world, &["total"]).in_folder(empty)).is_empty());

    let unknown = locate(&world, &["total", "--commit=--all"]);
    unknown.run().invalid("this clone has no commit `--all`");
    let outside = locate(&world, &["total"]).without_checkout();
    outside.run().invalid("run this in a clone");
}

#[test]
fn the_skills_operation_runs() {
    let skill = include_str!("../../SKILL.md");
    let manifest = skill.split("```skill-manifest").nth(1).unwrap();
    let manifest: Value = serde_json::from_str(manifest.trim_end().trim_end_matches('`')).unwrap();
    let mut arguments = Vec::new();
    for word in &manifest["operations"]["locate"]["command"]
        .as_array()
        .unwrap()[1..]
    {
        arguments.push(match word.as_str().unwrap() {
            "{text}" => "--refund fails",
            word => word,
        });
    }
    let world = shop();
    assert_eq!(paths(world.skflow(&arguments)), ["shop/pay.py"]);
}
