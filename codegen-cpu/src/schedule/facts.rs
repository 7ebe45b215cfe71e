//! Finds the shape of each value and of each block's control, and what runs only once for the workgroup.

use twinlane_ir::internal::{Builtin, Effects, IndexVec, Space, table};
use twinlane_lower::module::{Function, Globals, Inst, JoinId, Opcode, Value, Verb};

use super::homes::Homes;
use super::shape::Shape;
use super::stages::{Stages, is_shortcut};

/// After so many sweeps, all joins and loops are taken to vary.
const MOST_SWEEPS: usize = 8;

pub(crate) struct Facts {
    pub shapes: IndexVec<Value, Shape>,
    /// For a block, where its lanes go the same way. For a `Feed`, where all that may read it run it.
    pub controls: IndexVec<Value, Shape>,
    /// It is the same in all of the workgroup, and is worked out ahead of its stage.
    pub is_once: IndexVec<Value, bool>,
    pub joins: IndexVec<JoinId, Shape>,
}

/// An open block.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The depth of the innermost block, from this one outwards, that diverges in gangs of 4, 8 and 16.
    diverging: [usize; 3],
    /// Likewise, of one whose control is fleeting.
    fleeting: usize,
}

struct Analysis<'a> {
    function: &'a Function,
    globals: &'a Globals<'a>,
    stages: &'a Stages,
    homes: &'a Homes,
    facts: Facts,
    /// Whether each join has been fed, and whether only once for the workgroup.
    is_fed: IndexVec<JoinId, bool>,
    is_fed_once: IndexVec<JoinId, bool>,
    open: Vec<Level>,
    /// Whether this sweep has learned something that it needed earlier.
    has_changed: bool,
}

impl Facts {
    pub(super) fn of(
        function: &Function,
        globals: &Globals<'_>,
        stages: &Stages,
        homes: &Homes,
        parameters: &[Shape],
    ) -> Self {
        let (count, uniform) = (function.joins.len(), function.table(Shape::UNIFORM));
        let joins = table(Shape::VARYING, count);
        let facts =
            Self { shapes: uniform.clone(), controls: uniform, is_once: function.table(false), joins };
        let (is_fed, is_fed_once, open) = (table(false, count), table(true, count), Vec::new());
        let mut analysis = Analysis {
            function,
            globals,
            stages,
            homes,
            facts,
            is_fed,
            is_fed_once,
            open,
            has_changed: true,
        };
        for sweep in 0.. {
            if !std::mem::take(&mut analysis.has_changed) {
                break;
            }
            if sweep == MOST_SWEEPS {
                analysis.facts.joins.raw.fill(Shape::VARYING);
                analysis.facts.controls.raw.fill(Shape::VARYING);
                analysis.is_fed_once.raw.fill(false);
            }
            analysis.sweep(parameters, sweep > 1);
        }
        analysis.facts
    }
}

