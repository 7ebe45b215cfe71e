//! Checks statements and lists their steps.

use super::state::{Meaning, Site, Verifier};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::index::{Few, StepId};
use crate::limits::*;
use crate::literal::Constant;
use crate::node::{Kind, Node, Unroll};
use crate::op::Op;
use crate::origin::UNKNOWN;
use crate::scopes::Mark;
use crate::step::Step;
use crate::summary::always_returns;
use crate::types::{DataType, Type};
use crate::verified::Space;
use crate::walk::is_else_if;

/// What surrounds the statements of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Context {
    /// `if`s and loops.
    pub nesting: u32,
    pub regions: u32,
    pub nested_arms: u32,
    pub in_loop: bool,
    /// Set when the block is just an `else if`.
    pub arm: Option<Arm>,
    /// The blocks that early returns have opened in this one, and that end with it.
    pub extensions: u32,
}

impl Context {
    pub fn extend(&mut self, blocks: u32) {
        self.extensions += blocks;
        self.nesting += blocks;
    }
}

#[derive(Clone, Copy)]
pub(super) enum Arm {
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
    has_else: bool,
    /// The function's early returns before it.
    returns: u32,
}

impl<'a> Verifier<'a> {
    /// Lists a kernel's body, or a function's. Faults that it goes on after are left in `faults`.
    pub(super) fn statements(&mut self, body: &'a [Node]) -> Result<(), Error> {
        let mut rest = body.iter();
        let mut stack: Few<Open<'a>, 6> = Few::new();
        loop {
            if let Some(node) = self.site.node.filter(|_| self.facts.len() > MAX_STEPS) {
                return self.recover(node, self.past_limit("operations", MAX_STEPS));
            }
            let returns = self.early_returns();
            if let Some(node) = rest.next() {
                self.begin(node)?;
                if let Some(block) = node.block(0) {
                    let (otherwise, following) =
                        (node.block(1).unwrap_or(&[]), std::mem::replace(&mut rest, block.iter()));
                    let (outer, scope, taken) = (self.context, self.scopes.mark(), StepId::default());
                    let mut open = Open {
                        node,
                        otherwise,
                        following,
                        outer,
                        scope,
                        taken,
                        needs_end: true,
                        has_else: false,
                        returns,
                    };
                    self.context.extensions = 0;
                    if let Err(error) = self.open(&mut open) {
                        self.recover(node, error)?;
                        // Any `bool` will do for an `else if` to go on from.
                        open.taken = self.push(Step::Loop);
                    }
                    stack.push(open);
                } else if let Err(error) = self.simple_statement(node) {
                    self.recover(node, error)?;
                } else if self.early_returns() != returns && !self.context.in_loop && rest.len() > 0 {
                    self.skip_if_returned()?;
                }
            } else if let Some(open) = stack.last_mut().filter(|open| !open.otherwise.is_empty()) {
                rest = std::mem::take(&mut open.otherwise).iter();
                self.end_extensions();
                self.otherwise(open, is_else_if(rest.as_slice()))?;
            } else if let Some(open) = stack.pop() {
                if returns == open.returns {
                    self.leave(&open);
                } else {
                    let is_last = |open: &Open<'_>| open.following.len() == 0;
                    self.leave_after_return(&open, is_last(&open) && stack.iter().all(is_last))?;
                }
                rest = open.following;
            } else {
                self.end_extensions();
                return Ok(());
            }
        }
    }

    #[inline]
    fn begin(&mut self, node: &'a Node) -> Result<(), Error> {
        self.enter_site(Site { node: Some(node), ..self.site });
        self.statements += 1;
        if self.statements > MAX_STATEMENTS {
            return self.recover(node, self.past_limit("statements", MAX_STATEMENTS));
        }
        Ok(())
    }

    fn end_extensions(&mut self) {
        for _ in 0..std::mem::take(&mut self.context.extensions) {
            self.context.nesting -= 1;
            self.push(Step::End);
        }
    }

