//! Lists expressions that may be of any depth, and whose parts clones may share.

use super::sharing::{Era, Place, Sharing};
use super::state::Verifier;
use crate::error::Error;
use crate::expr::{Address, Expr, Head, Term};
use crate::index::StepId;
use crate::limits::{MAX_STATEMENTS, MAX_STEPS};
use crate::node::Node;
use crate::op::{Op, Slot};
use crate::step::Step;
use crate::walk::Repeats;

/// An expression that is under way.
struct Unfinished<'a> {
    term: &'a Term,
    /// The values of its first `done` operands.
    operands: [StepId; 3],
    done: u8,
    /// Whether its last operand stands in a `Lazy` block.
    is_lazy: bool,
    /// Its own place, and that of the operands which have its `T`.
    places: [Place; 2],
    /// If it appears again: its address, and the time at which it was begun.
    repeat: Option<(Address, usize)>,
}

impl<'a> Verifier<'a> {
    #[inline(never)]
    pub(super) fn large(&mut self, root: &'a Expr) -> Result<StepId, Error> {
        let mut sharing = self.sharing.take().unwrap_or_else(|| {
            let roots = self.program.walk().take(MAX_STATEMENTS).flat_map(Node::operands);
            Box::new(Sharing::new(Repeats::among(roots), MAX_STEPS))
        });
        let value = self.with_stack(root, &mut sharing);
        self.sharing = Some(sharing);
        value
    }

    fn with_stack(&mut self, root: &'a Expr, sharing: &mut Sharing) -> Result<StepId, Error> {
        let recoveries = self.trace.as_ref().map_or(0, |trace| trace.recoveries as usize);
        let era: Era = self.scopes.shadowings + self.listing.phases.len() + recoveries;
        let mut unfinished: Vec<Unfinished<'a>> = Vec::new();
        // The root and each open lazy side, with whether what is lazy within may be eager, once that is known.
        let mut sides = vec![(root, None)];
        let (mut next, mut place) = (root, sharing.new_place());
        loop {
            if self.facts.len() + unfinished.len() > MAX_STEPS {
                return Err(self.past_limit("operations", MAX_STEPS));
            }
            let address = sharing.repeats.find(next).filter(|_| !next.has_effect());
            let is_flexible = |value: StepId| self.facts[value].flexible.is_some();
            let known = address.and_then(|it| sharing.reuse(&self.listing, it, era, place, is_flexible));
            let mut value = match (next, known) {
                (_, Some(value)) => value,
                (Expr::Term(term), None) if next.is_large() => {
                    let passes_place = matches!(term.head, Head::Apply(op) if op.info().result == Slot::T);
                    let places = [place, if passes_place { place } else { sharing.new_place() }];
                    let repeat = address.map(|address| (address, sharing.now(&self.listing)));
                    let open = Unfinished {
                        term,
                        operands: Default::default(),
                        done: 0,
                        is_lazy: false,
                        places,
                        repeat,
                    };
                    (next, place) = open.next_operand(sharing);
                    unfinished.push(open);
                    continue;
                }
                _ => self.small(next)?,
            };
            // The value goes up, through each expression that it completes.
            (next, place) = loop {
                let Some(open) = unfinished.last_mut() else { return Ok(value) };
                open.operands[usize::from(open.done)] = value;
                open.done += 1;
                if let Some(operand) = open.term.operands.get(usize::from(open.done)) {
                    if let (Head::Apply(op @ (Op::LazyAnd | Op::LazyOr)), Some((side, is_eager))) =
                        (&open.term.head, sides.last_mut())
                        && !(operand.is_large()
                            && *is_eager.get_or_insert_with(|| sharing.may_be_eager(side)))
                    {
                        self.open_lazy(*op, value, &open.term.origin);
                        sides.push((operand, None));
                        open.is_lazy = true;
                    }
                    break open.next_operand(sharing);
                }
                if open.is_lazy {
                    self.push(Step::End);
                    sides.pop();
                }
                value = self.finish_term(open.term, open.operands)?;
                if let Some((address, start)) = open.repeat {
                    let place = self.facts[value].flexible.map(|_| open.places[0]);
                    sharing.keep(&self.listing, address, start, (value, era, place));
                }
                unfinished.pop();
            };
        }
    }
}

impl<'a> Unfinished<'a> {
    fn next_operand(&self, sharing: &mut Sharing) -> (&'a Expr, Place) {
        let at = usize::from(self.done);
        let has_t = matches!(self.term.head, Head::Apply(op) if op.info().operands[at] == Slot::T);
        (&self.term.operands[at], if has_t { self.places[1] } else { sharing.new_place() })
    }
}
