//! Checks statements and lists their steps.

use super::header::packed_value;
use super::scope::Wanted;
use super::state::{Meaning, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::index::StepId;
use crate::limits::*;
use crate::literal::Constant;
use crate::node::{Kind, Node};
use crate::op::Op;
use crate::origin::UNKNOWN;
use crate::scopes::Mark;
use crate::step::Step;
use crate::types::{DataType, Type};
use crate::verified::{Array, Message, Space};
use crate::walk::is_else_if;

/// What surrounds the statements of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// `if`s and loops.
    pub nesting: u32,
    regions: u32,
    nested_arms: u32,
    in_loop: bool,
    /// Set when the block is just an `else if`.
    arm: Option<Arm>,
}

#[derive(Clone, Copy)]
enum Arm {
    Nested,
    /// It stands beside the earlier arms; `taken` says whether one of those ran.
    Beside {
        taken: StepId,
    },
}

/// A statement whose blocks are being checked.
struct Open<'a> {
    node: &'a Node,
    /// Its `else` block, while that is still to come, and the statements after it.
    otherwise: &'a [Node],
    following: std::slice::Iter<'a, Node>,
    outer: Context,
    scope: Mark,
    /// For an `if`: whether it, or an earlier arm beside it, is taken.
    taken: StepId,
    needs_end: bool,
}

impl<'a> Verifier<'a> {
    pub(super) fn body(&mut self) -> Result<(), Error> {
        self.declare_arguments()?;
        let (mut rest, mut context) = (self.program.body().iter(), Context::default());
        let mut stack: Vec<Open<'a>> = Vec::new();
        loop {
            if let Some(node) = self.site.node.filter(|_| self.facts.len() > MAX_STEPS) {
                return self.recover(node, self.past_limit("operations", MAX_STEPS));
            }
            if let Some(node) = rest.next() {
                self.begin(node)?;
                if let Some(block) = node.block(0) {
                    let (otherwise, following) =
                        (node.block(1).unwrap_or(&[]), std::mem::replace(&mut rest, block.iter()));
                    let (scope, taken) = (self.scopes.mark(), StepId::default());
                    let mut open =
                        Open { node, otherwise, following, outer: context, scope, taken, needs_end: true };
                    if let Err(error) = self.open(&mut open, &mut context) {
                        self.recover(node, error)?;
                        // Any `bool` will do for an `else if` to go on from.
                        open.taken = self.push(Step::Loop);
                    }
                    stack.reserve(if stack.is_empty() { 8 } else { 0 });
                    stack.push(open);
                } else if let Err(error) = self.simple_statement(node, context) {
                    self.recover(node, error)?;
                }
            } else if let Some(open) = stack.last_mut().filter(|open| !open.otherwise.is_empty()) {
                rest = std::mem::take(&mut open.otherwise).iter();
                self.otherwise(open, is_else_if(rest.as_slice()), &mut context)?;
            } else if let Some(open) = stack.pop() {
                self.leave(&open);
                (rest, context) = (open.following, open.outer);
            } else {
                return self.faults.take();
            }
        }
    }

    #[inline]
    fn begin(&mut self, node: &'a Node) -> Result<(), Error> {
        self.site.node = Some(node);
        self.statements += 1;
        if let Some(trace) = &mut self.trace {
            trace.sites.push(self.site);
        }
        if self.statements > MAX_STATEMENTS {
            return self.recover(node, self.past_limit("statements", MAX_STATEMENTS));
        }
        Ok(())
    }

