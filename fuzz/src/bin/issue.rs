//! What is looked for in an issue's text: commands, links, images, places and the files it means.

#![no_main]

use skflow::internals::{
    Attachment, Citation, Command, File, Query, Text, citations, fence, find_command,
    image_sources, rank, references,
};
use skflow_fuzz::fields;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [text, path, source] = fields(input);
    only_prose_commands(text);
    code_refers_to_nothing(text);
    attachments_are_on_github(text);
    places_are_in_the_text(text);
    the_ranking_is_sound(text, path, source);
});

fn only_prose_commands(text: &str) {
    let command = |comment: &str| find_command(comment, &["/agent".into(), "@agent".into()]);
    if command(text).is_some() {
        // An entity or an emphasis may spell a phrase that is not there letter for letter.
        assert!(text.contains(['/', '@', '&']));
    }
    let lines = text.split(['\r', '\n']);
    let quoted: String = lines.map(|line| format!("> {line}\n")).collect();
    assert_eq!(command(&quoted), None);
    assert_eq!(command(&fence("", text)), None);
    let retry = format!("/agent retry\n\n{text}");
    assert_eq!(command(&retry), Some(Command::Retry));
}

fn code_refers_to_nothing(text: &str) {
    let repo = "o/r".parse().expect("it is a name");
    let numbers = |text: &str| references(text, "https://github.com", &repo);
    assert_eq!(numbers(&format!("#7\n\n{text}")).first(), Some(&7));
    assert!(numbers(&fence("", text)).is_empty());
    assert!(image_sources(&fence("", text)).is_empty());
}

/// It only parses addresses, and sends nothing.
fn attachments_are_on_github(text: &str) {
    for source in image_sources(text) {
        if Attachment::at(&source).is_none() {
            continue;
        }
        let url = url::Url::parse(&source).expect("it is an address");
        let host = url.host_str().unwrap_or_default();
        assert!(host == "github.com" || host.ends_with("user-images.githubusercontent.com"));
        assert_eq!((url.scheme(), url.port()), ("https", None));
    }
}

fn places_are_in_the_text(text: &str) {
    for citation in citations(text) {
        match citation {
            Citation::File(path) => assert!(text.contains(path)),
            Citation::Lines(place) => {
                assert!(text.contains(&place.path));
                assert!((1..=place.end_line).contains(&place.start_line));
            }
        }
    }
}

/// Two files that differ only in their position score the same.
fn the_ranking_is_sound(text: &str, path: &str, source: &str) {
    let (title, body) = text.split_once('\n').unwrap_or((text, ""));
    let query = Query::new(title, body);
    let mut files = [path, path, "src/cart.py"].map(File::new);
    for file in &mut files {
        file.text = Text::read(&query, source);
    }
    let ranking = rank(&query, &files, files.len());
    assert!(ranking.is_sorted_by(|a, b| a.score >= b.score));
    for found in &ranking {
        assert!(found.score.is_finite() && found.score >= 0.0);
        if let Some(lines) = &found.best_lines {
            assert!((1..=*lines.end()).contains(lines.start()));
            assert!(*lines.end() <= source.lines().count());
        }
    }
    let score = |index| Some(ranking.iter().find(|it| it.index == index)?.score);
    assert_eq!(score(0), score(1));
}
