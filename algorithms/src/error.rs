//! Why steps could not be made.

/// Why steps could not be made. What is wrong with where a buffer lies shows when they run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The backend failed, as when it has no room for the scratch.
    #[error(transparent)]
    Runtime(#[from] twinlane_runtime::Error),

    /// A buffer ends within an element.
    #[error("`{buffer}` has {bytes} bytes, which is no whole number of elements of {element_bytes}")]
    #[non_exhaustive]
    PartialElement {
        /// The argument's name.
        buffer: &'static str,
        /// Its size.
        bytes: usize,
        /// The size of one element.
        element_bytes: usize,
    },

    /// A buffer does not have the length that the others call for.
    #[error("`{buffer}` must have a length of {expected}, but has {given}; `Buffer::slice` gives a part")]
    #[non_exhaustive]
    Length {
        /// The argument's name.
        buffer: &'static str,
        /// How many elements it must have.
        expected: usize,
        /// How many it has.
        given: usize,
    },

    /// A buffer has more elements than the kernels can index.
    #[error("`{buffer}` has {given} elements, and the limit is {limit}; work on it in parts")]
    #[non_exhaustive]
    TooLong {
        /// The argument's name.
        buffer: &'static str,
        /// How many elements it has.
        given: usize,
        /// The most that it may have.
        limit: usize,
    },

    /// The values to be moved are not made of whole words.
    #[error("a value has {bytes} bytes, which must be a multiple of 4 and not 0; pad it, or move indices")]
    #[non_exhaustive]
    ValueSize {
        /// The size of the type.
        bytes: usize,
    },
}

impl From<twinlane_ir::Error> for Error {
    fn from(error: twinlane_ir::Error) -> Self {
        Self::Runtime(error.into())
    }
}
