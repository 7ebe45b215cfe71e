//! Turns a tape into a program, in one pass over its body and one over its launch expressions.

use std::mem::take;
use std::sync::Arc;

use super::names::Names;
use super::plan::{Fate, plan};
use super::tape::{Call, Construct, Entry, Id, Indexed, Tape};
use crate::argument::{BufferDecl, ParamDecl};
use crate::assign_op::AssignOp;
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::function::{FnParam, Function, Passing};
use crate::ident::Ident;
use crate::literal::Literal;
use crate::node::{Block, Kind, Node};
use crate::op::Op;
use crate::program::{Misuse, Program};
use crate::types::DataType;

/// A statement whose blocks are being written.
struct Open {
    /// The statements before it, in the block around it.
    before: Vec<Node>,
    /// Its first block, once the second has begun.
    first: Option<Vec<Node>>,
    /// What its blocks have ended with.
    yielded: Vec<Expr>,
}

struct Emitter<'t> {
    entries: &'t [Entry],
    fates: Vec<Fate>,
    fresh: Names<'t>,
    names: Vec<Option<Ident>>,
    /// What a use of each value is written as.
    values: Vec<Option<Expr>>,
    /// The shared arrays and the tables, which come first.
    hoisted: Vec<Node>,
    block: Vec<Node>,
    open: Vec<Open>,
}

pub(super) fn program(tape: Tape, name: Ident, workgroup_size: [u32; 3]) -> Program {
    let mut emitter = Emitter::new(&tape.entries, false);
    let body = emitter.body();
    let mut program =
        Program { name, misuse: Misuse(tape.misuse), ..Program::wrapped(Vec::new(), workgroup_size, body) };
    emitter.header(&mut program);
    program
}

pub(super) fn function(tape: Tape, name: Ident, result: Option<DataType>) -> Result<Function, Error> {
    tape.misuse.map_or(Ok(()), Err)?;
    let (mut emitter, mut params) = (Emitter::new(&tape.entries, true), Vec::new());
    for (id, entry) in tape.entries.iter().enumerate() {
        let (passing, ty, rank) = match entry.call {
            Call::Param(ty) => (Passing::Value, ty, 0),
            Call::FnParam(passing, ty, rank) => (passing, ty, rank),
            Call::Buffer { access, element, count: None, binding: None } if access.is_input() => {
                (if access.is_writable() { Passing::ReadWrite } else { Passing::Read }, element, 1)
            }
            Call::Buffer { .. } | Call::Threads => {
                let message = "only a kernel has outputs, counts, bindings and `threads`";
                let help = "a function takes any array by `read` or `read_write`";
                return Err(Error::new(ErrorKind::Header, &entry.origin, message).with_help(help));
            }
            _ => continue,
        };
        params.push(FnParam { name: emitter.name(id, id), passing, ty, rank });
    }
    Ok(Function::define(name, Vec::new(), params, result, Block(Arc::new(emitter.body()))))
}

impl<'t> Emitter<'t> {
    fn new(entries: &'t [Entry], is_function: bool) -> Self {
        Self {
            entries,
            fates: plan(entries, is_function),
            fresh: Names::new(entries),
            names: vec![None; entries.len()],
            values: vec![None; entries.len()],
            hoisted: Vec::new(),
            block: Vec::new(),
            open: Vec::new(),
        }
    }

    fn body(&mut self) -> Vec<Node> {
        (0..self.entries.len()).for_each(|id| self.entry(id));
        self.hoisted.append(&mut self.block);
        take(&mut self.hoisted)
    }

    /// The name of what `id` declares, as it is written at `user`.
    fn name(&mut self, id: Id, user: Id) -> Ident {
        let name = self.names[id].get_or_insert_with(|| self.fresh.give(&self.entries[id]));
        name.written_at(self.entries[user].origin.clone())
    }

