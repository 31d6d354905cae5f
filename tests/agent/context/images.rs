//! The images in an issue. The fake GitHub is their host.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::model::Tokens;
use super::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const JPEG: &[u8] = b"\xff\xd8\xff\xe0";

fn id(number: u8) -> String {
    format!("0f8fad5b-d9cb-469f-a165-7086772895{number:02}")
}

fn address(world: &World, number: u8) -> String {
    let url = world.github.url();
    format!("{url}/user-attachments/assets/{}", id(number))
}

fn shown(world: &World, number: u8) -> String {
    format!("![Screenshot]({})", address(world, number))
}

/// As in a private repository, only the signed address has it. Gives the Markdown that shows it.
fn attach(world: &World, number: u8, reply: Reply) -> String {
    let path = format!("/1/2-{}.png", id(number));
    let reply = reply.header("content-type", "image/png");
    world.github.serve(&path, reply);
    shown(world, number)
}

fn file(start: &[u8], size: usize) -> Vec<u8> {
    let mut bytes = start.to_vec();
    bytes.resize(size, b'.');
    bytes
}

fn png(size: usize) -> Reply {
    Reply::bytes(200, file(PNG, size))
}

/// The data URLs in a request to `codex`.
fn images_in(request: &Request) -> Vec<String> {
    let body = request.json();
    let parts = body["input"][0]["content"].as_array().unwrap();
    let urls = parts.iter().filter_map(|part| part["image_url"].as_str());
    urls.map(str::to_owned).collect()
}

fn data_url(kind: &str, start: &[u8], size: usize) -> String {
    let data = BASE64_STANDARD.encode(file(start, size));
    format!("data:image/{kind};base64,{data}")
}

/// A server that is not GitHub, and the requests that it gets.
fn elsewhere(reply: Reply) -> (Server, Arc<Mutex<Vec<Request>>>) {
    let requests = Arc::<Mutex<Vec<Request>>>::default();
    let log = requests.clone();
    let server = Server::start(move |request| {
        log.lock().unwrap().push(request);
        reply.clone()
    });
    (server, requests)
}

fn with_one_image(size: usize) -> World {
    let world = World::new();
    let body = attach(&world, 1, png(size));
    world.repo.open_issue(TITLE, &body, &["agent:on"]);
    world
}

#[test]
fn each_wire_format_gets_an_image_before_the_text() {
    let world = with_one_image(9);
    let gif = attach(&world, 2, Reply::bytes(200, "GIF89a"));
    world.repo.comment(1, STRANGER, &gif);
    for provider in ["codex", "claude", "gemini", "local"] {
        world.model.will([answer("Seen.", "UNDERSTANDING")]);
        let event = world.repo.comment(1, MAINTAINER, "/agent");
        let step = world.step(&event, &["agent", "--provider", provider]);
        step.env("LOCAL_BASE_URL", format!("{}/v1", world.model.url()))
            .env("LOCAL_MODEL", "m")
            .run()
            .done();

        let request = world.model.requests().pop().unwrap();
        let body = request.json();
        let data = BASE64_STANDARD.encode(file(PNG, 9));
        let url = data_url("png", PNG, 9);
        let (sent, expected) = match provider {
            "codex" => (
                &body["input"][0]["content"][1],
                json!({ "type": "input_image", "image_url": url, "detail": "auto" }),
            ),
            "claude" => (
                &body["messages"][0]["content"][1],
                json!({
                    "type": "image",
                    "source": { "type": "base64", "media_type": "image/png", "data": data },
                }),
            ),
            "gemini" => (
                &body["contents"][0]["parts"][1],
                json!({ "inlineData": { "mimeType": "image/png", "data": data } }),
            ),
            _ => (
                &body["messages"][1]["content"][1],
                json!({ "type": "image_url", "image_url": { "url": url } }),
            ),
        };
        assert_eq!(*sent, expected);
        let prompt = model::prompt(&request);
        assert_in_order(&prompt, &[&address(&world, 1), &data, TITLE]);
        assert_eq!(prompt.contains("image/gif"), provider != "gemini");
        assert_eq!(prompt.contains("could not be sent"), provider == "gemini");
    }
}

