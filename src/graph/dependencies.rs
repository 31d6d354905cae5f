//! What every graph of ids must satisfy, whether it holds tasks or dispatch steps.

use std::collections::{HashMap, HashSet, VecDeque};

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use super::Ids;
use crate::error::did_you_mean;

const NODE_LIMIT: usize = 10_000;

/// A small file can name a million wrong dependencies. Past this many faults, no more are listed.
pub const FAULT_LIMIT: usize = 10_000;

/// Each hint compares with every id, so only the first few faults get one.
const HINTS: usize = 10;
/// Comparing is quadratic in the length, so longer ids take no part in hints.
const LONGEST_HINTED_ID: usize = 64;

/// Each node has the index of its entry, and an edge to each of its dependencies.
type Graph = DiGraph<(), ()>;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub id: &'a str,
    pub depends_on: &'a Ids,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The index of the node at fault, unless it is the graph as a whole.
    pub node: Option<usize>,
    pub message: String,
}

impl Fault {
    pub fn at(node: usize, message: impl Into<String>) -> Self {
        Self {
            node: Some(node),
            message: message.into(),
        }
    }

    pub fn of_whole(message: impl Into<String>) -> Self {
        Self {
            node: None,
            message: message.into(),
        }
    }
}

/// The nodes' indices by level, each depending only on earlier levels; or every fault.
pub fn levels(nodes: &[Node<'_>]) -> Result<Vec<Vec<usize>>, Vec<Fault>> {
    if nodes.len() > NODE_LIMIT {
        let message = format!("{} entries are more than the limit of 10,000", nodes.len());
        return Err(vec![Fault::of_whole(message)]);
    }
    let mut faults = Vec::new();
    let graph = build_graph(nodes, &mut faults);
    match toposort(&graph, None) {
        Ok(dependents_first) if faults.is_empty() => {
            return Ok(group_by_depth(&graph, &dependents_first));
        }
        Ok(_) => {}
        Err(_) => faults.extend(cycles(&graph, nodes)),
    }
    faults.sort_by_key(|fault| fault.node);
    Err(faults)
}

fn build_graph(nodes: &[Node<'_>], faults: &mut Vec<Fault>) -> Graph {
    let mut graph = Graph::new();
    let mut by_id = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        let added = graph.add_node(());
        if node.id.trim().is_empty() {
            faults.push(Fault::at(index, "its id is empty"));
        } else if by_id.contains_key(node.id) {
            faults.push(Fault::at(
                index,
                "duplicate id: an earlier entry has it too",
            ));
        } else {
            by_id.insert(node.id, added);
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        for dependency in node.depends_on.iter() {
            if let Some(&found) = by_id.get(dependency) {
                graph.add_edge(NodeIndex::new(index), found, ());
            } else if faults.len() < FAULT_LIMIT {
                let mut message = format!("unknown dependency `{dependency}`");
                if faults.len() < HINTS {
                    message += &hint(dependency, node, nodes);
                }
                faults.push(Fault::at(index, message));
            }
        }
    }
    graph
}

fn hint(unknown: &str, dependent: &Node<'_>, nodes: &[Node<'_>]) -> String {
    if unknown.len() > LONGEST_HINTED_ID {
        return String::new();
    }
    let ids = nodes.iter().map(|node| node.id);
    let candidates = ids.filter(|id| *id != dependent.id && id.len() <= LONGEST_HINTED_ID);
    did_you_mean(unknown, candidates)
}

fn group_by_depth(graph: &Graph, dependents_first: &[NodeIndex]) -> Vec<Vec<usize>> {
    let mut depths = vec![0; graph.node_count()];
    for &node in dependents_first.iter().rev() {
        for dependency in graph.neighbors(node) {
            depths[node.index()] = depths[node.index()].max(depths[dependency.index()] + 1);
        }
    }
    let mut levels = Vec::new();
    for (index, depth) in depths.into_iter().enumerate() {
        if levels.len() <= depth {
            levels.resize(depth + 1, Vec::new());
        }
        levels[depth].push(index);
    }
    levels
}

/// One fault for each group of nodes that depend on each other.
fn cycles(graph: &Graph, nodes: &[Node<'_>]) -> Vec<Fault> {
    let mut faults = Vec::new();
    for members in kosaraju_scc(graph) {
        if let Some(cycle) = shortest_cycle(graph, &members) {
            let ids: Vec<&str> = cycle.iter().map(|node| nodes[node.index()].id).collect();
            let message = format!("dependency cycle: {}", ids.join(" -> "));
            faults.push(Fault::at(cycle[0].index(), message));
        }
    }
    faults
}

/// A path from a component's first member back to itself, if it has one, by breadth-first search.
fn shortest_cycle(graph: &Graph, members: &[NodeIndex]) -> Option<Vec<NodeIndex>> {
    let start = *members.iter().min()?;
    let members: HashSet<_> = members.iter().collect();
    let mut reached_from = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while !reached_from.contains_key(&start) {
        let node = queue.pop_front()?;
        for next in graph.neighbors(node) {
            if members.contains(&next) && !reached_from.contains_key(&next) {
                reached_from.insert(next, node);
                queue.push_back(next);
            }
        }
    }
    let mut path = vec![start];
    let mut node = reached_from[&start];
    while node != start {
        path.push(node);
        node = reached_from[&node];
    }
    path.push(start);
    path.reverse();
    Some(path)
}