impl Analysis<'_> {
    fn sweep(&mut self, parameters: &[Shape], is_late: bool) {
        let (function, mut parameters) = (self.function, parameters.iter());
        let mut declared_at: IndexVec<JoinId, Option<usize>> = table(None, function.joins.len());
        // Each open loop, with its depth.
        let mut loops = Vec::<(Value, usize)>::new();
        let (mut stage, mut stage_depth, mut has_jumped) = (None, 0, false);
        for (value, inst) in function.iter() {
            if std::mem::replace(&mut stage, self.stages.of[value]) != stage {
                let lacks_some = stage.is_some_and(|it| self.stages.list[it as usize].may_lack_some);
                (stage_depth, has_jumped) = (self.open.len(), lacks_some || self.stages.is_nested);
            }
            // Every invocation gets here.
            let is_sure = self.open.len() == stage_depth && !has_jumped;
            let takes_once = inst.operands().iter().all(|&it| self.facts.is_once[it]);
            let mut shape = self.shape(inst);
            let is_once = match inst.opcode() {
                Opcode::Builtin(builtin) => !matches!(builtin, Builtin::GlobalId(_) | Builtin::LocalId(_)),
                Opcode::Phi(join) => self.is_fed_once[join],
                Opcode::Feed(join) => {
                    let depth = *declared_at[join].get_or_insert(self.open.len());
                    self.feed(value, join, depth, takes_once && is_sure, is_late)
                }
                Opcode::Parameter => {
                    shape = parameters.next().copied().unwrap_or(Shape::VARYING);
                    false
                }
                _ if stage.is_none() || inst.has(Effects::MARKS) => true,
                Opcode::Access(Verb::Load, it) => {
                    takes_once && is_sure && !self.globals.space(it.array).is_writable()
                }
                Opcode::Apply(..) | Opcode::Exact(..) if is_sure => takes_once,
                _ => takes_once && inst.can_move(),
            };
            if is_once && !shape.is_uniform(super::WIDEST) {
                shape = Shape::UNIFORM;
            }
            self.facts.shapes[value] = if self.homes.crosses[value] { shape.lasting() } else { shape };
            self.facts.is_once[value] = is_once;

            let taken =
                inst.operands().iter().fold(Shape::UNIFORM, |all, &it| all.under(self.facts.shapes[it]));
            if inst.has(Effects::JUMPS | Effects::LEAVES_LOOP) && stage.is_some() {
                let left = match inst.opcode() {
                    Opcode::Return => &loops[loops.partition_point(|it| it.1 <= stage_depth)..],
                    _ => &loops[loops.len() - 1..],
                };
                for &(block, depth) in left {
                    let control = self.facts.controls[block].under(self.control_within(depth)).under(taken);
                    self.has_changed |=
                        std::mem::replace(&mut self.facts.controls[block], control) != control;
                }
                has_jumped |= inst.opcode() == Opcode::Return;
            } else if inst.nesting() > 0 {
                // A gang takes the hot arm only if all its lanes may.
                let taken =
                    if stage.is_none() || is_shortcut(function, value) { Shape::UNIFORM } else { taken };
                let known =
                    if inst.has(Effects::LOOPS) { self.facts.controls[value] } else { Shape::UNIFORM };
                self.enter(value, known.under(taken));
                loops.extend(inst.has(Effects::LOOPS).then_some((value, self.open.len())));
            } else if inst.opcode() == Opcode::End {
                loops.pop_if(|it| it.1 == self.open.len());
                self.open.pop();
            }
        }
    }

    fn enter(&mut self, block: Value, control: Shape) {
        let (mut level, depth) = (self.open.last().copied().unwrap_or_default(), self.open.len() + 1);
        for (innermost, width) in level.diverging.iter_mut().zip([4, 8, 16]) {
            *innermost = if control.is_line(width) { *innermost } else { depth };
        }
        level.fleeting = if control.lasting() == control { level.fleeting } else { depth };
        self.open.push(level);
        self.facts.controls[block] = control;
    }

    /// The control of the blocks that are deeper than `depth`.
    fn control_within(&self, depth: usize) -> Shape {
        let level = self.open.last().copied().unwrap_or_default();
        let agreeing = level.diverging.iter().filter(|&&it| it <= depth).count();
        let shape = Shape::uniform_in(2 << agreeing);
        if level.fleeting > depth { shape.fleeting() } else { shape }
    }

    /// Gives whether the join is still fed only once for the workgroup.
    fn feed(&mut self, value: Value, join: JoinId, depth: usize, is_once: bool, is_late: bool) -> bool {
        self.has_changed |= !is_once && self.is_fed[join] && self.is_fed_once[join];
        self.is_fed_once[join] &= is_once;
        let control = if self.is_fed_once[join] { Shape::UNIFORM } else { self.control_within(depth) };
        let mut shape = self.facts.shapes[self.function[value].operand(0)].under(control);
        if self.homes.join_crosses[join] {
            shape = shape.lasting();
        }
        if std::mem::replace(&mut self.is_fed[join], true) {
            shape = shape.meet(self.facts.joins[join]);
            if shape != self.facts.joins[join] {
                // A value that halves would lose one zero in each sweep.
                shape = if is_late { shape.unaligned() } else { shape };
                self.has_changed = true;
            }
        }
        (self.facts.joins[join], self.facts.controls[value]) = (shape, control);
        self.is_fed_once[join]
    }

    fn shape(&self, inst: &Inst) -> Shape {
        let mut operands = [Shape::UNIFORM; 4];
        operands.iter_mut().zip(inst.operands()).for_each(|(shape, &it)| *shape = self.facts.shapes[it]);
        let plain = operands.iter().fold(Shape::UNIFORM, |all, &it| all.under(it));
        match inst.opcode() {
            Opcode::Constant(bits) => Shape::constant(bits.0),
            Opcode::Builtin(Builtin::GlobalId(0) | Builtin::LocalId(0)) => {
                Shape::position(self.globals.workgroup_size()[0])
            }
            Opcode::Apply(op, ty) | Opcode::Exact(op, ty) => {
                let constant =
                    |at: usize| self.function.constant(*inst.operands().get(at)?).map(|it| it as u32);
                Shape::of(op, ty, &operands[..op.arity()], [constant(0), constant(1)])
            }
            Opcode::Phi(join) => self.facts.joins[join],
            // All lanes that run a round are in the same one.
            Opcode::For { .. } if operands[2].stride == 0 => operands[0].plus(operands[2]),
            Opcode::Access(Verb::Load, access) => match self.globals.space(access.array) {
                Space::ReadBuffer | Space::Table => plain,
                Space::WriteBuffer | Space::Shared => plain.fleeting(),
                Space::Private => Shape::VARYING,
            },
            Opcode::Access(..) | Opcode::Receive | Opcode::For { .. } => Shape::VARYING,
            _ => plain,
        }
    }
}
