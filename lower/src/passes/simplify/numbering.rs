//! Finds the value that a pure instruction already has, in the blocks that are open.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use twinlane_ir::internal::table;

use crate::module::{Function, Inst, Value};

/// A chained hash table whose entries are a stack, so that leaving a block needs no hashing.
///
/// Most values are the latest operand of one instruction at most. So each value has a bucket of its own, for
/// the first such instruction: that needs no hash, and is near in memory to the last one.
pub(super) struct Numbering {
    /// For each bucket, one more than the position of its latest entry. The hashed buckets come first.
    heads: Vec<u32>,
    hashed: usize,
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
        let hashed = values / 2 + 8;
        Self { heads: table::<Value, _>(0, hashed + values).raw, hashed, entries: Vec::with_capacity(values) }
    }

    /// The instruction that `is_same`, which has this key and this latest operand. If there is none, the
    /// next instruction of `function` is taken to be it.
    #[inline(always)]
    pub fn find_or_add(
        &mut self,
        function: &Function,
        (key, latest): (impl Hash, Option<Value>),
        is_same: impl Fn(&Inst) -> bool,
    ) -> Option<Value> {
        let own = latest.map(|latest| self.hashed + latest.index()).filter(|&own| own < self.heads.len());
        let bucket = match own.map(|own| (own, self.entry(self.heads[own]))) {
            Some((own, None)) => own,
            Some((_, Some(first))) if is_same(&function[first.value]) => return Some(first.value),
            _ => {
                let bucket =
                    ((u64::from(FxBuildHasher.hash_one(key) as u32) * self.hashed as u64) >> 32) as usize;
                let mut next = self.heads[bucket];
                while let Some(entry) = self.entry(next) {
                    if is_same(&function[entry.value]) {
                        return Some(entry.value);
                    }
                    next = entry.earlier;
                }
                bucket
            }
        };
        let earlier = std::mem::replace(&mut self.heads[bucket], self.entries.len() as u32 + 1);
        self.entries.push(Entry { value: function.end(), bucket: bucket as u32, earlier });
        None
    }

    #[inline(always)]
    fn entry(&self, head: u32) -> Option<&Entry> {
        self.entries.get((head as usize).wrapping_sub(1))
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
