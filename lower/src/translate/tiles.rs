//! The steps of tiles, which stay whole. The pass `tiles` writes out their guards and barriers.

use twinlane_ir::internal::{Step, StepId, Type};

use super::steps::Translator;
use crate::build::Term;
use crate::module::Opcode;

impl<'a> Translator<'a> {
    #[inline(never)]
    pub fn tile_step(&self, step: &Step) -> Option<Term<'a>> {
        let builder = self.builder;
        let define = |opcode, ty, operands: &[StepId]| {
            builder.define(opcode, ty, &Vec::from_iter(operands.iter().map(|&id| self.term(id).value)))
        };
        Some(match *step {
            Step::Repeat { ty, value } => define(Opcode::Repeat, ty, &[value]),
            Step::Transpose { ty, tile } => define(Opcode::Transpose, ty, &[tile]),
            Step::ReduceRows { op, ty, tile } => define(Opcode::ReduceRows(op), ty, &[tile]),
            Step::Index(ty) => define(Opcode::Index, ty, &[]),
            Step::Mma { ty, operands } => define(Opcode::Mma, ty, &operands),
            Step::Window(operands) => {
                let [start, stride, rows, columns] = operands.map(|id| self.term(id));
                // An arm that is not chosen is still worked out, so it is given an empty matrix.
                let rows = self.predicates.last().map_or(rows, |runs| runs.select(rows, 0));
                builder.define(Opcode::Window, Type::U32, &[start, stride, rows, columns].map(|it| it.value))
            }
            Step::LoadTile { array, ty, window } if ty.lane() == Type::BOOL => {
                define(Opcode::LoadTile(array), Type::U32.with_lanes_of(ty), &[window]).ne(0)
            }
            Step::LoadTile { array, ty, window } => define(Opcode::LoadTile(array), ty, &[window]),
            Step::StoreTile { array, window, tile } => {
                let tile = self.term(tile);
                let stored = if tile.ty.lane() == Type::BOOL { tile.convert(Type::U32) } else { tile };
                builder.define(Opcode::StoreTile(array), stored.ty, &[self.term(window).value, stored.value]);
                return None;
            }
            _ => unreachable!("`step` takes the rest"),
        })
    }
}
