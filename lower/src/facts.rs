//! What a WGSL device's own float operations may be relied on for, and the probes that find out.

use std::fmt;

/// Those of `f32`, then those of `f64`, each in the order of the bits that its probe gives.
const NAMES: [[&str; FloatFact::PER_TYPE]; 2] = [
    ["f32_rounds", "f32_subnormals", "f32_fma", "f32_div", "f32_sqrt", "f32_converts", "f32_compares"],
    ["f64_rounds", "f64_subnormals", "f64_fma", "f64_div", "f64_sqrt", "f64_converts", "f64_compares"],
];

/// One `override` of the WGSL that lets it use some of the device's operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFact(usize);

impl FloatFact {
    const PER_TYPE: usize = 7;

    /// The one of this name.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.as_flattened().iter().position(|&known| known == name).map(Self)
    }

    /// That of its `override`.
    pub fn name(self) -> &'static str {
        NAMES.as_flattened()[self.0]
    }

    /// It holds if each word that its probe writes has these bits. The lowest is that of rounding, which all need.
    pub fn bits(self) -> u32 {
        1 << (self.0 % Self::PER_TYPE) | 1
    }
}

/// Which of a WebGPU device's float operations are IEEE 754. Exact floats use those, and integer arithmetic for
/// the rest, so these change a kernel's speed and never its results. `docs/embedding.md` defines each.
///
/// It is displayed as its names, or as `none`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FloatFacts(u16);

impl FloatFacts {
    /// Those that hold, such as `f32_rounds` and `f32_fma`.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(FloatFact::name)
    }
}

#[doc(hidden)]
impl FloatFacts {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << (2 * FloatFact::PER_TYPE)) - 1);

    pub fn contains(self, fact: FloatFact) -> bool {
        self.0 >> fact.0 & 1 == 1
    }

    #[must_use]
    pub fn with(self, fact: FloatFact) -> Self {
        Self(self.0 | 1 << fact.0)
    }

    #[must_use]
    pub fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = FloatFact> {
        (0..2 * FloatFact::PER_TYPE).map(FloatFact).filter(move |&fact| self.contains(fact))
    }
}

impl FromIterator<FloatFact> for FloatFacts {
    fn from_iter<I: IntoIterator<Item = FloatFact>>(facts: I) -> Self {
        facts.into_iter().fold(Self::NONE, Self::with)
    }
}

impl fmt::Display for FloatFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NONE { f.pad("none") } else { f.pad(&Vec::from_iter(self.names()).join(", ")) }
    }
}

impl fmt::Debug for FloatFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// A shader that decides the facts of one type. It has one entry point, writes binding 0, and reads a uniform
/// buffer of 16 zero bytes at binding 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Probe {
    F32,
    F64,
}

impl Probe {
    /// Its grid is a line of so many.
    pub const WORKGROUPS: u32 = 24;
    /// It writes a word for each invocation.
    pub const BYTES: u32 = 4 * 64 * Self::WORKGROUPS;

    /// Those that decide any of these facts.
    pub fn deciding(facts: FloatFacts) -> impl Iterator<Item = Self> {
        [Self::F32, Self::F64].into_iter().filter(move |it| it.facts().within(facts) != FloatFacts::NONE)
    }

    /// All that it decides.
    pub fn facts(self) -> FloatFacts {
        FloatFacts(((1 << FloatFact::PER_TYPE) - 1) << (self as usize * FloatFact::PER_TYPE))
    }

    /// Those that hold, if these are the bits that all of its words have.
    pub fn verdict(self, common: u32) -> FloatFacts {
        self.facts().iter().filter(|fact| common & fact.bits() == fact.bits()).collect()
    }
}
