//! Has accesses share an address: at a constant or fixed distance from it, or from one round to the next.
//!
//! An index wraps and an address does not, so that takes one of two proofs. Either the lower index is too small
//! to wrap. Or both are in bounds, as that of an access with no guard is, in an array of well under 2^31 elements:
//! they then differ by what they do as `i32`s. For buffers, the shortcut around them is made to test that.

mod links;
mod sum;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Array, ArrayId, Effects, Few, Op, Type};

use self::links::{LONG_BUFFER, Link, Links};
use self::sum::{Factors, Sum};
use super::greatest::greatest;
use super::invariant::before;
use super::paths::parts;
use super::{dead_code, hoist};
use crate::build::{Rewriter, Term, rewrite};
use crate::formula::{EQ, Formula, LE, Leaf, MAX, MUL};
use crate::module::{Access, Function, Globals, Inst, JoinId, Opcode, Value};
use crate::pass::Pass;
use crate::plan::ArgumentSource;

/// Unchecked code has no shortcut of its own. It gets one if that saves so much, and it is no longer than this.
const LEAST_GAIN: u32 = 8;
const LONGEST_COPIED: usize = 2048;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    // Elsewhere, accesses to buffers have their guards, and few have anything to share.
    let is_fixed = |array: &Array| array.space.is_buffer() && array.count.is_some() && !array.is_atomic;
    if !(globals.options.unchecked
        || globals.arrays.iter().any(is_fixed)
        || function.any(|it| matches!(it, Opcode::Shortcut)))
    {
        return;
    }
    let mut copies =
        globals.options.unchecked && function.routine.is_none() && function.insts().len() <= LONGEST_COPIED;
    let mut found = links::find(function, globals, copies);
    if (1..LEAST_GAIN).contains(&found.untested_gain) {
        found = links::find(function, globals, false);
    }
    if found.links.is_empty() {
        return;
    }
    copies &= found.untested_gain >= LEAST_GAIN;
    rewrite(function, |mut rewriter| {
        let builder = rewriter.builder;
        if copies {
            found.testing.clear();
            let shortcut = builder.define(
                Opcode::Shortcut,
                Type::BOOL,
                &[builder.argument(globals.plan.compute(has_no_long_buffer(globals))).ne(0).value],
            );
            builder.emit(Opcode::If, &[shortcut.value]);
        }
        write(&mut rewriter, globals, &found);
        if copies {
            builder.emit(Opcode::Else, &[]);
            rewriter.copy_body();
            builder.emit(Opcode::End, &[]);
        }
    });
    let passes = globals.machine.passes;
    if passes.contains(Pass::DeadCode) {
        dead_code::run(function, globals);
    }
    let multiplies = |(_, link): &(Value, Link)| matches!(link, Link::After { stride: Some((_, 2..)), .. });
    if passes.contains(Pass::Hoist) && found.links.iter().any(multiplies) {
        hoist::run(function, globals);
    }
}

fn has_no_long_buffer(globals: &Globals<'_>) -> Formula {
    let lengths = (0..globals.program.signature.buffers.len()).map(|at| Formula::from(Leaf::Length(at)));
    lengths.reduce(|most, it| most.then(MAX, it)).unwrap_or_else(|| 0.into()).then(LE, LONG_BUFFER - 1)
}

/// `condition`, and that no buffer is long. If it has a bound from the host, making that zero costs nothing.
fn strengthened<'a>(rewriter: &Rewriter<'a>, globals: &mut Globals<'_>, condition: Value) -> Term<'a> {
    let (old, mut parts) = (rewriter.old, parts(rewriter.old, condition, true));
    let bounded = parts.iter().enumerate().find_map(|(at, &(part, truth))| {
        let [below, bound] = old[part].operands_of(Op::Lt).filter(|_| truth)?;
        let Opcode::Argument(ArgumentSource::Computed(position)) = old[bound].opcode() else { return None };
        Some((at, rewriter.term(below), globals.plan.computed[position as usize].clone()))
    });
    let zero = parts.iter().enumerate().find_map(|(at, &(part, truth))| {
        old[part]
            .operands_of(Op::Eq)
            .filter(|it| truth && old.constant(it[1]) == Some(0))
            .map(|it| (at, it[0]))
    });
    let holds = has_no_long_buffer(globals);
    let mut computed = |formula| rewriter.builder.argument(globals.plan.compute(formula));
    let (at, test) = match (bounded, zero) {
        (Some((at, below, bound)), _) => (at, below.lt(computed(bound.then(MUL, holds)))),
        (None, Some((at, bits))) => (at, (rewriter.term(bits) | computed(holds.then(EQ, 0))).eq(0)),
        (None, None) => return rewriter.term(condition) & computed(holds).ne(0),
    };
    parts.remove(at);
    let others =
        parts.iter().map(|&(part, truth)| if truth { rewriter.term(part) } else { !rewriter.term(part) });
    others.fold(test, |all, part| all & part)
}

