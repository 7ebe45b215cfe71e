//! One entry point: its parameters and declarations, and the walk over its instructions.

use twinlane_ir::internal::{Builtin, Scalar, Space};
use twinlane_lower::ssa::{Inst, Kernel, Module, Value};
use twinlane_lower::{ArgumentSource, COARSENING, EntryPoint, ascii_name, push_decimal, region_comment};

use crate::address::Addresses;
use crate::control::{Block, closing_branch};
use crate::indirect::{self, GRID_PARAMETER, WorkgroupLoop};
use crate::uses::Uses;
use crate::writer::{Class, Guard, Operand, Register, Registers, Writer};

pub(crate) struct Entry<'a> {
    pub module: &'a Module<'a>,
    pub kernel: &'a Kernel,
    pub fast_math: bool,
    pub uses: Uses,
    pub registers: Registers,
    /// Reads of parameters and special registers, each done once, before the body.
    prologue: Writer,
    inputs: Vec<(Inst, Register)>,
    pub body: Writer,
    pub values: Vec<Operand<'static>>,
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
    pub fn new(module: &'a Module<'a>, kernel: &'a Kernel, fast_math: bool, is_indirect: bool) -> Self {
        let uses = Uses::of(kernel);
        let mut entry = Self {
            module,
            kernel,
            fast_math,
            addresses: Addresses::new(kernel, &module.arrays, &uses.loops),
            uses,
            registers: Registers::default(),
            prologue: Writer(String::with_capacity(512)),
            inputs: Vec::new(),
            body: Writer(String::with_capacity(32 * kernel.items.len())),
            values: vec![Operand::u32(0); kernel.items.len()],
            joins: vec![None; kernel.joins.len()],
            bases: vec![None; module.arrays.len()],
            open: Vec::new(),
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
        while next.index() < self.kernel.items.len() {
            if self.is_vector(next) {
                self.vector(next);
                next.0 += COARSENING;
            } else {
                self.values[next.index()] = self.instruction(next).unwrap_or(Operand::u32(0));
                next.0 += 1;
            }
            self.drop_anchors(next);
        }
        if let Some(workgroups) = self.workgroup_loop {
            workgroups.close(&mut self.body, entry.shared_bytes > 0);
        }
        self.header(&entry.name, out);
        self.registers.declare(out);
        self.declare_arrays(out);
        out.extend(["\n", &self.prologue.0, &self.body.0, "    ret;\n}\n"]);
    }

    fn header(&self, name: &str, out: &mut String) {
        out.extend(["\n.visible .entry ", name, "("]);
        let buffers =
            (0..self.module.arrays.len()).filter(|&array| self.module.arrays[array].space.is_buffer());
        let pointers = buffers.map(|array| (".u64 ", self.array_name(array)));
        let scalars = self.module.plan.arguments.iter().map(|argument| {
            (if argument.size == 8 { ".b64 " } else { ".b32 " }, self.argument_name(argument.source))
        });
        let grid = self.workgroup_loop.map(|_| (".u64 ", GRID_PARAMETER.to_owned()));
        for (position, (ty, name)) in pointers.chain(scalars).chain(grid).enumerate() {
            out.extend([if position == 0 { "\n" } else { ",\n" }, "    .param ", ty, &name]);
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
                out.extend(["    ", space, " .align 16 .b8 ", &self.array_name(id), "["]);
                push_decimal(out, i128::from(array.count.unwrap_or(0)) * array.element.size_bytes() as i128);
                out.push_str("];\n");
            }
        }
    }

    fn array_name(&self, array: usize) -> String {
        distinct_name(self.module.arrays[array].name.as_str(), "$", array as u32)
    }

    fn argument_name(&self, source: ArgumentSource) -> String {
        let signature = &self.module.plan.signature;
        match source {
            ArgumentSource::Param(param) => {
                distinct_name(signature.params[param as usize].0.as_str(), "$p", param)
            }
            ArgumentSource::Length(buffer) => {
                distinct_name(signature.buffers[buffer as usize].name.as_str(), "$len", buffer)
            }
            ArgumentSource::Grid(axis) => distinct_name("grid", "$axis", axis.into()),
            ArgumentSource::Reciprocal(divisor) => distinct_name("divisor", "$reciprocal", divisor),
        }
    }

    fn instruction(&mut self, value: Value) -> Option<Operand<'static>> {
        let item = self.kernel[value];
        let class = Class::of(item.ty);
        match item.inst {
            // Instructions on these two types take no immediates.
            Inst::Constant(bits) if matches!(item.ty, Scalar::Bool | Scalar::F16) => self.uses.is_used
                [value.index()]
            .then(|| self.define(class, &["mov", class.bits()], &[Operand::Immediate(item.ty, bits)]).into()),
            Inst::Constant(bits) => Some(Operand::Immediate(item.ty, bits)),
            Inst::Builtin(_) | Inst::Argument(_) => Some(self.input(item.inst, class).into()),
            Inst::Apply { op, ty, operands } => {
                Some(self.operation(op, ty, operands.map(|operand| self.operand(operand))).into())
            }
            Inst::Phi(join) => {
                let join = self.join(join, class);
                let needs_copy = self.uses.outlives_join[value.index()];
                Some(
                    if needs_copy {
                        self.define(class, &["mov", class.bits()], &[join.into()])
                    } else {
                        join
                    }
                    .into(),
                )
            }
            Inst::Feed { join, value } => {
                let class = Class::of(self.kernel[value].ty);
                let operands = [self.join(join, class).into(), self.operand(value)];
                self.body.line(None, &["mov", class.bits()], &operands);
                None
            }
            Inst::Label(region) => {
                self.body.0.extend(["    ", &region_comment(self.module.program, region), "\n"]);
                None
            }
            Inst::IsAligned(_)
            | Inst::Load(_)
            | Inst::UniformLoad(_)
            | Inst::Store(..)
            | Inst::Atomic(..)
            | Inst::Clear(_)
            | Inst::Barrier => self.memory(value).map(Operand::from),
            _ => self.control(value).map(Operand::from),
        }
    }

    pub fn operand(&self, value: Value) -> Operand<'static> {
        self.values[value.index()]
    }

    pub fn predicate_of(&self, condition: Value) -> Register {
        match self.operand(condition) {
            Operand::Register(register) => register,
            _ => unreachable!("a `bool` is always in a register"),
        }
    }

    /// An instruction whose result goes to a new register.
    pub fn define(&mut self, class: Class, opcode: &[&str], sources: &[Operand<'_>]) -> Register {
        let result = self.registers.fresh(class);
        let mut operands = [result.into(); 5];
        operands[1..=sources.len()].copy_from_slice(sources);
        self.body.line(None, opcode, &operands[..=sources.len()]);
        result
    }

    fn join(&mut self, join: u32, class: Class) -> Register {
        *self.joins[join as usize].get_or_insert_with(|| self.registers.fresh(class))
    }

    fn read_early(&mut self, class: Class, opcode: &[&str], source: &str) -> Register {
        let result = self.registers.fresh(class);
        self.prologue.line(None, opcode, &[result.into(), Operand::Text(source)]);
        result
    }

    /// A built-in value or an argument.
    fn input(&mut self, inst: Inst, class: Class) -> Register {
        if let Some(&(_, register)) = self.inputs.iter().find(|(known, _)| *known == inst) {
            return register;
        }
        match (inst, self.workgroup_loop) {
            (Inst::Argument(ArgumentSource::Grid(axis)), Some(workgroups)) => {
                return workgroups.grid[axis as usize];
            }
            (Inst::Builtin(Builtin::WorkgroupId(0)), Some(workgroups)) => return workgroups.number,
            _ => {}
        }
        let register = match inst {
            Inst::Argument(source) => self.read_early(
                class,
                &["ld.param", class.bits()],
                &format!("[{}]", self.argument_name(source)),
            ),
            Inst::Builtin(Builtin::GlobalId(axis)) => {
                let [block, thread] = [Builtin::WorkgroupId(axis), Builtin::LocalId(axis)]
                    .map(|part| self.input(Inst::Builtin(part), class));
                let size = Operand::u32(self.module.plan.signature.workgroup_size[axis as usize]);
                let id = self.registers.fresh(class);
                self.prologue.line(None, &["mad.lo.u32"], &[id.into(), block.into(), size, thread.into()]);
                id
            }
            Inst::Builtin(builtin) => self.read_early(class, &["mov.u32"], special_register(builtin)),
            _ => unreachable!("only these are inputs"),
        };
        self.inputs.push((inst, register));
        register
    }

    /// The register with an array's address: 32 bits wide in shared memory, and 64 elsewhere.
    pub fn base(&mut self, array: u32) -> Register {
        if let Some(base) = self.bases[array as usize] {
            return base;
        }
        let name = self.array_name(array as usize);
        let base = match self.module.arrays[array as usize].space {
            Space::Shared => self.read_early(Class::Word, &["mov.u32"], &name),
            Space::Private => self.read_early(Class::Double, &["mov.u64"], &name),
            Space::ReadBuffer | Space::WriteBuffer => {
                let pointer = self.read_early(Class::Double, &["ld.param.u64"], &format!("[{name}]"));
                self.prologue.line(None, &["cvta.to.global.u64"], &[pointer.into(), pointer.into()]);
                pointer
            }
        };
        *self.bases[array as usize].insert(base)
    }
}

fn distinct_name(name: &str, kind: &str, number: u32) -> String {
    let mut name = ascii_name(name) + kind;
    push_decimal(&mut name, number.into());
    name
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
