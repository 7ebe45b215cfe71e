//! Lists expressions that may be of any depth, whose parts clones may share, and which may hold calls.

use super::calls::evaluated;
use super::choices::{Branch, is_choice};
use super::sharing::{Era, Place, Sharing};
use super::state::Verifier;
use crate::error::Error;
use crate::expr::{Address, Expr, Head, Term};
use crate::index::StepId;
use crate::limits::{MAX_STATEMENTS, MAX_STEPS};
use crate::node::Node;
use crate::op::Slot;
use crate::step::Step;
use crate::walk::Repeats;

/// An expression that is under way.
struct Unfinished<'a> {
    term: &'a Term,
    /// Where the values of its operands so far start.
    first_value: usize,
    /// Whether the operand at hand stands in a `Lazy` block.
    is_lazy: bool,
    /// Its own place, and that of the operands which have its `T`.
    places: [Place; 2],
    /// If it appears again: its address, and the time at which it was begun.
    repeat: Option<(Address, usize)>,
}

#[derive(Default)]
struct Stacks<'a> {
    unfinished: Vec<Unfinished<'a>>,
    values: Vec<StepId>,
    branches: Vec<Branch>,
    /// The root and each open lazy side, with whether what is lazy within may be eager, once that is known.
    sides: Vec<(&'a Expr, Option<bool>)>,
}

/// Whether a later operand of `&&`, `||` or `if` is listed as statements.
fn branches(term: &Term) -> bool {
    term.has_flow && is_choice(term) && term.operands[1..].iter().any(Expr::has_flow)
}

impl<'a> Verifier<'a> {
    #[inline(never)]
    pub(super) fn large(&mut self, root: &'a Expr) -> Result<StepId, Error> {
        let mut sharing = self.sharing.take().unwrap_or_else(|| {
            let body = self.frame.function.map_or(self.program.body(), |function| function.body());
            let statements =
                body.iter().flat_map(Node::walk).take(if self.may_share { MAX_STATEMENTS } else { 0 });
            Box::new(Sharing::new(
                Repeats::among(statements.flat_map(Node::operands)),
                self.frame.start,
                MAX_STEPS,
            ))
        });
        self.has_repeats |= !sharing.repeats.is_empty();
        let context = self.context;
        let value = self.with_stack(root, &mut sharing);
        (self.sharing, self.context) = (Some(sharing), context);
        value
    }

    fn with_stack(&mut self, root: &'a Expr, sharing: &mut Sharing) -> Result<StepId, Error> {
        let recoveries = self.trace.as_ref().map_or(0, |trace| trace.recoveries as usize);
        let era: Era = self.scopes.shadowings + self.listing.phases.len() + recoveries;
        let mut stacks = Stacks { sides: vec![(root, None)], ..Stacks::default() };
        let (mut next, mut place) = (root, sharing.new_place());
        loop {
            if self.facts.len() + stacks.unfinished.len() > MAX_STEPS {
                return Err(self.past_limit("operations", MAX_STEPS));
            }
            // Indices are fitted to the array that they stand in.
            let may_repeat = |_: &Address| !next.has_effect() && *next.head() != Head::Indices;
            let address = sharing.repeats.find(next).filter(may_repeat);
            let is_flexible = |value: StepId| self.facts[value].flexible.is_some();
            let known = address.and_then(|it| sharing.reuse(&self.listing, it, era, place, is_flexible));
            match (next, known) {
                (_, Some(value)) => stacks.values.push(value),
                (Expr::Term(term), None) if next.needs_stack() => {
                    let passes_place = term.head.typing().is_some_and(|info| info.result == Slot::T);
                    let places = [place, if passes_place { place } else { sharing.new_place() }];
                    let repeat = address.map(|address| (address, sharing.now(&self.listing)));
                    let first_value = stacks.values.len();
                    stacks.unfinished.push(Unfinished { term, first_value, is_lazy: false, places, repeat });
                }
                _ => stacks.values.push(self.small(next)?),
            }
            // The value goes up, through each expression that it completes.
            (next, place) = loop {
                let Some(open) = stacks.unfinished.last_mut() else { return Ok(stacks.values[0]) };
                let (term, done) = (open.term, &stacks.values[open.first_value..]);
                if std::mem::take(&mut open.is_lazy) {
                    self.push(Step::End);
                    stacks.sides.pop();
                }
                let position = done.len();
                if position < term.operands().len() {
                    let Some(operand) = evaluated(term, position) else {
                        stacks.values.push(StepId::default());
                        continue;
                    };
                    let is_conditional = position > 0 && is_choice(term);
                    let side = stacks.sides.last_mut().filter(|_| is_conditional && operand.is_large());
                    let is_eager = side.is_some_and(|(side, known)| {
                        *known.get_or_insert_with(|| sharing.may_be_eager(side))
                    });
                    match (position, stacks.branches.last_mut()) {
                        _ if !is_conditional => {}
                        (2, Some(branch)) if branches(term) => self.switch_arms(branch, done[1]),
                        _ if branches(term) => stacks.branches.push(self.open_branch(term, done[0])?),
                        _ if is_eager => {}
                        _ => {
                            self.open_lazy(term, position, done[0])?;
                            stacks.sides.push((operand, None));
                            open.is_lazy = true;
                        }
                    }
                    let has_t = term.head.typing().is_some_and(|info| info.operands[position] == Slot::T);
                    break (operand, if has_t { open.places[1] } else { sharing.new_place() });
                }
                let value = match stacks.branches.pop_if(|_| branches(term)) {
                    Some(branch) => self.close_branch(term, branch, done)?,
                    None => self.finish_term(term, done)?,
                };
                if let Some((address, start)) = open.repeat {
                    let place = self.facts[value].flexible.map(|_| open.places[0]);
                    sharing.keep(&self.listing, address, start, (value, era, place));
                }
                stacks.values.truncate(open.first_value);
                stacks.values.push(value);
                stacks.unfinished.pop();
            };
        }
    }
}
