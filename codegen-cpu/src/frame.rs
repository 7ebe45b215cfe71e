//! Lays out the memory that a thread needs for a workgroup. None of it is on the stack.
//!
//! What each invocation has a copy of is in *records*. A record serves as many invocations as the widest gang
//! has, and holds their copies of an element side by side, so a gang moves them as vectors.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Array, ArrayId, IndexVec, RoutineId, Space, Type, table};
use twinlane_lower::CompileError;
use twinlane_lower::module::{Function, Globals, JoinId, Module, Opcode, Value};

use crate::schedule::{Home, Schedule, WIDEST};

/// What the address of a frame must be a multiple of.
pub const FRAME_ALIGNMENT: usize = 64;
/// The frame starts with rows through which values go between vectors and single lanes.
pub(crate) const ROW_BYTES: u32 = WIDEST * 8;
pub(crate) const ROWS: u32 = 10;
/// A gang may reach so far past an array, in lanes that are not running. Those rows are the slack at the start.
const SLACK_BYTES: u64 = WIDEST as u64 * 16;
/// Offsets are then constants of an address.
const MOST_BYTES: u64 = 1 << 30;

/// Where a private array is, or a single value.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    /// From the start of the frame, for the first record.
    offset: u64,
    /// Whether it outlasts a stage. Otherwise all gangs take turns with one record.
    pub is_lasting: bool,
}

/// What a function keeps from one stage to another.
#[derive(Default)]
pub(crate) struct Kept {
    pub values: FxHashMap<Value, Place>,
    pub joins: FxHashMap<JoinId, Place>,
    pub tallies: FxHashMap<ArrayId, Place>,
}

#[derive(Clone, Default)]
pub(crate) struct Signature {
    /// The routine's position among the module's functions.
    pub function: usize,
    pub parameters: Vec<Place>,
    pub results: Vec<Place>,
}

pub(crate) struct Frame {
    /// The invocations that a record serves.
    pub columns: u32,
    /// For a table, its offset is among the tables.
    pub arrays: IndexVec<ArrayId, Place>,
    pub tables: Vec<u8>,
    pub kept: Vec<Kept>,
    pub routines: IndexVec<RoutineId, Signature>,
    /// For each function, a word for each invocation that is set once it has returned.
    pub absences: Vec<Option<Place>>,
    /// Where the records start, and the size of one.
    pub records: u64,
    pub record_bytes: u64,
    pub bytes: u64,
}

/// The bytes of a single value. A `bool` is a word of ones or of zeros.
pub(crate) fn kept_bytes(ty: Type) -> u64 {
    u64::from(ty.width().max(32) / 8)
}

fn bytes_of(array: &Array) -> u64 {
    u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64
}

impl Frame {
    pub fn new(
        Module { functions, globals }: &Module<'_>,
        schedules: &[Schedule],
    ) -> Result<Self, CompileError> {
        let invocations = globals.workgroup_size().iter().product::<u32>();
        let mut frame = Self {
            columns: schedules.iter().flat_map(|it| &it.widths).copied().max().unwrap_or(1),
            arrays: table(Place::default(), globals.arrays.len()),
            tables: Vec::new(),
            kept: Vec::new(),
            routines: table(Signature::default(), globals.routines.len()),
            absences: Vec::new(),
            records: (ROWS * ROW_BYTES).into(),
            record_bytes: 0,
            bytes: 0,
        };
        let mut is_lasting = table(None, globals.arrays.len());
        for (function, schedule) in functions.iter().zip(schedules) {
            note_arrays(function, globals, schedule, &mut is_lasting);
            let mut kept = frame.keep(function, schedule);
            kept.tallies
                .extend(schedule.tallies.keys().map(|&id| (id, frame.common(bytes_of(&globals.arrays[id])))));
            let has_absences = schedule.stages.list.iter().any(|stage| stage.may_lack_some);
            let absences = has_absences.then(|| frame.common(4 * u64::from(invocations)));
            frame.kept.push(kept);
            frame.absences.push(absences);
            if let Some(id) = function.routine {
                let (routine, is_lasting) = (&globals.routines[id], !schedule.stages.is_nested);
                let [parameters, results] = [&routine.parameters, &routine.results]
                    .map(|types| types.iter().map(|&ty| frame.private(kept_bytes(ty), is_lasting)).collect());
                frame.routines[id] = Signature { function: frame.kept.len() - 1, parameters, results };
            }
        }
        for (id, array) in globals.arrays.iter_enumerated() {
            let bytes = bytes_of(array);
            let Some(is_lasting) = is_lasting[id] else { continue };
            frame.arrays[id] = match array.space {
                Space::Shared => frame.common(bytes),
                Space::Private => frame.private(bytes, is_lasting),
                Space::Table => frame.table(&globals.table_bytes(id)),
                Space::ReadBuffer | Space::WriteBuffer => continue,
            };
        }
        let records = u64::from(invocations.div_ceil(frame.columns));
        frame.bytes = frame.records + records * frame.record_bytes + SLACK_BYTES;
        CompileError::check_limit("bytes of shared and private memory", frame.bytes, MOST_BYTES)?;
        Ok(frame)
    }

