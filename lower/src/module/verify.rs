//! Checks a module's types and structure. Debug builds do so after every pass.

use std::fmt;
use std::mem::take;

use twinlane_ir::internal::{Effects, IndexVec, Op, Slot, Type, table};

use super::function::Function;
use super::globals::{Globals, Module};
use super::inst::{Inst, Value};
use super::opcode::{Guarding, JoinId, Opcode, Takes, Verb};

/// A rule that a module breaks, which is a fault of the compiler.
#[derive(Debug)]
pub struct Fault {
    function: usize,
    value: Value,
    /// What should hold.
    pub rule: &'static str,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{} of function {} breaks the rule that {}", self.value, self.function, self.rule)
    }
}

type Checked = Result<(), &'static str>;

fn require(holds: bool, rule: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(rule) }
}

impl Module<'_> {
    /// Checks every function.
    ///
    /// # Errors
    /// The first rule that is broken.
    pub fn verify(&self) -> Result<(), Fault> {
        for (position, function) in self.functions.iter().enumerate() {
            let fault = |value| move |rule| Fault { function: position, value, rule };
            let (mut scopes, mut calls) = (Scopes::new(function), Calls::new(self, position));
            for (value, inst) in function.iter() {
                scopes.follow(function, value).map_err(fault(value))?;
                check_types(function, &self.globals, inst).map_err(fault(value))?;
                check_memory(&self.globals, inst).map_err(fault(value))?;
                calls.follow(inst).map_err(fault(value))?;
            }
            calls.end_row().map_err(fault(function.end()))?;
            require(scopes.open.len() == 1, "each block is closed").map_err(fault(function.end()))?;
        }
        Ok(())
    }
}

/// A block is known by the instruction that starts it, and the function's body by its end.
struct Scopes {
    open: Vec<Value>,
    /// The block that defines each value so far, and each join that has been fed.
    values: IndexVec<Value, Option<Value>>,
    joins: IndexVec<JoinId, Option<Value>>,
}

impl Scopes {
    fn new(function: &Function) -> Self {
        Self { open: vec![function.end()], values: IndexVec::new(), joins: table(None, function.joins.len()) }
    }

    fn follow(&mut self, function: &Function, value: Value) -> Checked {
        let inst = &function[value];
        let is_open = |block: Option<&Option<Value>>| {
            block.copied().flatten().is_some_and(|it| self.open.contains(&it))
        };
        require(
            inst.operands().iter().all(|&it| is_open(self.values.get(it))),
            "operands are values in scope",
        )?;
        require(
            inst.effects().iter().all(|it| function.may_have(it)),
            "a function has its instructions' effects",
        )?;
        if let Some(join) = inst.join() {
            require(function.joins.get(join).is_some_and(|it| it.ty == inst.ty), "a join has one type")?;
            if self.joins[join].is_none() && inst.has(Effects::WRITES_JOIN) {
                self.joins[join] = self.open.last().copied();
            }
            require(is_open(self.joins.get(join)), "a join is fed first in a block around its uses")?;
        }
        let mut around = self.open[1..].iter().rev().map(|&start| &function[start]);
        match inst.opcode() {
            Opcode::Else => {
                require(around.next().is_some_and(|it| it.opcode() == Opcode::If), "`else` ends an `if`")
            }
            Opcode::While => require(
                around.next().is_some_and(|it| it.opcode() == Opcode::Loop),
                "a test stands in its `loop`",
            ),
            _ if inst.has(Effects::CLOSES) => require(around.next().is_some(), "only an open block ends"),
            _ if inst.has(Effects::LEAVES_LOOP) => {
                require(around.any(|it| it.has(Effects::LOOPS)), "a jump is in a loop")
            }
            _ => Ok(()),
        }?;
        self.open.pop_if(|_| inst.has(Effects::CLOSES));
        self.open.extend(inst.has(Effects::OPENS).then_some(value));
        self.values.push(inst.opcode().row().result.and(self.open.last().copied()));
        Ok(())
    }
}