    fn open(&mut self, open: &mut Open<'a>, context: &mut Context) -> Result<(), Error> {
        let statement = match open.node {
            Node::Statement(statement) => statement,
            Node::Region { generator, source_region, .. } => {
                context.regions += 1;
                if context.regions > MAX_REGION_NESTING {
                    return Err(self.past_limit(NESTED_REGIONS, MAX_REGION_NESTING));
                }
                let region =
                    self.listing.regions.push((generator.bare(), source_region.as_ref().map(Ident::bare)));
                self.push(Step::EnterRegion(region));
                self.outer_regions.push(self.site.region.replace(region));
                open.needs_end = false;
                return Ok(());
            }
            _ => unreachable!("only statements and regions have blocks"),
        };
        let arm = context.arm.take();
        context.nesting += u32::from(arm.is_none());
        if context.nesting > MAX_NESTING {
            return Err(self.past_limit(NESTED_BLOCKS, MAX_NESTING));
        }
        context.in_loop |= !matches!(statement.kind, Kind::If);
        match &statement.kind {
            Kind::If => open.taken = self.open_if(&statement.operands[0], arm)?,
            Kind::For(name, _) => self.open_for(name, &statement.operands)?,
            Kind::While => {
                self.push(Step::Loop);
                let condition = self.condition(&statement.operands[0])?;
                self.push_value(Step::While { condition }, Type::BOOL, statement.operands[0].origin());
            }
            _ => unreachable!("`simple_statement` takes the rest"),
        }
        Ok(())
    }

    fn leave(&mut self, open: &Open<'a>) {
        self.scopes.close(open.scope);
        if open.needs_end {
            self.push(Step::End);
        }
        if let (Node::Region { .. }, Some(region)) = (open.node, self.site.region) {
            self.push(Step::LeaveRegion);
            self.site.region = self.outer_regions[region];
        }
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<StepId, Error> {
        self.expression_of(expr, Type::BOOL, "a condition")
    }

    /// Gives whether this arm, or an earlier one beside it, is taken.
    fn open_if(&mut self, expr: &'a Expr, arm: Option<Arm>) -> Result<StepId, Error> {
        let (condition, taken) = if let Some(Arm::Beside { taken }) = arm {
            let untaken = self.link(Op::Not, [taken; 3])?;
            self.push(Step::Lazy { condition: untaken, when: true });
            let holds = self.condition(expr)?;
            self.push(Step::End);
            let condition = self.link(Op::LazyAnd, [untaken, holds, StepId::default()])?;
            (condition, self.link(Op::Or, [taken, condition, StepId::default()])?)
        } else {
            self.condition(expr).map(|condition| (condition, condition))?
        };
        self.push_value(Step::If { condition }, Type::BOOL, expr.origin());
        Ok(taken)
    }

    fn link(&mut self, op: Op, conditions: [StepId; 3]) -> Result<StepId, Error> {
        let link = self.apply(op, conditions, &UNKNOWN)?;
        self.trace.iter_mut().for_each(|trace| trace.chain_links.push(link));
        Ok(link)
    }

    fn otherwise(
        &mut self,
        open: &mut Open<'a>,
        is_else_if: bool,
        context: &mut Context,
    ) -> Result<(), Error> {
        self.scopes.close(open.scope);
        let is_beside = matches!(open.outer.arm, Some(Arm::Beside { .. }));
        if is_else_if && context.nested_arms == NESTED_ARMS {
            self.push(Step::End);
            open.needs_end = false;
            context.arm = Some(Arm::Beside { taken: open.taken });
        } else if is_beside {
            self.push(Step::End);
            let condition = self.link(Op::Not, [open.taken; 3])?;
            self.push(Step::If { condition });
        } else {
            self.push(Step::Else);
            context.nested_arms += u32::from(is_else_if);
            context.arm = is_else_if.then_some(Arm::Nested);
        }
        Ok(())
    }

    fn open_for(&mut self, name: &'a Ident, operands: &'a [Expr]) -> Result<(), Error> {
        let mut bounds = [StepId::default(); 3];
        for (bound, operand) in bounds.iter_mut().zip(operands) {
            *bound = self.expression(operand)?;
        }
        let given = &bounds[..operands.len()];
        let (ty, _) = self.common_type(given);
        if !ty.is_integer() {
            let message = format!("a `for` counts with integers, not `{ty}`");
            return Err(Error::new(ErrorKind::Type, self.here(&UNKNOWN), message));
        }
        self.unify(given, ty, &UNKNOWN, || "a `for`'s bounds and step".into())?;
        if operands.len() == 2 {
            bounds[2] = self.push_value(Step::Constant(Constant { ty, bits: 1 }), ty, &UNKNOWN);
        }
        let [start, end, step] = bounds;
        let counter = self.push_value(Step::For { ty, start, end, step }, ty, &UNKNOWN);
        self.bind(name, counter);
        Ok(())
    }

    #[inline(always)]
    fn bind(&mut self, name: &'a Ident, value: StepId) {
        self.listing.names.push((value, name.bare()));
        self.scopes.declare(name, Some(Meaning::Constant(value)));
    }

    pub(super) fn misplaced(&self, message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Placement, self.here(&UNKNOWN), message)
    }

