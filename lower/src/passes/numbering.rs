//! Finds the value that a pure instruction already has, in the blocks that are open.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use twinlane_ir::internal::Type;

use crate::ssa::{Inst, Kernel, Value};

/// A chained hash table whose entries are a stack, so that leaving a block needs no hashing.
pub(super) struct Numbering {
    /// For each bucket, one more than the position of its latest entry.
    heads: Vec<u32>,
    entries: Vec<Entry>,
}

struct Entry {
    value: Value,
    bucket: u32,
    /// What the bucket's head was before.
    earlier: u32,
}

impl Numbering {
    pub fn with_capacity(values: usize) -> Self {
        Self { heads: vec![0; values + 1], entries: Vec::with_capacity(values) }
    }

    /// If there is none, the next instruction of `kernel` is taken to be this one.
    #[inline(always)]
    pub fn find_or_add(&mut self, kernel: &Kernel, inst: Inst, ty: Type) -> Option<Value> {
        let hash = match inst {
            // The commonest kinds, in fewer steps.
            Inst::Apply { op, operands: [a, b, c], .. } => {
                let word = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
                FxBuildHasher.hash_one((word(a.0, b.0), c.0, std::mem::discriminant(&op)))
            }
            Inst::Constant(bits) => FxBuildHasher.hash_one(bits),
            _ => FxBuildHasher.hash_one(inst),
        } as u32;
        let bucket = ((u64::from(hash) * self.heads.len() as u64) >> 32) as u32;
        let earlier = self.heads[bucket as usize];
        let mut next = earlier;
        while let Some(entry) = self.entries.get((next as usize).wrapping_sub(1)) {
            let item = &kernel[entry.value];
            if item.ty == ty && item.inst == inst {
                return Some(entry.value);
            }
            next = entry.earlier;
        }
        self.entries.push(Entry { value: Value(kernel.items.len() as u32), bucket, earlier });
        self.heads[bucket as usize] = self.entries.len() as u32;
        None
    }

    pub fn mark(&self) -> usize {
        self.entries.len()
    }

    /// Forgets all that was added since `mark`.
    pub fn forget(&mut self, mark: usize) {
        for entry in self.entries.drain(mark..).rev() {
            self.heads[entry.bucket as usize] = entry.earlier;
        }
    }
}