    fn expr(&self, id: Id, head: Head, operands: Vec<Expr>) -> Expr {
        Expr::new(head, operands, self.entries[id].origin.clone())
    }

    fn by_name(&mut self, id: Id) -> Expr {
        Expr::Name(self.name(id, id))
    }

    fn operands(&self, id: Id) -> Vec<Expr> {
        let value = |&operand: &Id| self.values[operand].clone().expect("a used value is never dropped");
        self.entries[id].operands.iter().map(value).collect()
    }

    /// The array's name, and the operands with its indices as one.
    fn access(&mut self, id: Id, Indexed { array, rank }: Indexed) -> (Ident, Vec<Expr>) {
        let mut operands = self.operands(id);
        if rank > 1 {
            let indices = self.expr(id, Head::Indices, operands.drain(..rank).collect());
            operands.insert(0, indices);
        }
        (self.name(array, id), operands)
    }

    fn element(&mut self, id: Id, at: Indexed, head: impl FnOnce(Ident) -> Head) -> Option<Expr> {
        let (array, operands) = self.access(id, at);
        Some(self.expr(id, head(array), operands))
    }

    fn node(&self, id: Id, kind: Kind, operands: Vec<Expr>, blocks: Vec<Vec<Node>>) -> Node {
        Node::new(kind, operands, blocks, self.entries[id].origin.clone())
    }

    fn statement(&mut self, id: Id, kind: Kind, operands: Vec<Expr>) {
        self.block.push(self.node(id, kind, operands, Vec::new()));
    }

    /// The expression of a call that is one by itself.
    fn value(&mut self, id: Id) -> Option<Expr> {
        let head = match self.entries[id].call {
            Call::Leaf(ref head) | Call::Term(ref head) => head.clone(),
            Call::Param(_) | Call::Counter | Call::Stray => Head::Name(self.name(id, id)),
            Call::Len(array) => Head::Len(self.name(array, id)),
            Call::Get(named) | Call::Reference(named) => Head::Name(self.name(named, id)),
            Call::LoadTile(array, sides) => Head::LoadTile(self.name(array, id), sides),
            Call::PartOf(part) => Head::Part(part),
            Call::Function { ref function, ref types, .. } => Head::Call(function.clone(), types.clone()),
            Call::Load(at) | Call::Element(at) => return self.element(id, at, Head::Load),
            Call::LoadRun(at, lanes) => return self.element(id, at, |array| Head::LoadRun(array, lanes)),
            Call::UniformLoad(at) => return self.element(id, at, Head::UniformLoad),
            Call::Atomic(op, at) => return self.element(id, at, |array| Head::Atomic(op, array)),
            _ => return None,
        };
        Some(self.expr(id, head, self.operands(id)))
    }

    fn declare(&mut self, id: Id, mutable: bool, value: Vec<Expr>) {
        let name = self.name(id, id);
        let ty = if let Call::Function { claimed, .. } = self.entries[id].call { claimed } else { None };
        self.statement(id, Kind::Declare { name, mutable, ty }, value);
        self.values[id] = Some(self.by_name(id));
    }

    fn place(&mut self, id: Id, value: Expr) {
        match (self.fates[id], &self.entries[id].call) {
            (Fate::Inlined, _) => self.values[id] = Some(value),
            (Fate::Unused, Call::Atomic(..) | Call::Function { .. }) => {
                self.statement(id, Kind::Discard, vec![value])
            }
            _ => self.declare(id, false, vec![value]),
        }
    }

