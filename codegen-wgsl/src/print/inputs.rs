//! The built-in values that a function takes.
//!
//! A routine takes them as parameters, under the names that an entry point has for them. Tint judges a
//! parameter's uniformity at each call, and takes a `var<private>` for never uniform.

use twinlane_ir::internal::Builtin;

/// A built-in value with all its axes.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub attribute: &'static str,
    pub name: &'static str,
    pub ty: &'static str,
}

const INPUTS: [Input; 8] = {
    const fn input(attribute: &'static str, name: &'static str, ty: &'static str) -> Input {
        Input { attribute, name, ty }
    }
    [
        input("@builtin(global_invocation_id) ", "gid", ": vec3u"),
        input("@builtin(local_invocation_id) ", "lid", ": vec3u"),
        input("@builtin(workgroup_id) ", "wid", ": vec3u"),
        input("@builtin(num_workgroups) ", "num_workgroups", ": vec3u"),
        input("@builtin(subgroup_size) ", "subgroup_size", ": u32"),
        input("@builtin(subgroup_invocation_id) ", "subgroup_lane", ": u32"),
        input("@builtin(subgroup_id) ", "subgroup_id", ": u32"),
        input("@builtin(num_subgroups) ", "num_subgroups", ": u32"),
    ]
};

/// Some of them, in the order of their first uses.
#[derive(Clone, Copy, Default)]
pub(super) struct Inputs {
    positions: [u8; INPUTS.len()],
    count: u8,
}

impl Inputs {
    #[inline]
    pub fn add(&mut self, builtin: Builtin) {
        self.add_position(match builtin {
            Builtin::GlobalId(_) => 0,
            Builtin::LocalId(_) => 1,
            Builtin::WorkgroupId(_) => 2,
            Builtin::NumWorkgroups(_) => 3,
            Builtin::SubgroupSize => 4,
            Builtin::SubgroupLane => 5,
            Builtin::SubgroupId => 6,
            Builtin::NumSubgroups => 7,
            Builtin::WorkgroupSize(_) => unreachable!("it is a constant"),
        });
    }

    pub fn add_all(&mut self, other: Self) {
        other.positions().rev().for_each(|position| self.add_position(position));
    }

    pub fn iter(self) -> impl Iterator<Item = Input> {
        self.positions().map(|position| INPUTS[usize::from(position)])
    }

    fn positions(self) -> impl DoubleEndedIterator<Item = u8> {
        self.positions.into_iter().take(self.count.into())
    }

    /// A function is walked backwards, so this goes to the front.
    fn add_position(&mut self, position: u8) {
        let at = self.positions().position(|known| known == position).unwrap_or(self.count.into());
        (self.positions[at], self.count) = (position, self.count.max(at as u8 + 1));
        self.positions[..=at].rotate_right(1);
    }
}