#[test]
fn an_image_that_cannot_be_had_is_named_and_the_others_arrive_without_the_token() {
    let config = r#"{"context": {"max_images": 6}}"#;
    let world = World::with_files(&[(CONFIG, config)]);
    let (storage, stored) = elsewhere(png(21));
    let (foreign, foreign_requests) = elsewhere(png(22));
    let redirect = format!("{}/bucket?X-Amz-Signature=SIGNATURE", storage.url);
    let body = [
        attach(&world, 1, Reply::bytes(200, file(JPEG, 20))),
        attach(
            &world,
            2,
            Reply::bytes(302, "").header("location", &redirect),
        ),
        attach(&world, 3, Reply::bytes(200, "<html>Sign in")),
        attach(&world, 4, png(3_500_001)),
        format!("<img width=9 src=\"{}\">", address(&world, 5)),
        format!("![]({}/user-attachments/assets/{})", foreign.url, id(1)),
        format!("`{}` <!-- {} -->", shown(&world, 8), shown(&world, 8)),
        shown(&world, 1),
    ];
    world
        .repo
        .open_issue(TITLE, &body.join("\n\n"), &["agent:on"]);
    world.repo.comment(1, STRANGER, &attach(&world, 7, png(27)));
    world.repo.comment(1, STRANGER, &attach(&world, 6, png(26)));
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    let event = world.repo.comment(1, MAINTAINER, "/agent");
    let run = world
        .step(&event, &["agent"])
        .env("RUNNER_DEBUG", "1")
        .run()
        .done();

    let request = &world.model.requests()[0];
    let expected = [
        data_url("jpeg", JPEG, 20),
        data_url("png", PNG, 21),
        data_url("png", PNG, 26),
    ];
    assert_eq!(images_in(request), expected);
    let failures = [
        format!("{}: it is no PNG, JPEG, WebP or GIF", id(3)),
        format!("{}: it is larger than 3.5 MB", id(4)),
        format!("{}: the server answered 404", id(5)),
    ];
    let failures = failures.each_ref().map(String::as_str);
    let prompt = model::prompt(request);
    assert_has(&run.stderr, &failures);
    assert_has(&prompt, &failures);
    let over_the_limit = format!("{}: context.max_images is 6", id(7));
    assert_once(&prompt, &[&over_the_limit, "it is not attached on GitHub"]);
    assert_lacks(&format!("{run:?}{prompt}"), &["SIGNATURE"]);

    assert!(foreign_requests.lock().unwrap().is_empty());
    let mut downloads = world.github.requests();
    downloads.retain(|request| request.path.contains("0f8fad5b"));
    assert!(downloads.iter().any(|it| it.query == "jwt=SIGNATURE&v=1"));
    downloads.extend(stored.lock().unwrap().clone());
    assert_eq!(downloads.len(), 7);
    assert!(
        downloads
            .iter()
            .all(|it| it.header("authorization").is_empty())
    );
}

#[test]
fn only_images_that_a_writer_could_have_seen_are_fetched() {
    let world = World::new();
    // It is public, and no longer on the page that would sign it.
    let path = format!("/user-attachments/assets/{}", id(1));
    world.github.serve(&path, png(21));
    world
        .repo
        .open_issue(TITLE, &shown(&world, 1), &["agent:on"]);
    let comment = world.repo.comment(1, STRANGER, "Harmless").comment_id();
    let trigger = world.repo.comment(1, MAINTAINER, "/agent");
    let late = attach(&world, 2, png(22));
    world.repo.edit_issue(1, TITLE, &late);
    world.repo.edit_comment(comment, &late);
    world.repo.comment(1, STRANGER, &late);
    world.model.will([answer("Seen.", "UNDERSTANDING")]);

    world.handle(&trigger).done();

    let request = &world.model.requests()[0];
    assert_eq!(images_in(request), [data_url("png", PNG, 21)]);
    assert_lacks(&request.text(), &[&id(2)]);
}

