//! Reaching a model without a stored key. tests/peers holds the requests against the SDKs'.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::providers::refusing;
use super::*;
use crate::support::server::{Reply, Request, Server};

const PERMISSION: &str = "the job's permission `id-token: write`";
const BRANCH: &str = "cody/issue-1";

fn minted(number: usize) -> String {
    format!("minted/{number}+0a1b2c3d4e5f6a7b8c9d")
}

fn job_token(number: usize) -> String {
    format!("eyJqb2IiOjF9.{number}.5f6a7b8c9d0a1b2c3d4e")
}

/// GitHub's OIDC service, and OpenAI's exchange.
struct Tokens {
    server: Server,
    exchanges: Arc<Mutex<Vec<Request>>>,
}

impl Tokens {
    fn lasting(seconds: u64) -> Self {
        Self::answering(move |number, _| {
            let body = json!({ "access_token": minted(number), "expires_in": seconds });
            Reply::json(200, &body)
        })
    }

    /// `exchange` is told how many there were before.
    fn answering(exchange: impl Fn(usize, &Request) -> Reply + Send + Sync + 'static) -> Self {
        let exchanges = Arc::<Mutex<Vec<Request>>>::default();
        let shared = exchanges.clone();
        let issued = Mutex::new(0..);
        let server = Server::start(move |request| {
            if request.method == "POST" {
                let mut exchanges = shared.lock().unwrap();
                exchanges.push(request.clone());
                return exchange(exchanges.len() - 1, &request);
            }
            if request.header("authorization") != "Bearer planted-request-token" {
                return Reply::json(403, &json!({ "message": "Not this job" }));
            }
            let number = issued.lock().unwrap().next().unwrap();
            Reply::json(200, &json!({ "value": job_token(number) }))
        });
        Self { server, exchanges }
    }

    fn serve(&self, skflow: Skflow) -> Skflow {
        let url = &self.server.url;
        skflow
            .env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{url}/job?v=2"))
            .env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "planted-request-token")
            .env("OPENAI_TOKEN_EXCHANGE_URL", format!("{url}/oauth/token"))
            .env("OPENAI_IDENTITY_PROVIDER_ID", "idp_1")
            .env("OPENAI_SERVICE_ACCOUNT_ID", "account_1")
    }

    /// The job's token in each exchange.
    fn traded(&self) -> Vec<Value> {
        let exchanges = self.exchanges.lock().unwrap();
        let subject = |request: &Request| request.json()["subject_token"].take();
        exchanges.iter().map(subject).collect()
    }
}

fn world_with(provider: &str, via: &str) -> World {
    let config = json!({
        "providers": { provider: { "via": via } },
        "conversation": { "start": true },
    });
    World::with_files(&[(CONFIG, &config.to_string())])
}

/// The step that handles a request for code, in a job without a vendor's key.
fn coding(world: &World) -> Skflow {
    world.repo.open_issue("Totals are off", "By a cent.", &[]);
    let event = world.repo.comment(1, MAINTAINER, "/agent code: add a");
    let step = world.step(&event, &["agent"]).without("OPENAI_API_KEY");
    step.without("ANTHROPIC_API_KEY").without("GEMINI_API_KEY")
}

fn write(path: &str) -> Say {
    Say::tool("write_file", json!({ "path": path, "content": "a" }))
}

fn changed_files(world: &World) -> String {
    git(&world.origin(), &["diff", "--name-only", "main", BRANCH])
}

fn bearers(world: &World) -> Vec<String> {
    let bearer = |request: &Request| request.header("authorization").replace("Bearer ", "");
    world.model.requests().iter().map(bearer).collect()
}