/// The row of `Parameter`s, `Pass`es or `Receive`s at hand.
struct Calls<'a> {
    globals: &'a Globals<'a>,
    /// The function, and the routines that it may call.
    function: &'a Function,
    callable: &'a [Function],
    is_at_start: bool,
    passed: Vec<Type>,
    /// The results that are still to be received.
    due: &'a [Type],
}

impl<'a> Calls<'a> {
    fn new(module: &'a Module<'a>, position: usize) -> Self {
        let (function, routines) = (&module.functions[position], module.routines());
        let callable = position.checked_sub(module.entries().len()).map_or(routines, |own| &routines[..own]);
        let is_at_start = function.routine.is_some();
        Self { globals: &module.globals, function, callable, is_at_start, passed: Vec::new(), due: &[] }
    }

    fn follow(&mut self, inst: &Inst) -> Checked {
        let routines = &self.globals.routines;
        match inst.opcode() {
            _ if inst.can_move() => return Ok(()),
            Opcode::Parameter => require(self.is_at_start, "parameters stand at the start of a routine")?,
            Opcode::Pass => {
                require(self.due.is_empty(), RESULTS)?;
                self.passed.push(inst.ty);
            }
            Opcode::Receive => require(self.due.split_off_first() == Some(&inst.ty), RESULTS)?,
            Opcode::CallRoutine(_, id) => {
                let is_earlier = self.callable.iter().any(|it| it.routine == Some(id));
                require(is_earlier, "a routine comes before those that call it")?;
                require(take(&mut self.passed) == routines[id].parameters, "a call passes each parameter")?;
                self.end_row()?;
                self.due = &routines[id].results;
            }
            Opcode::Return => {
                let results = self.function.routine.map_or(&[][..], |id| &routines[id].results);
                require(take(&mut self.passed) == results, "a return passes each result")?;
                self.end_row()?;
            }
            _ => self.end_row()?,
        }
        self.is_at_start &= inst.opcode() == Opcode::Parameter;
        Ok(())
    }

    fn end_row(&self) -> Checked {
        require(self.passed.is_empty(), "values are passed just before a call or a return")?;
        require(self.due.is_empty(), RESULTS)
    }
}

const RESULTS: &str = "each result is received just after its call";