#[test]
fn a_repair_gets_images_and_linked_issues_as_they_were_at_the_last_request() {
    let world = World::new().coded();
    for title in ["Untouched", "A stranger's", "A writer's"] {
        world.repo.open_issue(title, "As it was", &[]);
    }
    world
        .repo
        .change(5, |issue| issue.author = MAINTAINER.into());
    let early = format!("#3 #4 #5 {}", attach(&world, 1, png(21)));
    world.repo.comment(1, STRANGER, &early);
    world.model.will([write("a.txt", "b"), coded("Changed.")]);
    world.ask("/agent code: use b").done();
    world.repo.edit_issue(4, "UNSEEN", "UNSEEN");
    world.repo.edit_issue(5, "UNSEEN", "UNSEEN");
    world.repo.comment(1, STRANGER, &attach(&world, 2, png(22)));
    world
        .repo
        .comment(2, MAINTAINER, &attach(&world, 3, png(23)));
    world.model.will([write("a.txt", "c"), coded("Mended.")]);

    let failure = world.repo.run_workflow("CI", BRANCH, "failure", "error: b");
    world.handle(&failure).done();

    let request = world.model.requests().pop().unwrap();
    let prompt = model::opening(&request);
    assert_eq!(images_in(&request), [data_url("png", PNG, 21)]);
    assert_has(
        &prompt,
        &["This is a repair", "Untouched", "#4 is left out"],
    );
    assert_lacks(&prompt, &["UNSEEN"]);
}

#[test]
fn a_follow_up_gets_the_images_and_the_places_of_writers_remarks() {
    let world = World::new().coded();
    world
        .repo
        .comment(2, MAINTAINER, &attach(&world, 1, png(21)));
    world.repo.comment(2, STRANGER, &attach(&world, 2, png(22)));
    world.repo.review(2, MAINTAINER, "a.txt", "Too short");
    world.model.will([write("a.txt", "longer"), coded("Done.")]);

    world.follow_up("/agent code").done();

    let request = world.model.requests().pop().unwrap();
    assert_eq!(images_in(&request), [data_url("png", PNG, 21)]);
    assert_has(&model::opening(&request), &["## a.txt, lines 1-1 of 1"]);
}

#[test]
fn a_model_that_refuses_images_in_any_way_is_asked_without_them() {
    let world = with_one_image(9);
    let error = |status, message: &str| Say::error(status, json!({ "message": message }));
    for refusal in [
        error(400, "unknown variant `image_url`, expected `text`"),
        error(404, "No endpoints found that support image input"),
        error(413, "Payload too large"),
        error(500, "image input is not supported"),
        Say::Refusal,
    ] {
        world.model.forget();
        world.model.will([refusal]);

        let prompt = prompt_for(&world, "/agent");

        let requests = world.model.requests();
        let counts: Vec<usize> = requests.iter().map(|it| images_in(it).len()).collect();
        assert_eq!(counts, [1, 0]);
        assert_has(&prompt, &[&format!("{} is left out", id(1))]);
    }

    // Once they were accepted, a failure is not theirs.
    world.model.forget();
    world.model.will([read("README.md"), error(400, "Wrong")]);
    world.ask("/agent").failed("Wrong");
    assert_eq!(world.model.calls(), 2);
}

#[test]
fn base64_is_not_counted_as_text() {
    let world = with_one_image(300_000);
    let small = r#"{"providers": {"codex": {"context_window": 32000}}}"#;
    world.commit(&[(CONFIG, small)]);
    let says = [read("README.md"), answer("Seen.", "UNDERSTANDING")];
    world
        .model
        .will(says.map(|say| say.counting(Tokens::Missing)));

    let run = world.ask("/agent").done();

    let last = &world.model.requests()[1];
    assert_eq!(images_in(last).len(), 1);
    assert_eq!(tool_results(&world), ["1\t# Shop\n"]);
    assert!(last.json()["max_output_tokens"].as_u64().unwrap() > 20_000);
    assert!(run.output("input_tokens").parse::<u64>().unwrap() < 10_000);
}
