//! The workgroup size and the grid of a program.

use super::dice::Dice;

/// In a grid that must be folded, only one workgroup in this many does anything.
pub(super) const FOLDED_STRIDE: u32 = 32_768;

/// The shape with which the test runs.
pub(super) struct Launch {
    pub size: [u32; 3],
    /// Without the idle workgroups of a folded grid.
    pub grid: [u32; 3],
    /// The axis that is past a device's limit, if any.
    pub folded_axis: Option<usize>,
    pub sizing: Sizing,
    /// The `N` of `subgroup(N)`.
    pub subgroup: Option<u32>,
}

/// What decides the grid.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sizing {
    Test,
    Threads,
    LongestBuffer,
}

impl Launch {
    pub fn new(dice: &Dice) -> Self {
        if dice.one_in(800) {
            let (axis, mut grid) = (dice.below(3) as usize, [1; 3]);
            grid[axis] = 3;
            return Self {
                size: [dice.between(1, 2), 1, 1],
                grid,
                folded_axis: Some(axis),
                sizing: Sizing::Test,
                subgroup: None,
            };
        }
        let size = match dice.below(8) {
            _ if dice.one_in(80) => dice.pick(&[[256, 1, 1], [130, 1, 1], [16, 12, 1]]),
            0 => [dice.between(1, 9), dice.between(2, 5), 1],
            1 => [dice.between(1, 4), dice.between(1, 4), dice.between(2, 3)],
            2..=4 => [dice.pick(&[32, 33, 40, 48, 64, 64, 65, 96]), 1, 1],
            _ => [dice.pick(&[1, 2, 3, 4, 7, 8, 8, 12, 16, 31]), 1, 1],
        };
        let most = (100 / size.iter().product::<u32>()).clamp(2, 5);
        let grid = match dice.below(60) {
            0 => [0, 1, 1],
            1..=12 if most > 2 => dice.pick(&[[2, 2, 1], [1, 3, 1], [1, 2, 2], [2, 1, 2], [1, 1, 3]]),
            _ => [dice.between(1, most), 1, 1],
        };
        Self::unfolded(size, grid, dice)
    }

    /// Some hundreds of invocations, in rows of whole warps.
    pub fn wide(dice: &Dice) -> Self {
        let width = if dice.one_in(30) { 1024 } else { dice.pick(&[32, 32, 64, 96, 128, 160, 256]) };
        let (height, rows) =
            if width < 128 && dice.one_in(6) { dice.pick(&[(2, 1), (1, 2)]) } else { (1, 1) };
        let columns = dice.between(128, if height * rows == 1 { 420 } else { 200 });
        Self::unfolded([width, height, 1], [columns.div_ceil(width), rows, 1], dice)
    }

    fn unfolded(size: [u32; 3], grid: [u32; 3], dice: &Dice) -> Self {
        let sizings = [Sizing::Test, Sizing::Threads, Sizing::LongestBuffer];
        let sizing = dice.pick(&sizings[..if grid[1..] == [1, 1] { 3 } else { 2 }]);
        Self { size, grid, folded_axis: None, sizing, subgroup: None }
    }

    /// Whether `gid.x` tells invocations apart.
    pub fn is_flat(&self) -> bool {
        self.size[1..] == [1, 1] && self.grid[1..] == [1, 1] && self.folded_axis.is_none()
    }

    /// Whether each row of the workgroup is made of whole subgroups of a size that the kernel asks for.
    pub fn has_whole_subgroups(&self) -> bool {
        self.subgroup.is_some_and(|size| self.size[0].is_multiple_of(size))
    }

    pub fn workgroup_invocations(&self) -> u32 {
        self.size.iter().product()
    }

    pub fn invocations(&self) -> u32 {
        self.workgroup_invocations() * self.grid.iter().product::<u32>()
    }

    /// A number of threads for which the default grid is right on this axis.
    pub fn threads(&self, axis: usize, dice: &Dice) -> u32 {
        (self.size[axis] * self.grid[axis]).saturating_sub(dice.below(self.size[axis].min(4)))
    }
}