    fn simple_statement(&mut self, node: &'a Node, context: Context) -> Result<(), Error> {
        let Node::Statement(statement) = node else { return self.grid_point(node, context) };
        let operands = &statement.operands;
        let step = match &statement.kind {
            Kind::Declare { name, mutable, ty } => {
                return self.declaration(name, *mutable, *ty, &operands[0]);
            }
            Kind::Array { name, shared, element, count, .. } => {
                return self.local_array(name, *shared, *element, *count, context);
            }
            Kind::Assign { name, op, .. } => self.assignment(name, *op, &operands[0])?,
            Kind::Store { array: name, op, .. } => {
                self.writable_array(name)?;
                let index = self.expression(&operands[0])?;
                let (array, ty) = self.element(name, index)?;
                let value = self.new_value(Step::Load { array, index }, ty, *op, &operands[1])?;
                Step::Store { array, index, value }
            }
            Kind::Break if context.in_loop => Step::Break,
            Kind::Continue if context.in_loop => Step::Continue,
            Kind::Break => return Err(self.misplaced("`break` must stand in a loop")),
            Kind::Continue => return Err(self.misplaced("`continue` must stand in a loop")),
            Kind::Return => {
                self.has_return = true;
                Step::Return
            }
            Kind::Barrier => {
                // Nothing else can keep an invocation from a statement.
                self.needs_uniformity |= context.nesting > 0 || self.has_return;
                Step::Barrier
            }
            Kind::GridBarrier => return self.grid_point(node, context),
            Kind::Discard if matches!(*operands[0].head(), Head::Atomic(..)) => {
                return self.expression(&operands[0]).map(drop);
            }
            Kind::Discard => {
                let error = self.misplaced("only an atomic can stand as a statement");
                return Err(error.with_help("store this value, or name it with `let`"));
            }
            Kind::Assert(text) => {
                let (condition, assertion) =
                    (self.condition(&operands[0])?, self.listing.assertions.len() as u32);
                self.listing.assertions.push(Message { text: text.clone(), types: Vec::new() });
                Step::Assert { condition, assertion }
            }
            Kind::Print(text) => {
                let message = self.message(text, operands)?;
                self.listing.prints.push(message);
                Step::Print(self.listing.prints.len() as u32 - 1)
            }
            Kind::If | Kind::For(_, _) | Kind::While => unreachable!("these have blocks"),
            &Kind::Table(_, _) | &Kind::StoreRun(_, _) => todo!(),
        };
        self.push(step);
        Ok(())
    }

    /// Lists all the values, and only then shows them, so that nothing can come within a line.
    fn message(&mut self, text: &Ident, operands: &'a [Expr]) -> Result<Message, Error> {
        if operands.len() > Message::MAX_VALUES {
            return Err(self.past_limit("values for one text", Message::MAX_VALUES));
        }
        let (mut message, mut shown) = (Message { text: text.bare(), types: Vec::new() }, Vec::new());
        for operand in operands {
            let value = self.expression(operand)?;
            self.require(value, self.facts[value].ty, "this value")?;
            message.types.push(self.facts[value].ty);
            shown.push(Step::Show(value));
        }
        let fault = match (message.pieces().map(|pieces| pieces.len() - 1), operands.len()) {
            (Some(places), values) if places == values => {
                shown.into_iter().for_each(|step| _ = self.push(step));
                return Ok(message);
            }
            (Some(places), 1) => format!("this text has {places} `{{}}`, but 1 value follows"),
            (Some(places), values) => format!("this text has {places} `{{}}`, but {values} values follow"),
            (None, _) => "this text has a brace that is no part of a `{}`".into(),
        };
        let error = Error::new(ErrorKind::Type, self.here(&text.origin), fault);
        Err(error.with_help("write one `{}` for each value, and `{{` or `}}` for a brace"))
    }

