use proptest::prelude::*;

use super::definitions::defines;
use super::kinds::Kind;
use super::score::Found;
use super::words::{Key, split, words};
use super::*;
use crate::testing::seeded;

fn ranking(title: &str, body: &str, texts: &[(&str, &str)]) -> Vec<Found> {
    let query = Query::new(title, body);
    let mut files: Vec<File<'_>> = texts.iter().map(|(path, _)| File::new(path)).collect();
    for index in worth_reading(&query, &files).unwrap() {
        files[index].text = Text::read(&query, texts[index].1);
    }
    rank(&query, &files, usize::MAX)
}

fn order<'a>(title: &str, body: &str, texts: &[(&'a str, &str)]) -> Vec<&'a str> {
    let ranking = ranking(title, body, texts);
    ranking.iter().map(|found| texts[found.index].0).collect()
}

fn parts(text: &str) -> Vec<String> {
    let mut parts = Vec::new();
    for word in words(text) {
        split(word.text, |part| parts.push(part.to_owned()));
    }
    parts
}

#[test]
fn words_are_split_at_case_digits_and_underscores_or_into_pairs_of_characters() {
    assert_eq!(
        parts("parseHTTPDate_v2(__URL)").join(" "),
        "parse HTTP Date v 2 URL"
    );
    assert_eq!(parts("Корзина — пуста").join(" "), "корзина пуста");
    assert_eq!(parts("cart购物车，为空").join(" "), "cart 购物 物车 为空");
}

#[test]
fn a_path_tells_what_a_file_is_for() {
    for (kind, paths) in [
        (
            Kind::Source,
            "main.go lib/contest.rb src/main/java/com/example/Cart.java pkg/testing/x.py",
        ),
        (
            Kind::Test,
            "a/cart_test.go cart.spec.ts test_cart.py src/__tests__/a.js src/test/A.java",
        ),
        (
            Kind::Document,
            "README README.txt docs/a.txt docs/conf.py src/notes.rst",
        ),
        (
            Kind::Source,
            "src/github/api.rs app/vendor/form.tsx internal/docs/man.go src/ci/run.rs",
        ),
        (
            Kind::Settings,
            ".github/ai/cody.json renovate.json scripts/release.sh",
        ),
        (
            Kind::Source,
            "file_lock.rs spin-lock.ts arg_min.py pod_spec.go",
        ),
        (Kind::Test, "cart_spec.rb test_spec.py"),
        (Kind::Other, "package-lock.json web/site.min.css"),
        (Kind::Example, "examples/cart.rs"),
        (
            Kind::Settings,
            "Cargo.toml package.json .github/workflows/ci.yml vite.config.js .gitignore",
        ),
        (Kind::Markup, "web/cart.css templates/cart.html"),
        (
            Kind::Other,
            "vendor/a/b.go app.min.js api.pb.go pnpm-lock.yaml Cargo.lock web/data.json a.png",
        ),
    ] {
        for path in paths.split(' ') {
            assert_eq!(Kind::of(path), kind, "{path}");
        }
    }
}

#[test]
fn definitions_are_told_from_uses() {
    let is_defined = |line: &str| {
        let total = words(line).find(|word| word.text == "total").unwrap();
        let before = words(&line[..total.start]).last();
        defines(line, total, before.map_or("", |word| word.text))
    };
    for line in [
        "    async def total(self):",
        "pub(crate) fn total<T>(cart: T) -> u32 {",
        "func (c *Cart) total() int {",
        "type total struct {",
        "    public static int total(Cart cart)",
        "export const total = (cart) => {",
        "  total(cart) {",
        "int total(struct cart *cart)",
        "#define total 3",
        "total = 3",
    ] {
        assert!(is_defined(line), "{line}");
    }
    for line in [
        "    return total(cart)",
        "    const total = 3",
        "    if total(cart) {",
        "    # the function total",
        "    this class total is the sum",
        "    private int sum = total(cart);",
        "  cart.total(function () {",
    ] {
        assert!(!is_defined(line), "{line}");
    }
}

#[test]
fn a_word_is_found_in_its_other_forms_and_spellings() {
    for (title, text) in [
        ("wrapping", "wrap"),
        ("wrap", "wrapped"),
        ("queries", "query"),
        ("parse", "parsing"),
        ("max_age", "MAXAGE"),
        ("购物车为空", "// 清空购物车"),
    ] {
        assert_eq!(
            order(title, "", &[("a.py", "other"), ("b.py", text)]),
            ["b.py"],
            "{title}"
        );
    }
    assert!(order("string", "", &[("a.py", "str")]).is_empty());
}

#[test]
fn the_file_that_is_named_or_defines_the_name_comes_before_its_equals() {
    let uses = "x = cart_total(y)\n";
    let files = [("a.py", uses), ("b.py", "def cart_total(y)\n")];
    assert_eq!(order("cart_total fails", "", &files), ["b.py", "a.py"]);

    let files = [("shop/a/util.py", uses), ("shop/b/util.py", uses)];
    let first = |body| order("cart_total fails", body, &files)[0];
    assert_eq!(first("It is in util.py"), "shop/a/util.py");
    assert_eq!(
        first("See https://example.com/acme/blob/main/shop/b/util.py#L3"),
        "shop/b/util.py"
    );
    assert_eq!(first(r"It is in C:\work\shop\b\util.py"), "shop/b/util.py");
    assert_eq!(first("Call shop.b.util.run()"), "shop/b/util.py");
    assert_eq!(first("Call shop::b::util::run()"), "shop/b/util.py");
}