    /// Ends a statement that holds a `return` of a function that is being written out.
    fn leave_after_return(&mut self, open: &Open<'a>, ends_function: bool) -> Result<(), Error> {
        let (kind, in_loop) = (crate::raw::kind(open.node), open.outer.in_loop);
        let is_plain_if =
            kind == Some(&Kind::If) && open.needs_end && !matches!(open.outer.arm, Some(Arm::Beside { .. }));
        // Its `else` block stays open, unless that itself ends in a `return` which nothing has skipped.
        let ends_in_return =
            || open.node.block(1).and_then(<[_]>::last).and_then(crate::raw::kind) == Some(&Kind::Return);
        if is_plain_if
            && !in_loop
            && !ends_function
            && open.node.block(0).is_some_and(always_returns)
            && !ends_in_return()
        {
            if !open.has_else {
                self.end_extensions();
                self.push(Step::Else);
            }
            let blocks = self.context.extensions + 1;
            self.scopes.close(open.scope);
            self.context = open.outer;
            self.context.extend(blocks);
            return Ok(());
        }
        self.end_extensions();
        self.leave(open);
        // In a loop, a `return` has left by `break` already.
        let is_skipped =
            if in_loop { !matches!(kind, Some(Kind::For(..) | Kind::While)) } else { ends_function };
        if is_skipped { Ok(()) } else { self.skip_if_returned() }
    }