    fn declaration(
        &mut self,
        name: &'a Ident,
        mutable: bool,
        ty: Option<DataType>,
        expr: &'a Expr,
    ) -> Result<(), Error> {
        if let Some(packed) = ty.filter(|ty| ty.is_packed()) {
            return Err(packed_value(self.here(&name.origin), packed));
        }
        let value = self.expression(expr)?;
        let ty = ty.map_or(self.facts[value].ty, DataType::value_type);
        self.require(value, ty, "the value of this declaration")?;
        if mutable {
            let variable = self.listing.variables.push((name.bare(), ty));
            self.scopes.declare(name, Some(Meaning::Variable(variable)));
            let declaration = self.push(Step::Write { variable, value });
            self.listing.declarations.push(declaration);
        } else {
            self.bind(name, value);
        }
        Ok(())
    }

    fn local_array(
        &mut self,
        name: &'a Ident,
        shared: bool,
        element: DataType,
        count: u32,
        context: Context,
    ) -> Result<(), Error> {
        if element.is_packed() {
            return Err(packed_value(self.here(&name.origin), element));
        }
        if count == 0 {
            return Err(self.name_error(
                ErrorKind::Type,
                name,
                format!("the array `{name}` needs at least one element"),
            ));
        }
        if shared && context.nesting + context.regions > 0 {
            let error = self.misplaced("a shared array must be declared directly in the kernel's body");
            return Err(error.with_help("move it out of every `if`, loop and region"));
        }
        let space = if shared { Space::Shared } else { Space::Private };
        let id = self.declare_array(
            name,
            Array { name: name.bare(), space, element, count: Some(count), is_atomic: false },
        );
        if !shared {
            self.private_bytes += u64::from(count) * element.size_bytes() as u64;
            if self.private_bytes > MAX_PRIVATE_BYTES {
                return Err(too_many_private_bytes(self.here(&UNKNOWN), self.private_bytes));
            }
            self.push(Step::Clear(id));
        }
        Ok(())
    }

    fn assignment(&mut self, name: &Ident, op: Option<Op>, expr: &'a Expr) -> Result<Step, Error> {
        let (what, help) = match self.meaning(name, Wanted::Value)? {
            Meaning::Variable(variable) => {
                let ty = self.listing.variables[variable].1;
                return Ok(Step::Write {
                    variable,
                    value: self.new_value(Step::Read(variable), ty, op, expr)?,
                });
            }
            Meaning::Constant(_) => ("a constant", "only a name declared with `var` can change"),
            Meaning::Param(_) => ("a parameter", "copy it into a `var`"),
            Meaning::Array(_) => ("an array", "store to its elements one by one"),
        };
        Err(self
            .name_error(ErrorKind::Access, name, format!("cannot assign to `{name}`: it is {what}"))
            .with_help(help))
    }

    /// The right side of `place = expr` or `place op= expr`; `read` gives the place's old value.
    fn new_value(&mut self, read: Step, ty: Type, op: Option<Op>, expr: &'a Expr) -> Result<StepId, Error> {
        let Some(op) = op else { return self.expression_of(expr, ty, "the assigned value") };
        let old = self.push_value(read, ty, &UNKNOWN);
        let operand = self.expression(expr)?;
        self.apply(op, [old, operand, StepId::default()], &UNKNOWN)
    }
}
