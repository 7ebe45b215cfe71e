//! Writes a scheduled module as Cranelift's IR.
//!
//! An [`Emitter`] writes one function. Its methods are in a file for each job:
//!
//! | File | Its job |
//! |---|---|
//! | `workgroup` | the loops over workgroups and gangs, and the walk over the instructions |
//! | `control`, `loops` | branches and loops, with masks where lanes go different ways |
//! | `values`, `joins` | finds each value and join where it lives |
//! | `lanes` | the forms that a gang's value takes, and the ways between them |
//! | `operation`, `arithmetic`, `convert` | operations on a gang's values, and on one register |
//! | `lines` | tests of all lanes at once |
//! | `access`, `load`, `store` | choose how a gang reaches an array |
//! | `memory`, `atomic` | move the data, and change it in place |
//! | `routine` | calls |

mod access;
mod arithmetic;
mod atomic;
mod control;
mod convert;
mod joins;
mod lanes;
mod lines;
mod load;
mod loops;
mod memory;
mod operation;
mod routine;
mod store;
mod values;
mod workgroup;

use cranelift_codegen::ir::{self, AbiParam, Block, InstBuilder, types};
use cranelift_frontend::{FuncInstBuilder, FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module as _};
use rustc_hash::FxHashMap;
use twinlane_ir::internal::IndexVec;
use twinlane_lower::module::{Function, Globals, Module, Value};
use twinlane_lower::{Argument, ArgumentSource};

use self::control::Control;
use self::joins::Joins;
use self::lanes::Lanes;
use self::values::{Known, Source};
use crate::frame::{Frame, Place};
use crate::schedule::Schedule;

/// A value of Cranelift's: one scalar or one vector.
type Register = ir::Value;

/// A function of the module. A routine with no barrier is written for each width that calls it; the rest have 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Version {
    pub function: usize,
    pub width: u32,
}

/// What the functions of a module share.
pub(crate) struct Unit<'a> {
    pub module: &'a Module<'a>,
    pub schedules: &'a [Schedule],
    frame: &'a Frame,
    /// The plan's, and the further lengths that the code has asked for.
    pub arguments: Vec<Argument>,
    offsets: FxHashMap<ArgumentSource, u32>,
    declared: FxHashMap<Version, FuncId>,
    /// Those that are yet to be written.
    pub pending: Vec<(Version, FuncId)>,
}

