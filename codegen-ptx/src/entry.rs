//! One entry point: its parameters and declarations, and the walk over its instructions.

use twinlane_ir::internal::{ArrayId, Builtin, Space};
use twinlane_lower::ssa::{Inst, Item, Kernel, Module, Value};
use twinlane_lower::{ArgumentSource, COARSENING, EntryPoint, push_decimal, region_comment};

use crate::address::Addresses;
use crate::control::{Block, closing_branch};
use crate::indirect::{self, GRID_PARAMETER, WorkgroupLoop};
use crate::line_info::Marker;
use crate::names::Names;
use crate::uses::{Uses, needs_register};
use crate::writer::{Class, Guard, Operand, Register, Registers, Writer};

pub(crate) struct Entry<'a> {
    pub module: &'a Module<'a>,
    pub kernel: &'a Kernel,
    names: &'a Names,
    pub fast_math: bool,
    pub uses: Uses,
    pub registers: Registers,
    /// Reads of parameters and special registers, each done once, before the body.
    prologue: Writer,
    builtins: Vec<(Builtin, Register)>,
    /// By their positions in the plan.
    arguments: Vec<Option<Register>>,
    pub body: Writer,
    /// Each value's register; a constant may have none.
    pub values: Vec<Option<Register>>,
    joins: Vec<Option<Register>>,
    /// The address of each array that has been used.
    bases: Vec<Option<Register>>,
    pub open: Vec<Block>,
    pub closing_branch: Option<Value>,
    pub workgroup_loop: Option<WorkgroupLoop>,
    /// The last label that is in use.
    pub labels: u32,
    pub addresses: Addresses,
    /// In a branch that holds only a jump: its condition.
    pub predicate: Option<Guard>,
}

impl<'a> Entry<'a> {
    pub fn new(
        module: &'a Module<'a>,
        kernel: &'a Kernel,
        names: &'a Names,
        fast_math: bool,
        is_indirect: bool,
    ) -> Self {
        let uses = Uses::of(kernel);
        let mut entry = Self {
            module,
            kernel,
            names,
            fast_math,
            addresses: Addresses::new(kernel, &module.arrays, &uses.accesses_in_loops),
            uses,
            registers: Registers::default(),
            prologue: Writer::with_capacity(1000),
            builtins: Vec::new(),
            arguments: vec![None; module.plan.arguments.len()],
            body: Writer::with_capacity(1024 + expected_bytes(kernel)),
            values: vec![None; kernel.items.len()],
            joins: vec![None; kernel.joins.len()],
            bases: vec![None; module.arrays.len()],
            open: Vec::with_capacity(8),
            closing_branch: closing_branch(kernel),
            workgroup_loop: None,
            labels: 0,
            predicate: None,
        };
        if is_indirect {
            entry.workgroup_loop =
                Some(WorkgroupLoop::open(&mut entry.registers, &mut entry.prologue, &mut entry.body));
            entry.labels = indirect::NEXT;
        }
        entry
    }

    pub fn print(mut self, entry: &EntryPoint, out: &mut String) {
        let mut next = Value(0);
        let has_files =
            self.module.program.positions.as_ref().is_some_and(|positions| !positions.files.is_empty());
        let mut markers = has_files.then(<[Marker; 2]>::default);
        let mut mark = |entry: &mut Self, item: Option<&Item>| {
            if let Some([prologue, body]) = &mut markers {
                let position = item.and_then(|item| entry.module.position(item));
                prologue.mark(&mut entry.prologue.0, position);
                body.mark(&mut entry.body.0, position);
            }
        };
        mark(&mut self, None);
        while let Some(item) = self.kernel.items.get(next.index()) {
            if matches!(item.inst, Inst::Constant(_)) && !needs_register(item.ty) {
                next.0 += 1;
                continue;
            }
            if self.is_vector(next) {
                self.vector(next);
                next.0 += COARSENING;
            } else {
                self.values[next.index()] = self.instruction(next);
                next.0 += 1;
            }
            self.drop_anchors(next);
            mark(&mut self, Some(item));
        }
        if let Some(workgroups) = self.workgroup_loop {
            workgroups.close(&mut self.body, entry.shared_bytes > 0);
        }
        self.body.0.push("    ret;\n");
        mark(&mut self, None);
        self.header(&entry.name, out);
        self.registers.declare(out);
        self.declare_arrays(out);
        out.push('\n');
        out.push_str(&self.prologue.0.into_string());
        let mut body = self.body.0.into_string();
        body.push_str("}\n");
        // The first kernel, which is mostly the only one, keeps its place in memory.
        if body.len() > out.len() {
            body.insert_str(0, out);
            *out = body;
        } else {
            out.push_str(&body);
        }
    }

