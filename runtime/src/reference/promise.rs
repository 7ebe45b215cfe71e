//! Holds a kernel to what unchecked code promises.

use twinlane_ir::internal::{ArrayId, Constant, IndexVec, Op, Space, Type, Verified};

use super::event::Event;
use super::memory::NAME;
use super::trail::Actor;
use crate::finding::{element, extent};
use crate::host::host_zeros;
use crate::{AccessKind, Result};

/// What was promised, and what was done instead.
pub struct Breach {
    pub promise: &'static str,
    pub deed: String,
}

pub struct Promises {
    /// For each shared array, slot and element, the workgroup that last wrote it. Other arrays have none.
    writers: IndexVec<ArrayId, Vec<u64>>,
}

impl Promises {
    pub fn new(program: &Verified, slots: usize) -> Result<Self> {
        let writers = program.arrays.iter().map(|array| {
            let length = array.count.filter(|_| array.space == Space::Shared).unwrap_or(0);
            host_zeros(NAME, length as usize * slots)
        });
        Ok(Self { writers: writers.collect::<Result<_, _>>()? })
    }

    pub fn access(
        &mut self,
        program: &Verified,
        event: &Event,
        actor: Actor<'_>,
        length: u32,
    ) -> Result<(), Breach> {
        let (array, index) = (event.place.array, event.place.index);
        let trail = || actor.trail_to(event.place);
        let deed = || {
            format!(
                "{} {}",
                event.kind.verb(),
                element(program.arrays[array].name.as_str(), &trail().indices)
            )
        };
        if index >= length.into() {
            let (length, dimension) = trail().bound(program, array, length);
            let deed = format!("{}, of {},", deed(), extent(length, dimension));
            return Err(Breach { promise: "no access out of bounds", deed });
        }
        match self.writers[array].get_mut(event.clock.slot * length as usize + index as usize) {
            Some(writer) if event.kind == AccessKind::Store => *writer = event.clock.workgroup,
            Some(writer) if *writer != event.clock.workgroup => {
                return Err(Breach { promise: "no read of unwritten shared memory", deed: deed() });
            }
            _ => {}
        }
        Ok(())
    }

    pub fn operation(op: Op, ty: Type, [left, right, _]: [u64; 3]) -> Result<(), Breach> {
        let divides = matches!(op, Op::Div | Op::Rem) && ty.is_integer();
        if divides && (right == 0 || ty.is_signed() && (left, right) == (ty.sign_bit(), ty.mask())) {
            let [left, right] = [left, right].map(|bits| Constant { ty, bits });
            let deed = format!("works out {left} {} {right}", op.info().name);
            return Err(Breach { promise: "no division by zero, or of `MIN` by -1", deed });
        }
        Ok(())
    }
}
