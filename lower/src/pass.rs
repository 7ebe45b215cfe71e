//! The table of optimisations that can be switched off one by one.

/// How hard the optimiser works. Results are the same at every level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// No optimisation: no pass runs.
    O0,
    /// All that keeps one invocation for each thread.
    O1,
    /// All optimisations.
    #[default]
    O2,
}

macro_rules! passes {
    ($($(#[doc = $doc:literal])* $pass:ident $name:literal $level:ident;)*) => {
        /// An optimisation. No result depends on whether it runs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Pass {
            $($(#[doc = $doc])* $pass,)*
        }

        impl Pass {
            /// Every pass, in the order in which they run.
            pub const ALL: &[Self] = &[$(Self::$pass),*];

            /// What docs and messages call it.
            #[inline]
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// What it does, in a sentence.
            pub fn description(self) -> &'static str {
                [$(concat!($($doc),*)),*][self as usize].trim_ascii()
            }
        }

        impl PassSet {
            /// Those that run at each level.
            pub(crate) const AT_LEVEL: [Self; 3] = [Self::at(OptLevel::O0), Self::at(OptLevel::O1), Self::at(OptLevel::O2)];

            const fn at(level: OptLevel) -> Self {
                Self($(((level as u8 >= OptLevel::$level as u8) as u32) << Pass::$pass as u32)|*)
            }
        }
    };
}

passes! {
    /// Runs both sides of a `grid_barrier()` in one launch, where their order can't matter.
    JoinLaunches "join_launches" O1;
    /// Tells the host which outputs are overwritten whole.
    SkipZeroing "skip_zeroing" O1;
    /// Leaves shared arrays as they are found where every read follows a write.
    SkipSharedZeroing "skip_shared_zeroing" O1;
    /// Sets a fallback ahead of a search, in place of a flag that says whether it found anything.
    DropFlags "drop_flags" O1;
    /// Constant folding, value numbering and range analysis.
    Simplify "simplify" O1;
    /// Within `simplify`: a load takes the value that was just stored or loaded there.
    ForwardStores "forward_stores" O1;
    /// Within `simplify`: a constant that is added to an index goes into the address.
    FoldOffsets "fold_offsets" O1;
    /// Drops what no effect needs.
    DeadCode "dead_code" O1;
    /// One test in place of the checks of a run of accesses, a loop, a nest or a kernel.
    ShareChecks "share_checks" O1;
    /// Unrolls the loops that ask for it.
    Unroll "unroll" O1;
    /// Within `unroll`: loops of known length are unrolled unasked, whole or in part.
    AutoUnroll "auto_unroll" O1;
    /// Within `unroll`: the elements of private arrays become values, with the loops unrolled that index them.
    Registers "registers" O1;
    /// One wide access in place of those of a `load4` or the like.
    MergeRuns "merge_runs" O1;
    /// Within `merge_runs`: the same for any accesses to neighbouring elements.
    FindRuns "find_runs" O1;
    /// Moves invariant work out of loops.
    Hoist "hoist" O1;
    /// One test ahead of a loop in place of its checks, and unrolling.
    SplitLoops "split_loops" O1;
    /// Four invocations for each thread, with vector accesses.
    Coarsen "coarsen" O2;
    /// Multiplies in place of dividing by a constant.
    ConstantDivisors "constant_divisors" O1;
    /// Multiplies in place of dividing by a value that the host knows.
    HostDivisors "host_divisors" O1;
    /// Accesses share an address, at offsets from it or from one round to the next.
    ShareAddresses "share_addresses" O1;
    /// Has the host work out what depends on parameters and lengths alone.
    HostValues "host_values" O1;
}

/// A set of passes, with a bit for each position in [`Pass::ALL`]. The default is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PassSet(pub u32);

impl PassSet {
    /// Every pass.
    pub const ALL: Self = Self((1 << Pass::ALL.len()) - 1);
    /// The passes that only take work away. The rest reshape the code, for an assembler that does little.
    pub const TIDYING: Self = Self::ALL
        .without(Pass::FoldOffsets)
        .without(Pass::ShareChecks)
        .without(Pass::HostValues)
        .without(Pass::AutoUnroll)
        .without(Pass::Registers)
        .without(Pass::FindRuns)
        .without(Pass::Hoist)
        .without(Pass::SplitLoops)
        .without(Pass::Coarsen)
        .without(Pass::ConstantDivisors)
        .without(Pass::HostDivisors)
        .without(Pass::ShareAddresses);

    /// Those that come after `pass`; with none, all.
    pub fn after(pass: Option<Pass>) -> Self {
        Self(Self::ALL.0 & u32::MAX << pass.map_or(0, |pass| pass as u32 + 1))
    }

    /// The set, and `pass`.
    pub const fn with(self, pass: Pass) -> Self {
        Self(self.0 | 1 << pass as u32)
    }

    /// The set, less `pass`.
    pub const fn without(self, pass: Pass) -> Self {
        Self(self.0 & !(1 << pass as u32))
    }

    /// Those that `other` has too.
    pub const fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Whether `pass` is in the set.
    pub fn contains(self, pass: Pass) -> bool {
        self.0 & 1 << pass as u32 != 0
    }
}

impl FromIterator<Pass> for PassSet {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self(passes.into_iter().fold(0, |bits, pass| bits | 1 << pass as u32))
    }
}
