//! A program as it grows. The other modules add the methods that write it.

use std::collections::HashMap;

use twinlane::ir::internal::{Op, Type};

use super::array::Array;
use super::dice::Dice;
use super::features::{FEATURES, Feature, HEAVY, TYPES};
use super::launch::Launch;
use super::local::{Local, Traits};
use crate::fuzz::coverage::typed_operations;
use crate::fuzz::{Floats, Profile, Size};

pub(super) struct Generator {
    pub dice: Dice,
    pub floats: Floats,
    pub features: Vec<Feature>,
    pub types: Vec<Type>,
    /// By the type of their result: the operations that are on, each with its `T`.
    pub operations: HashMap<Type, Vec<(Op, Type)>>,
    pub expression_depth: u32,
    /// The statements that this phase may still have.
    pub budget: u32,
    pub launch: Launch,
    pub header: Header,
    pub ids: Ids,
    /// Every name that has been given out.
    pub names: Vec<String>,
    pub locals: Vec<Local>,
    pub arrays: Vec<Array>,
    pub flow: Flow,
    /// Whether some invocations may have returned, and not others.
    pub has_diverged: bool,
    pub is_last_phase: bool,
    pub body: String,
}

/// The header and the test, as they grow.
#[derive(Default)]
pub(super) struct Header {
    pub arguments: Vec<String>,
    pub test_lines: Vec<String>,
    /// What a launch expression may start from, with its value in the test.
    pub known: Vec<(String, u32)>,
    /// Each buffer's length as a launch expression, in the order of `Generator::arrays`.
    pub lengths: Vec<String>,
    pub buffers: u32,
    /// The first so many of `Generator::locals`.
    pub parameters: usize,
}

/// The spellings of the values that every kernel has.
#[derive(Default)]
pub(super) struct Ids {
    /// The invocation's number in the grid, counted workgroup by workgroup.
    pub global: String,
    /// Its number in its workgroup.
    pub local: String,
    pub group_size: String,
    pub noise: String,
    pub group_noise: String,
    /// The variable that all of this phase's observed values are mixed into.
    pub trace: String,
    pub trace_buffer: String,
}

/// Where a statement stands.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    /// Those of every condition around it.
    pub control: Traits,
    /// Those that a `break` or a `continue` must have, if one may stand here.
    pub exit: Option<Traits>,
    /// Whether a barrier may follow that an early `return` would miss.
    pub must_converge: bool,
    pub nesting: u32,
    pub loops: u32,
}

impl Generator {
    pub fn new(dice: Dice, profile: &Profile) -> Self {
        fn some<T: Copy>(dice: &Dice, odds: &[(T, u32)]) -> Vec<T> {
            odds.iter().filter(|(_, tenths)| dice.below(10) < *tenths).map(|&(item, _)| item).collect()
        }
        let (mut features, types) = (some(&dice, &FEATURES), some(&dice, &TYPES));
        let is_light = features.contains(&Feature::Light);
        if is_light {
            features.retain(|feature| !HEAVY.contains(feature));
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

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend((0..=self.flow.nesting).map(|_| "    ").chain([text.as_ref(), "\n"]));
    }
}
