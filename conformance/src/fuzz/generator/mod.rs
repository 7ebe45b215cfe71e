//! Writes the program that a seed stands for.
//!
//! Every program is valid, ends, has no race, and gives results that no order can change, all by
//! construction: `scope` tracks uniformity, `memory` gives arrays roles, `loops` bounds iterations, and
//! `calls` keeps to what each function was written for. `gangs`, `nests` and `tiles` write programs of other kinds.

mod array;
mod callee;
mod calls;
mod declarations;
mod dice;
mod divisions;
mod features;
mod fills;
mod float;
mod float_data;
mod float_shapes;
mod functions;
mod gangs;
mod generics;
mod groups;
mod header;
mod launch;
mod literal;
mod local;
mod loops;
mod memory;
mod nests;
mod phase;
mod ranges;
mod scope;
mod searches;
mod state;
mod statement;
mod streams;
mod tiles;
mod value;
mod vectors;
mod walks;

use self::dice::Dice;
use self::features::draw_features;
use self::nests::Nest;
use self::state::Generator;
use super::{Feature, Profile};

/// A whole `.lane` file, with one test that passes on any right backend.
pub fn generate(seed: u64, profile: &Profile) -> String {
    let dice = Dice::new(seed);
    let features = draw_features(&dice, seed, profile);
    if features.contains(Feature::Tiles) {
        return tiles::generate(seed, profile);
    }
    if features.contains(Feature::Gangs) {
        return gangs::generate(dice, profile, seed);
    }
    if features.contains(Feature::Nests) {
        return Nest::program(dice, profile, features, seed);
    }
    let mut generator = Generator::new(dice, profile, features);
    generator.arguments();
    generator.phases();
    generator.finish(seed)
}
