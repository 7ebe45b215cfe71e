//! The rules by which a kernel is run.

use twinlane_ir::internal::{Collective, NoDefaultGrid, Verified};

use super::action::{Check, EntryLaunch, HostAction, KernelAction};
use super::zeroing;
use crate::formula::{ADD, DIV, DIV_CEIL, EQ, Formula, LE, Leaf, MAX, MIN, MUL, Term, Values};
use crate::plan::{Action, Argument, ArgumentSource, COARSENING, GridRule, Plan};

/// The longest axis of a folded grid, which every target allows.
pub const FOLDED_AXIS: u32 = 1 << 15;

/// What a program asks of its buffers on any device, as formulas that are zero where that is not so.
#[derive(Debug)]
pub struct Requirements {
    /// The input at this position has its declared length.
    pub inputs: Vec<(usize, Formula)>,
    /// With one rank, this collective's buffers are of one length.
    pub collectives: Vec<(Collective, Formula)>,
}

impl Requirements {
    /// Those of a program.
    pub fn new(program: &Verified) -> Self {
        let inputs = program.signature.buffers.iter().enumerate().filter(|(_, it)| it.access.is_input());
        let collectives = program.grid_points.iter().filter_map(|point| point.collective);
        let collectives = collectives.filter(|it| it.input != it.output);
        Self {
            inputs: inputs.filter_map(|(at, it)| Some((at, length(at).then(EQ, it.count()?)))).collect(),
            collectives: collectives.map(|it| (it, length(it.input).then(EQ, length(it.output)))).collect(),
        }
    }
}

/// The most workgroups of this size on each axis, so that it has at most 2^32 invocations.
pub fn longest_axes(size: [u32; 3]) -> [u32; 3] {
    size.map(|size| u32::try_from((1 << 32) / u64::from(size)).unwrap_or(u32::MAX))
}

/// All that a host does for one dispatch of some compiled code.
#[derive(Clone, Debug)]
pub struct Procedure {
    /// Each is skipped where its formula is zero. The checks come first, so that a refusal changes nothing.
    pub actions: Vec<(Option<Formula>, KernelAction)>,
    /// Each argument with its value. That of a parameter has only its low 32 bits.
    pub arguments: Vec<(Argument, Formula)>,
    /// What the check of the grid holds.
    served: Formula,
    /// What the block has after the arguments.
    tail: Vec<u8>,
}

impl Procedure {
    /// That of a plan.
    pub fn new(plan: &Plan) -> Self {
        let checks = general_checks(&plan.program).into_iter().map(|check| (None, HostAction::Check(check)));
        let served = grid_check(plan.grid);
        let outputs =
            plan.program.signature.buffers.iter().enumerate().filter(|(_, it)| !it.access.is_input());

        let zeroing =
            outputs.map(|(at, _)| (zeroing::is_needed(plan, at, shortest_axis()), HostAction::Zero(at)));
        let work = plan.actions.iter().map(|action| match *action {
            Action::Launch(entry) => {
                (Some(shortest_axis()), HostAction::Launch(EntryLaunch { entry, workgroups: blocks(plan) }))
            }
            Action::Collective(collective) => (None, HostAction::Collective(collective)),
        });
        let checks = checks.chain([(Some(shortest_axis()), HostAction::Check(served.clone()))]);
        let gap = if plan.tables.is_empty() { 0 } else { plan.tables_offset() - plan.argument_bytes() };
        Self {
            tail: std::iter::repeat_n(0, gap as usize).chain(plan.tables.iter().copied()).collect(),
            served: served.holds,
            actions: checks.chain(zeroing).chain(work).collect(),
            arguments: plan.arguments.iter().map(|&it| (it, argument(plan, it.source))).collect(),
        }
    }

    /// Whether the code serves this grid.
    pub fn serves(&self, grid: [u32; 3]) -> bool {
        grid.contains(&0) || self.served.evaluate(Values { grid, ..Values::default() }) != 0
    }

    /// Each action, and whether one dispatch takes it.
    pub fn judged(&self, values: Values<'_>) -> impl Iterator<Item = (bool, &KernelAction)> {
        let is_due = move |when: &Option<Formula>| when.as_ref().is_none_or(|it| it.evaluate(values) != 0);
        self.actions.iter().map(move |(when, action)| (is_due(when), action))
    }

    /// The block of arguments of one dispatch.
    pub fn pack_arguments(&self, values: Values<'_>) -> Vec<u8> {
        let mut block = Vec::with_capacity(8 * self.arguments.len() + self.tail.len());
        for (argument, value) in &self.arguments {
            let bits = match value.0[..] {
                [Term::Leaf(Leaf::Param(param))] => values.params[param],
                _ => value.evaluate(values).into(),
            };
            block.extend(&bits.to_le_bytes()[..argument.size as usize]);
        }
        block.extend(&self.tail);
        block
    }
}

