//! The operations over subgroups and workgroups. The last subgroup of each workgroup is not full.

use std::fmt::Write;

use twinlane::OptLevel;
use twinlane::prelude::*;
use twinlane_tools::SplitMix64;

use crate::floats::{max, min};
use crate::row::Allowed;
use crate::types::Ty;

/// The CPU runs the first one invocation at a time, and the second in SIMD lanes.
const WORKGROUPS: [usize; 2] = [21, 20];
const SUBGROUP: usize = 8;

/// One invocation's view of its group.
struct Group<'a> {
    ty: Ty,
    values: &'a [u64],
    own: usize,
    distance: usize,
}

impl Group<'_> {
    fn add(&self, a: u64, b: u64) -> u64 {
        let ty = self.ty;
        if ty.is_float() { ty.nearest(ty.float(a) + ty.float(b)) } else { ty.wrap(a.wrapping_add(b)) }
    }

    /// The sum of some values in pairs of neighbours, counted from the first.
    fn tree(&self, values: &[u64]) -> u64 {
        let [_, _, ..] = values else { return values[0] };
        let (left, right) = values.split_at(values.len().next_power_of_two() / 2);
        self.add(self.tree(left), self.tree(right))
    }

    /// A workgroup's order: a tree for each bit of `end`, the largest first.
    fn trees_below(&self, end: usize) -> u64 {
        let bits = (0..usize::BITS).rev().filter(|bit| end >> bit & 1 == 1);
        let trees = bits.map(|bit| self.tree(&self.values[(end >> bit ^ 1) << bit..][..1 << bit]));
        trees.reduce(|sum, tree| self.add(sum, tree)).unwrap_or(0)
    }

    /// A subgroup's order: pairs of neighbours, counted from the last.
    fn sum_below(&self, end: usize) -> u64 {
        let reversed = Vec::from_iter(self.values[..end].iter().rev().copied());
        if end == 0 { 0 } else { self.tree(&reversed) }
    }

    fn extreme(&self, float: fn(f64, f64) -> f64, integer: fn(i128, i128) -> i128) -> u64 {
        let (ty, values) = (self.ty, self.values.iter());
        match ty.is_float() {
            true => ty.nearest(values.map(|&bits| ty.float(bits)).reduce(float).unwrap()),
            false => ty.wrap(values.map(|&bits| ty.integer(bits)).reduce(integer).unwrap() as u64),
        }
    }

    fn lane(&self, lane: Option<usize>) -> u64 {
        lane.and_then(|lane| self.values.get(lane)).copied().unwrap_or(0)
    }
}

type Answer = fn(&Group<'_>) -> u64;

/// `edge` has any value. `term` has one for which, if it is a float, each order of adding gives another sum.
const CALLS: [(&str, Answer); 12] = [
    ("workgroup_add(term)", |group| group.tree(group.values)),
    ("workgroup_exclusive_add(term)", |group| group.trees_below(group.own)),
    ("workgroup_min(edge)", |group| group.extreme(min, i128::min)),
    ("workgroup_max(edge)", |group| group.extreme(max, i128::max)),
    ("subgroup_add(term)", |group| group.sum_below(group.values.len())),
    ("subgroup_exclusive_add(term)", |group| group.sum_below(group.own)),
    ("subgroup_inclusive_add(term)", |group| group.sum_below(group.own + 1)),
    ("subgroup_min(edge)", |group| group.extreme(min, i128::min)),
    ("subgroup_max(edge)", |group| group.extreme(max, i128::max)),
    ("subgroup_shuffle_xor(edge, distance)", |group| group.lane(Some(group.own ^ group.distance))),
    ("subgroup_shuffle_up(edge, distance)", |group| group.lane(group.own.checked_sub(group.distance))),
    ("subgroup_shuffle_down(edge, distance)", |group| group.lane(Some(group.own + group.distance))),
];

fn program(ty: Ty, workgroup: usize) -> Program {
    let count = 3 * workgroup;
    let mut text = format!(
        "kernel groups(edges: read {ty}[], terms: read {ty}[], distances: read u32[], out: output {ty}[{}])
         workgroup({workgroup}) subgroup({SUBGROUP}) threads({count}) {{
             let edge = edges[gid.x]; let term = terms[gid.x]; let distance = distances[gid.x];\n",
        CALLS.len() * count
    );
    for (number, (call, _)) in CALLS.iter().enumerate() {
        writeln!(text, "out[{} + gid.x] = {call};", number * count).unwrap();
    }
    (text + "}").parse().unwrap()
}

/// Checks each operation at each of `types`.
pub fn check_on(backend: &dyn Backend, types: impl Iterator<Item = Ty>) {
    let workgroups = &WORKGROUPS[..if backend.name() == "cpu" { 2 } else { 1 }];
    for (ty, &workgroup) in types.flat_map(|ty| workgroups.iter().map(move |size| (ty, size))) {
        let count = 3 * workgroup;
        let (mut random, all) = (SplitMix64::new(7), ty.edges());
        let mut draw =
            |value: &dyn Fn(u64) -> u64| (0..count).map(|_| value(random.draw())).collect::<Vec<u64>>();
        let edges = draw(&|draw| all[draw as usize % all.len()]);
        let mut terms = draw(&|draw| {
            if ty.is_float() { ty.nearest(f64::from(draw as i32) / 3e8) } else { ty.wrap(draw) }
        });
        // The last workgroup's floats are subnormal, or nearly.
        for term in terms[2 * workgroup..].iter_mut().filter(|_| ty.is_float()) {
            *term = ty.nearest(ty.float(*term) * ty.float_limits().0 / 4.0);
        }
        let distances = draw(&|draw| [0, 1, 1, 2, 3, 5, 7, 8, 33, u32::MAX.into()][draw as usize % 10]);
        let inputs =
            [(&edges, ty), (&terms, ty), (&distances, Ty::U32)].map(|(values, ty)| ty.buffer(values));
        for level in [OptLevel::O0, OptLevel::O2] {
            let config = DispatchConfig::default().with_opt_level(level);
            let results =
                ty.elements(&backend.dispatch(&program(ty, workgroup), &inputs, &config).unwrap()[0]);
            assert_eq!(results.len(), CALLS.len() * count);
            for (position, result) in results.into_iter().enumerate() {
                let ((call, answer), id) = (CALLS[position / count], position % count);
                let size = if call.starts_with("workgroup") { workgroup } else { SUBGROUP };
                let own = id % workgroup % size;
                let members = id - own..(id - own + size).min((id / workgroup + 1) * workgroup);
                let values = &(if call.contains("term") { &terms } else { &edges })[members];
                let wanted = answer(&Group { ty, values, own, distance: distances[id] as usize });
                assert!(
                    Allowed::Bits(wanted).admits(ty, result),
                    "{call} of {ty} at {level:?} gave {result:#x} and not {wanted:#x}, at {own} in {values:x?}"
                );
            }
        }
    }
}
