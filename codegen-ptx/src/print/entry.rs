//! An entry point that is being printed: its registers, and what stands for each value.

use twinlane_ir::internal::{ArrayId, Builtin, IndexVec, Space, Type, table};
use twinlane_lower::module::{Function, Globals, JoinId, Value};
use twinlane_lower::{ArgumentSource, push_decimal, push_hexadecimal};

use super::indirect::WorkgroupLoop;
use super::names::Names;
use super::register::{Class, Counter, Registers, typed};
use super::text::{Guard, Line, Piece, Text, piece};
use super::uses::{Use, uses};

/// About how many bytes of the prologue an array takes, with its length.
const ROOM_FOR_A_READ: usize = 100;

pub(super) struct Entry<'a> {
    pub globals: &'a Globals<'a>,
    pub function: &'a Function,
    pub names: &'a Names,
    pub uses: IndexVec<Value, Use>,
    pub registers: Registers,
    pub labels: Counter,
    /// Reads of parameters and special registers, each done once, before the body.
    pub prologue: Text,
    pub body: Text,
    /// For each value so far, its register or its immediate. It is empty for an immediate that is too long.
    pub values: IndexVec<Value, Piece>,
    /// The registers of each vector that has been loaded.
    pub vectors: Vec<(Value, [Piece; 4])>,
    /// The built-in values that the prologue has read.
    known: Vec<(Builtin, Piece)>,
    /// By their positions in the plan.
    arguments: Vec<Piece>,
    joins: IndexVec<JoinId, Piece>,
    /// The address of each array that has been used.
    pub bases: IndexVec<ArrayId, Piece>,
    pub workgroup_loop: Option<WorkgroupLoop>,
}

/// An operand of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Value(Value),
    Piece(Piece),
    Constant(Type, u64),
}

impl From<Value> for Source {
    fn from(value: Value) -> Self {
        Self::Value(value)
    }
}

impl From<Piece> for Source {
    fn from(piece: Piece) -> Self {
        Self::Piece(piece)
    }
}

/// A constant as an operand. The longest have 20 bytes.
fn spell(ty: Type, bits: u64) -> String {
    let mut text = String::with_capacity(20);
    if ty.is_float() {
        text.push_str(["0x", "0f", "0d"][ty.width() as usize / 32]);
        push_hexadecimal(&mut text, bits, ty.width() / 4);
    } else {
        push_decimal(&mut text, ty.to_i128(bits));
    }
    text
}

/// The same, or an empty piece if that is too long.
#[inline]
pub(super) fn immediate(ty: Type, bits: u64) -> Piece {
    if ty == Type::U32 {
        return Piece::number(bits as u32);
    }
    Some(spell(ty, bits))
        .filter(|text| text.len() <= Piece::LONGEST)
        .map_or(Piece::EMPTY, |text| Piece::new(&text))
}

/// Finishes a line with these operands, each after a comma.
#[inline(always)]
fn finish(mut line: Line<'_>, sources: &[Source], values: &IndexVec<Value, Piece>, function: &Function) {
    for source in sources {
        line = match *source {
            Source::Value(value) if values[value].len() == 0 => {
                line.literal(", ").literal(&spell(function[value].ty, function.constant(value).unwrap_or(0)))
            }
            Source::Value(value) => line.next(values[value]),
            Source::Piece(piece) => line.next(piece),
            Source::Constant(ty, bits) => line.literal(", ").literal(&spell(ty, bits)),
        };
    }
    line.finish();
}

impl<'a> Entry<'a> {
    pub fn new(
        globals: &'a Globals<'a>,
        function: &'a Function,
        names: &'a Names,
        is_indirect: bool,
    ) -> Self {
        let (mut registers, mut labels) = (Registers::NONE, Counter::new(piece!("$L")));
        labels.fresh();
        let length = function.insts().len();
        let (mut prologue, mut body) = (
            Text::with_capacity(ROOM_FOR_A_READ * (globals.arrays.len().min(32) + 8)),
            Text::with_capacity(2048 + 44 * length),
        );
        Self {
            workgroup_loop: is_indirect
                .then(|| WorkgroupLoop::open(&mut registers, &mut labels, &mut prologue, &mut body)),
            uses: uses(function, globals.arrays.iter().any(|array| array.is_atomic)),
            values: IndexVec::with_capacity(length),
            vectors: Vec::new(),
            known: Vec::with_capacity(8),
            arguments: vec![Piece::EMPTY; globals.plan.arguments.len()],
            joins: table(Piece::EMPTY, function.joins.len()),
            bases: table(Piece::EMPTY, globals.arrays.len()),
            globals,
            function,
            names,
            registers,
            labels,
            prologue,
            body,
        }
    }