#[test]
fn the_innermost_frame_counts_most_whichever_way_the_trace_is_printed() {
    let python = "File \"/app/a.py\", line 3, in f\nFile \"/app/b.py\", line 9, in g";
    assert_eq!(
        order("Crash", python, &[("a.py", ""), ("b.py", "")]),
        ["b.py", "a.py"]
    );
    let node = "at f (/app/b.js:3:1)\nat g (/app/a.js:9:1)";
    assert_eq!(
        order("Crash", node, &[("a.js", ""), ("b.js", "")]),
        ["b.js", "a.js"]
    );
}

#[test]
fn source_comes_first_unless_the_text_is_about_something_else() {
    let files = [
        (
            ".github/workflows/ci.yml",
            "run: pytest --refund\nruns-on: ubuntu",
        ),
        (
            "docs/refunds.md",
            "A refund is rounded. To recieve a refund, ask.",
        ),
        (
            "shop/pay.py",
            "def refund(order):\n    return round(order.total)",
        ),
        (
            "tests/test_pay.py",
            "def test_refund_is_rounded():\n    assert refund(order)",
        ),
    ];
    for (title, first) in [
        ("A refund is rounded", "shop/pay.py"),
        ("The refund test is flaky", "tests/test_pay.py"),
        ("test_pay.py fails for a refund", "tests/test_pay.py"),
        ("The docs on refunds are wrong", "docs/refunds.md"),
        ("Fix \"recieve\"", "docs/refunds.md"),
        ("Run CI on a newer Ubuntu", ".github/workflows/ci.yml"),
    ] {
        assert_eq!(order(title, "", &files)[0], first, "{title}");
    }
}

#[test]
fn among_many_documents_those_are_read_that_the_title_is_about() {
    let paths: Vec<String> = (0..300)
        .map(|number| format!("docs/page{number}.md"))
        .collect();
    let files: Vec<File<'_>> = paths.iter().map(|path| File::new(path)).collect();
    let read = |title| worth_reading(&Query::new(title, ""), &files).unwrap().len();
    assert_eq!(
        [
            read("Refunds fail"),
            read("page299.md is old"),
            read("Typo")
        ],
        [200, 201, 300]
    );
}

#[test]
fn no_file_is_read_past_the_limit_on_source_files() {
    let mut files: Vec<File<'_>> = (0..SOURCE_LIMIT).map(|_| File::new("a.c")).collect();
    let query = Query::new("Refunds", "");
    assert_eq!(worth_reading(&query, &files).unwrap().len(), SOURCE_LIMIT);
    files.push(File::new("b.c"));
    assert!(worth_reading(&query, &files).is_none());
}

#[test]
fn what_no_person_wrote_is_left_out() {
    let minified = "function refund(a){return(a)};".repeat(100);
    let files = [
        ("refund/a.js", minified.as_str()),
        ("refund/b.c", "refund\0\u{1}"),
        (
            "refund/c.go",
            "// Code generated by a tool. DO NOT EDIT.\nfunc refund() {",
        ),
        ("refund/d.png", "refund"),
        ("pay.go", "refund()"),
    ];
    assert_eq!(order("Refunds", "", &files), ["pay.go"]);
}

fn path() -> impl Strategy<Value = String> {
    "(cart/|tests/|é/|\\.){0,2}(a|index|车|)\\.(py|md)"
}

fn text() -> impl Strategy<Value = String> {
    "(cart|Total|_|2|def |import |\\(|\\) \\{|```|\n|\r\n| |\\.|/|:|a\\.py|\
     \", line |é|车|İ|🙂|[!-~]){0,60}"
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_parts_of_ascii_text_are_its_letters_and_digits(text in "[ -~]{0,60}") {
        let expected: String = text.chars().filter(char::is_ascii_alphanumeric).collect();
        prop_assert_eq!(parts(&text).concat(), expected);
        for word in words(&text) {
            prop_assert_eq!(word.key, Key::of(word.text));
            prop_assert!(!word.is_plain || parts(word.text) == [word.text]);
        }
    }

    #[test]
    fn any_text_ranks_any_files_in_order_with_lines_that_exist(
        title in text(),
        body in text(),
        files in prop::collection::vec((path(), text()), 0..6),
    ) {
        let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
        let ranking = ranking(&title, &body, &files);
        prop_assert!(ranking.is_sorted_by(|a, b| a.score >= b.score && a.index != b.index));
        for found in ranking {
            prop_assert!(found.score.is_finite() && found.score >= 0.0);
            if let Some(lines) = found.best_lines {
                prop_assert!(1 <= *lines.start() && lines.start() <= lines.end());
                prop_assert!(*lines.end() <= files[found.index].1.lines().count());
            }
        }
    }

    #[test]
    fn the_one_line_with_the_word_is_found_in_a_file_with_any_line_ends(
        before in 0..70_usize,
        after in 0..70_usize,
        end in "\r?\n",
    ) {
        let filler = format!("if cart: pass{end}");
        let text = format!("{}refund(){end}{}", filler.repeat(before), filler.repeat(after));
        let files = [("a.py", &*filler.repeat(99)), ("b.py", &text)];
        let ranking = ranking("Refunds", "", &files);
        prop_assert_eq!(ranking.len(), 1);
        prop_assert!(ranking[0].best_lines.as_ref().unwrap().contains(&(before + 1)));
    }
}