fn check_types(function: &Function, globals: &Globals<'_>, inst: &Inst) -> Checked {
    let (opcode, row) = (inst.opcode(), inst.opcode().row());
    let t = if let Opcode::Apply(_, t) | Opcode::Exact(_, t) = opcode { t } else { inst.ty };
    require(
        row.result.is_none_or(|slot| slot.resolve(t) == inst.ty),
        "a value has the type that its opcode gives",
    )?;

    let mut found = inst.operands().iter().map(|&operand| function[operand].ty).peekable();
    let mut slots: &[Slot] = &[];
    let mut parameters: &[Type] = &[];
    match opcode {
        Opcode::Apply(op, _) | Opcode::Exact(op, _) => {
            let bits = |ty: Type| ty.width() as usize * ty.lanes();
            let keeps_width = !matches!(op, Op::Bitcast(to) if bits(to) != bits(t));
            require(op.info().class.contains(t) && keeps_width, "an operation takes its type")?;
            slots = op.info().operands;
        }
        Opcode::Call(_, callee) => {
            require(globals.callees[callee].result == t, "a call has its callee's type")?;
            parameters = &globals.callees[callee].parameters;
        }
        Opcode::Constant(bits) | Opcode::Opaque(bits) => {
            require(bits.0 <= t.mask() && t.is_scalar(), "a constant fits its type")?
        }
        Opcode::Compose => require(found.len() == t.lanes(), "a vector has each of its lanes")?,
        Opcode::For { .. } => require(t.is_integer(), "a counter is an integer")?,
        Opcode::Address(array) => {
            require(t == globals.address_type(array), "an address has its array's width")?
        }
        _ => {}
    }
    let mut fits = true;
    for (position, takes) in row.operands.iter().enumerate() {
        let mut next_is = |ty: Type| found.next() == Some(ty);
        fits &= match (*takes, opcode) {
            (Takes::Declared, _) => {
                slots.iter().map(|slot| slot.resolve(t)).chain(parameters.iter().copied()).all(next_is)
            }
            _ if position + row.optional >= row.operands.len() && position >= inst.operands().len() => true,
            (Takes::Slot(slot), _) => next_is(slot.resolve(t)),
            (Takes::Scalar(ty), _) => next_is(ty),
            (Takes::Words, _) => found.next().is_some_and(|words| words.lane() == Type::U32),
            (Takes::LaneOfT, _) => next_is(t.lane()),
            (Takes::VectorOfT, Opcode::Extract(lane)) => {
                found.next().is_some_and(|vector| vector.lane() == t && usize::from(lane) < vector.lanes())
            }
            (Takes::Place, Opcode::Access(_, access)) if access.is_addressed => {
                next_is(globals.address_type(access.array))
                    && (function[inst.operand(0)].opcode() == Opcode::Address(access.array)
                        || function[inst.operand(0)].has(Effects::READS_JOIN))
            }
            (Takes::Place, _) => next_is(Type::U32),
            (Takes::Related, _) => found.next().is_some_and(|ty| is_related(function, inst, position, ty)),
            (Takes::VectorOfT, _) => false,
        };
    }
    let guard = inst.access().and_then(|access| access.guarding).map(|guarding| match guarding {
        Guarding::If | Guarding::Masked => Type::BOOL,
        Guarding::Below => Type::U32,
    });
    require(fits && found.eq(guard), "operands have the types that the opcode takes")
}

/// Whether `ty` suits the operand at `position` of an instruction of tiles.
fn is_related(function: &Function, inst: &Inst, position: usize, ty: Type) -> bool {
    let own = inst.ty;
    let (rows, columns) = (own.rows(), own.columns());
    own.is_tile()
        && match inst.opcode() {
            Opcode::Repeat => {
                ty.lane() == own.lane()
                    && [1, rows].contains(&ty.rows())
                    && [1, columns].contains(&ty.columns())
            }
            Opcode::Transpose => ty == own.tile(columns, rows),
            Opcode::ReduceRows(_) => ty.is_tile() && own == ty.tile(ty.rows(), 1),
            Opcode::Mma if position == 0 => ty.is_tile() && ty.rows() == rows,
            Opcode::Mma => {
                let left = function[inst.operand(0)].ty;
                ty == left.tile(left.columns(), columns)
            }
            _ => function[inst.operand(0)].opcode() == Opcode::Window,
        }
}

fn check_memory(globals: &Globals<'_>, inst: &Inst) -> Checked {
    let Some(array) = inst.opcode().array() else {
        let is_call = matches!(inst.opcode(), Opcode::CallRoutine(..));
        return require(
            is_call || !inst.has(Effects::READS | Effects::WRITES),
            "what reads or writes names its array",
        );
    };
    let array = globals.arrays.get(array).ok_or("arrays are declared")?;
    require(
        !inst.has(Effects::WRITES) || array.space.is_writable(),
        "a `read` buffer or a table is not written",
    )?;
    let Opcode::Access(verb, access) = inst.opcode() else { return Ok(()) };
    let element = array.element.value_type();
    let is_raw = inst.ty.lane() == Type::U64 && array.element.size_bytes() < 4;
    require(inst.ty == element || inst.ty.lane() == element || is_raw, "an access has its element's type")?;
    match verb {
        Verb::Load => Ok(()),
        Verb::Store => require(access.guarding.is_none_or(|it| it == Guarding::If), "no store is masked"),
        Verb::UniformLoad => require(access.guarding.is_none(), "no barrier is guarded"),
        Verb::Atomic(_) => require(array.is_atomic, "an atomic's array is declared atomic"),
    }
}