impl<'a> Unit<'a> {
    pub fn new(module: &'a Module<'a>, schedules: &'a [Schedule], frame: &'a Frame) -> Self {
        let arguments = module.globals.plan.arguments.clone();
        let offsets = arguments.iter().map(|it| (it.source, it.offset)).collect();
        Self {
            module,
            schedules,
            frame,
            arguments,
            offsets,
            declared: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    pub fn declare(&mut self, jit: &mut JITModule, version: Version) -> FuncId {
        if let Some(&id) = self.declared.get(&version) {
            return id;
        }
        let Ok(id) = jit.declare_anonymous_function(&self.signature(jit, version)) else {
            unreachable!("only names can clash")
        };
        self.declared.insert(version, id);
        self.pending.push((version, id));
        id
    }

    /// All take the call and the frame. A routine also takes `wid.x`, and one with no barrier its gang's first `lid`
    /// and its mask.
    fn signature(&self, jit: &JITModule, Version { function, width }: Version) -> ir::Signature {
        let words =
            usize::from(self.module.functions[function].routine.is_some()) + if width > 0 { 4 } else { 0 };
        let mut signature = jit.make_signature();
        let types = [types::I64; 2].into_iter().chain(std::iter::repeat_n(types::I32, words));
        signature.params.extend(types.map(AbiParam::new));
        signature
    }

    fn argument_offset(&mut self, source: ArgumentSource) -> u32 {
        *self.offsets.entry(source).or_insert_with(|| {
            let offset = self.arguments.last().map_or(0, |last| last.offset + last.size);
            self.arguments.push(Argument { source, offset, size: 4 });
            offset
        })
    }

    pub fn write(
        &mut self,
        jit: &mut JITModule,
        version: Version,
        into: &mut ir::Function,
        scratch: &mut FunctionBuilderContext,
    ) {
        into.signature = self.signature(jit, version);
        let mut builder = FunctionBuilder::new(into, scratch);
        let [start, body] = [(); 2].map(|()| builder.create_block());
        builder.append_block_params_for_function_params(start);
        builder.switch_to_block(start);
        let (parameters, zero) = (builder.block_params(start).to_vec(), builder.ins().iconst(types::I32, 0));
        let prologue_end = builder.ins().jump(body, &[]);
        builder.seal_block(start);
        let (function, schedule) =
            (&self.module.functions[version.function], &self.schedules[version.function]);
        let mut emitter = Emitter {
            globals: &self.module.globals,
            frame: self.frame,
            joins: Joins::new(function, schedule),
            slots: routine::slots(function, self.frame),
            unit: self,
            jit,
            version,
            function,
            schedule,
            builder,
            prologue_end,
            call: parameters[0],
            frame_start: parameters[1],
            workgroup: parameters.get(2).copied().unwrap_or(zero),
            sources: FxHashMap::default(),
            callees: FxHashMap::default(),
            width: 1,
            lid: [zero; 3],
            mask: None,
            values: function.table(None),
            parts: Vec::new(),
            known: Known::default(),
            control: Control::new(body),
        };
        emitter.enter(body);
        emitter.body(&parameters[2..]);
        emitter.builder.finalize();
    }
}

struct Emitter<'e, 'a> {
    unit: &'e mut Unit<'a>,
    jit: &'e mut JITModule,
    version: Version,
    function: &'a Function,
    globals: &'a Globals<'a>,
    schedule: &'a Schedule,
    frame: &'a Frame,
    builder: FunctionBuilder<'e>,
    /// What never changes is loaded ahead of this.
    prologue_end: ir::Inst,
    call: Register,
    frame_start: Register,
    /// `wid.x`.
    workgroup: Register,
    sources: FxHashMap<Source, Register>,
    callees: FxHashMap<Version, ir::FuncRef>,
    slots: FxHashMap<Value, Place>,

    /// The gang's lanes. Joint code is that of a gang of one, the workgroup's first invocation.
    width: u32,
    /// That of its first lane.
    lid: [Register; 3],
    /// A bit for each lane that is running, unless all surely are. It is never zero.
    mask: Option<Register>,
    /// Those that are worked out where they stand.
    values: IndexVec<Value, Option<Lanes>>,
    /// The parts of the last of the language's vectors that was given.
    parts: Vec<Lanes>,
    known: Known,
    joins: Joins,
    control: Control,
}

impl<'e> Emitter<'e, '_> {
    fn ins(&mut self) -> FuncInstBuilder<'_, 'e> {
        self.builder.ins()
    }

    fn word(&mut self, number: u32) -> Register {
        self.ins().iconst(types::I32, i64::from(number))
    }

    fn type_of(&self, register: Register) -> ir::Type {
        self.builder.func.dfg.value_type(register)
    }

    fn block(&mut self) -> Block {
        self.builder.create_block()
    }

    fn cold_block(&mut self) -> Block {
        let block = self.block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes on in a block, all of whose predecessors have been written.
    fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    /// Ends this block, and goes on in its successor.
    fn fall_into(&mut self, block: Block) {
        self.ins().jump(block, &[]);
        self.enter(block);
    }

    /// Goes on where `condition` is not zero, and otherwise to `target`.
    fn unless(&mut self, condition: Register, target: Block) {
        let next = self.block();
        self.ins().brif(condition, next, &[], target, &[]);
        self.enter(next);
    }

    /// Runs `body` for `start`, `start + step` and so on, until `end`, which is one of those and not the first.
    fn count(&mut self, [start, end]: [Register; 2], step: u32, body: impl FnOnce(&mut Self, Register)) {
        let [head, exit] = [(); 2].map(|()| self.block());
        let ty = self.type_of(start);
        let counter = self.builder.append_block_param(head, ty);
        self.ins().jump(head, &[start.into()]);
        self.builder.switch_to_block(head);
        self.scoped(|this| body(this, counter));
        let next = self.ins().iadd_imm(counter, i64::from(step));
        let goes_on = self.ins().icmp(ir::condcodes::IntCC::NotEqual, next, end);
        self.ins().brif(goes_on, head, &[next.into()], exit, &[]);
        self.builder.seal_block(head);
        self.enter(exit);
    }

    /// The same from zero, with no loop if there is one round.
    fn count_to(&mut self, end: u32, step: u32, body: impl FnOnce(&mut Self, Register)) {
        let bounds = [self.word(0), self.word(end)];
        if end == step { self.scoped(|this| body(this, bounds[0])) } else { self.count(bounds, step, body) }
    }

    /// Gives what `usual` does, unless that goes to the block that it is given, and then what `rare` does.
    fn or_else(
        &mut self,
        usual: impl FnOnce(&mut Self, Block) -> Vec<Register>,
        rare: impl FnOnce(&mut Self) -> Vec<Register>,
    ) -> Vec<Register> {
        let (otherwise, end) = (self.cold_block(), self.block());
        let leave = |this: &mut Self, results: &[Register]| {
            this.ins().jump(end, &Vec::from_iter(results.iter().map(|&it| it.into())));
        };
        let results = self.scoped(|this| usual(this, otherwise));
        leave(self, &results);
        self.enter(otherwise);
        let first = self.builder.func.dfg.num_blocks() as u32;
        let others = self.scoped(rare);
        leave(self, &others);
        (first..self.builder.func.dfg.num_blocks() as u32)
            .for_each(|it| self.builder.set_cold_block(Block::from_u32(it)));
        let types = Vec::from_iter(results.iter().map(|&it| self.type_of(it)));
        let merged = types.into_iter().map(|ty| self.builder.append_block_param(end, ty)).collect();
        self.enter(end);
        merged
    }
}
