//! A type for each kind of index, so that a table takes only its own.

use std::ops::Range;

pub use index_vec::{self, Idx, IndexSlice, IndexVec};

/// A list that is short in most kernels, and then needs no allocation.
pub type Few<T, const N: usize = 8> = smallvec::SmallVec<[T; N]>;

/// Defines types of index. The language's limits keep each far under 2^32.
#[doc(hidden)]
#[macro_export]
macro_rules! index_types {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident;)*) => {$(
        $crate::internal::index_vec::define_index_type! {
            $(#[$attribute])* $visibility struct $name = u32;
            DISABLE_MAX_INDEX_CHECK = true;
            DEFAULT = $name::from_raw_unchecked(0);
            DISPLAY_FORMAT = "{}";
        }
    )*};
}

crate::index_types! {
    /// A step of a verified program, and so also the value that it gives.
    pub struct StepId;
    /// An array. The buffers come first, in declaration order.
    pub struct ArrayId;
    /// A `var`.
    pub struct VariableId;
    /// A function that stays one, for one set of types and arrays.
    pub struct RoutineId;
    /// A region.
    pub struct RegionId;
}

/// The indices in a range.
#[inline]
pub fn each<I: Idx>(range: Range<I>) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone {
    (range.start.index()..range.end.index()).map(I::from_usize)
}

/// A side table that has `entry` for each of `count` indices.
#[inline]
pub fn table<I: Idx, T: Clone>(entry: T, count: usize) -> IndexVec<I, T> {
    // `vec!` would ask for zeroed memory, which glibc gives more slowly in small amounts.
    std::iter::repeat_n(entry, count).collect()
}