/// An address that moves on at the end of each round.
struct Walker<'a> {
    /// How many blocks are open in its loop.
    depth: i32,
    array: ArrayId,
    join: JoinId,
    address: Term<'a>,
    elements: Term<'a>,
}

struct Writer<'a, 'r> {
    rewriter: &'r mut Rewriter<'a>,
    /// The address of each access that others follow, unless they only need its index. A constant number of
    /// elements is kept apart, since adding it is free only as the last step.
    addresses: FxHashMap<Value, (Term<'a>, i32)>,
    /// Those of the open loops, the innermost last.
    walkers: Vec<Walker<'a>>,
}

fn write(rewriter: &mut Rewriter<'_>, globals: &mut Globals<'_>, Links { links, testing, .. }: &Links) {
    let old = rewriter.old;
    // The next of each comes last.
    let (mut stepped, mut bases) = (Vec::new(), Vec::new());
    for (access, link) in links {
        match *link {
            Link::Stepped { counter, ref index } => stepped.push((counter, *access, &**index)),
            Link::After { leader, .. } => {
                bases.extend(offset(&old[*access], link).is_none().then_some(leader))
            }
        }
    }
    stepped.sort_unstable_by_key(|it| Reverse((it.0, it.1)));
    bases.sort_unstable_by_key(|&it| Reverse(it));
    bases.dedup();
    let mut writer = Writer { rewriter, addresses: FxHashMap::default(), walkers: Vec::new() };
    let (mut links, mut depth) = (links.iter().peekable(), 0);
    for (value, inst) in old.iter() {
        writer.rewriter.stand_for(value);
        depth += inst.nesting();
        let is_base = bases.pop_if(|base| *base == value).is_some();
        let link = links.next_if(|link| link.0 == value).map(|link| &link.1);
        if is_base || link.is_some() {
            writer.access(globals, value, link);
        } else if inst.opcode() == Opcode::Shortcut && testing.contains(&value) {
            let both = strengthened(writer.rewriter, globals, inst.operand(0));
            writer.rewriter.copy_with(value, |inst| inst.set_operand(0, both.value));
        } else if inst.has(Effects::LOOPS) {
            let own = std::iter::from_fn(|| stepped.pop_if(|it| it.0 == value));
            writer.open_loop(globals, value, depth, own.map(|it| (it.1, it.2)));
        } else {
            while let Some(Walker { array, join, address: last, elements, .. }) =
                writer.walkers.pop_if(|it| it.depth > depth)
            {
                last.builder.feed(join, address(globals, array, elements, Some(last)));
            }
            writer.rewriter.copy(value);
        }
    }
}

/// The offset with which an access can use its leader's own index or address.
fn offset(access: &Inst, link: &Link) -> Option<u16> {
    let Link::After { elements, stride: None, .. } = *link else { return None };
    u16::try_from(i64::from(elements) + i64::from(access.access()?.offset)).ok()
}

fn address<'a>(
    globals: &Globals<'_>,
    array: ArrayId,
    elements: Term<'a>,
    start: Option<Term<'a>>,
) -> Term<'a> {
    let operands = [elements.value, start.unwrap_or(elements).value];
    let operands = &operands[..1 + usize::from(start.is_some())];
    elements.builder.define(Opcode::Address(array), globals.address_type(array), operands)
}

