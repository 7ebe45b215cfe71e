//! Accesses: guards that are decided, loads whose value is known, and what declarations say of lengths.

use twinlane_ir::DataType;
use twinlane_ir::internal::{LaunchTerm, Op, Space, Type};

use super::Simplifier;
use crate::evidence::IndexFacts;
use crate::pass::Pass;
use crate::passes::interval::Interval;
use crate::passes::rewriter::operands_of;
use crate::plan::ArgumentSource;
use crate::ssa::{Element, Inst, Item, Value};

/// Later passes add to an offset, so it starts well within its type.
const GREATEST_OFFSET: u64 = 1 << 15;
/// A declared length with more terms is not looked into.
const MOST_TERMS: usize = 7;

/// What an element of a writable array holds, where its guard is true.
#[derive(Clone, Copy)]
pub(super) struct Content {
    element: Element,
    value: Value,
    /// The instruction that read or wrote it.
    since: Value,
}

impl Simplifier<'_> {
    pub(super) fn access(&mut self, Item { mut inst, ty, .. }: Item) -> Value {
        let Some(element) = inst.element_mut() else { unreachable!("it is an access") };
        match element.guard.and_then(|guard| self.out.constant(guard)) {
            Some(0) => return self.constant(ty, 0),
            Some(_) => element.guard = None,
            None => {}
        }
        let array = &self.context.arrays[element.array.index()];
        if array.space.is_buffer() && self.context.passes.contains(Pass::FoldOffsets) {
            self.fold_offset(element);
        }
        let element = *element;
        let interval = match array.element {
            DataType::U8 => Interval::new(u8::MIN, u8::MAX),
            DataType::I8 => Interval::new(i8::MIN, i8::MAX),
            DataType::U16 => Interval::new(u16::MIN, u16::MAX),
            DataType::I16 => Interval::new(i16::MIN, i16::MAX),
            _ => Interval::whole(ty),
        };
        if array.space == Space::ReadBuffer {
            return self.pure(inst, ty, interval);
        }
        if array.is_atomic || !self.context.passes.contains(Pass::ForwardStores) {
            return self.push(inst, ty, interval);
        }
        if inst == Inst::Load(element)
            && let Some(known) = self.known_content(element, ty)
        {
            return known;
        }
        let since = self.push(inst, ty, interval);
        self.contents.resize(self.context.arrays.len(), None);
        self.contents[element.array.index()] = match inst {
            // What is stored may be cut short.
            Inst::Store(..) if array.element.is_packed() => None,
            Inst::Store(_, value) => Some(Content { element, value, since }),
            _ => Some(Content { element, value: since, since }),
        };
        since
    }

    /// `None` if the check `in_bounds` surely passes, or is not reached.
    pub fn index_facts(&self, index: Value, in_bounds: Value) -> Option<IndexFacts> {
        let outcome = self.is_reached.then(|| self.facts.interval(in_bounds).single())?;
        (outcome != Some(1)).then(|| {
            let Interval { low, high } = self.facts.interval(index);
            let under =
                self.facts.assumed_bounds(index).find_map(|(above, gap)| match self.out[above].inst {
                    Inst::Argument(source) if gap > 0 => Some(source),
                    _ => None,
                });
            IndexFacts { range: [low as u32, high as u32], is_outside: outcome == Some(0), under }
        })
    }

    /// Another invocation's store in between would be a race, and no two buffers overlap.
    fn known_content(&mut self, element: Element, ty: Type) -> Option<Value> {
        let known =
            self.contents.get(element.array.index())?.filter(|known| known.since >= self.straight_since)?;
        let has_happened = known.element.guard.is_none_or(|guard| {
            Some(guard) == element.guard || self.facts.interval(guard).single() == Some(1)
        });
        if !has_happened || (known.element.index, known.element.offset) != (element.index, element.offset) {
            return None;
        }
        Some(match element.guard {
            Some(guard) if known.value != known.since || known.element != element => {
                let zero = self.constant(ty, 0);
                self.apply(Op::Select, ty, [guard, known.value, zero])
            }
            _ => known.value,
        })
    }

    /// An address is wider than an index, so only a sum that can't wrap may be made there.
    fn fold_offset(&self, element: &mut Element) {
        if let Some([index, addend]) = operands_of(&self.out, element.index, Op::Add)
            && let Some(offset) = self.out.constant(addend).filter(|&offset| offset < GREATEST_OFFSET)
            && self.facts.interval(index).high + i128::from(offset) <= u32::MAX.into()
            && element.offset == 0
        {
            (element.index, element.offset) = (index, offset as u16);
        }
    }

    pub(super) fn argument(&mut self, source: ArgumentSource, ty: Type) -> Value {
        let declared = match source {
            ArgumentSource::Length(buffer) => self.context.signature.buffers[buffer as usize].length.as_ref(),
            _ => None,
        };
        let terms = declared.map_or(&[][..], |length| &length.0);
        if let [LaunchTerm::Param(param)] = *terms {
            return self.argument(ArgumentSource::Param(param as u32), ty);
        }
        let next = Value(self.out.items.len() as u32);
        let value = self.pure(Inst::Argument(source), ty, Interval::whole(ty));
        if value == next
            && terms.len() <= MOST_TERMS
            && let Some(declared) = self.launch_expression(terms)
        {
            self.facts.assume_below(value, declared, false);
            self.facts.assume_below(declared, value, false);
        }
        value
    }

    /// The host has refused the launch if any step overflows or divides by zero.
    fn launch_expression(&mut self, terms: &[LaunchTerm]) -> Option<Value> {
        let mut stack = Vec::new();
        for &term in terms {
            let value = match term {
                LaunchTerm::Constant(number) => self.constant(Type::U32, number.into()),
                LaunchTerm::Param(param) => self.argument(ArgumentSource::Param(param as u32), Type::U32),
                LaunchTerm::Len(buffer) => match self.context.arrays[buffer].count {
                    Some(count) => self.constant(Type::U32, count.into()),
                    None => self.argument(ArgumentSource::Length(buffer as u32), Type::U32),
                },
                LaunchTerm::Keep(_) | LaunchTerm::Kept(_) => return None,
                LaunchTerm::Apply(op) => {
                    let (b, a) = (stack.pop()?, stack.pop()?);
                    let (most, least_b) = (i128::from(u32::MAX), self.facts.interval(b).low);
                    match op {
                        Op::Add => self.facts.narrow(a, Interval::new(0, most - least_b)),
                        Op::Mul => self.facts.narrow(a, Interval::new(0, most / least_b.max(1))),
                        Op::Sub => self.facts.assume_below(b, a, false),
                        Op::Div | Op::Rem => self.facts.narrow(b, Interval::new(1, most)),
                        _ => {}
                    }
                    self.apply(op, Type::U32, [a, b, Value(0)])
                }
            };
            stack.push(value);
        }
        stack.pop()
    }
}