    fn header(&self, name: &str, out: &mut String) {
        out.extend(["\n.visible .entry ", name, "("]);
        let mut separator = "\n";
        let mut declare = |declaration: &str, name: &str| {
            out.push_str(std::mem::replace(&mut separator, ",\n"));
            out.push_str(declaration);
            out.push_str(name);
        };
        for (id, _) in self.module.arrays.iter().enumerate().filter(|(_, array)| array.space.is_buffer()) {
            declare("    .param .u64 ", self.names.array(id));
        }
        for (position, argument) in self.module.plan.arguments.iter().enumerate() {
            declare(
                if argument.size == 8 { "    .param .b64 " } else { "    .param .b32 " },
                self.names.argument(position),
            );
        }
        if self.workgroup_loop.is_some() {
            declare("    .param .u64 ", GRID_PARAMETER);
        }
        // Knowing the block's size, ptxas keeps to the registers that let it launch.
        for (before, size) in
            ["\n)\n.reqntid ", ", ", ", "].into_iter().zip(self.module.plan.signature.workgroup_size)
        {
            out.push_str(before);
            push_decimal(out, size.into());
        }
        out.push_str("\n{\n");
    }

    fn declare_arrays(&self, out: &mut String) {
        for (id, array) in self.module.arrays.iter().enumerate() {
            if !array.space.is_buffer() && self.bases[id].is_some() {
                let space = if array.space == Space::Shared { ".shared" } else { ".local" };
                out.extend(["    ", space, " .align 16 .b8 ", self.names.array(id), "["]);
                push_decimal(out, i128::from(array.count.unwrap_or(0)) * array.element.size_bytes() as i128);
                out.push_str("];\n");
            }
        }
    }

    /// Gives the register with its value.
    #[inline(always)]
    fn instruction(&mut self, value: Value) -> Option<Register> {
        let item = &self.kernel[value];
        let class = Class::of(item.ty);
        match item.inst {
            Inst::Constant(bits) => self.uses.values[value.index()]
                .is_used
                .then(|| self.define(class, &["mov", class.bits()], &[Operand::Immediate(item.ty, bits)])),
            Inst::Builtin(builtin) => Some(self.builtin(builtin)),
            Inst::Argument(source) => Some(self.argument(source, class)),
            Inst::Apply { op, ty, operands: [a, b, c] } => {
                let (first, arity) = (self.operand(a), op.arity());
                let or_first =
                    |position, operand| if position < arity { self.operand(operand) } else { first };
                Some(self.operation(op, ty, [first, or_first(1, b), or_first(2, c)]))
            }
            Inst::Phi(join) => {
                let (join, needs_copy) =
                    (self.join(join, class), self.uses.values[value.index()].outlives_join);
                Some(if needs_copy {
                    self.define(class, &["mov", class.bits()], &[join.into()])
                } else {
                    join
                })
            }
            Inst::Feed { join, value } => {
                let class = Class::of(self.kernel[value].ty);
                let (join, fed) = (self.join(join, class), self.operand(value));
                self.body.definition(join, &["mov", class.bits()], &[fed]);
                None
            }
            Inst::Label(region) => {
                ["    ", &region_comment(self.module.program, region), "\n"]
                    .into_iter()
                    .for_each(|part| self.body.0.push(part));
                None
            }
            Inst::IsAligned(_)
            | Inst::Load(_)
            | Inst::UniformLoad(_)
            | Inst::Store(..)
            | Inst::Atomic(..)
            | Inst::Clear(_)
            | Inst::Barrier => self.memory(value),
            _ => self.control(value),
        }
    }

