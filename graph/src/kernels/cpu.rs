//! What each kernel computes, in plain Rust.
//!
//! Like the kernels, these take arrays that may hold anything. A queue is its nodes and its count, and is
//! filled in one of the orders that the kernel may take. A step returns whether it would raise `changed`.

use crate::node_set::{contains, insert, members, word_count};

/// A graph's arrays, unchecked, with the mask of the kinds that count.
#[derive(Clone, Copy, Debug)]
pub struct Rows<'a> {
    offsets: &'a [u32],
    targets: &'a [u32],
    kinds: &'a [u32],
    allow: u32,
}

impl<'a> Rows<'a> {
    /// Takes what a kernel would be given.
    pub fn new(offsets: &'a [u32], targets: &'a [u32], kinds: &'a [u32], allow: u32) -> Self {
        Self { offsets, targets, kinds, allow }
    }

    fn nodes(self) -> u32 {
        self.offsets.len().saturating_sub(1) as u32
    }

    fn targets_of(self, node: u32) -> impl Iterator<Item = u32> + 'a {
        let row = match self.offsets.get(node as usize..) {
            Some(&[start, end, ..]) => start as usize..self.targets.len().min(end as usize),
            _ => 0..0,
        };
        row.filter(move |&edge| self.kinds.get(edge).is_some_and(|kind| kind & self.allow != 0))
            .map(move |edge| self.targets[edge])
            .filter(move |&target| target < self.nodes())
    }

    fn targets_of_queue(self, queue: &'a [u32], count: u32) -> impl Iterator<Item = u32> + 'a {
        queue.iter().take(count as usize).flat_map(move |&node| self.targets_of(node))
    }
}

fn push(queue: &mut [u32], count: &mut u32, node: u32) {
    queue.get_mut(*count as usize).into_iter().for_each(|slot| *slot = node);
    *count = count.wrapping_add(1);
}

/// The twin of [`super::frontier_to_queue`].
pub fn frontier_to_queue(frontier: &[u32], queue: &mut [u32], count: &mut u32) {
    members(frontier).for_each(|node| push(queue, count, node));
}

/// The twin of [`super::queue_to_set`].
pub fn queue_to_set(graph: Rows<'_>, queue: &[u32], count: u32, into: &mut [u32]) {
    graph.targets_of_queue(queue, count).for_each(|target| _ = insert(into, target));
}

/// The twin of [`super::expand_queue`] and [`super::expand_queue_wide`].
pub fn expand_queue(
    graph: Rows<'_>,
    queue: &[u32],
    count: u32,
    seen: &mut [u32],
    next: &mut [u32],
    next_count: &mut u32,
) {
    let new = graph.targets_of_queue(queue, count).filter(|&target| insert(seen, target));
    new.for_each(|target| push(next, next_count, target));
}

/// The twin of [`super::forward_step`]. It makes just one hop, the least that the kernel does.
pub fn forward_step(graph: Rows<'_>, set: &mut [u32]) -> bool {
    step_into(graph, &Vec::from(&*set), set)
}

/// The twin of [`super::backward_step`]. It makes just one hop, the least that the kernel does.
pub fn backward_step(graph: Rows<'_>, set: &mut [u32]) -> bool {
    let leads_in = |&node: &u32| graph.targets_of(node).any(|target| contains(set, target));
    let sources: Vec<u32> = (0..graph.nodes()).filter(leads_in).collect();
    sources.into_iter().fold(false, |changed, node| insert(set, node) | changed)
}

/// The twin of [`super::step_into`].
pub fn step_into(graph: Rows<'_>, from: &[u32], into: &mut [u32]) -> bool {
    let mut changed = false;
    for node in members(from).filter(|&node| node < graph.nodes()) {
        insert(into, node);
        for target in graph.targets_of(node) {
            insert(into, target);
            changed |= !contains(from, target);
        }
    }
    changed
}

/// The twin of [`super::dominator_step`].
pub fn dominator_step(predecessors: Rows<'_>, current: &[u32], next: &mut [u32], entry: u32) -> bool {
    let words = word_count(predecessors.nodes());
    let mut changed = false;
    for (at, &old) in current.iter().enumerate().take(words * predecessors.nodes() as usize) {
        let (node, word) = ((at / words) as u32, at % words);
        let word_of = |from: u32| current.get(from as usize * words + word).copied().unwrap_or(0);
        let start = if node == entry { 0 } else { old };
        let meet = predecessors.targets_of(node).fold(start, |meet, from| meet & word_of(from));
        let new = meet | u32::from(word == node as usize / 32) << (node % 32);
        next.get_mut(at).into_iter().for_each(|slot| *slot = new);
        changed |= new != old;
    }
    changed
}
