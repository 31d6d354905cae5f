//! Seeded source files and issues, with as many words as real ones and a few of them common.

use fastrand::Rng;

use crate::support::{World, git};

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

/// A packed repository.
pub fn project(files: usize, bytes_each: usize) -> World {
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
