//! Secrets in every shape that a check may print them in.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::running::{artifact, checks};
use crate::support::github::TOKEN;
use crate::support::{World, assert_has, assert_lacks};

pub const PEM: &str = "-----BEGIN PRIVATE KEY-----\n\
    MIIplantedAAAAAAAAAAAAAAAAAAAA+/AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA1\n\
    plantedEnd==\n\
    -----END PRIVATE KEY-----\n";
pub const MASKED_PEM: &str = "-----BEGIN PRIVATE KEY-----\n***\n***\n-----END PRIVATE KEY-----\n";
/// Prints its input with a pause after each line, so that each is read by itself.
pub const SLOWLY: &str = r#"while read -r line; do echo "$line"; sleep 0.02; done"#;

#[test]
fn a_key_that_is_printed_line_by_line_is_masked_but_for_its_armour() {
    let world = World::new();
    world.write("key.pem", PEM);
    let run = checks(&world, &[&format!("Key: {SLOWLY} < key.pem")])
        .env("DEPLOY_PRIVATE_KEY", PEM)
        .run()
        .done();
    assert_eq!(artifact(&world, "Key.log"), MASKED_PEM);
    assert_has(&run.stdout, &[MASKED_PEM]);
}

#[test]
fn a_key_within_other_text_is_masked_and_that_text_is_not() {
    let world = World::new();
    let text = format!("Why does this key not work?\n{PEM}");
    world.write("file", &text);
    checks(&world, &["Key: cat file"])
        .env("QUESTION", text)
        .run()
        .done();
    assert_eq!(
        artifact(&world, "Key.log"),
        format!("Why does this key not work?\n{MASKED_PEM}")
    );
}

#[test]
fn the_secrets_of_clouds_and_of_the_runner_are_withheld_and_masked() {
    let world = World::new();
    let mut run = checks(&world, &["Env: env > seen; cat file"]);
    let mut file = String::new();
    for (number, name) in [
        "AZURE_CLIENT_SECRET",
        "AWS_BEARER_TOKEN_BEDROCK",
        "ACTIONS_RUNTIME_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "SKFLOW_APP_PRIVATE_KEY",
    ]
    .iter()
    .enumerate()
    {
        run = run.env(name, format!("planted-{number}"));
        file.push_str(&format!("planted-{number}\n"));
    }
    world.write("file", file);
    run.run().done();
    assert_lacks(&world.read("seen"), &["planted"]);
    assert_eq!(artifact(&world, "Env.log"), "***\n".repeat(5));
}

#[test]
fn an_encoded_secret_is_masked_and_a_variable_that_holds_one_is_withheld() {
    let world = World::new();
    let basic = BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"));
    let escaped = "planted%2Fa%2Bb%22\n{\"key\": \"planted\\/a+b\\\"\"}\n";
    world.write("file", format!("{escaped}{basic}\n"));
    checks(&world, &["Env: env > seen; cat file"])
        .env("AWS_SECRET_ACCESS_KEY", "planted/a+b\"")
        .env(
            "GIT_CONFIG_VALUE_0",
            format!("Authorization: Basic {basic}"),
        )
        .run()
        .done();
    assert_lacks(&world.read("seen"), &["GIT_CONFIG_VALUE_0"]);
    let user = BASE64_STANDARD.encode("x-access-token:");
    assert_eq!(
        artifact(&world, "Env.log"),
        format!("***\n{{\"key\": \"***\"}}\n{user}***\n")
    );
}