/// Each cloud's address is the model's, and each has a credential.
fn in_clouds(world: &World, skflow: Skflow) -> Skflow {
    let url = world.model.url();
    skflow
        .env("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", url)
        .env("AWS_REGION", "eu-west-1")
        .env("AWS_ACCESS_KEY_ID", "ASIAPLANTED")
        .env("AWS_SECRET_ACCESS_KEY", "planted-aws-secret")
        .env("AWS_SESSION_TOKEN", "planted-aws-session")
        .env("ANTHROPIC_VERTEX_BASE_URL", url)
        .env("ANTHROPIC_VERTEX_PROJECT_ID", "shop")
        .env("CLOUD_ML_REGION", "global")
        .env("CLOUDSDK_AUTH_ACCESS_TOKEN", "planted-google-token")
        .env("AZURE_OPENAI_ENDPOINT", url)
        .env("AZURE_OPENAI_AD_TOKEN", "planted-azure-token")
}

/// Puts a `git` on the path that adds its arguments and environment to the file that is returned.
#[cfg(unix)]
fn watching_children(world: &World, step: Skflow) -> (Skflow, std::path::PathBuf) {
    use std::os::unix::fs::PermissionsExt;
    let real = which::which("git").unwrap();
    let script = format!(
        "#!/bin/sh\n{{ echo \"$@\"; env; }} >>\"$0.seen\"\nexec '{}' \"$@\"\n",
        real.display()
    );
    let git = world.write("../programs/git", script);
    std::fs::set_permissions(&git, std::fs::Permissions::from_mode(0o755)).unwrap();
    let programs = git.parent().unwrap().display();
    let path = format!("{programs}:{}", std::env::var("PATH").unwrap());
    (step.env("PATH", path), git.with_extension("seen"))
}

#[cfg(unix)]
#[test]
fn a_turn_outlives_two_tokens_and_none_shows_in_a_log_a_comment_a_prompt_or_a_child() {
    let world = world_with("codex", "federation");
    // The first has ended by the next request. The second is revoked.
    let tokens = Tokens::answering(|number, _| {
        let seconds = if number == 0 { 0 } else { 3_600 };
        let body = json!({ "access_token": minted(number), "expires_in": seconds });
        Reply::json(200, &body)
    });
    let mut shapes = Vec::new();
    for token in (0..3).flat_map(|number| [minted(number), job_token(number)]) {
        shapes.push(BASE64_STANDARD.encode(&token));
        shapes.push(token.replace('/', "%2F").replace('+', "%2B"));
        shapes.push(token);
    }
    let leak = format!("It is {}", shapes.join(" "));
    world.model.will([
        write("a.txt"),
        write("b.txt"),
        refusing(401, "Revoked"),
        refusing(500, &leak),
        answer(&leak, "READY_TO_CODE"),
    ]);
    let (step, children) = watching_children(&world, tokens.serve(coding(&world)));

    let run = step.env("SKFLOW_LOG", "trace").run().done();

    assert_eq!(changed_files(&world), "a.txt\nb.txt");
    assert_eq!(bearers(&world), [0, 1, 1, 2, 2].map(minted));
    assert_eq!(tokens.traded(), [0, 1, 2].map(job_token));
    assert_has(&run.stderr, &["It is *** ***"]);
    assert_has(&world.repo.issue(2).body, &["It is "]);
    let mut seen = std::fs::read_to_string(children).unwrap();
    assert_has(&seen, &["PATH="]);
    seen += &format!("{run:?}");
    for request in world.model.requests() {
        seen += &request.text();
    }
    for request in world.github.requests() {
        seen += &request.text();
    }
    let shapes: Vec<&str> = shapes.iter().map(String::as_str).collect();
    assert_lacks(&seen, &shapes);
}

#[test]
fn one_exchange_serves_every_turn_of_a_job_and_a_stored_key_is_not_sent() {
    let world = world_with("codex", "federation");
    let tokens = Tokens::lasting(3_600);
    world.repo.open_issue("Totals are off", "By a cent.", &[]);
    world.model.will([
        answer("It rounds twice.", "PLANNING"),
        answer("Which currency?", "PLANNING")
            .needing_a_human()
            .with("plan", Value::Null),
    ]);
    let event = world.repo.comment(1, MAINTAINER, "/agent");

    tokens.serve(world.step(&event, &["agent"])).run().done();

    assert_eq!(bearers(&world), [0, 0].map(minted));
    assert_eq!(tokens.traded().len(), 1);
}

