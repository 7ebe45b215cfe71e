//! Turns a tape into a program, in one pass over its body and one over its launch expressions.

use std::mem::take;
use std::sync::Arc;

use super::names::Names;
use super::plan::{Fate, plan};
use super::tape::{Call, Construct, Entry, Id, Tape};
use crate::argument::{BufferDecl, ParamDecl};
use crate::assign_op::AssignOp;
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::op::Op;
use crate::program::{Misuse, Program};

/// A statement whose blocks are being written.
struct Open {
    /// The statements before it, in the block around it.
    before: Vec<Node>,
    /// Its first block, once the second has begun.
    first: Option<Vec<Node>>,
    yielded: Option<Expr>,
}

struct Emitter<'t> {
    entries: &'t [Entry],
    fates: Vec<Fate>,
    fresh: Names<'t>,
    names: Vec<Option<Ident>>,
    /// What a use of each value is written as.
    values: Vec<Option<Expr>>,
    shared_arrays: Vec<Node>,
    block: Vec<Node>,
    open: Vec<Open>,
}

pub(super) fn program(tape: Tape, name: Ident, workgroup_size: [u32; 3]) -> Program {
    let entries = &tape.entries[..];
    let mut emitter = Emitter {
        entries,
        fates: plan(entries),
        fresh: Names::new(entries),
        names: vec![None; entries.len()],
        values: vec![None; entries.len()],
        shared_arrays: Vec::new(),
        block: Vec::new(),
        open: Vec::new(),
    };
    (0..entries.len()).for_each(|id| emitter.entry(id));
    let mut body = take(&mut emitter.shared_arrays);
    body.append(&mut emitter.block);
    let mut program =
        Program { name, misuse: Misuse(tape.misuse), ..Program::wrapped(Vec::new(), workgroup_size, body) };
    emitter.header(&mut program);
    program
}

impl Emitter<'_> {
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

    fn node(&self, id: Id, kind: Kind, operands: Vec<Expr>, blocks: Vec<Vec<Node>>) -> Node {
        Node::new(kind, operands, blocks, self.entries[id].origin.clone())
    }

    fn statement(&mut self, id: Id, kind: Kind, operands: Vec<Expr>) {
        self.block.push(self.node(id, kind, operands, Vec::new()));
    }

    /// The expression of a call that is one by itself.
    fn value(&mut self, id: Id) -> Option<Expr> {
        let head = match self.entries[id].call {
            Call::Leaf(ref head) => head.clone(),
            Call::Param(_) | Call::Counter | Call::Stray => Head::Name(self.name(id, id)),
            Call::Len(array) => Head::Len(self.name(array, id)),
            Call::Apply(op) => Head::Apply(op),
            Call::Get(variable) => Head::Name(self.name(variable, id)),
            Call::Load(array) => Head::Load(self.name(array, id)),
            Call::UniformLoad(array) => Head::UniformLoad(self.name(array, id)),
            Call::Atomic(op, array) => Head::Atomic(op, self.name(array, id)),
            _ => return None,
        };
        Some(self.expr(id, head, self.operands(id)))
    }

    fn declare(&mut self, id: Id, mutable: bool, value: Vec<Expr>) {
        let name = self.name(id, id);
        self.statement(id, Kind::Declare { name, mutable, ty: None }, value);
        self.values[id] = Some(self.by_name(id));
    }

    fn place(&mut self, id: Id, value: Expr) {
        match (self.fates[id], &self.entries[id].call) {
            (Fate::Inlined, _) => self.values[id] = Some(value),
            (Fate::Unused, Call::Atomic(..)) => self.statement(id, Kind::Discard, vec![value]),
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
            Call::Array { shared, element, count } => {
                let kind =
                    Kind::Array { name: self.name(id, id), shared, element, count, inner: Box::default() };
                let node = self.node(id, kind, Vec::new(), Vec::new());
                if shared { &mut self.shared_arrays } else { &mut self.block }.push(node);
            }
            Call::Var => self.declare(id, true, self.operands(id)),
            Call::Set(variable) => self.assignment(id, variable),
            Call::Store(array) => {
                let array = self.name(array, id);
                self.statement(id, Kind::Store { array, op: None, part: None }, self.operands(id));
            }
            Call::Plain(ref kind) => self.statement(id, kind.clone(), self.operands(id)),
            Call::Collective([input, output], ref node) => {
                let node = node(self.name(input, id), self.name(output, id));
                self.block.push(node);
            }
            Call::Open(_) => {
                self.open.push(Open { before: take(&mut self.block), first: None, yielded: None })
            }
            Call::Yield => self.innermost().yielded = self.operands(id).pop(),
            Call::Next => self.innermost().first = Some(take(&mut self.block)),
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

    fn end(&mut self, id: Id, opener: Id) {
        let (Some(open), Call::Open(construct)) = (self.open.pop(), &self.entries[opener].call) else {
            unreachable!("a builder ends only what it opened")
        };
        let mut last = std::mem::replace(&mut self.block, open.before);
        let (mut operands, yielded) = (self.operands(opener), Vec::from_iter(open.yielded));
        let node = match (construct, open.first) {
            (Construct::If, Some(then)) => self.node(id, Kind::If, operands, vec![then, last]),
            (Construct::If, None) => self.node(id, Kind::If, operands, vec![last, Vec::new()]),
            (Construct::For, _) => {
                let counter = self.name(opener + 1, id);
                self.node(id, Kind::For(counter, None), operands, vec![last])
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