    /// An instruction whose first operand is a register.
    #[inline(always)]
    pub fn write<const N: usize>(&mut self, opcode: [Piece; N], register: Piece, sources: &[Source]) {
        finish(
            self.body.start(None, opcode).literal(" ").piece(register),
            sources,
            &self.values,
            self.function,
        );
    }

    /// Ends the instruction that the body ends with, which has an operand already.
    #[inline(always)]
    pub fn finish_with(&mut self, sources: &[Source]) {
        finish(self.body.line(), sources, &self.values, self.function);
    }

    /// An instruction whose result goes to a new register.
    #[inline(always)]
    pub fn define<const N: usize>(&mut self, class: Class, opcode: [Piece; N], sources: &[Source]) -> Piece {
        let result = self.registers.fresh(class);
        self.write(opcode, result, sources);
        result
    }

    /// A new register with a copy of `source`.
    pub fn copy(&mut self, class: Class, source: Source) -> Piece {
        self.define(class, [piece!("mov"), class.bits()], &[source])
    }

    /// A `bool` is always in a register.
    #[inline]
    pub fn guard(&self, condition: Value, when: bool) -> Guard {
        Guard(self.values[condition], when)
    }

    pub fn join(&mut self, join: JoinId, class: Class) -> Piece {
        if self.joins[join] == Piece::EMPTY {
            self.joins[join] = self.registers.fresh(class);
        }
        self.joins[join]
    }

    pub fn builtin(&mut self, builtin: Builtin) -> Piece {
        if let Some(&(_, register)) = self.known.iter().find(|(known, _)| *known == builtin) {
            return register;
        }
        let (stem, axis) = match (builtin, &self.workgroup_loop) {
            (Builtin::WorkgroupId(0), Some(workgroups)) => return workgroups.number,
            (Builtin::GlobalId(axis), _) => {
                let [block, thread] =
                    [Builtin::WorkgroupId(axis), Builtin::LocalId(axis)].map(|part| self.builtin(part));
                let size = Piece::number(self.globals.workgroup_size()[usize::from(axis)]);
                let register = self.registers.fresh(Class::Word);
                self.prologue.instruction(None, [piece!("mad.lo.u32")], &[register, block, size, thread]);
                self.known.push((builtin, register));
                return register;
            }
            (Builtin::LocalId(axis), _) => (piece!("%tid"), axis),
            (Builtin::WorkgroupId(axis), _) => (piece!("%ctaid"), axis),
            (Builtin::NumWorkgroups(axis), _) => (piece!("%nctaid"), axis),
            (Builtin::SubgroupLane, _) => (piece!("%laneid"), 3),
            (Builtin::WorkgroupSize(_) | Builtin::SubgroupSize, _) => unreachable!("these are constants"),
            (twinlane_ir::internal::Builtin::SubgroupId, _)
            | (twinlane_ir::internal::Builtin::NumSubgroups, _) => todo!(),
        };
        let (register, axis) = (self.registers.fresh(Class::Word), [".x", ".y", ".z", ""][usize::from(axis)]);
        self.prologue.start(None, [piece!("mov.u32 "), register]).next(stem).literal(axis).finish();
        self.known.push((builtin, register));
        register
    }

    pub fn argument(&mut self, source: ArgumentSource, class: Class) -> Piece {
        if let (ArgumentSource::Grid(axis), Some(workgroups)) = (source, &self.workgroup_loop) {
            return workgroups.grid[usize::from(axis)];
        }
        let Some(position) = self.globals.plan.arguments.iter().position(|it| it.source == source) else {
            unreachable!("the plan has each argument that is read")
        };
        if self.arguments[position] == Piece::EMPTY {
            self.arguments[position] = self.registers.fresh(class);
            self.prologue.load_parameter(
                class.bits(),
                self.arguments[position],
                self.names.argument(position),
            );
        }
        self.arguments[position]
    }

    /// The register with an array's address.
    #[inline]
    pub fn base(&mut self, array: ArrayId) -> Piece {
        if self.bases[array] == Piece::EMPTY {
            self.bases[array] = self.read_base(array);
        }
        self.bases[array]
    }

    fn read_base(&mut self, array: ArrayId) -> Piece {
        let (name, ty) = (self.names.array(array), self.globals.address_type(array));
        let base = self.registers.fresh(Class::of(ty));
        match self.globals.space(array) {
            Space::ReadBuffer | Space::WriteBuffer => self.prologue.load_pointer(base, name),
            Space::Shared | Space::Private => {
                self.prologue
                    .start(None, [piece!("mov"), typed(ty)])
                    .literal(" ")
                    .piece(base)
                    .literal(", ")
                    .pause();
                self.prologue.push(name);
                self.prologue.line().finish();
            }
            twinlane_ir::internal::Space::Table => todo!(),
        }
        base
    }
}