    /// From the start of the frame, or for a place that lasts, from its record.
    pub fn offset(&self, place: Place) -> i32 {
        (place.offset + if place.is_lasting { self.records } else { 0 }) as i32
    }

    /// Room that all invocations share.
    fn common(&mut self, bytes: u64) -> Place {
        let offset = self.records;
        self.records += bytes.next_multiple_of(FRAME_ALIGNMENT as u64);
        Place { offset, is_lasting: false }
    }

    fn private(&mut self, bytes: u64, is_lasting: bool) -> Place {
        let (offset, bytes) = (self.record_bytes, bytes * u64::from(self.columns));
        if !is_lasting {
            return self.common(bytes);
        }
        self.record_bytes += bytes.next_multiple_of(16);
        Place { offset, is_lasting }
    }

    fn table(&mut self, bytes: &[u8]) -> Place {
        let offset = self.tables.len().next_multiple_of(16);
        self.tables.resize(offset, 0);
        self.tables.extend_from_slice(bytes);
        Place { offset: offset as u64, is_lasting: false }
    }

    /// A place is taken again in the stages after its value's last use.
    fn keep(&mut self, function: &Function, Schedule { stages, facts, homes, .. }: &Schedule) -> Kept {
        let mut kept = Kept::default();
        // For words and for double words: the offsets so far, each with the instruction at which it ends.
        let mut taken: [BinaryHeap<Reverse<(Value, u64)>>; 2] = Default::default();
        for (value, inst) in function.iter() {
            let Some(stage) = stages.of[value].map(|it| &stages.list[it as usize]) else { continue };
            let mut place = |end: Value| {
                let taken = &mut taken[usize::from(kept_bytes(inst.ty) == 8)];
                let place = match taken.peek().filter(|it| it.0.0 < stage.range.start) {
                    Some(_) => Place { offset: taken.pop().unwrap_or_default().0.1, is_lasting: true },
                    None => self.private(kept_bytes(inst.ty), true),
                };
                taken.push(Reverse((end, place.offset)));
                place
            };
            match inst.opcode() {
                Opcode::Feed(join) if homes.join_crosses[join] && !facts.is_once[value] => {
                    kept.joins.entry(join).or_insert_with(|| place(homes.join_ends[join]));
                }
                _ if homes.of[value] == Home::Kept => _ = kept.values.insert(value, place(homes.ends[value])),
                _ => {}
            }
        }
        kept
    }
}

/// Notes which arrays are used, and which of them must outlast a stage: all but those that one stage clears and
/// no other touches.
fn note_arrays(
    function: &Function,
    globals: &Globals<'_>,
    Schedule { stages, .. }: &Schedule,
    is_lasting: &mut IndexVec<ArrayId, Option<bool>>,
) {
    function.zeroed.iter().for_each(|&array| is_lasting[array] = Some(true));
    let mut cleared_in = FxHashMap::default();
    for (value, inst) in function.iter() {
        if let Opcode::Clear(array) = inst.opcode() {
            cleared_in.insert(array, stages.of[value]);
        }
        for (array, _) in globals.touched(inst) {
            let is_own = stages.is_nested || cleared_in.get(&array) == Some(&stages.of[value]);
            *is_lasting[array].get_or_insert(false) |= !is_own;
        }
    }
}
