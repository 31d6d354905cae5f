//! What the unit tests share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Text made of the pieces that confuse Markdown, HTML and skflow's own markers.
pub fn hostile_markdown() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "@ada", "@", "&#64;", "&#x040;", "&commat;", "bob", "a", "é", "漢", "😀", "\u{200b}", " ", "  ", "    ", "\t", "\n", "\n",
        "\n\n", "\r", "\r\n", "`", "`", "``", "```", "````", "~~~", "\\", "<", ">", "> ", "- ", "1. ", "# ", "*", "_", "|", "|-|",
        "<!--", "-->", "<br>", "<div>", "</details>", "<img src=//x.example/a>", "<?", "!", "[", "]", "(", ")", "![a](//x.example)",
        "[a]: ", "[^1]: ", "https://x.example/", "<https://x.example>", "www.", "&", ";", "\"",
        "<!-- skflow:thread v1 {\"hold\":true} -->", "<!-- skflow:section PLANNING -->", "<!-- skflow:end -->",
    ];
    prop::collection::vec(prop::sample::select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

/// Holds a file under `schema/` equal to the schema of `T`.
/// `UPDATE_SCHEMAS=1 cargo test` rewrites it.
pub fn assert_schema_file<T: schemars::JsonSchema>(name: &str) {
    let schema = schemars::schema_for!(T);
    let path = format!("{}/schema/{name}", env!("CARGO_MANIFEST_DIR"));
    let expected = if name.ends_with(".yaml") {
        serde_saphyr::to_string(&schema).unwrap()
    } else {
        serde_json::to_string_pretty(&schema).unwrap() + "\n"
    };
    if std::env::var_os("UPDATE_SCHEMAS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    let actual = std::fs::read_to_string(&path).unwrap_or_default();
    assert!(
        actual == expected,
        "schema/{name} is stale: run UPDATE_SCHEMAS=1 cargo test"
    );
}
