//! How each tile of a function is used.

use twinlane_ir::internal::{Effects, IndexVec, table};

use crate::module::{Function, Globals, JoinId, Opcode, Value};

pub(super) struct Uses {
    /// Whether a tile is a load that nothing can change, or a transpose of one, and only products use it as a
    /// factor. It is then never held: each product takes it from memory.
    pub is_deferred: IndexVec<Value, bool>,
    /// Whether a tile's one use takes each element once, before any join changes. It is then worked out there.
    pub is_fused: IndexVec<Value, bool>,
    /// A join is known by its first `Feed`.
    pub declarations: IndexVec<JoinId, Option<Value>>,
    /// Each tile and each join of tiles, after the last instruction that needs it. The earliest comes last.
    pub ends: Vec<(Value, Value)>,
}

impl Uses {
    pub fn of(function: &Function, globals: &Globals<'_>) -> Self {
        let (partners, mut loops) = (function.partners(), Vec::new());
        let (mut last, mut counts) = (function.table(Value::new(0)), function.table(0u32));
        let mut is_fused = function.table(false);
        let mut declarations: IndexVec<JoinId, Option<Value>> = table(None, function.joins.len());
        let mut straight_from = Value::new(0);
        for (value, inst) in function.iter() {
            let join = inst.join().map(|join| *declarations[join].get_or_insert(value));
            for used in inst.operands().iter().copied().chain(join).chain([value]) {
                let repeats_until = loops.get(loops.partition_point(|&start| start <= used));
                last[used] = repeats_until.map_or(value, |&start| partners[start]).max(last[used]);
            }
            for (at, &operand) in inst.operands().iter().enumerate() {
                let takes_each_once = matches!(
                    (inst.opcode(), at),
                    (Opcode::Apply(..) | Opcode::Feed(_) | Opcode::StoreTile(_), _) | (Opcode::Mma, 2)
                );
                counts[operand] += 1;
                is_fused[operand] = takes_each_once && counts[operand] == 1 && operand >= straight_from;
            }
            if inst.has(Effects::OPENS | Effects::CLOSES)
                || (inst.has(Effects::WRITES_JOIN) && inst.ty.is_tile())
            {
                straight_from = value;
            }
            loops.pop_if(|start| partners[*start] == value);
            loops.extend(inst.has(Effects::LOOPS).then_some(value));
        }
        let tiles = function.iter().filter(|(_, inst)| inst.ty.is_tile());
        let mut ends = Vec::from_iter(tiles.map(|(value, _)| (last[value], value)));
        ends.sort_unstable_by(|a, b| b.cmp(a));
        Self { is_deferred: deferred(function, globals), is_fused, declarations, ends }
    }
}

fn deferred(function: &Function, globals: &Globals<'_>) -> IndexVec<Value, bool> {
    let mut is_held = function.table(false);
    for (value, inst) in function.iter().rev() {
        match inst.opcode() {
            Opcode::Transpose => is_held[inst.operand(0)] |= is_held[value],
            Opcode::Mma => is_held[inst.operand(2)] = true,
            _ => inst.for_each_operand(|operand| is_held[operand] = true),
        }
    }
    let mut is_deferred = function.table(false);
    for (value, inst) in function.iter() {
        is_deferred[value] = match inst.opcode() {
            Opcode::LoadTile(array) => !is_held[value] && !globals.space(array).is_writable(),
            Opcode::Transpose => is_deferred[inst.operand(0)],
            _ => false,
        };
    }
    is_deferred
}
