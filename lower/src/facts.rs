//! What a WGSL device's own float operations may be relied on for, and the probes that find out.

use std::fmt;

/// Those of the probe for `f32`, then those for `f64`, each in the order of the bits that it gives.
#[rustfmt::skip]
const NAMES: [&str; 16] = [
    "f32_rounds", "f32_subnormals", "f32_fuses", "f32_compares", "f32_divides", "f32_roots", "f32_converts",
    "f16_widens", "f16_narrows",
    "f64_rounds", "f64_subnormals", "f64_fuses", "f64_compares", "f64_divides", "f64_roots", "f64_converts",
];
const PER_PROBE: usize = 9;

/// One `override` of the WGSL that lets it use some of the device's operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFact(usize);

impl FloatFact {
    /// The one of this name.
    pub fn named(name: &str) -> Option<Self> {
        NAMES.iter().position(|&known| known == name).map(Self)
    }

    /// That of its `override`.
    pub fn name(self) -> &'static str {
        NAMES[self.0]
    }

    /// It holds if each word that its probe writes has these bits. The lowest is that of rounding, which all need.
    pub fn bits(self) -> u32 {
        1 << (self.0 % PER_PROBE) | 1
    }
}

/// Which of a WebGPU device's float operations are IEEE 754. Exact floats use those, and integer arithmetic for
/// the rest, so these change a kernel's speed and never its results. `docs/embedding.md` defines each.
///
/// It is displayed as its names, or as `none`.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct FloatFacts(u32);

impl FloatFacts {
    /// Those that hold, such as `f32_rounds` and `f32_fuses`.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.iter().map(FloatFact::name)
    }
}

#[doc(hidden)]
impl FloatFacts {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << NAMES.len()) - 1);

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
        (0..NAMES.len()).map(FloatFact).filter(move |&fact| self.contains(fact))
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
    pub const WORKGROUPS: u32 = 14;
    /// It writes a word for each invocation.
    pub const BYTES: u32 = 4 * 64 * Self::WORKGROUPS;

    /// Those that decide any of these facts.
    pub fn deciding(facts: FloatFacts) -> impl Iterator<Item = Self> {
        [Self::F32, Self::F64].into_iter().filter(move |it| it.facts().within(facts) != FloatFacts::NONE)
    }

    /// All that it decides.
    pub fn facts(self) -> FloatFacts {
        FloatFacts(((1 << PER_PROBE) - 1) << (self as usize * PER_PROBE)).within(FloatFacts::ALL)
    }

    /// The one without which none of them holds.
    pub fn rounding(self) -> FloatFact {
        FloatFact(self as usize * PER_PROBE)
    }

    /// Those that hold, if these are the bits that all of its words have.
    pub fn verdict(self, common: u32) -> FloatFacts {
        self.facts().iter().filter(|fact| common & fact.bits() == fact.bits()).collect()
    }
}