impl<'a> Writer<'a, '_> {
    /// With no link, it is one whose address others need.
    fn access(&mut self, globals: &Globals<'_>, value: Value, link: Option<&Link>) {
        let (rewriter, inst) = (&*self.rewriter, &self.rewriter.old[value]);
        let Some(mut access) = inst.access() else { return };
        let index = |access: Value| rewriter.term(rewriter.old[access].operand(0));
        let past = |start, elements: i32| match elements {
            0 => start,
            _ => address(globals, access.array, rewriter.builder.u32(elements as u32), Some(start)),
        };
        let (start, elements) = match link {
            None => (address(globals, access.array, index(value), None), 0),
            Some(Link::Stepped { .. }) => self.addresses[&value],
            Some(link @ &Link::After { leader, elements, stride }) => {
                let known = self.addresses.get(&leader).copied();
                if let (Some(offset), None | Some((_, 0))) = (offset(inst, link), known) {
                    (access.offset, access.is_addressed) = (offset, known.is_some());
                    return self.copy_at(value, access, known.map_or(index(leader), |it| it.0));
                }
                let (mut start, earlier) = self.addresses[&leader];
                if let Some((factors, times)) = stride {
                    start = address(
                        globals,
                        access.array,
                        product(|it| rewriter.term(it), factors, times),
                        Some(start),
                    );
                }
                earlier
                    .checked_add(elements)
                    .map_or_else(|| (past(start, earlier), elements), |both| (start, both))
            }
        };
        self.addresses.insert(value, (start, elements));
        self.copy_at(value, Access { is_addressed: true, ..access }, past(start, elements));
    }

    fn copy_at(&mut self, value: Value, access: Access, place: Term<'_>) {
        self.rewriter.copy_with(value, |inst| {
            inst.set_operand(0, place.value);
            inst.access_mut().into_iter().for_each(|own| *own = access);
        });
    }

    fn open_loop<'s>(
        &mut self,
        globals: &Globals<'_>,
        counter: Value,
        depth: i32,
        stepped: impl Iterator<Item = (Value, &'s Sum)>,
    ) {
        let (old, builder) = (self.rewriter.old, self.rewriter.builder);
        let (mut anchored, mut walking) = (Few::<_, 4>::new(), Few::<_, 4>::new());
        for (access, index) in stepped {
            let Some(array) = old[access].opcode().array() else { continue };
            let [start, _, step] = self.rewriter.operands(&old[counter]);
            let part = |at, with_fixed| part_of(self.rewriter, counter, index, at, with_fixed);
            if let Some(times) = small_multiple(old, globals, counter, index) {
                let base = address(globals, array, builder.u32(0), None);
                anchored.push((access, array, address(globals, array, part(None, true), Some(base)), times));
            } else {
                let first = part(Some(start).filter(|start| start.as_constant() != Some(0)), true);
                walking.push((
                    access,
                    array,
                    builder.declare(address(globals, array, first, None)),
                    part(Some(step), false),
                ));
            }
        }
        self.rewriter.copy(counter);
        for (access, array, anchor, times) in anchored {
            let operands = [self.rewriter.term(counter).value, anchor.value, builder.u32(times).value];
            self.addresses.insert(access, (builder.define(Opcode::Address(array), anchor.ty, &operands), 0));
        }
        for (access, array, join, elements) in walking {
            let address = builder.phi(join, globals.address_type(array));
            self.addresses.insert(access, (address, 0));
            self.walkers.push(Walker { depth, array, join, address, elements });
        }
    }
}

/// How many times an index has the counter, if that multiple is short both of the start and of the step. It then
/// never wraps, and the other terms are an `i32`. One wide product gives the address, where a step takes two sums.
fn small_multiple(function: &Function, globals: &Globals<'_>, counter: Value, index: &Sum) -> Option<u32> {
    const MOST: u32 = 1 << 24;
    let mut moving = index.terms.iter().filter(|((a, b), _)| *a == counter || *b == Some(counter));
    let (&((_, None), times @ ..=MOST), None) = (moving.next()?, moving.next()) else { return None };
    let is_short = |at| {
        greatest(function, globals, function[counter].operand(at)) * u64::from(times) < LONG_BUFFER.into()
    };
    (is_short(0) && is_short(2)).then_some(times)
}

fn product<'a>(term: impl Fn(Value) -> Term<'a>, (a, b): Factors, times: u32) -> Term<'a> {
    let both = b.map_or_else(|| term(a).bits(), |b| term(a).bits() * term(b).bits());
    if times == 1 { both } else { both * i128::from(times) }
}

/// Works out some terms of an index ahead of its loop: those with the counter, if that is given, and perhaps the rest.
fn part_of<'a>(
    rewriter: &Rewriter<'a>,
    counter: Value,
    index: &Sum,
    at: Option<Term<'a>>,
    with_fixed: bool,
) -> Term<'a> {
    let builder = rewriter.builder;
    let term = |value| at.filter(|_| value == counter).unwrap_or_else(|| before(rewriter, counter, value));
    let is_wanted = |((a, b), _): &&(Factors, u32)| {
        if *a == counter || *b == Some(counter) { at.is_some() } else { with_fixed }
    };
    let terms = index.terms.iter().filter(is_wanted).map(|&(factors, times)| product(term, factors, times));
    let terms = terms.chain((with_fixed && index.constant != 0).then(|| builder.u32(index.constant)));
    terms.reduce(|sum, term| sum + term).unwrap_or_else(|| builder.u32(0))
}