#[test]
fn a_job_without_the_permission_is_told_so_on_the_issue() {
    let world = world_with("codex", "federation");
    let tokens = Tokens::lasting(3_600);
    let step = tokens.serve(coding(&world));

    let run = step.without("ACTIONS_ID_TOKEN_REQUEST_URL").run();

    run.failed(PERMISSION);
    assert_has(&world.repo.only_comment(1), &["id-token: write"]);
    assert_eq!(world.model.calls(), 0);
}

#[test]
fn an_exchange_that_is_refused_in_mid_turn_names_the_identity_and_keeps_the_edits() {
    let world = world_with("codex", "federation");
    let tokens = Tokens::answering(|number, request| match number {
        0 => Reply::bytes(503, "").header("retry-after", "0"),
        1 => Reply::json(200, &json!({ "access_token": minted(0), "expires_in": 0 })),
        _ => {
            let reason = format!("No rule for {}", request.json()["subject_token"]);
            Reply::json(400, &json!({ "error_description": reason }))
        }
    });
    world.model.will([write("a.txt")]);

    let run = tokens.serve(coding(&world)).run();

    let run = run.failed("check OPENAI_IDENTITY_PROVIDER_ID and OPENAI_SERVICE_ACCOUNT_ID");
    assert_has(run.output("reason"), &["HTTP 400: No rule for \"***\""]);
    assert_eq!(tokens.traded(), [0, 1, 2].map(job_token));
    assert_eq!(changed_files(&world), "a.txt");
}

#[test]
fn a_new_token_that_is_rejected_too_ends_the_turn_and_so_does_a_reply_without_one() {
    let world = world_with("codex", "federation");
    let tokens = Tokens::lasting(3_600);
    world.model.always(|_| refusing(401, "No"));
    let turn = tokens.serve(world.turn("codex"));
    turn.run().failed("OPENAI_SERVICE_ACCOUNT_ID was rejected");
    assert_eq!(bearers(&world), [0, 1].map(minted));

    let turn = turn.env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "of-another-job");
    turn.run().failed(&format!("{PERMISSION} (HTTP 403: Not"));

    let odd = Tokens::answering(|_, _| Reply::json(200, &json!({ "token": minted(9) })));
    let run = odd.serve(turn).run().failed("the reply holds no token");
    assert_lacks(&format!("{run:?}"), &[&minted(9)]);
}

#[test]
fn a_clouds_credential_that_expires_in_mid_turn_is_named_and_the_edits_are_kept() {
    let world = world_with("claude", "bedrock");
    let expired = json!({ "Message": "The security token included in the request is expired" });
    world
        .model
        .will([write("a.txt"), Say::Raw(Reply::json(403, &expired))]);

    let run = in_clouds(&world, coding(&world)).run();

    let run = run.failed("AWS_SESSION_TOKEN was rejected, or has expired");
    assert_has(run.output("reason"), &["role-duration-seconds"]);
    assert_eq!(changed_files(&world), "a.txt");
}

#[test]
fn a_clouds_refusal_names_the_setting() {
    let no_deployment = json!({ "code": "DeploymentNotFound", "message": "Not there" });
    let not_here = json!({ "status": "FAILED_PRECONDITION", "message": "Not in this region" });
    let cases = [
        (
            ("codex", "azure"),
            Say::error(404, no_deployment),
            "providers.codex.model in agent.config.json, or check AZURE_OPENAI_ENDPOINT",
        ),
        (
            ("codex", "azure"),
            refusing(401, "Expired"),
            "AZURE_OPENAI_AD_TOKEN was rejected, or has expired",
        ),
        (
            ("claude", "vertex"),
            Say::error(400, not_here),
            "check ANTHROPIC_VERTEX_PROJECT_ID and CLOUD_ML_REGION",
        ),
        (
            ("claude", "bedrock"),
            refusing(400, "The provided model identifier is invalid."),
            "providers.claude.model in agent.config.json, or check AWS_REGION",
        ),
        (
            ("claude", "bedrock"),
            refusing(403, "No policy allows this"),
            "may not do this; check AWS_REGION",
        ),
    ];
    let world = World::new();
    for ((provider, via), say, expected) in cases {
        let config = json!({ "providers": { provider: { "via": via } } });
        world.write(CONFIG, config.to_string());
        world.model.will([say]);
        let turn = in_clouds(&world, world.turn(provider));
        turn.run().failed(expected);
    }
    let turn = in_clouds(&world, world.turn("claude")).env("AWS_REGION", "x.example/");
    turn.run().invalid("AWS_REGION must be a plain name");
    assert_eq!(world.model.calls(), 5);
}

