//! What a program may have, and how often it does.

/// Makes the enum, and its table of odds.
macro_rules! features {
    ($($feature:ident $tenths:literal $help:literal;)*) => {
        /// What a program may have. Each leaves out many, so that the rest meet more often.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
        pub enum Feature {
            $(#[doc = $help] #[value(help = $help)] $feature,)*
        }

        impl Feature {
            /// In how many programs of ten each is on. Those with none make kinds of program, which are drawn apart.
            pub(super) const ODDS: &[(Self, u32)] = &[$((Self::$feature, $tenths)),*];
        }
    };
}

features! {
    Asserts 2 "`assert`";
    AssertValues 6 "Values in an `assert`";
    AtGid 3 "Buffers that are touched at `gid.x` alone";
    Atomics 5 "All atomics";
    AwkwardNames 3 "Names that mean something to a target or to the parser";
    Bindings 1 "Bindings of the kernel's choice";
    Branches 8 "Chains of `if` and `else`";
    Constants 2 "`const` values and `type` names";
    Dimensions 4 "Arrays of several dimensions";
    DivergentSubgroups 6 "Subgroup operations under control that is uniform in the subgroup only";
    Divisions 4 "Dividends beside a multiple of the divisor";
    Dots 8 "`dot`, `dot4_i8` and `dot4_u8`";
    FixedSubgroups 3 "`subgroup(N)`";
    FloatEdges 7 "Subnormals, infinities, NaN, ties and thresholds among the floats";
    FloatExtrema 7 "`atomic_min` and `atomic_max` on `f32`";
    FloatShapes 7 "Float expressions, loops and branches that a compiler is tempted to rearrange";
    ForLoops 6 "`for`";
    Functions 4 "All functions";
    Gangs 0 "Indices, tests and loops that follow the position, under masks and across barriers";
    Generics 5 "Generic functions";
    GridPoints 3 "`grid_barrier` and collectives";
    IfExpressions 3 "`if` as an expression";
    InBounds 0 "Indices, divisors and shared arrays that mostly keep the promise of `--unchecked`";
    Light 1 "Kernels that go element by element over some hundreds of them";
    Literals 2 "Half of all leaves are literals";
    LoopExits 7 "`break` and `continue`";
    MathFunctions 4 "The math library, and `%` on floats";
    MostlyFloats 2 "Half of all values are floats";
    NativeFloats 1 "`floats(native)`";
    Nests 0 "Small nests of counted loops around runs of accesses, with arrays that just fit";
    Packed 4 "Packed elements in buffers";
    PackedArrays 5 "Packed elements in shared and private arrays and in tables";
    Prints 2 "`print`";
    PrivateArrays 4 "Private arrays";
    Ranges 6 "Comparisons at the edge of what can be proved";
    Regions 3 "`region`";
    Returns 5 "Early returns";
    Routines 5 "Functions that are padded until they are too large to inline";
    Runs 7 "`load2`, `load4`, `store2` and `store4`";
    ShadowedBuiltins 2 "Names that hide built-in values";
    Shadowing 3 "Names that hide other names";
    Shared 4 "Shared arrays and barriers";
    SubgroupIds 7 "`subgroup_id` and `num_subgroups`";
    SubgroupShifts 8 "Shuffles by a distance or a mask, and `subgroup_inclusive_add`";
    Subgroups 3 "All subgroup operations and built-in values";
    Tables 3 "`const` arrays";
    Tiles 0 "All tiles. They have programs of their own";
    UniformLoads 6 "`uniform_load`";
    Unrolls 4 "`unroll`";
    Vectors 3 "All vectors";
    WhileLoops 5 "`while`";
    WideAtomics 9 "Atomics on `u64` and `i64`";
    WorkgroupOperations 2 "`workgroup_add` and the like";
}

/// A set of features.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features(u64);

impl Features {
    /// The empty set.
    pub const NONE: Self = Self(0);

    /// Whether `feature` is one of them.
    pub fn contains(self, feature: Feature) -> bool {
        self.0 >> feature as u32 & 1 == 1
    }

    /// Each of them.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ODDS.iter().map(|&(feature, _)| feature).filter(move |&feature| self.contains(feature))
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |set, feature| set | 1 << feature as u32))
    }
}
