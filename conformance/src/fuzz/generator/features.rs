//! Draws the features, types and operations of one program.

use std::collections::HashMap;
use std::iter::successors;

use twinlane::ir::internal::{Op, Type};

use super::dice::Dice;
use crate::fuzz::operations::{is_math_function, scalar_operations, vector_operations};
use crate::fuzz::{Feature, Features, Profile};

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

/// What would make a light kernel too heavy, or let its invocations meet.
const HEAVY: [Feature; 10] = [
    Feature::Asserts,
    Feature::Atomics,
    Feature::ForLoops,
    Feature::GridPoints,
    Feature::Prints,
    Feature::PrivateArrays,
    Feature::Shared,
    Feature::Subgroups,
    Feature::WhileLoops,
    Feature::WorkgroupOperations,
];

/// Each of these is on only with the other.
const NEEDS: [(Feature, Feature); 7] = [
    (Feature::FixedSubgroups, Feature::Subgroups),
    (Feature::SubgroupIds, Feature::Subgroups),
    (Feature::SubgroupShifts, Feature::Subgroups),
    (Feature::DivergentSubgroups, Feature::SubgroupIds),
    (Feature::Generics, Feature::Functions),
    (Feature::Routines, Feature::Functions),
    (Feature::Runs, Feature::Vectors),
];

fn some<T: Copy>(dice: &Dice, odds: &[(T, u32)]) -> Vec<T> {
    odds.iter().filter(|(_, tenths)| *tenths > 0 && dice.below(10) < *tenths).map(|&(item, _)| item).collect()
}

/// The kind of program that a seed stands for, if it is no general one. This takes no draw of the program's own,
/// so leaving a kind out changes no other program.
fn kind(seed: u64) -> Option<Feature> {
    match Dice::new(seed.reverse_bits() ^ 1).below(20) {
        _ if seed % 17 == 11 => Some(Feature::Tiles),
        0..6 => Some(Feature::Nests),
        6..9 => Some(Feature::InBounds),
        9..11 => Some(Feature::Gangs),
        _ => None,
    }
}

pub(super) fn draw_features(dice: &Dice, seed: u64, &Profile { with, without, .. }: &Profile) -> Features {
    let mut features = some(dice, Feature::ODDS);
    if with == Features::NONE {
        features.extend(kind(seed));
    } else {
        features.retain(|&feature| feature != Feature::Light);
        let needs = |feature| NEEDS.iter().find(|it| it.0 == feature).map(|it| it.1);
        features.extend(with.iter().flat_map(|first| successors(Some(first), |&it| needs(it))));
    }
    if features.contains(&Feature::Light) && !without.contains(Feature::Light) {
        features.retain(|feature| !HEAVY.contains(feature));
        features.extend(dice.one_in(2).then_some(Feature::AtGid));
    }
    features.retain(|&feature| !without.contains(feature));
    if features.contains(&Feature::InBounds) {
        features.retain(|&feature| feature != Feature::Runs);
    }
    if without.contains(Feature::ForLoops) || without.contains(Feature::Branches) {
        features.retain(|&feature| feature != Feature::Nests);
    }
    if super::gangs::NEEDS.into_iter().any(|needed| without.contains(needed)) {
        features.retain(|&feature| feature != Feature::Gangs);
    }
    for (feature, needed) in NEEDS {
        if !features.contains(&needed) {
            features.retain(|&other| other != feature);
        }
    }
    features.into_iter().collect()
}

pub(super) fn draw_types(dice: &Dice, features: Features) -> Vec<Type> {
    let mut types = some(dice, &TYPES);
    if features.contains(Feature::MostlyFloats) {
        let float = dice.pick(&[Type::F32, Type::F32, Type::F16, Type::F64]);
        types.extend(vec![float; types.len()]);
    }
    if features.contains(Feature::Vectors) {
        // The rarer lanes would seldom meet vectors otherwise.
        let lanes = [Type::F16, Type::F32].into_iter().filter(|lane| !types.contains(lane) && dice.one_in(3));
        types.extend(lanes.collect::<Vec<_>>());
        let vectors = types.iter().flat_map(|ty| [ty.vector(2), ty.vector(4)]);
        let named = vectors.filter(|ty| ty.lane() != Type::BOOL && ty.data_type().is_some());
        types.extend(named.filter(|_| !dice.one_in(3)).collect::<Vec<_>>());
    }
    types
}

/// By the type of their result: the operations that are on, each with its `T`.
pub(super) fn draw_operations(
    dice: &Dice,
    features: Features,
    types: &[Type],
) -> HashMap<Type, Vec<(Op, Type)>> {
    let is_on = |ty: Type| ty.lane() == Type::BOOL || types.contains(&ty);
    let rarity = dice.pick(&[1, 2, 5]);
    let mut operations: HashMap<Type, Vec<_>> = HashMap::new();
    let vectors = features.contains(Feature::Vectors).then(vector_operations);
    for &(op, ty) in scalar_operations().iter().chain(vectors.unwrap_or_default()) {
        let result = if op == Op::Dot { ty.lane() } else { op.result(ty) };
        let is_allowed = feature_of(op, ty).is_none_or(|feature| features.contains(feature));
        let is_regrouping = matches!(op, Op::Bitcast(_)) && result.lanes() != ty.lanes();
        let is_drawn = if is_regrouping { is_on(ty.lane()) } else { is_on(ty) && dice.one_in(rarity) };
        if is_drawn && is_on(result) && is_allowed {
            operations.entry(result).or_default().push((op, ty));
        }
    }
    operations
}

fn feature_of(op: Op, ty: Type) -> Option<Feature> {
    use Op::*;
    match op {
        Dot | Dot4I8 | Dot4U8 => Some(Feature::Dots),
        SubgroupShuffleXor | SubgroupShuffleUp | SubgroupShuffleDown | SubgroupInclusiveAdd => {
            Some(Feature::SubgroupShifts)
        }
        _ if is_math_function(op, ty) => Some(Feature::MathFunctions),
        _ if op.is_workgroup() => Some(Feature::WorkgroupOperations),
        _ => op.is_subgroup().then_some(Feature::Subgroups),
    }
}