#[test]
fn two_providers_of_one_kind_stand_in_for_each_other_each_with_its_own_credential() {
    let world = world_with("claude", "bedrock");
    let spare = json!({ "kind": "anthropic", "via": "vertex" });
    let config = json!({
        "providers": { "claude": { "via": "bedrock" }, "spare": spare },
        "conversation": { "start": true },
    });
    let order = r#"{"providers": {"default": "claude", "fallback_order": ["spare"]}}"#;
    world.commit(&[
        (CONFIG, &config.to_string()),
        (".github/ai/cody.json", order),
    ]);
    world.model.will([
        write("a.txt"),
        refusing(401, "Expired"),
        answer("Added a.", "READY_TO_CODE"),
    ]);

    let run = in_clouds(&world, coding(&world)).with_keys().run().done();

    assert_eq!(run.output("provider"), "spare");
    assert_ne!(run.output("cost_usd"), "");
    assert_eq!(changed_files(&world), "a.txt");
    let requests = world.model.requests();
    let [bedrock, vertex] = [&requests[0], &requests[2]].map(|it| format!("{:?}", it.headers));
    assert_has(
        &bedrock,
        &["Credential=ASIAPLANTED/", "planted-aws-session"],
    );
    assert_lacks(&bedrock, &["google", ANTHROPIC_KEY, "planted-aws-secret"]);
    assert_has(&vertex, &["Bearer planted-google-token"]);
    assert_lacks(&vertex, &["planted-aws", ANTHROPIC_KEY]);
}

#[test]
fn the_preflight_names_all_that_is_missing_and_a_pair_that_does_not_exist() {
    let world = World::new();
    let config = json!({ "providers": {
        "claude": { "via": "federation" },
        "gemini": { "via": "vertex" },
        "aws": { "kind": "openai", "via": "bedrock" },
        "foundry": { "kind": "anthropic", "via": "azure" },
    } });
    world.write(CONFIG, config.to_string());
    let check = world.skflow(&["--check"]).with_keys();

    check.run().failed(PERMISSION);

    let expected = json!([
        "ANTHROPIC_FEDERATION_RULE_ID",
        "ANTHROPIC_ORGANIZATION_ID",
        PERMISSION,
        "GOOGLE_CLOUD_PROJECT",
        "CLOUDSDK_AUTH_ACCESS_TOKEN",
        "AWS_REGION",
        "AWS_BEARER_TOKEN_BEDROCK or AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY",
        "ANTHROPIC_FOUNDRY_RESOURCE",
        "ANTHROPIC_FOUNDRY_AUTH_TOKEN or ANTHROPIC_FOUNDRY_API_KEY",
    ]);
    assert_eq!(world.result()["missing_secrets"], expected);

    world.write(CONFIG, r#"{"providers": {"gemini": {"via": "bedrock"}}}"#);
    check.run().invalid("providers.gemini.via");
}

#[test]
fn the_live_preflight_proves_an_exchange_and_says_that_it_cannot_prove_a_cloud() {
    let world = World::new();
    let config = json!({ "providers": {
        "codex": { "via": "federation" },
        "claude": { "via": "vertex" },
    } });
    world.write(CONFIG, config.to_string());
    let tokens = Tokens::lasting(3_600);
    world.model.will([Say::Raw(Reply::json(200, &json!({})))]);
    let check = tokens.serve(world.skflow(&["--check", "--live"]));

    in_clouds(&world, check).run().done();

    assert_eq!(bearers(&world), [minted(0)]);
    let live = &world.result()["live"];
    assert_eq!(live["codex"], "ok");
    assert_has(live["claude"].as_str().unwrap(), &["not checked"]);
}
