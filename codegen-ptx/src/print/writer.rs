//! An entry point or a routine that is being printed: its registers, and what stands for each value.

use std::collections::BTreeMap;

use twinlane_ir::internal::{Array, ArrayId, Builtin, IndexVec, RoutineId, Space, Type, table};
use twinlane_lower::module::{Function, Globals, JoinId, Value};
use twinlane_lower::{ArgumentSource, EntryPoint, push_decimal, push_hexadecimal};

use super::indirect::WorkgroupLoop;
use super::names::{DYNAMIC_SHARED, Names};
use super::register::{Class, Counter, Registers, typed};
use super::routine::Transfers;
use super::subgroup::{self, Segment};
use super::text::{Guard, Line, Piece, Text, piece};
use super::uses::{Use, uses};
use super::vector::Parts;
use crate::arch::Arch;

/// About how many bytes of the prologue an array takes, with its length.
const ROOM_FOR_A_READ: usize = 100;

pub(super) struct Writer<'a> {
    pub globals: &'a Globals<'a>,
    pub function: &'a Function,
    /// A routine has none.
    pub entry_point: Option<&'a EntryPoint>,
    pub names: &'a Names,
    pub arch: Arch,
    pub uses: IndexVec<Value, Use>,
    pub registers: Registers,
    pub labels: Counter,
    /// Reads of parameters and special registers, each done once, before the body.
    pub prologue: Text,
    pub body: Text,
    /// For each value so far, its register or its immediate. It is empty for an immediate that is too long.
    pub values: IndexVec<Value, Piece>,
    /// The registers of each vector so far, but for those that are composed.
    pub vectors: Vec<(Value, Parts)>,
    /// Whether any operation is on pairs of halves. It is found out when first needed.
    pub works_on_pairs: Option<bool>,
    /// Whether each value has a use other than a conversion to `f16`. It is filled when first needed.
    pub is_used_whole: IndexVec<Value, bool>,
    /// The built-in values that the prologue has read.
    known: Vec<(Builtin, Piece)>,
    /// By their positions in the plan.
    arguments: Vec<Piece>,
    joins: IndexVec<JoinId, Piece>,
    pub vector_joins: BTreeMap<JoinId, Parts>,
    /// The address of each array that has been used.
    pub bases: IndexVec<ArrayId, Piece>,
    /// How much of the dynamic shared memory those take.
    shared_end: u64,
    pub workgroup_loop: Option<WorkgroupLoop>,
    /// It is worked out when first needed.
    pub segment: Option<Segment>,
    /// The latest shuffle up or down, and the predicate that says whether its lane is in the segment.
    pub latest_shuffle: Option<(Value, Piece)>,
    pub transfers: Transfers,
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
    if ty == Type::F32 {
        let digits = (0..8).map(|at| b"0123456789abcdef"[(bits >> (28 - 4 * at)) as usize & 15]);
        return piece!("0f")
            .then(Piece(digits.rfold(0, |all, digit| all << 8 | u128::from(digit)) | 8 << 120));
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

impl<'a> Writer<'a> {
    pub fn new(
        globals: &'a Globals<'a>,
        function: &'a Function,
        entry_point: Option<&'a EntryPoint>,
        names: &'a Names,
        arch: Arch,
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
            workgroup_loop: (is_indirect && entry_point.is_some())
                .then(|| WorkgroupLoop::open(&mut registers, &mut labels, &mut prologue, &mut body)),
            uses: uses(function, globals.arrays.iter().any(|array| array.is_atomic)),
            values: IndexVec::with_capacity(length),
            vectors: Vec::new(),
            known: Vec::with_capacity(8),
            arguments: vec![Piece::EMPTY; globals.plan.arguments.len()],
            joins: table(Piece::EMPTY, function.joins.len()),
            bases: table(Piece::EMPTY, globals.arrays.len()),
            vector_joins: BTreeMap::new(),
            shared_end: 0,
            segment: None,
            latest_shuffle: None,
            works_on_pairs: None,
            is_used_whole: IndexVec::new(),
            transfers: Transfers::default(),
            arch,
            globals,
            function,
            entry_point,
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

    /// The same for a word, in the prologue.
    pub fn define_first(&mut self, opcode: Piece, sources: &[Piece]) -> Piece {
        let result = self.registers.fresh(Class::Word);
        let line = self.prologue.start(None, [opcode]).literal(" ").piece(result);
        sources.iter().fold(line, |line, &source| line.next(source)).finish();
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
            (Builtin::SubgroupLane, _) => {
                let register = subgroup::lane(self);
                self.known.push((builtin, register));
                return register;
            }
            (Builtin::WorkgroupSize(_) | Builtin::SubgroupSize, _) => unreachable!("these are constants"),
            (Builtin::SubgroupId | Builtin::NumSubgroups, _) => unreachable!("lowering works these out"),
        };
        let (register, axis) = (self.registers.fresh(Class::Word), [".x", ".y", ".z"][usize::from(axis)]);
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
            Space::Table => self.prologue.take_address(typed(ty), base, &self.names.table(array).name),
            _ if self.is_borrowed(array) => self.prologue.load_parameter(Class::of(ty).bits(), base, name),
            Space::ReadBuffer | Space::WriteBuffer => self.prologue.load_pointer(base, name),
            Space::Shared if self.has_dynamic_shared_memory() => {
                self.prologue.take_address(typed(ty), base, &format!("{DYNAMIC_SHARED}+{}", self.shared_end));
                self.shared_end += size_in_bytes(&self.globals.arrays[array]).next_multiple_of(16);
            }
            Space::Shared | Space::Private => self.prologue.take_address(typed(ty), base, name),
        }
        base
    }

    /// Whether this is a routine that gets the array from its caller.
    pub fn is_borrowed(&self, array: ArrayId) -> bool {
        let is_among =
            |id: RoutineId| self.globals.routines[id].arrays.binary_search_by_key(&array, |it| it.0).is_ok();
        self.function.routine.is_some_and(is_among)
    }

    pub fn has_dynamic_shared_memory(&self) -> bool {
        self.entry_point.is_some_and(|entry_point| entry_point.dynamic_shared_bytes > 0)
    }
}

/// For an array that is not a buffer.
pub(super) fn size_in_bytes(array: &Array) -> u64 {
    u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64
}
