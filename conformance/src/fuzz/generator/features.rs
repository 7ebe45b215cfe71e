//! What a program may have, and how often it does.

use twinlane::ir::internal::Type;

/// What a program may have. Each leaves out many, so that the rest meet more often.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Feature {
    Asserts,
    /// Writable buffers, and in a light kernel all buffers, are touched at `gid.x` alone.
    AtGid,
    Atomics,
    AwkwardNames,
    Bindings,
    Branches,
    /// Half of all leaves are literals, for our folder and those of WGSL compilers.
    Constants,
    Divisions,
    ForLoops,
    GridPoints,
    /// The kernel is one of those in `streams`.
    Light,
    LoopExits,
    Packed,
    Prints,
    PrivateArrays,
    Ranges,
    Regions,
    Returns,
    ShadowedBuiltins,
    Shadowing,
    Shared,
    Subgroups,
    UniformLoads,
    WhileLoops,
}

/// In how many programs of ten each feature is on.
pub(super) const FEATURES: [(Feature, u32); 24] = [
    (Feature::Asserts, 2),
    (Feature::AtGid, 3),
    (Feature::Atomics, 5),
    (Feature::AwkwardNames, 3),
    (Feature::Bindings, 1),
    (Feature::Branches, 8),
    (Feature::Constants, 2),
    (Feature::Divisions, 4),
    (Feature::ForLoops, 6),
    (Feature::GridPoints, 3),
    (Feature::Light, 1),
    (Feature::LoopExits, 7),
    (Feature::Packed, 4),
    (Feature::Prints, 2),
    (Feature::PrivateArrays, 4),
    (Feature::Ranges, 6),
    (Feature::Regions, 3),
    (Feature::Returns, 5),
    (Feature::ShadowedBuiltins, 2),
    (Feature::Shadowing, 3),
    (Feature::Shared, 4),
    (Feature::Subgroups, 3),
    (Feature::UniformLoads, 6),
    (Feature::WhileLoops, 5),
];

/// In how many programs of ten each type is on.
pub(super) const TYPES: [(Type, u32); 8] = [
    (Type::U32, 10),
    (Type::BOOL, 4),
    (Type::I32, 6),
    (Type::U64, 3),
    (Type::I64, 3),
    (Type::F32, 4),
    (Type::F16, 2),
    (Type::F64, 2),
];

/// What would make a light kernel too heavy, or let its invocations meet.
pub(super) const HEAVY: [Feature; 9] = [
    Feature::Asserts,
    Feature::Atomics,
    Feature::ForLoops,
    Feature::GridPoints,
    Feature::Prints,
    Feature::PrivateArrays,
    Feature::Shared,
    Feature::Subgroups,
    Feature::WhileLoops,
];