    fn entry(&mut self, id: Id) {
        if self.fates[id] == Fate::Dropped {
            return;
        }
        if let Some(value) = self.value(id) {
            return self.place(id, value);
        }
        match self.entries[id].call {
            Call::Array { shared, element, ref shape } => {
                let (&count, inner) = shape.split_first().unwrap_or((&0, &[]));
                let kind =
                    Kind::Array { name: self.name(id, id), shared, element, count, inner: inner.into() };
                let node = self.node(id, kind, Vec::new(), Vec::new());
                if shared { &mut self.hoisted } else { &mut self.block }.push(node);
            }
            Call::Table(ref table) => {
                let kind = Kind::Table(self.name(id, id), Box::new(table.clone()));
                self.hoisted.push(self.node(id, kind, Vec::new(), Vec::new()));
            }
            Call::FnParam(..) => {}
            Call::Var => self.declare(id, true, self.operands(id)),
            Call::Set(variable) => self.assignment(id, variable),
            Call::SetPlace => self.assign_place(id),
            Call::Store(at) => {
                let (array, operands) = self.access(id, at);
                self.statement(id, Kind::Store { array, op: None, part: None }, operands);
            }
            Call::StoreRun(at, lanes) => {
                let (array, operands) = self.access(id, at);
                self.statement(id, Kind::StoreRun(array, lanes), operands);
            }
            Call::StoreTile(array) => {
                let array = self.name(array, id);
                self.statement(id, Kind::StoreTile(array), self.operands(id));
            }
            Call::Plain(ref kind) => self.statement(id, kind.clone(), self.operands(id)),
            Call::Collective([input, output], ref node) => {
                let node = node(self.name(input, id), self.name(output, id));
                self.block.push(node);
            }
            Call::Open(_) => {
                self.open.push(Open { before: take(&mut self.block), first: None, yielded: Vec::new() })
            }
            Call::Yield => {
                let value = self.operands(id);
                self.innermost().yielded.extend(value);
            }
            Call::Next(_) => self.innermost().first = Some(take(&mut self.block)),
            Call::End(opener) => self.end(id, opener),
            _ => unreachable!("the rest are values, or belong to the header"),
        }
    }

    fn innermost(&mut self) -> &mut Open {
        self.open.last_mut().expect("a builder opens a block before it goes on in it")
    }

    /// Writes `x = x + e` as `x += e`.
    fn assignment(&mut self, id: Id, variable: Id) {
        let (name, value) = (self.name(variable, id), self.operands(id));
        let (op, operands) = match (&*value[0].head(), value[0].operands()) {
            (Head::Apply(op), [old, operand])
                if AssignOp::OPS.contains(op) && matches!(&*old.head(), Head::Name(old) if *old == name) =>
            {
                (Some(*op), vec![operand.clone()])
            }
            _ => (None, value.clone()),
        };
        self.statement(id, Kind::Assign { name, op, part: None }, operands);
    }

    fn assign_place(&mut self, id: Id) {
        let [place, value] = &self.operands(id)[..] else { unreachable!("it has a place and a value") };
        let (whole, part) = match *place.head() {
            Head::Part(part) => (&place.operands()[0], Some(part)),
            _ => (place, None),
        };
        let kind = match whole.head().into_owned() {
            Head::Load(array) => Kind::Store { array, op: None, part },
            Head::Name(name) => Kind::Assign { name, op: None, part },
            _ => unreachable!("a place is a variable or an element, or a part of one"),
        };
        self.statement(id, kind, whole.operands().iter().chain([value]).cloned().collect());
    }

    fn zero(&self, id: Id, ty: DataType) -> Expr {
        let zero = self.expr(id, Head::Literal(Literal::typed(ty.lane().value_type(), 0)), Vec::new());
        if ty == ty.lane() { zero } else { self.expr(id, Head::Construct(ty), vec![zero]) }
    }

