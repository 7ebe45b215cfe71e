//! What one instruction takes in a gang, counted in machine instructions.

use twinlane_ir::internal::{ArrayId, Op, Space, Type};
use twinlane_lower::module::{Function, Globals, Inst, Opcode, Value, Verb};

use super::Schedule;
use super::homes::Home;

/// What a branch that the data decides costs on average. A loop's test mostly goes one way.
const MISPREDICTED_IF: f64 = 25.0;
const MISPREDICTED_WHILE: f64 = 4.0;

/// Whether an operation has no vector form, and is done for one lane after another.
pub(crate) fn is_by_lanes(op: Op, ty: Type) -> bool {
    match op {
        Op::Div | Op::Rem => ty.is_integer(),
        Op::Clz | Op::Ctz | Op::ReverseBits => true,
        Op::MulHi => ty.width() == 64,
        Op::Convert(to) if ty.is_float() => to.is_integer() && ty.width().max(to.width()) == 64,
        Op::Convert(to) => to.is_float() && ty.width() == 64,
        _ => false,
    }
}

/// Where an instruction stands.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub width: u32,
    /// Under a mask that often lacks lanes.
    pub is_masked: bool,
    pub is_in_loop: bool,
}

pub(super) struct Model<'a> {
    pub function: &'a Function,
    pub globals: &'a Globals<'a>,
    pub schedule: &'a Schedule,
}

impl Model<'_> {
    /// Whether control follows from the position alone, and so is easy to predict.
    pub fn is_foreseen(&self, control: &Inst) -> bool {
        let Schedule { regular, homes, .. } = self.schedule;
        let is_plain = |&it: &Value| regular.is_such[it] || homes.of[it] == Home::Recomputed;
        !control.operands().is_empty() && control.operands().iter().all(is_plain)
    }

    /// The instructions that it runs, and that are written for it.
    pub fn instruction(&self, value: Value, setting @ Setting { width, .. }: Setting) -> (f64, f64) {
        let (inst, facts) = (&self.function[value], &self.schedule.facts);
        let parts = f64::from((width * inst.ty.width().max(32)).div_ceil(128));
        let diverges = !facts.controls[value].is_line(width);
        let count = match inst.opcode() {
            Opcode::Access(verb, access) => return self.access(inst, verb, access.array, setting),
            Opcode::If if width == 1 && !self.is_foreseen(inst) => return (MISPREDICTED_IF, 2.0),
            Opcode::While if width == 1 && !self.is_foreseen(inst) => MISPREDICTED_WHILE,
            _ if inst.nesting() > 0 && diverges => 6.0 + 3.0 * parts,
            _ if inst.nesting() > 0 => 2.0,
            Opcode::Feed(_) if diverges && setting.is_masked => 3.0 * parts,
            Opcode::Feed(_) | Opcode::Phi(_) | Opcode::Compose | Opcode::Extract(_) | Opcode::End => 0.0,
            Opcode::Apply(op, ty) | Opcode::Exact(op, ty) => {
                let own = scalar_cost(op, ty);
                let is_shift = matches!(op, Op::Shl | Op::Shr | Op::Rotl | Op::Rotr);
                match op {
                    _ if facts.shapes[value].is_line(width) => own,
                    _ if is_by_lanes(op, ty) => return (f64::from(width) * (own + 7.0) + 15.0, 20.0),
                    _ if is_shift && !facts.shapes[inst.operand(1)].is_uniform(width) => 25.0 * parts,
                    // A guard of a line is one test for the gang.
                    Op::Lt if inst.operands().iter().all(|&it| facts.shapes[it].is_line(width)) => 3.0,
                    Op::And if ty == Type::BOOL => 1.0,
                    Op::Rotl | Op::Rotr | Op::Select | Op::Popcount => 3.0 * parts,
                    Op::Lt | Op::Le | Op::Gt | Op::Ge | Op::Convert(_) => own.max(2.0) * parts,
                    Op::MulHi => 7.0 * parts,
                    _ => own * parts,
                }
            }
            _ if facts.shapes[value].is_line(width) => 1.0,
            _ => parts,
        };
        (count, count)
    }

    fn access(&self, inst: &Inst, verb: Verb, array: ArrayId, setting: Setting) -> (f64, f64) {
        let Setting { width, is_masked, is_in_loop } = setting;
        let space = if self.schedule.tallies.contains_key(&array) {
            Space::Shared
        } else {
            self.globals.space(array)
        };
        let (index, lanes) = (self.schedule.facts.shapes[inst.operand(0)], f64::from(width));
        let (each, guard) = (inst.ty.lanes() as f64, f64::from(u8::from(inst.guard().is_some())));
        let is_row = index.is_line(width.max(4)) && index.stride == u32::from(space != Space::Private);
        let own = if space.is_buffer() && matches!(verb, Verb::Atomic(_)) { 20.0 } else { each };
        let run = match verb {
            // Its neighbour comes to the same line of the cache only after all its own rounds.
            _ if width == 1 && is_row && is_in_loop && space.is_buffer() => own + guard + 8.0,
            _ if width == 1 => own + guard,
            Verb::Atomic(_) if !(space.is_buffer() || is_masked) => lanes * (2.5 + guard),
            Verb::Atomic(_) => lanes * (own + 8.0) + 15.0,
            _ if is_row && each == 1.0 => lanes / 4.0 + 2.0 * guard,
            _ if index.is_uniform(width) && space != Space::Private => 2.0 * each + guard,
            _ if index.is_line(width) => lanes * (1.0 + 0.6 * each) + 2.0 * guard,
            Verb::Store if is_masked => lanes * (7.5 + each),
            // All the lanes wait for memory at once.
            _ => lanes * (2.0 + each + 0.7 * guard) + 8.0,
        };
        (run, run.min(4.0 * lanes) + guard * if width == 1 { 3.0 } else { 35.0 })
    }
}

fn scalar_cost(op: Op, ty: Type) -> f64 {
    match op {
        Op::Div | Op::Rem | Op::Sqrt | Op::Rsqrt => 12.0,
        Op::Min | Op::Max if ty.is_float() => 7.0,
        Op::Convert(to) if to == Type::F16 || ty == Type::F16 => 12.0,
        Op::Bitcast(_) => 0.0,
        _ => 1.0,
    }
}
