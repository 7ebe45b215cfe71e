//! Where an invocation stands in the grid.

use twinlane_ir::internal::Builtin;

use super::code::Code;

/// What the invocations of one workgroup have in common.
pub struct Workgroup<'a> {
    pub code: &'a Code,
    pub params: &'a [u64],
    pub grid: [u32; 3],
    pub size: [u32; 3],
    pub subgroup_size: u32,
    pub id: [u32; 3],
}

pub struct Invocation {
    /// Its position in the workgroup, with x running fastest.
    pub position: usize,
    pub local_id: [u32; 3],
}

impl Workgroup<'_> {
    #[inline]
    pub fn builtin(&self, invocation: &Invocation, builtin: Builtin) -> u32 {
        let on = |values: &[u32; 3], axis: u8| values[usize::from(axis)];
        match builtin {
            Builtin::GlobalId(axis) => {
                on(&self.id, axis) * on(&self.size, axis) + on(&invocation.local_id, axis)
            }
            Builtin::LocalId(axis) => on(&invocation.local_id, axis),
            Builtin::WorkgroupId(axis) => on(&self.id, axis),
            Builtin::NumWorkgroups(axis) => on(&self.grid, axis),
            Builtin::WorkgroupSize(axis) => on(&self.size, axis),
            Builtin::SubgroupLane => invocation.position as u32 % self.subgroup_size,
            Builtin::SubgroupSize => self.subgroup_size,
            Builtin::SubgroupId => invocation.position as u32 / self.subgroup_size,
            Builtin::NumSubgroups => self.size.iter().product::<u32>().div_ceil(self.subgroup_size),
        }
    }

    pub fn gid(&self, invocation: &Invocation) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.builtin(invocation, Builtin::GlobalId(axis)))
    }
}
