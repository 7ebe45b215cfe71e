//! Reads of tables: at a constant index the entry is known, and at any other its range is.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::ArrayId;

use super::interval::Interval;
use super::values::Values;
use super::vectors;
use crate::module::{Globals, Inst, Value};

/// The range of the entries of each table of integers that has been read so far.
#[derive(Default)]
pub(super) struct Tables(FxHashMap<ArrayId, Interval>);

impl Tables {
    pub fn load(&mut self, values: &mut Values, globals: &Globals<'_>, table: ArrayId, load: &Inst) -> Value {
        let (ty, index) = (load.ty, load.operand(0));
        let lanes = globals.arrays[table].element.value_type().lanes();
        if let Some(index) = values.out.constant(index) {
            let first = (index as usize + load.access().map_or(0, |it| usize::from(it.offset))) * lanes;
            let entry = vectors::compose(values, ty, |values, lane| {
                values.constant(ty.lane(), globals.table_lane(table, first + lane).unwrap_or(0))
            });
            return vectors::or_zero(values, load.guard(), entry);
        }
        let interval = match ty.is_integer() && !ty.is_vector() {
            true => {
                let range = *self.0.entry(table).or_insert_with(|| {
                    let entries = (0..).map_while(|at| globals.table_lane(table, at));
                    let exact = entries.map(|bits| Interval::exactly(ty.to_i128(bits)));
                    exact.reduce(Interval::union).unwrap_or(Interval::exactly(0))
                });
                // Without its guard, an access can be reached only by an index that is in bounds.
                if load.guard().is_some() { range.union(Interval::exactly(0)) } else { range }
            }
            false => Interval::whole(ty),
        };
        values.any_pure(load, interval)
    }
}
