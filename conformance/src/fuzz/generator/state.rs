//! A program as it grows. The other modules add the methods that write it.

use std::cell::Cell;
use std::collections::HashMap;

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Type};

use super::array::Array;
use super::callee::{Callee, Frame};
use super::dice::Dice;
use super::features::{draw_operations, draw_types};
use super::float_data::Climate;
use super::generics::Generic;
use super::launch::Launch;
use super::local::{Local, Span, Traits};
use crate::fuzz::{Feature, Features, Profile, Size};

pub(super) struct Generator {
    pub dice: Dice,
    pub floats: Floats,
    pub climate: Climate,
    /// What its float operations may still cost to compile, in additions.
    pub float_budget: Cell<u32>,
    /// The calls of the math library that it may still have, with one for each part of a vector.
    pub math_budget: Cell<u32>,
    pub features: Features,
    pub types: Vec<Type>,
    /// By the type of their result: the operations that are on, each with its `T`.
    operations: HashMap<Type, Vec<(Op, Type)>>,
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
    /// Those who have all returned, or all not.
    pub remaining: Span,
    /// None in the kernel itself.
    pub frame: Option<Frame>,
    pub callees: Vec<Callee>,
    pub generics: Vec<Generic>,
    pub calls_left: Cell<u32>,
    /// The file's `const` values.
    pub constants: Vec<Local>,
    /// The text of all that stands before the kernel.
    pub items: String,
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
#[derive(Clone, Default)]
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
    /// Those who may meet again, and so can only `return` together.
    pub must_converge: Span,
    pub nesting: u32,
    pub loops: u32,
}

impl Flow {
    pub const START: Self =
        Self { control: Traits::ALL, exit: None, must_converge: Span::Invocation, nesting: 0, loops: 0 };
}

impl Generator {
    pub fn new(dice: Dice, profile: &Profile, features: Features) -> Self {
        let types = draw_types(&dice, features);
        let operations = draw_operations(&dice, features, &types);
        let is_light = features.contains(Feature::Light);
        let (budget, expression_depth, calls) = match profile.size {
            _ if is_light => (dice.below(3), 1, 2),
            Size::Small => (dice.between(1, 6), 2, 4),
            Size::Normal => (dice.between(4, 22), dice.pick(&[2, 2, 3]), 10),
        };
        let mut launch = if is_light { Launch::wide(&dice) } else { Launch::new(&dice) };
        launch.subgroup =
            features.contains(Feature::FixedSubgroups).then(|| dice.pick(&[4, 4, 8, 8, 16, 32, 64]));
        Self {
            launch,
            floats: if features.contains(Feature::NativeFloats) { Floats::Native } else { profile.floats },
            climate: Climate::new(&dice, features.contains(Feature::FloatEdges)),
            float_budget: Cell::new(dice.pick(if profile.size == Size::Small {
                &[5, 8, 12]
            } else {
                &[30, 60, 120]
            })),
            math_budget: Cell::new(dice.pick(if profile.size == Size::Small {
                &[0, 0, 1]
            } else {
                &[2, 4, 6]
            })),
            dice,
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
            flow: Flow::START,
            remaining: Span::Workgroup,
            frame: None,
            callees: Vec::new(),
            generics: Vec::new(),
            calls_left: Cell::new(calls),
            constants: Vec::new(),
            items: String::new(),
            is_last_phase: false,
            body: String::new(),
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    pub fn operations_giving(&self, result: Type) -> impl Iterator<Item = (Op, Type)> {
        self.operations.get(&result).into_iter().flatten().copied()
    }

    pub fn line(&mut self, text: impl AsRef<str>) {
        self.body.extend((0..=self.flow.nesting).map(|_| "    ").chain([text.as_ref(), "\n"]));
    }
}