    fn end(&mut self, id: Id, opener: Id) {
        let (Some(open), Call::Open(construct)) = (self.open.pop(), &self.entries[opener].call) else {
            unreachable!("a builder ends only what it opened")
        };
        let mut last = std::mem::replace(&mut self.block, open.before);
        let (mut operands, yielded) = (self.operands(opener), open.yielded);
        let node = match (construct, open.first) {
            (Construct::If, Some(then)) => self.node(id, Kind::If, operands, vec![then, last]),
            (Construct::If, None) => self.node(id, Kind::If, operands, vec![last, Vec::new()]),
            (&Construct::For(unroll), _) => {
                let counter = self.name(opener + 1, id);
                self.node(id, Kind::For(counter, unroll), operands, vec![last])
            }
            // The condition takes statements, so the test moves into the loop.
            (Construct::While, Some(mut body)) if !body.is_empty() => {
                let is_done = self.expr(id, Head::Apply(Op::Not), yielded);
                let exit = self.node(id, Kind::Break, Vec::new(), Vec::new());
                body.push(self.node(id, Kind::If, vec![is_done], vec![vec![exit], Vec::new()]));
                body.append(&mut last);
                let always = self.expr(id, Head::Literal(super::ValueType::literal(true)), Vec::new());
                self.node(id, Kind::While, vec![always], vec![body])
            }
            (Construct::While, _) => self.node(id, Kind::While, yielded, vec![last]),
            (&Construct::Lazy(op), _) if last.is_empty() => {
                operands.extend(yielded);
                return self.place(id, self.expr(id, Head::Apply(op), operands));
            }
            // The right side takes statements, so it becomes an `if`.
            (&Construct::Lazy(op), _) => {
                self.declare(id, true, operands);
                let mut is_needed = self.by_name(id);
                if op == Op::LazyOr {
                    is_needed = self.expr(id, Head::Apply(Op::Not), vec![is_needed]);
                }
                let assign = Kind::Assign { name: self.name(id, id), op: None, part: None };
                last.push(self.node(id, assign, yielded, Vec::new()));
                self.node(id, Kind::If, vec![is_needed], vec![last, Vec::new()])
            }
            (Construct::Choice(_), then) if then.as_ref().is_some_and(Vec::is_empty) && last.is_empty() => {
                operands.extend(yielded);
                return self.place(id, self.expr(id, Head::If, operands));
            }
            // An arm takes statements, so each assigns a variable.
            (&Construct::Choice(ty), then) => {
                self.declare(id, true, vec![self.zero(id, ty)]);
                let assign = Kind::Assign { name: self.name(id, id), op: None, part: None };
                let mut arms = vec![then.unwrap_or_default(), last];
                for (arm, value) in arms.iter_mut().zip(yielded) {
                    arm.push(self.node(id, assign.clone(), vec![value], Vec::new()));
                }
                self.node(id, Kind::If, operands, arms)
            }
            (Construct::Region { label, source }, _) => {
                Node::Region { generator: label.clone(), source_region: source.clone(), body: Arc::new(last) }
            }
        };
        self.block.push(node);
    }

    /// Launch expressions see no `let`, so their values are all written out again.
    /// The verifier refuses those that the host can't work out.
    fn header(&mut self, program: &mut Program) {
        let mut is_needed = vec![false; self.entries.len()];
        for (id, entry) in self.entries.iter().enumerate().rev() {
            if is_needed[id] || entry.is_header() {
                entry.operands.iter().for_each(|&operand| is_needed[operand] = true);
            }
        }
        for (id, entry) in self.entries.iter().enumerate() {
            if is_needed[id] {
                self.values[id] = self.value(id).or_else(|| Some(self.by_name(id)));
            }
            match entry.call {
                Call::Buffer { access, element, count, binding } => {
                    let (name, binding) =
                        (self.name(id, id), binding.unwrap_or(program.buffers.len() as u32));
                    let buffer =
                        BufferDecl { name, binding, access, element, length: self.operands(id).pop() };
                    program.buffers.push(count.into_iter().fold(buffer, BufferDecl::with_count));
                }
                Call::Param(ty) => program.params.push(ParamDecl { name: self.name(id, id), ty }),
                Call::Threads => program.threads = self.operands(id).try_into().ok(),
                _ => {}
            }
        }
    }
}
