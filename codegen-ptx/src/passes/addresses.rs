//! Gives each access an address in place of its index, with as little of the work in a loop as can be.
//!
//! ptxas leaves invariant arithmetic where it finds it, so an index, or the term of one, that is fixed
//! before a loop gets its address where it is defined. That value is an *anchor*.

use twinlane_ir::internal::{ArrayId, Effects, Op, Space};
use twinlane_lower::build::{Rewriter, rewrite};
use twinlane_lower::module::{Function, Globals, Opcode, Value};

/// Each anchor holds a register through its loop.
const MOST_ANCHORS: usize = 16;
/// How many of the latest addresses are searched for one to use again. ptxas finds the rest.
const ADDRESSES_TRIED: usize = 8;

/// An array, and an index of the old function.
type Element = (ArrayId, Value);

struct Addresses<'a> {
    globals: &'a Globals<'a>,
    anchors: Vec<(Element, Value)>,
    /// Other addresses that the open blocks have worked out, each with how many were open.
    recent: Vec<(Element, Value, i32)>,
    depth: i32,
}

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let mut due = anchors(function, globals);
    let mut addresses = Addresses { globals, anchors: Vec::new(), recent: Vec::with_capacity(16), depth: 0 };
    rewrite(function, |mut rewriter| {
        let mut copied = Value::new(0);
        for (value, inst) in rewriter.old.iter() {
            if !inst.has(Effects::READS | Effects::WRITES | Effects::OPENS | Effects::CLOSES)
                && due.last().is_none_or(|&(anchor, _)| anchor != value)
            {
                continue;
            }
            if copied < value {
                rewriter.copy_all(copied..value);
            }
            copied = value + 1;
            rewriter.stand_for(value);
            let address = inst
                .access()
                .filter(|access| !access.is_addressed)
                .and_then(|access| addresses.of(&rewriter, (access.array, inst.operand(0))));
            rewriter.copy_with(value, |inst| {
                let Some((address, access)) = address.zip(inst.access_mut()) else { return };
                access.is_addressed = true;
                inst.set_operand(0, address);
            });
            while addresses.recent.pop_if(|it| inst.has(Effects::CLOSES) && it.2 == addresses.depth).is_some()
            {
            }
            addresses.depth += inst.nesting();
            while let Some((index, array)) = due.pop_if(|(anchor, _)| *anchor == value) {
                let address = addresses.advance(&rewriter, (array, index), None);
                addresses.anchors.push(((array, index), address));
            }
        }
        rewriter.copy_all(copied..rewriter.old.end());
    });
}

/// The earliest comes last.
fn anchors(function: &Function, globals: &Globals<'_>) -> Vec<(Value, ArrayId)> {
    let mut anchors = Vec::new();
    // The innermost loop outside each open block.
    let (mut open, mut innermost) = (Vec::new(), None);
    let insts = function.iter().take_while(|_| function.may_have(Effects::LOOPS));
    for (value, inst) in insts.skip_while(|(_, it)| !it.has(Effects::LOOPS)).filter(|(_, it)| !it.can_move())
    {
        if inst.nesting() > 0 {
            open.push(innermost);
            innermost = if inst.has(Effects::LOOPS) { Some(value) } else { innermost };
        } else if inst.nesting() < 0 {
            innermost = open.pop().flatten();
        } else if let Some((start, access)) = innermost.zip(inst.access().filter(|it| !it.is_addressed)) {
            let index = inst.operand(0);
            let parts = terms(function, globals, (access.array, index)).filter(|_| index > start);
            let anchor = parts.map_or(index, |[older, _]| older);
            let is_new = anchors.len() < MOST_ANCHORS && !anchors.contains(&(anchor, access.array));
            if anchor < start && function.constant(anchor).is_none() && is_new {
                anchors.push((anchor, access.array));
            }
        }
    }
    anchors.sort_unstable_by(|a, b| b.cmp(a));
    anchors
}

/// The terms of an index, the older first, if an address can take them one at a time. A shared
/// address can: it wraps as the index does.
fn terms(function: &Function, globals: &Globals<'_>, (array, index): Element) -> Option<[Value; 2]> {
    let [a, b] = (globals.space(array) == Space::Shared).then(|| function[index].operands_of(Op::Add))??;
    // A phi's register may have moved on by the time of the access, and it would need a copy.
    (!function[a.max(b)].has(Effects::READS_JOIN)).then_some([a.min(b), a.max(b)])
}

impl Addresses<'_> {
    /// `None` for a constant index, which the access can take as an immediate offset.
    fn of(&mut self, rewriter: &Rewriter<'_>, element @ (id, index): Element) -> Option<Value> {
        let array = &self.globals.arrays[id];
        // An immediate has 31 bits, and the access's own offset is still to come.
        let is_near = |index: u64| {
            index * (array.element.size_bytes() as u64) < 1 << 30
                && array.count.is_none_or(|count| index < count.into())
        };
        if rewriter.old.constant(index).is_some_and(is_near) {
            return None;
        }
        self.find(element).or_else(|| {
            let parts = terms(rewriter.old, self.globals, element);
            let address = match parts.and_then(|[older, rest]| Some((self.find((id, older))?, rest))) {
                Some((start, rest)) => self.advance(rewriter, (id, rest), Some(start)),
                None => self.advance(rewriter, element, None),
            };
            self.recent.push((element, address, self.depth));
            Some(address)
        })
    }

    fn find(&self, wanted: Element) -> Option<Value> {
        let recent = self.recent.iter().rev().take(ADDRESSES_TRIED).find(|known| known.0 == wanted);
        recent.map(|known| known.1).or_else(|| Some(self.anchors.iter().find(|known| known.0 == wanted)?.1))
    }

    #[inline]
    fn advance(&self, rewriter: &Rewriter<'_>, (array, count): Element, start: Option<Value>) -> Value {
        let (opcode, ty, count) =
            (Opcode::Address(array), self.globals.address_type(array), rewriter.term(count).value);
        match start {
            Some(start) => rewriter.builder.define(opcode, ty, &[count, start]).value,
            None => rewriter.builder.define(opcode, ty, &[count]).value,
        }
    }
}
