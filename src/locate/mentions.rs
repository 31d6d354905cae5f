//! The files that a text names: by path, in a stack trace, or as a module.

use std::collections::BTreeMap;

use super::definitions::is_import;
use super::words::{Key, KeyMap};

/// A longer chain is no path.
const SEGMENT_LIMIT: usize = 30;

/// How surely the text names one file, each from 0 to 1.
#[derive(Clone, Copy, Default)]
pub struct Named {
    /// `src/cart.py`, or `cart.py`.
    pub as_path: f32,
    /// With a line number. The innermost frame of a trace counts most.
    pub as_frame: f32,
    /// `shop.cart.total`, or `shop::cart`.
    pub as_module: f32,
    pub is_in_title: bool,
}

/// Names that are joined by slashes, dots or colons.
struct Chain {
    segments: Vec<Key>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Title,
    Frame,
    Import,
    Plain,
}

/// One segment of one chain.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    chain: usize,
    segment: usize,
}

/// The files that fit a position best, and how many of their last segments stand there.
#[derive(Default)]
struct Fit {
    length: usize,
    files: Vec<usize>,
}

type Fits = BTreeMap<Position, Fit>;

pub struct Mentions {
    /// In the order that puts the innermost frame first.
    chains: Vec<Chain>,
    /// By a segment, and then by the one before it: where that pair ends.
    positions: KeyMap<KeyMap<Vec<Position>>>,
}

impl Mentions {
    pub fn new(title: &str, body: &str) -> Self {
        let mut chains = chains_in(title, Role::Title);
        for line in body.lines() {
            let role = if is_import(line.trim_start_matches([' ', '\t', '>'])) {
                Role::Import
            } else {
                Role::Plain
            };
            chains.extend(chains_in(line, role));
        }
        // Python prints the innermost frame last, and other languages first.
        if body.contains("\", line ") {
            chains.reverse();
        }
        let mut positions: KeyMap<KeyMap<Vec<Position>>> = KeyMap::default();
        for (chain, Chain { segments, .. }) in chains.iter().enumerate() {
            for segment in 1..segments.len() {
                let by_first = positions.entry(segments[segment]).or_default();
                let list = by_first.entry(segments[segment - 1]).or_default();
                list.push(Position { chain, segment });
            }
        }
        Self { chains, positions }
    }

    /// The paths that are named, by their index. Those that fit a mention equally well share it.
    pub fn among<'a>(&self, paths: impl Iterator<Item = &'a str>) -> BTreeMap<usize, Named> {
        let mut named: BTreeMap<usize, Named> = BTreeMap::new();
        if self.chains.is_empty() {
            return named;
        }
        let mut as_paths = BTreeMap::new();
        let mut as_modules = BTreeMap::new();
        for (file, path) in paths.enumerate() {
            self.fit(path, file, &mut as_paths);
            self.fit(module_of(path), file, &mut as_modules);
        }

        self.add_paths(&as_paths, &mut named);
        self.add_modules(&as_modules, &as_paths, &mut named);
        // The more files a text names, the less it says of each.
        let count: f32 = named.values().map(|named| named.as_path).sum();
        for named in named.values_mut() {
            named.as_path /= count.max(1.0).sqrt();
        }
        named
    }

    fn add_paths(&self, as_paths: &Fits, named: &mut BTreeMap<usize, Named>) {
        // Frames in other projects' files fit nothing, and so are not counted.
        let mut frames = 0;
        for (position, fit) in as_paths {
            let role = self.chains[position.chain].role;
            let share = 1.0 / fit.files.len() as f32;
            frames += usize::from(role == Role::Frame);
            for file in &fit.files {
                let named = named.entry(*file).or_default();
                named.is_in_title |= role == Role::Title;
                if role == Role::Frame {
                    named.as_frame = named.as_frame.max(share / frames as f32);
                } else {
                    named.as_path = named.as_path.max(share);
                }
            }
        }
    }

    fn add_modules(&self, as_modules: &Fits, as_paths: &Fits, named: &mut BTreeMap<usize, Named>) {
        for (position, fit) in as_modules {
            // In `shop.cart.total`, the package `shop` is only the way to the module.
            let next = Position {
                segment: position.segment + 1,
                ..*position
            };
            if as_modules.contains_key(&next) || as_paths.contains_key(&next) {
                continue;
            }
            // An example imports much that is not at fault.
            let weight = match self.chains[position.chain].role {
                Role::Import => 0.5,
                _ => 1.0,
            };
            for file in &fit.files {
                let named = named.entry(*file).or_default();
                named.as_module = named.as_module.max(weight / fit.files.len() as f32);
            }
        }
    }

    /// Notes each position where two or more of the last segments of `path` stand.
    fn fit(&self, path: &str, file: usize, fits: &mut Fits) {
        for position in self.positions_of_end(path).into_iter().flatten() {
            let written = self.chains[position.chain].segments[..=position.segment]
                .iter()
                .rev();
            let pairs = written.zip(segments(path).rev());
            let length = pairs.take_while(|(written, own)| *written == own).count();
            let fit = fits.entry(*position).or_default();
            if length > fit.length {
                fit.length = length;
                fit.files.clear();
            }
            if length == fit.length {
                fit.files.push(file);
            }
        }
    }

    fn positions_of_end(&self, path: &str) -> Option<&Vec<Position>> {
        let mut from_end = segments(path).rev();
        self.positions
            .get(&from_end.next()?)?
            .get(&from_end.next()?)
    }
}

fn chains_in(line: &str, role: Role) -> Vec<Chain> {
    let mut chains = Vec::new();
    let is_in_chain = |c: char| c.is_ascii_alphanumeric() || "_-$./\\:".contains(c);
    let is_python_frame = line.contains("\", line ");
    for chain in line.split(|c| !is_in_chain(c)) {
        let segments: Vec<Key> = segments(chain).collect();
        if !(2..=SEGMENT_LIMIT).contains(&segments.len()) {
            continue;
        }
        let mut after_colons = chain.split(':').skip(1);
        let is_frame = is_python_frame || after_colons.any(|it| it.parse::<u32>().is_ok());
        let role = if is_frame && role != Role::Title {
            Role::Frame
        } else {
            role
        };
        chains.push(Chain { segments, role });
    }
    chains
}

/// Without `src`, which many languages leave out of a module's name.
fn segments(chain: &str) -> impl DoubleEndedIterator<Item = Key> {
    let all = chain.split(['/', '\\', '.', ':']);
    all.filter(|it| !it.is_empty() && *it != "src").map(Key::of)
}

/// The path without its extension, or its folder if the file stands for that.
pub fn module_of(path: &str) -> &str {
    let name_start = path.rfind('/').map_or(0, |slash| slash + 1);
    let end = match path[name_start..].rfind('.') {
        Some(0) | None => return path,
        Some(dot) => name_start + dot,
    };
    match &path[name_start..end] {
        "mod" | "index" | "__init__" if name_start > 0 => &path[..name_start - 1],
        _ => &path[..end],
    }
}
