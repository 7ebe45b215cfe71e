//! The kernel's body: its phases, and the grid-wide points between them.

use twinlane::ir::internal::{Space, Type};

use super::array::Role;
use super::launch::FOLDED_STRIDE;
use super::local::{Kind, Traits};
use super::state::{Generator, Ids};
use crate::fuzz::Feature;

impl Generator {
    pub(super) fn phases(&mut self) {
        let is_split = self.has(Feature::GridPoints) && self.launch.folded_axis.is_none();
        let count = if is_split { self.dice.pick(&[2, 2, 3]) } else { 1 };
        let share = self.budget.div_ceil(count);
        self.identify();
        self.file_items();
        if self.has(Feature::Asserts) && self.launch.invocations() > 0 && self.dice.one_in(12) {
            self.failing_assertion();
        }
        for phase in 1..=count {
            (self.is_last_phase, self.budget) = (phase == count, share);
            self.flow.control.replayable = !self.is_last_phase;
            if self.has(Feature::Light) {
                self.light_phase()
            } else {
                self.phase()
            }
            if !self.is_last_phase {
                self.grid_point();
            }
        }
    }

    /// Constants, and the functions that need no array in any role.
    fn file_items(&mut self) {
        let items = [
            (Feature::Constants, Self::constant as fn(&mut Self)),
            (Feature::Generics, Self::generic),
            (Feature::Functions, Self::formula),
        ];
        for (feature, write) in items {
            (0..if self.has(feature) { self.dice.below(3) } else { 0 }).for_each(|_| write(self));
        }
    }

    fn identify(&mut self) {
        let [gid, lid, wid, count, size] =
            ["gid", "lid", "wid", "num_workgroups", "workgroup_size"].map(|name| self.builtin(name));
        let linear = |id: &str, size: &str| format!("{id}.x + {size}.x * ({id}.y + {size}.y * {id}.z)");
        let mut group = format!("{wid}.x");
        if self.launch.is_flat() {
            (self.ids.global, self.ids.local) = (format!("{gid}.x"), format!("{lid}.x"));
            self.ids.group_size = format!("{size}.x");
        } else {
            group = self.pin(Type::U32, Traits::ALL, &linear(&wid, &count));
            if self.launch.folded_axis.is_some() {
                self.line(format!("if {group} % {FOLDED_STRIDE} != 0 {{ return; }}"));
                group = format!("({group} / {FOLDED_STRIDE})");
            }
            self.ids.group_size = format!("({size}.x * {size}.y * {size}.z)");
            self.ids.local = self.pin(Type::U32, Traits::REPLAYABLE, &linear(&lid, &size));
            let global = format!("{group} * {} + {}", self.ids.group_size, self.ids.local);
            self.ids.global = self.pin(Type::U32, Traits::REPLAYABLE, &global);
        }
        let salt = self.dice.between(1, 1 << 20);
        let mixed = |id: &str| format!("rotl(({id} + {salt}) * 2654435761, 15) * 2246822519");
        self.ids.group_noise = self.pin(Type::U32, Traits::ALL, &mixed(&group));
        self.ids.noise = self.pin(Type::U32, Traits::REPLAYABLE, &mixed(&self.ids.global));
    }

    pub(super) fn start_trace(&mut self) {
        self.ids.trace = self.fresh_name("mix");
        self.ids.trace_buffer = self.trace_buffer();
        self.line(format!("var {} = 1;", self.ids.trace));
    }

    fn phase(&mut self) {
        let buffers = self.arrays.len();
        self.start_trace();
        let mut tiles = Vec::new();
        for _ in 0..if self.has(Feature::Shared) { self.dice.between(1, 2) } else { 0 } {
            self.shared_array();
            let at = self.arrays.len() - 1;
            if !self.arrays[at].is_tally && !self.has(Feature::InBounds) && self.dice.one_in(3) {
                self.fill_tile(&self.arrays[at].clone());
                tiles.push(at);
            }
        }
        let mut first_reads = Vec::new();
        for at in 0..self.arrays.len() {
            let array = &self.arrays[at];
            // A buffer that the last phase wrote is mostly read in this one.
            let is_frozen = array.space == Space::ReadBuffer
                || tiles.contains(&at)
                || self.dice.below(8) < if array.is_writable() { 5 } else { 1 };
            let is_unwritten_shared = array.space == Space::Shared && self.dice.one_in(3);
            first_reads.extend((array.is_writable() || is_unwritten_shared).then_some(at));
            self.arrays[at].role = if is_frozen { Role::Frozen } else { self.writing_role(array) };
        }
        // Only now, since an index may come from any other array.
        for at in first_reads {
            self.read(&self.arrays[at].clone());
        }
        if self.has(Feature::Tables) {
            self.table();
        }
        self.binding();
        self.binding();
        // Early, so that later expressions can call it.
        if self.has(Feature::Functions) && self.dice.one_in(2) {
            self.procedure();
        }
        self.statements(self.budget);
        for at in 0..buffers {
            if !self.dice.one_in(4) {
                self.write(&self.arrays[at].clone());
            }
        }
        if self.has(Feature::Shared) && self.is_converged() {
            self.exchange();
        }
        self.observe_since(0, buffers);
        self.write_trace();
        self.arrays.truncate(buffers);
        for local in &mut self.locals {
            if !local.traits.replayable {
                local.kind = Kind::Stale;
            }
        }
    }

    pub(super) fn write_trace(&mut self) {
        let Ids { global, trace, trace_buffer, .. } = &self.ids;
        let store = format!("{trace_buffer}[{global}] = {trace};");
        let bound = match self.dice.below(8) {
            0 | 1 => trace_buffer,
            2 => &self.dice.pick(&self.arrays).name,
            _ => return self.line(store),
        };
        // A bound that may be short would hide too much, so the rest go the other way.
        let otherwise = if bound == trace_buffer || self.dice.one_in(4) {
            String::new()
        } else {
            format!(" else {{ {store} }}")
        };
        self.line(format!("if {global} < len({bound}) {{ {store} }}{otherwise}"));
    }

    fn grid_point(&mut self) {
        let group = if self.dice.one_in(4) { ", group(0)" } else { "" };
        let operation = self.dice.pick(&["sum", "min", "max"]);
        let words = &self.ids.trace_buffer;
        let statement = match self.dice.below(10) {
            0 => Some(format!(
                "all_reduce({words}, {}{group});",
                self.dice.pick(&[operation, "and", "or", "xor"])
            )),
            1 => Some(format!("broadcast({words}, 0{group});")),
            2 => self.twin().map(|(input, output)| format!("all_gather({input}, {output}{group});")),
            3 => self
                .twin()
                .map(|(input, output)| format!("reduce_scatter({input}, {output}, {operation}{group});")),
            _ => None,
        };
        let statement = statement.unwrap_or_else(|| "grid_barrier();".to_owned());
        if self.has(Feature::Regions) {
            self.region(|this| this.line(statement))
        } else {
            self.line(statement)
        }
    }
}
