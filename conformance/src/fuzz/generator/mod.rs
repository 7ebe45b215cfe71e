//! Writes the program that a seed stands for.
//!
//! Every program is valid, ends, has no race, and gives results that no order can change, all by
//! construction: `scope` tracks uniformity, `memory` gives arrays roles, and `loops` bounds iterations.

mod dice;
mod divisions;
mod float;
mod header;
mod literal;
mod loops;
mod memory;
mod phase;
mod ranges;
mod scope;
mod statement;
mod streams;
mod tiles;
mod value;
mod walks;

use std::collections::HashMap;

use twinlane::ir::internal::{Op, Type};

use self::dice::Dice;
use self::header::{Header, Launch};
use self::memory::Array;
use self::phase::Ids;
use self::scope::{Local, Traits};
use self::statement::Flow;
use super::coverage::typed_operations;
use super::{Floats, Profile, Size};

/// What a program may have. Each leaves out many, so that the rest meet more often.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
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
const FEATURES: [(Feature, u32); 23] = [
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
const TYPES: [(Type, u32); 8] = [
    (Type::U32, 10),
    (Type::BOOL, 4),
    (Type::I32, 6),
    (Type::U64, 3),
    (Type::I64, 3),
    (Type::F32, 4),
    (Type::F16, 2),
    (Type::F64, 2),
];

struct Generator {
    dice: Dice,
    floats: Floats,
    features: Vec<Feature>,
    types: Vec<Type>,
    /// By the type of their result: the operations that are on, each with its `T`.
    operations: HashMap<Type, Vec<(Op, Type)>>,
    expression_depth: u32,
    /// The statements that this phase may still have.
    budget: u32,
    launch: Launch,
    header: Header,
    ids: Ids,
    /// Every name that has been given out.
    names: Vec<String>,
    locals: Vec<Local>,
    arrays: Vec<Array>,
    flow: Flow,
    /// Whether some invocations may have returned, and not others.
    has_diverged: bool,
    is_last_phase: bool,
    body: String,
}

/// A whole `.lane` file, with one test that passes on any right backend.
pub fn generate(seed: u64, profile: &Profile) -> String {
    let mut generator = Generator::new(Dice::new(seed), profile);
    generator.arguments();
    generator.phases();
    generator.finish(seed)
}

impl Generator {
    fn new(dice: Dice, profile: &Profile) -> Self {
        fn some<T: Copy>(dice: &Dice, odds: &[(T, u32)]) -> Vec<T> {
            odds.iter().filter(|(_, tenths)| dice.below(10) < *tenths).map(|&(item, _)| item).collect()
        }
        let (mut features, types) = (some(&dice, &FEATURES), some(&dice, &TYPES));
        let is_light = features.contains(&Feature::Light);
        if is_light {
            features.retain(|feature| !streams::HEAVY.contains(feature));
            features.extend(dice.one_in(2).then_some(Feature::AtGid));
        }
        let is_on = |ty| ty == Type::BOOL || types.contains(&ty);
        let rarity = dice.pick(&[1, 2, 5]);
        let mut operations = HashMap::from(Type::SCALARS.map(|ty| (ty, Vec::new())));
        for (op, ty) in typed_operations().filter(|&(op, ty)| is_on(ty) && is_on(op.result(ty))) {
            if (features.contains(&Feature::Subgroups) || !op.is_subgroup()) && dice.one_in(rarity) {
                operations.entry(op.result(ty)).or_default().push((op, ty));
            }
        }
        let (budget, expression_depth) = match profile.size {
            _ if is_light => (dice.below(3), 1),
            Size::Small => (dice.between(1, 6), 2),
            Size::Normal => (dice.between(4, 24), dice.pick(&[2, 2, 3])),
        };
        Self {
            launch: if is_light { Launch::wide(&dice) } else { Launch::new(&dice) },
            dice,
            floats: profile.floats,
            features,
            types,
            operations,
            expression_depth,
            budget,
            header: Header::default(),
            ids: Ids::default(),
            names: Vec::new(),
            locals: Vec::new(),
            arrays: Vec::new(),
            flow: Flow { control: Traits::ALL, exit: None, must_converge: false, nesting: 0, loops: 0 },
            has_diverged: false,
            is_last_phase: false,
            body: String::new(),
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend((0..=self.flow.nesting).map(|_| "    ").chain([text.as_ref(), "\n"]));
    }
}
