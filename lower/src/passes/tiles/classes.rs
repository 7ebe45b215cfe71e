//! Chooses each tile's layout.
//!
//! Tiles that meet element by element, in a join, or as a tile and its rows' sums, form a *class*, and have one
//! spread whatever their shapes. So the scores, the maxima and the output of attention never move.

use twinlane_ir::internal::IndexVec;

use super::layout::{Bits, Layout, count, shape_of};
use super::uses::Uses;
use crate::module::{Function, Opcode, Value};

/// A tile leaves its class where that would give an invocation more than its share, and more than this.
const MOST_REGISTERS: u32 = 128;

/// How tiles are spread where nothing else decides.
pub(super) struct Preference {
    pub invocations: u32,
    /// How many neighbouring elements an invocation should hold.
    pub run: u32,
}

/// What a class asks for. The greatest wish of its members is granted.
#[derive(Clone, Copy, Default)]
struct Wish {
    rank: (Urgency, u32),
    spread: Bits,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    #[default]
    None,
    Rows,
    Factor,
    PlainProduct,
    Units,
}

/// The layout of each tile, and at its first `Feed`, of each join. `on_units` gives the spread of a product's sum,
/// and `factors` are tiles that the units take in a certain one.
pub(super) fn layouts(
    function: &Function,
    uses: &Uses,
    Preference { invocations, run }: Preference,
    on_units: impl Fn(Value) -> Option<Bits>,
    factors: impl Iterator<Item = (Value, Bits)>,
) -> IndexVec<Value, Layout> {
    let tiles = || function.iter().filter(|(_, inst)| inst.ty.is_tile());
    let mut classes = Classes(function.insts().indices().collect());
    // A repeated scalar suits any layout, and a transpose has that of its operand.
    let is_free = |value: Value| match function[value].opcode() {
        Opcode::Repeat => !function[function[value].operand(0)].ty.is_tile(),
        opcode => opcode == Opcode::Transpose || !function[value].ty.is_tile(),
    };
    for (value, inst) in tiles().filter(|&(value, _)| !is_free(value)) {
        let tied = if inst.opcode() == Opcode::Mma { &inst.operands()[2..] } else { inst.operands() };
        let join = inst.join().and_then(|join| uses.declarations[join]);
        tied.iter().copied().filter(|&it| !is_free(it)).chain(join).for_each(|it| classes.unite(value, it));
    }
    let mut wishes = function.table(Wish::default());
    for (factor, spread) in factors {
        wishes[classes.root(factor)] = Wish { rank: (Urgency::Factor, 0), spread };
    }
    for (value, inst) in tiles() {
        let (shape, is_product) = (shape_of(inst.ty), inst.opcode() == Opcode::Mma);
        let (rank, spread) = match is_product.then(|| on_units(value)) {
            Some(Some(spread)) => ((Urgency::Units, 0), spread),
            Some(None) => {
                ((Urgency::PlainProduct, count(shape)), Layout::by_blocks(shape, invocations, run).spread)
            }
            None => ((Urgency::Rows, count(shape)), Layout::by_rows(shape, invocations, run).spread),
        };
        let wish = &mut wishes[classes.root(value)];
        if rank > wish.rank {
            *wish = Wish { rank, spread };
        }
    }
    let mut layouts = function.table(Layout::default());
    for (value, inst) in tiles() {
        let shape = shape_of(inst.ty);
        let shared = Layout::new(shape, wishes[classes.root(value)].spread);
        layouts[value] = match inst.opcode() {
            Opcode::Transpose => layouts[inst.operand(0)].transposed(),
            _ if count(shared.registers()) <= MOST_REGISTERS.max(count(shape) / invocations) => shared,
            _ => Layout::by_rows(shape, invocations, run),
        };
    }
    layouts
}

/// Each value's parent, up to one that is its own.
struct Classes(IndexVec<Value, Value>);

impl Classes {
    fn root(&mut self, mut value: Value) -> Value {
        while self.0[value] != value {
            self.0[value] = self.0[self.0[value]];
            value = self.0[value];
        }
        value
    }

    fn unite(&mut self, a: Value, b: Value) {
        let (a, b) = (self.root(a), self.root(b));
        self.0[a.max(b)] = a.min(b);
    }
}
