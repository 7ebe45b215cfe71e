//! Renumbers one text after another, so that one new instruction does not change every later line.
//!
//! The renaming is one to one, and the same throughout. So a line that reads another value still differs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// After this the search for the shortest diff ends. A longer one is still right.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// `new`, with each numbered name replaced by the one that plays its part in `old`.
///
/// A name that has no such twin is kept, with a `'` after it if `old` uses it too.
pub fn like(old: &str, new: &str) -> String {
    let twins = twins(old, new);
    let taken: HashSet<&str> = names(old).collect();
    let renamed = pieces(new).flat_map(|piece| match twins.get(piece) {
        Some(twin) => [twin, ""],
        None => [piece, if taken.contains(piece) { "'" } else { "" }],
    });
    renamed.collect()
}

/// Aligns the lines with their numbers left out, and pairs the names that most often stand in one place.
fn twins<'a>(old: &'a str, new: &'a str) -> HashMap<&'a str, &'a str> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let [old_shapes, new_shapes] =
        [&old, &new].map(|lines| lines.iter().copied().map(shape).collect::<Vec<_>>());
    let deadline = Some(Instant::now() + PATIENCE);
    let mut votes: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old_shapes, &new_shapes, deadline) {
        if let DiffOp::Equal { .. } = step {
            let lines = new[step.new_range()].iter().zip(&old[step.old_range()]);
            for pair in lines.flat_map(|(new, old)| names(new).zip(names(old))) {
                *votes.entry(pair).or_default() += 1;
            }
        }
    }
    let mut votes = Vec::from_iter(votes);
    votes.sort_by_key(|&(_, count)| Reverse(count));
    let (mut twins, mut given) = (HashMap::new(), HashSet::new());
    for ((name, twin), _) in votes {
        if !twins.contains_key(name) && given.insert(twin) {
            twins.insert(name, twin);
        }
    }
    twins
}

/// A line without its numbering and its indent.
fn shape(line: &str) -> String {
    pieces(line.trim_start()).map(|piece| stem(piece).unwrap_or(piece)).collect()
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter(|piece| stem(piece).is_some())
}

/// The words of a text, and what stands between them.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_%$".contains(c);
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        // A point is part of `%sum.12`, but not of `_3.x` or `%1..%2`.
        let goes_on = |c: char| is_in_word(c) == is_in_word(first) || (first == '%' && c == '.');
        let piece = &rest[..rest.find(|c| !goes_on(c)).unwrap_or(rest.len())];
        let (piece, after) = rest.split_at(piece.find("..").filter(|_| first == '%').unwrap_or(piece.len()));
        rest = after;
        Some(piece)
    })
}

/// A numbered name less its number: PTX's `%r7` and `$L7`, WGSL's `_7`, the lowered `%7` and `%sum.7`,
/// and Cranelift's `v7` and `block7`.
fn stem(word: &str) -> Option<&str> {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    (stem.len() < word.len() && (stem.starts_with('%') || matches!(stem, "$L" | "_" | "v" | "block")))
        .then_some(stem)
}