/// The default grid, in workgroups of this size, unless the program has none.
pub fn default_grid(program: &Verified, size: [u32; 3]) -> Result<[Formula; 3], NoDefaultGrid> {
    let threads = &program.default_grid()?.threads;
    Ok([0, 1, 2].map(|axis| Formula::of_threads(&threads[axis], &program.signature).in_groups_of(size[axis])))
}

/// Whether a grid that is not empty has fewer than 2^32 workgroups.
pub fn is_foldable() -> Formula {
    grid(0).then(LE, Formula::from(u32::MAX).then(DIV, grid(1)).then(DIV, grid(2)))
}

/// A grid that every device allows, with at least the workgroups of one that has from 1 to 2^32 - 1.
pub fn folded_grid() -> [Formula; 3] {
    let total = grid(0).then(MUL, grid(1)).then(MUL, grid(2));
    let rows = total.clone().in_groups_of(FOLDED_AXIS);
    // Powers of two keep it within 2^32 workgroups, so that their numbering can't wrap. There are at most
    // four layers, so only three is none.
    let layers = rows.clone().in_groups_of(FOLDED_AXIS);
    let layers = layers.clone().then(ADD, layers.then(EQ, 3));
    [total.then(MIN, FOLDED_AXIS), rows.then(DIV_CEIL, layers.clone()), layers]
}

fn length(buffer: usize) -> Formula {
    Leaf::Length(buffer).into()
}

fn grid(axis: usize) -> Formula {
    Leaf::Grid(axis).into()
}

/// It is zero for an empty grid alone.
fn shortest_axis() -> Formula {
    grid(0).then(MIN, grid(1)).then(MIN, grid(2))
}

fn general_checks(program: &Verified) -> Vec<Check> {
    let Requirements { inputs, collectives } = Requirements::new(program);
    let (buffers, longest) = (&program.signature.buffers, longest_axes(program.signature.workgroup_size));
    let inputs = inputs.into_iter().map(|(at, holds)| {
        let (name, count) = (&buffers[at].name, buffers[at].count().unwrap_or_default());
        Check { holds, code: "length", message: format!("the input `{name}` must have a length of {count}") }
    });
    let collectives = collectives.into_iter().map(|(it, holds)| {
        let (name, from, to) = (it.kind.name(), &buffers[it.input].name, &buffers[it.output].name);
        let message = format!("with one rank, `{name}` needs `{from}` and `{to}` to be of one length");
        Check { holds, code: "length", message }
    });
    let axes = (0..3).filter(|&axis| longest[axis] < u32::MAX).map(|axis| {
        let message = format!("the grid has more than 2^32 invocations on {}", ['x', 'y', 'z'][axis]);
        Check { holds: grid(axis).then(LE, longest[axis]), code: "grid", message }
    });
    inputs.chain(collectives).chain(axes).collect()
}

/// That the code serves a grid which is not empty.
fn grid_check(rule: GridRule) -> Check {
    let [x, y, z] = [0, 1, 2].map(grid);
    match rule {
        GridRule::AtMost([most_x, most_y, most_z]) => Check {
            holds: x.then(LE, most_x).then(MIN, y.then(LE, most_y)).then(MIN, z.then(LE, most_z)),
            code: "any_grid",
            message: format!(
                "this code serves grids of up to {most_x} by {most_y} by {most_z} workgroups; \
                 for others, compile it with `--any-grid`"
            ),
        },
        GridRule::Folded => Check {
            holds: is_foldable(),
            code: "grid",
            message: "the grid has 2^32 workgroups or more, and can't be folded".into(),
        },
    }
}

fn blocks(plan: &Plan) -> [Formula; 3] {
    let [x, y, z] = if plan.grid == GridRule::Folded { folded_grid() } else { [0, 1, 2].map(grid) };
    [x.in_groups_of(if plan.is_coarsened { COARSENING } else { 1 }), y, z]
}

fn argument(plan: &Plan, source: ArgumentSource) -> Formula {
    match source {
        ArgumentSource::Param(param) => Leaf::Param(param as usize).into(),
        ArgumentSource::Length(buffer) => length(buffer as usize),
        ArgumentSource::Computed(position) => plan.computed[position as usize].clone(),
        ArgumentSource::Zero => 0.into(),
        ArgumentSource::Grid(axis) => grid(axis.into()),
        ArgumentSource::Reciprocal(divisor) => {
            let divisor = Formula::wrapping(&plan.divisors[divisor as usize]);
            Formula::from(u32::MAX).then(DIV, divisor.then(MAX, 1))
        }
    }
}
