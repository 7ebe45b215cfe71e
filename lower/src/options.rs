//! What a caller may choose about compiling.

use twinlane_ir::Floats;

use crate::pass::{OptLevel, Pass, PassSet};

/// Options for compiling. Start from `Options::default()`, and set the fields that matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    /// How hard the optimiser works.
    pub opt_level: OptLevel,
    /// Leaves out checks. The caller promises no access out of bounds, no read of unwritten shared
    /// memory, and no division by zero or of `MIN` by -1.
    pub unchecked: bool,
    /// With [`Floats::Native`], every kernel is compiled as if it said `floats(native)`.
    pub floats: Floats,
    /// Allows what native floats do, and also approximate instructions, flushing and reordering.
    pub fast_math: bool,
    /// Makes code that serves any grid, by folding it into one that fits. Without this the code is
    /// shorter, but serves only grids within the target's limit on each axis.
    pub any_grid: bool,
    /// Says where each part of the text was written: by `.loc` lines in PTX, which NVIDIA's profiler
    /// and debugger read, and by comments in WGSL. The code is otherwise the same.
    pub line_info: bool,
    /// The caller promises that the device's subgroups have this size, and are made of consecutive
    /// invocations. In WGSL, a kernel that says `subgroup(N)` then uses them where it can, and does not
    /// emulate its own. Other kernels, and PTX, are the same with or without it.
    pub device_subgroup_size: Option<u32>,
    /// The caller promises that the device has these. In WGSL, `mma` then uses them where
    /// it can. The `wgpu` backend sets this by itself.
    pub cooperative_matrices: Option<CooperativeMatrices>,
    /// The passes that are left out, whatever the level. It is not part of the API.
    #[doc(hidden)]
    pub disabled_passes: PassSet,
}

/// A device's square matrices that add products of `f16` to `f32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CooperativeMatrices {
    pub(crate) side: u32,
    pub(crate) subgroup_size: u32,
    pub(crate) shared_bytes: u32,
}

impl CooperativeMatrices {
    /// Those of a device whose subgroups are all full and of one size, and which gives a workgroup so much
    /// shared memory. `None` unless the side is 8 or 16, and the size a power of two from 4 to 64.
    pub fn new(side: u32, subgroup_size: u32, shared_bytes: u32) -> Option<Self> {
        let is_usable = matches!(side, 8 | 16) && matches!(subgroup_size, 4 | 8 | 16 | 32 | 64);
        is_usable.then_some(Self { side, subgroup_size, shared_bytes })
    }
}

/// How a kernel's floats are worked out, by its header and the options together.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum FloatMode {
    Exact,
    Native,
    Fast,
}

impl Options {
    /// The mode of a kernel whose header says `header`. It is not part of the API.
    #[doc(hidden)]
    pub fn float_mode(&self, header: Floats) -> FloatMode {
        match (self.floats, header) {
            _ if self.fast_math => FloatMode::Fast,
            (Floats::Exact, Floats::Exact) => FloatMode::Exact,
            _ => FloatMode::Native,
        }
    }

    /// Whether these options run `pass`. It is not part of the API.
    #[doc(hidden)]
    pub fn runs(&self, pass: Pass) -> bool {
        self.passes().contains(pass)
    }

    pub(crate) fn passes(&self) -> PassSet {
        PassSet::AT_LEVEL[self.opt_level as usize].within(PassSet(!self.disabled_passes.0))
    }
}