    fn open(&mut self, open: &mut Open<'a>) -> Result<(), Error> {
        let statement = match open.node {
            Node::Statement(statement) => statement,
            Node::Region { generator, source_region, .. } => {
                self.context.regions += 1;
                if self.context.regions > MAX_REGION_NESTING {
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
        let arm = self.context.arm.take();
        self.context.nesting += u32::from(arm.is_none());
        if self.context.nesting > MAX_NESTING && !self.is_for_analysis() {
            return Err(self.past_limit(NESTED_BLOCKS, MAX_NESTING));
        }
        self.context.in_loop |= !matches!(statement.kind, Kind::If);
        match &statement.kind {
            Kind::If => open.taken = self.open_if(&statement.operands[0], arm)?,
            Kind::For(name, unroll) => self.open_for(name, *unroll, &statement.operands)?,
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
        self.context = open.outer;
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
            let holds =
                if expr.has_flow() { self.branch_to(untaken, expr) } else { self.lazily(untaken, expr) }?;
            let condition = self.link(Op::LazyAnd, [untaken, holds, StepId::default()])?;
            (condition, self.link(Op::Or, [taken, condition, StepId::default()])?)
        } else {
            self.condition(expr).map(|condition| (condition, condition))?
        };
        self.push_value(Step::If { condition }, Type::BOOL, expr.origin());
        Ok(taken)
    }

    /// A condition that is worked out only if `condition` holds.
    fn lazily(&mut self, condition: StepId, expr: &'a Expr) -> Result<StepId, Error> {
        self.push(Step::Lazy { condition, when: true });
        let holds = self.condition(expr)?;
        self.push(Step::End);
        Ok(holds)
    }

    /// The same, for one that holds a call.
    fn branch_to(&mut self, condition: StepId, expr: &'a Expr) -> Result<StepId, Error> {
        let variable = self.new_variable(&"chosen".into(), condition);
        self.push(Step::If { condition });
        let value = self.condition(expr)?;
        self.push(Step::Write { variable, value });
        self.push(Step::End);
        Ok(self.read_variable(variable))
    }

    fn link(&mut self, op: Op, conditions: [StepId; 3]) -> Result<StepId, Error> {
        let link = self.apply(op, conditions, &UNKNOWN)?;
        self.trace.iter_mut().for_each(|trace| trace.chain_links.push(link));
        Ok(link)
    }

    fn otherwise(&mut self, open: &mut Open<'a>, is_else_if: bool) -> Result<(), Error> {
        self.scopes.close(open.scope);
        open.has_else = true;
        let is_beside = matches!(open.outer.arm, Some(Arm::Beside { .. }));
        if is_else_if && self.context.nested_arms == NESTED_ARMS {
            self.push(Step::End);
            open.needs_end = false;
            self.context.arm = Some(Arm::Beside { taken: open.taken });
        } else if is_beside {
            self.push(Step::End);
            let condition = self.link(Op::Not, [open.taken; 3])?;
            self.push(Step::If { condition });
        } else {
            self.push(Step::Else);
            self.context.nested_arms += u32::from(is_else_if);
            self.context.arm = is_else_if.then_some(Arm::Nested);
        }
        Ok(())
    }

    fn open_for(
        &mut self,
        name: &'a Ident,
        unroll: Option<Unroll>,
        operands: &'a [Expr],
    ) -> Result<(), Error> {
        if unroll == Some(Unroll::By(0)) {
            return Err(self
                .misplaced("`unroll(0)` asks for no copy of the body")
                .with_help("`unroll(1)` keeps the loop as it is"));
        }
        let mut bounds = [StepId::default(); 3];
        for (bound, operand) in bounds.iter_mut().zip(operands) {
            *bound = self.expression(operand)?;
        }
        let given = &bounds[..operands.len()];
        let (ty, _) = self.common_type(given);
        if !ty.is_integer() || !ty.is_scalar() {
            let message = format!("a `for` counts with integers, not `{ty}`");
            return Err(Error::new(ErrorKind::Type, self.here(&UNKNOWN), message));
        }
        self.unify(given, ty, &UNKNOWN, || "a `for`'s bounds and step".into())?;
        if operands.len() == 2 {
            bounds[2] = self.push_value(Step::Constant(Constant { ty, bits: 1 }), ty, &UNKNOWN);
        }
        let [start, end, step] = bounds;
        let counter = self.push_value(Step::For { ty, start, end, step }, ty, &UNKNOWN);
        self.listing.unrolls.extend(unroll.map(|unroll| (counter, unroll)));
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

    fn simple_statement(&mut self, node: &'a Node) -> Result<(), Error> {
        let Node::Statement(statement) = node else { return self.grid_point(node) };
        let operands = &statement.operands;
        let step = match &statement.kind {
            Kind::Declare { name, mutable, ty } => {
                return self.declaration(name, *mutable, *ty, &operands[0]);
            }
            Kind::Array { name, shared, element, count, inner } => {
                let space = if *shared { Space::Shared } else { Space::Private };
                let shape = if inner.is_empty() {
                    std::slice::from_ref(count)
                } else {
                    &[&[*count], &**inner].concat()
                };
                return self.local_array(name, space, *element, shape);
            }
            Kind::Table(name, table) => return self.table(name, table),
            Kind::Assign { name, op, part } => {
                let place = self.place(name, None, *part)?;
                return self.assign(place, *op, &operands[0]);
            }
            Kind::Store { array: name, op, part } => {
                self.writable_array(name)?;
                let index = self.expression(&operands[0])?;
                let place = self.place(name, Some(index), *part)?;
                return self.assign(place, *op, &operands[1]);
            }
            Kind::StoreRun(name, lanes) => {
                self.writable_array(name)?;
                let first = self.expression(&operands[0])?;
                let (array, indices, ty) = self.run(name, first, *lanes)?;
                let value = self.expression_of(&operands[1], ty, "the stored value")?;
                self.store_run(array, &indices, value);
                return Ok(());
            }
            Kind::StoreTile(name) => self.store_tile(name, operands)?,
            Kind::Break if self.context.in_loop => Step::Break,
            Kind::Continue if self.context.in_loop => Step::Continue,
            Kind::Break => return Err(self.misplaced("`break` must stand in a loop")),
            Kind::Continue => return Err(self.misplaced("`continue` must stand in a loop")),
            Kind::Return => return self.return_statement(operands.first()),
            Kind::Barrier => {
                // Nothing else can keep an invocation from a statement.
                self.needs_uniformity |=
                    self.context.nesting > 0 || self.has_return || self.frame.function.is_some();
                Step::Barrier
            }
            Kind::GridBarrier => return self.grid_point(node),
            Kind::Discard if matches!(*operands[0].head(), Head::Atomic(..) | Head::Call(..)) => {
                return self.expression(&operands[0]).map(drop);
            }
            Kind::Discard => {
                let error =
                    self.misplaced("only an atomic or a call of your own function can stand as a statement");
                return Err(error.with_help("store this value, or name it with `let`"));
            }
            Kind::Assert(text) => {
                let (condition, message) =
                    (self.condition(&operands[0])?, self.message(text, &operands[1..])?);
                self.listing.assertions.push(message);
                Step::Assert { condition, assertion: self.listing.assertions.len() as u32 - 1 }
            }
            Kind::Print(text) => {
                let message = self.message(text, operands)?;
                self.listing.prints.push(message);
                Step::Print(self.listing.prints.len() as u32 - 1)
            }
            Kind::If | Kind::For(..) | Kind::While => unreachable!("these have blocks"),
        };
        self.push(step);
        Ok(())
    }

    fn declaration(
        &mut self,
        name: &'a Ident,
        mutable: bool,
        ty: Option<DataType>,
        expr: &'a Expr,
    ) -> Result<(), Error> {
        let ty = ty.map(|ty| self.value_type(ty, &name.origin)).transpose()?;
        let value = self.expression(expr)?;
        let value =
            self.coerce(value, ty.unwrap_or(self.facts[value].ty), "the value of this declaration")?;
        if mutable {
            let variable = self.new_variable(name, value);
            self.scopes.declare(name, Some(Meaning::Variable(variable)));
        } else {
            self.bind(name, value);
        }
        Ok(())
    }
}
