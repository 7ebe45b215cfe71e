//! The kinds of WGSL that we emit.

use twinlane_ir::internal::Type;

/// Which compiler the WGSL is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// What a browser accepts. 64-bit integers are pairs of words, and there is no `f64`.
    #[default]
    Standard,
    /// What wgpu accepts, with native 64-bit integers and `f64`.
    Naga,
    /// What wgpu accepts, for an adapter with no 64-bit integers: they are pairs of words.
    NagaWithoutInt64,
}

impl Dialect {
    /// Whether `u64` and `i64` are native. `f64` needs that too, for its bits.
    pub(crate) fn has_64_bits(self) -> bool {
        self == Self::Naga
    }

    /// Whether values of this type are pairs of words, low word first.
    #[inline]
    pub(crate) fn is_pair(self, ty: Type) -> bool {
        ty.width() == 64 && !self.has_64_bits()
    }

    /// Its name in a manifest.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Naga => "naga",
            Self::NagaWithoutInt64 => "naga-without-int64",
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Standard => "standard WGSL",
            Self::Naga => "the naga dialect of WGSL",
            Self::NagaWithoutInt64 => "WGSL without 64-bit integers",
        }
    }
}