    #[inline]
    pub fn operand(&self, value: Value) -> Operand<'static> {
        match self.values[value.index()] {
            Some(register) => register.into(),
            None => Operand::Immediate(self.kernel[value].ty, self.kernel.constant(value).unwrap_or(0)),
        }
    }

    pub fn predicate_of(&self, condition: Value) -> Register {
        match self.operand(condition) {
            Operand::Register(register) => register,
            _ => unreachable!("a `bool` is always in a register"),
        }
    }

    /// An instruction whose result goes to a new register.
    #[inline(always)]
    pub fn define(&mut self, class: Class, opcode: &[&str], sources: &[Operand<'_>]) -> Register {
        let result = self.registers.fresh(class);
        self.body.definition(result, opcode, sources);
        result
    }

    fn join(&mut self, join: u32, class: Class) -> Register {
        *self.joins[join as usize].get_or_insert_with(|| self.registers.fresh(class))
    }

    #[inline(always)]
    fn read_early(&mut self, class: Class, opcode: &[&str], sources: &[Operand<'_>]) -> Register {
        let result = self.registers.fresh(class);
        self.prologue.definition(result, opcode, sources);
        result
    }

    fn builtin(&mut self, builtin: Builtin) -> Register {
        if let Some(&(_, register)) = self.builtins.iter().find(|(known, _)| *known == builtin) {
            return register;
        }
        let register = match (builtin, self.workgroup_loop) {
            (Builtin::WorkgroupId(0), Some(workgroups)) => workgroups.number,
            (Builtin::GlobalId(axis), _) => {
                let [block, thread] =
                    [Builtin::WorkgroupId(axis), Builtin::LocalId(axis)].map(|part| self.builtin(part));
                let size = Operand::u32(self.module.plan.signature.workgroup_size[axis as usize]);
                self.read_early(Class::Word, &["mad.lo.u32"], &[block.into(), size, thread.into()])
            }
            _ => self.read_early(Class::Word, &["mov.u32"], &[Operand::Text(special_register(builtin))]),
        };
        self.builtins.push((builtin, register));
        register
    }

    fn argument(&mut self, source: ArgumentSource, class: Class) -> Register {
        if let (ArgumentSource::Grid(axis), Some(workgroups)) = (source, self.workgroup_loop) {
            return workgroups.grid[axis as usize];
        }
        let Some(position) = self.module.plan.arguments.iter().position(|argument| argument.source == source)
        else {
            unreachable!("the plan has each argument that is read")
        };
        let register = self.arguments[position].unwrap_or_else(|| {
            self.read_early(
                class,
                &["ld.param", class.bits()],
                &[Operand::Parameter(self.names.argument(position))],
            )
        });
        *self.arguments[position].insert(register)
    }

    /// The register with an array's address: 32 bits wide in shared memory, and 64 elsewhere.
    pub fn base(&mut self, array: ArrayId) -> Register {
        if let Some(base) = self.bases[array.index()] {
            return base;
        }
        let name = self.names.array(array.index());
        let base = match self.module.arrays[array.index()].space {
            Space::Shared => self.read_early(Class::Word, &["mov.u32"], &[Operand::Text(name)]),
            Space::Private => self.read_early(Class::Double, &["mov.u64"], &[Operand::Text(name)]),
            Space::ReadBuffer | Space::WriteBuffer => {
                let pointer = self.read_early(Class::Double, &["ld.param.u64"], &[Operand::Parameter(name)]);
                self.prologue.definition(pointer, &["cvta.to.global.u64"], &[pointer.into()]);
                pointer
            }
        };
        *self.bases[array.index()].insert(base)
    }
}

/// A long text is sized with care: too little room means a copy, and too much keeps the allocator from
/// using what lowering has freed.
fn expected_bytes(kernel: &Kernel) -> usize {
    const LONG: usize = 4096;
    let bytes = |item: &Item| match item.inst {
        Inst::Constant(_) | Inst::Builtin(_) | Inst::Argument(_) => 0,
        Inst::Load(_) | Inst::UniformLoad(_) | Inst::Store(..) | Inst::Atomic(..) | Inst::For { .. } => 176,
        Inst::Apply { .. } => 46,
        _ => 28,
    };
    if kernel.items.len() < LONG { 40 * kernel.items.len() } else { kernel.items.iter().map(bytes).sum() }
}

fn special_register(builtin: Builtin) -> &'static str {
    match builtin {
        Builtin::LocalId(axis) => ["%tid.x", "%tid.y", "%tid.z"][axis as usize],
        Builtin::WorkgroupId(axis) => ["%ctaid.x", "%ctaid.y", "%ctaid.z"][axis as usize],
        Builtin::NumWorkgroups(axis) => ["%nctaid.x", "%nctaid.y", "%nctaid.z"][axis as usize],
        Builtin::SubgroupLane => "%laneid",
        Builtin::GlobalId(_) | Builtin::WorkgroupSize(_) | Builtin::SubgroupSize => {
            unreachable!("these are worked out")
        }
    }
}
