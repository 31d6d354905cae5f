//! Seeded texts and repositories. No weight or limit of skflow's was fitted to them.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{World, answer, git};

pub const CONFIG: &str = ".github/ai/agent.config.json";
pub const CODY: &str = ".github/ai/cody.json";

const VOCABULARY: f64 = 5_000.0;
const SYLLABLES: [&str; 20] = [
    "ba", "cor", "di", "fen", "ga", "hil", "jo", "kas", "lu", "mer", "no", "pat", "qui", "ron",
    "sa", "tel", "vu", "wex", "yo", "zam",
];

/// The word of rank n comes about once in n, as in a real language.
fn word(random: &mut Rng) -> String {
    let mut rank = VOCABULARY.powf(random.f64()) as usize;
    let mut word = String::new();
    while rank > 0 || word.len() < 4 {
        word += SYLLABLES[rank % SYLLABLES.len()];
        rank /= SYLLABLES.len();
    }
    word
}

pub fn prose(seed: u64, count: usize) -> String {
    let mut random = Rng::with_seed(seed);
    let words: Vec<String> = (0..count).map(|_| word(&mut random)).collect();
    words.join(" ")
}

fn source(random: &mut Rng, bytes: usize) -> String {
    let mut text = String::new();
    while text.len() < bytes {
        let [a, b, c, d] = [(); 4].map(|()| word(random));
        text += &match random.u8(..8) {
            0 => format!("\n    def {a}_{b}(self, {c}, {d}=None):\n"),
            1 => format!("        if self.{a} is not None and {b} > {c}:\n"),
            2 => format!("        # The {a} of a {b} is its {c} {d}.\n"),
            3 => format!("            return {a}({b}, \"{c} {d}\")\n"),
            _ => format!("        {a} = self.{b}_{c}({d}, {})\n", random.u8(..)),
        };
    }
    text
}

/// A packed repository of Python, with as many different words as a real one.
pub fn python_project(files: usize, bytes_each: usize) -> World {
    let world = World::new();
    let mut random = Rng::with_seed(0);
    for number in 0..files {
        let [area, name] = [(); 2].map(|()| word(&mut random));
        let path = format!("src/{area}/{name}_{number}.py");
        world.write(&path, source(&mut random, bytes_each));
    }
    world.commit(&[]);
    git(&world.workspace, &["gc", "--quiet"]);
    world
}

/// Markdown with mentions, code and other characters that the sanitiser has to look at.
pub fn words(seed: usize, count: usize) -> String {
    const WORDS: &str = "the cart total `price` café when returns @someone **empty** → order \n";
    let words: Vec<&str> = WORDS.split(' ').collect();
    let mut random = Rng::with_seed(seed as u64);
    let mut text = String::new();
    for _ in 0..count {
        text += words[random.usize(..words.len())];
        if random.u8(..4) == 0 {
            text += &random.u16(..).to_string();
        }
        text.push(' ');
    }
    text
}

/// The path of one of a [`project`]'s files.
pub fn path(number: usize) -> String {
    let area = number % 20;
    format!("src/area{area}/part{}/file{number}.py", number % 300)
}

/// A packed repository, as a checkout step leaves it, with settings and a guide. Its model has an
/// answer for any request.
pub fn project(files: usize) -> World {
    let world = World::new();
    for number in 0..files {
        world.write(&path(number), words(number, 300));
    }
    world.commit(&[
        ("AGENTS.md", &words(0, 400)),
        (CONFIG, r#"{"context": {"max_comments": 30}}"#),
        (CODY, r#"{"pull_request": {"require_plan": false}}"#),
    ]);
    git(&world.workspace, &["gc", "--quiet"]);
    let text = words(1, 200);
    world.model.always(move |_| answer(&text, "READY_TO_CODE"));
    world
}

pub fn waves(tasks: usize) -> Value {
    let task = |number: usize| {
        let earlier = [5, 10].iter().filter_map(|back| number.checked_sub(*back));
        let depends_on: Vec<String> = earlier.map(|it| format!("task-{it}")).collect();
        json!({
            "id": format!("task-{number}"), "name": words(number, 4), "agent_type": "build",
            "description": words(number, 12), "depends_on": depends_on,
            "verification": "The tests pass",
        })
    };
    let wave = |number: usize| {
        let tasks: Value = (number * 5..number * 5 + 5).map(task).collect();
        json!({ "name": words(number, 3), "parallel": true, "tasks": tasks })
    };
    (0..tasks / 5).map(wave).collect()
}
