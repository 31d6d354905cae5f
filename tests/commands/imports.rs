//! The direction of imports in `src/`, held against the table in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use syn::visit::Visit;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A path as Rust writes it, such as `["agent", "thread"]`.
type Segments = Vec<String>;

/// The paths that one file names.
#[derive(Default)]
struct File {
    used: Vec<Segments>,
    /// By their last segment. A re-export is no dependency: it only leads on to another file.
    re_exported: BTreeMap<String, Segments>,
}

fn flatten(prefix: &[String], tree: &syn::UseTree, paths: &mut Vec<Segments>) {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => flatten(&with(&path.ident), &path.tree, paths),
        syn::UseTree::Name(name) => paths.push(with(&name.ident)),
        syn::UseTree::Rename(rename) => paths.push(with(&rename.ident)),
        syn::UseTree::Glob(_) => paths.push(prefix.to_vec()),
        syn::UseTree::Group(group) => {
            for tree in &group.items {
                flatten(prefix, tree, paths);
            }
        }
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let mut paths = Vec::new();
        flatten(&[], &item.tree, &mut paths);
        for path in paths {
            if matches!(item.vis, syn::Visibility::Inherited) {
                self.used.push(path);
            } else {
                self.re_exported.insert(path.last().unwrap().clone(), path);
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|part| part.ident.to_string());
        if path.segments.len() > 1 {
            self.used.push(segments.collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// A macro's arguments are only tokens, so paths are picked out of their text.
    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        let text = call.tokens.to_string().replace(" :: ", "::");
        for word in text.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)) {
            if word.starts_with("crate::") || word.starts_with("super::") {
                self.used.push(word.split("::").map(String::from).collect());
            }
        }
    }

    /// Modules within a file are its tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

fn read_folder(folder: &Path, module: &[String], files: &mut BTreeMap<Segments, File>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        if ["tests", "testing", "lib", "main"].contains(&name.as_str()) {
            continue;
        }
        let mut own = module.to_vec();
        if name != "mod" {
            own.push(name);
        }
        if path.is_dir() {
            read_folder(&path, &own, files);
        } else if path.extension().is_some_and(|end| end == "rs") {
            let mut file = File::default();
            file.visit_file(&syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap());
            files.insert(own, file);
        }
    }
}

/// The file that defines what `path` names, as seen from the file `from`.
fn defining_file(files: &BTreeMap<Segments, File>, from: &Segments, path: &[String]) -> Segments {
    let mut module = from.clone();
    for segment in path {
        let child = [&module[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => module.clear(),
            "super" => _ = module.pop(),
            "self" => {}
            _ if files.contains_key(&child) => module = child,
            _ => {
                let re_export = files
                    .get(&module)
                    .and_then(|file| file.re_exported.get(segment));
                return match re_export {
                    Some(target) if target.len() > 1 => defining_file(files, &module, target),
                    _ => module,
                };
            }
        }
    }
    module
}

/// Each file of `src/` with a file that it uses.
fn imports() -> BTreeSet<(Segments, Segments)> {
    let mut files = BTreeMap::new();
    read_folder(&Path::new(ROOT).join("src"), &[], &mut files);
    let mut imports = BTreeSet::new();
    for (module, file) in &files {
        for path in &file.used {
            let target = defining_file(&files, module, path);
            // `use super::{self}` and the like name a folder only on the way to its items.
            let names_a_folder = files
                .keys()
                .any(|other| other.starts_with(&target) && *other != target)
                && (path.last() == target.last() || path.last().unwrap() == "self");
            if target != *module && !target.is_empty() && !names_a_folder {
                imports.insert((module.clone(), target));
            }
        }
    }
    assert!(imports.len() > files.len(), "the imports were not found");
    imports
}

#[test]
fn imports_point_down_the_architectures_table() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let table = page.split("\n## Modules\n").nth(1).unwrap();
    let mut order = Vec::new();
    for row in table.split("\n## ").next().unwrap().lines() {
        if let Some(cells) = row.strip_prefix("| `") {
            let names = cells.split('|').next().unwrap().split(',');
            order.extend(names.map(|name| name.trim_matches([' ', '`', '/'])));
        }
    }
    let place = |module: &Segments| {
        let place = order.iter().position(|name| *name == module[0]);
        place.unwrap_or_else(|| panic!("the table lacks `{}`", module[0]))
    };
    let mut upward = imports();
    upward.retain(|(from, to)| place(from) > place(to));
    assert!(upward.is_empty(), "{upward:?}");
}

#[test]

fn no_files_import_each_other_in_a_circle() {
    let mut graph = DiGraph::new();
    let mut nodes = BTreeMap::new();
    for (from, to) in imports() {
        let [from, to] = [from, to].map(|module| {
            let name = module.join("/");
            *nodes.entry(module).or_insert_with(|| graph.add_node(name))
        });
        graph.add_edge(from, to, ());
    }
    let mut circles = Vec::new();
    for group in tarjan_scc(&graph) {
        if group.len() > 1 {
            let names: Vec<&str> = group.iter().map(|node| graph[*node].as_str()).collect();
            circles.push(names.join(", "));
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}
