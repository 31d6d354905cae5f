//! What every graph of ids must satisfy, whether it holds tasks or dispatch steps.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet, VecDeque};

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::error::did_you_mean;

pub const TASK_LIMIT: usize = 10_000;

/// A small file can name a million wrong dependencies. Past this many faults, no more are listed.
pub const FAULT_LIMIT: usize = 10_000;

/// Each hint compares with every id, so only the first few faults get one.
const HINTS: usize = 10;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub id: &'a str,
    pub depends_on: &'a [String],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The index of the node at fault, unless it is the graph as a whole.
    pub node: Option<usize>,
    pub message: String,
}

/// The nodes' indices by level, each depending only on earlier levels; or every fault.
pub fn levels(nodes: &[Node<'_>]) -> Result<Vec<Vec<usize>>, Vec<Fault>> {
    if nodes.len() > TASK_LIMIT {
        return Err(vec![Fault {
            node: None,
            message: format!("{} entries are more than the limit of 10,000", nodes.len()),
        }]);
    }
    let mut faults = Vec::new();
    let fault = |node, message| Fault {
        node: Some(node),
        message,
    };
    let mut graph = DiGraph::<(), ()>::new();
    let mut by_id = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        let added = graph.add_node(());
        match by_id.entry(node.id) {
            _ if node.id.trim().is_empty() => faults.push(fault(index, "its id is empty".into())),
            Entry::Occupied(_) => faults.push(fault(
                index,
                "duplicate id: an earlier entry has it too".into(),
            )),
            Entry::Vacant(free) => _ = free.insert(added),
        }
    }
    for (index, node) in nodes.iter().enumerate() {
        for dependency in node.depends_on {
            if let Some(&found) = by_id.get(dependency.as_str()) {
                graph.add_edge(NodeIndex::new(index), found, ());
                continue;
            }
            if faults.len() >= FAULT_LIMIT {
                continue;
            }
            let ids = nodes
                .iter()
                .map(|node| node.id)
                .filter(|id| *id != node.id && id.len() <= 64);
            let hint = if faults.len() < HINTS && dependency.len() <= 64 {
                did_you_mean(dependency, ids)
            } else {
                String::new()
            };
            faults.push(fault(
                index,
                format!("unknown dependency `{dependency}`{hint}"),
            ));
        }
    }
    let order = toposort(&graph, None).unwrap_or_else(|_| {
        for cycle in kosaraju_scc(&graph)
            .iter()
            .filter_map(|members| shortest_cycle(&graph, members))
        {
            let path: Vec<&str> = cycle.iter().map(|index| nodes[index.index()].id).collect();
            faults.push(fault(
                cycle[0].index(),
                format!("dependency cycle: {}", path.join(" -> ")),
            ));
        }
        Vec::new()
    });
    if !faults.is_empty() {
        faults.sort_by_key(|fault| fault.node);
        return Err(faults);
    }

    let mut depth = vec![0; nodes.len()];
    for &node in order.iter().rev() {
        depth[node.index()] = graph
            .neighbors(node)
            .map(|dependency| depth[dependency.index()] + 1)
            .max()
            .unwrap_or(0);
    }
    let mut levels = vec![Vec::new(); depth.iter().max().map_or(0, |deepest| deepest + 1)];
    depth
        .iter()
        .enumerate()
        .for_each(|(index, &level)| levels[level].push(index));
    Ok(levels)
}

/// A path from a component's first member back to itself, if it has one.
fn shortest_cycle(graph: &DiGraph<(), ()>, members: &[NodeIndex]) -> Option<Vec<NodeIndex>> {
    let start = *members.iter().min()?;
    let members: HashSet<_> = members.iter().collect();
    let mut reached_from = HashMap::new();
    let mut queue = VecDeque::from([start]);
    while !reached_from.contains_key(&start) {
        let node = queue.pop_front()?;
        for next in graph.neighbors(node).filter(|next| members.contains(next)) {
            reached_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                node
            });
        }
    }
    let mut path = vec![start, reached_from[&start]];
    while let Some(&node) = path.last().filter(|node| **node != start) {
        path.push(reached_from[&node]);
    }
    path.reverse();
    Some(path)
}
