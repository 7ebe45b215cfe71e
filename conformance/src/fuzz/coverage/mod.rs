//! Counts what the programs of a run had in them, mostly from what the verifier made of each, and
//! which passes changed them.

mod features;
mod floats;
mod source;

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use twinlane::ir::internal::test_block::Test;
use twinlane::ir::internal::{ArrayId, AtomicOp, Builtin, Op, Space, Step, StepId, Type, Verified};
use twinlane::ir::{DataType, Program};
use twinlane::{Arch, Options, Pass, PassSet, Target};

use self::features::FEATURES;
use self::floats::{shapes, shapes_in};
use self::source::{constructs, constructs_in};
use super::operations::{scalar_operations, vector_operations, vector_types};

const PACKED: [DataType; 5] = [DataType::U8, DataType::I8, DataType::U16, DataType::I16, DataType::BF16];
const STATEMENTS: [&str; 17] = [
    "var",
    "assignment",
    "if",
    "else",
    "while",
    "break",
    "continue",
    "return",
    "region",
    "barrier",
    "assert",
    "print",
    "grid_barrier",
    "all_gather",
    "reduce_scatter",
    "all_reduce",
    "broadcast",
];

/// Something that a program may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Item {
    Operation(Op, Type),
    /// At any type of vector.
    OnVectors(Op),
    /// A `bitcast` from so many lanes to so many.
    Regrouping(usize, usize),
    Access {
        verb: &'static str,
        space: &'static str,
        element: DataType,
    },
    Builtin(Builtin),
    Parameter(Type),
    For(Type),
    Statement(&'static str),
    Feature(&'static str),
    ChangedBy(Pass),
}

fn access(verb: &'static str, space: Space, element: impl Into<DataType>) -> Item {
    let space = match space {
        Space::ReadBuffer => "read buffer",
        Space::WriteBuffer => "writable buffer",
        Space::Shared => "shared",
        Space::Private => "private",
        Space::Table => "table",
    };
    Item::Access { verb, space, element: element.into() }
}

impl Item {
    fn all() -> Vec<Self> {
        use Builtin::*;
        let mut all: Vec<Self> =
            scalar_operations().iter().map(|&(op, ty)| Self::Operation(op, ty)).collect();
        // The verifier splits the others into their parts.
        for &(op, ty) in vector_operations().iter().filter(|(op, _)| !op.is_group() && *op != Op::Dot) {
            let item = Self::of_operation(op, ty);
            all.extend((!all.contains(&item)).then_some(item));
        }
        for space in [Space::ReadBuffer, Space::WriteBuffer, Space::Shared, Space::Private, Space::Table] {
            let elements: Vec<DataType> =
                Type::SCALARS.into_iter().chain(vector_types()).map(DataType::from).chain(PACKED).collect();
            let verbs: &[&str] = match space {
                Space::ReadBuffer | Space::Table => &["load"],
                Space::Shared => &["load", "store", "uniform_load"],
                Space::WriteBuffer | Space::Private => &["load", "store"],
            };
            all.extend(verbs.iter().flat_map(|verb| elements.iter().map(move |&ty| access(verb, space, ty))));
        }
        for space in [Space::WriteBuffer, Space::Shared] {
            all.extend(
                [AtomicOp::Add, AtomicOp::Min, AtomicOp::Max].map(|op| access(op.name(), space, Type::F32)),
            );
            all.extend(AtomicOp::ALL.iter().flat_map(|op| {
                [Type::U32, Type::I32, Type::U64, Type::I64].map(|ty| access(op.name(), space, ty))
            }));
        }
        let on_axes =
            [GlobalId, LocalId, WorkgroupId, NumWorkgroups, WorkgroupSize].map(|on| [0, 1, 2].map(on));
        all.extend(
            on_axes
                .into_iter()
                .flatten()
                .chain([SubgroupLane, SubgroupSize, SubgroupId, NumSubgroups])
                .map(Self::Builtin),
        );
        all.extend(Type::SCALARS.map(Self::Parameter));
        all.extend(Type::SCALARS.into_iter().filter(|ty| ty.is_integer()).map(Self::For));
        all.extend(STATEMENTS.map(Self::Statement));
        all.extend(
            FEATURES.iter().map(|&(name, _)| name).chain(constructs()).chain(shapes()).map(Self::Feature),
        );
        all.extend(Pass::ALL.iter().copied().map(Self::ChangedBy));
        all
    }

    fn of_operation(op: Op, ty: Type) -> Self {
        match op {
            Op::Bitcast(to) if to.lanes() != ty.lanes() => Self::Regrouping(ty.lanes(), to.lanes()),
            _ if ty.is_vector() => Self::OnVectors(op),
            _ => Self::Operation(op, ty),
        }
    }

    fn of_step(program: &Verified, at: StepId, step: Step) -> Option<Self> {
        let on = |verb, array: ArrayId| {
            let array = &program.arrays[array];
            access(verb, array.space, array.element)
        };
        Some(match step {
            Step::Apply { op, ty, .. } => Self::of_operation(op, ty),
            Step::Lazy { when, .. } => {
                Self::Operation(if when { Op::LazyAnd } else { Op::LazyOr }, Type::BOOL)
            }
            Step::Load { array, .. } => on("load", array),
            Step::Store { array, .. } => on("store", array),
            Step::UniformLoad { array, .. } => on("uniform_load", array),
            Step::Atomic { op, array, .. } => on(op.name(), array),
            Step::Builtin(builtin) => Self::Builtin(builtin),
            Step::Param(param) => Self::Parameter(program.signature.params[param as usize].1),
            Step::For { ty, .. } => Self::For(ty),
            Step::Write { variable, .. } if program.declarations[variable] == at => Self::Statement("var"),
            Step::Write { .. } => Self::Statement("assignment"),
            Step::If { .. } => Self::Statement("if"),
            Step::Else => Self::Statement("else"),
            Step::Loop => Self::Statement("while"),
            Step::Break => Self::Statement("break"),
            Step::Continue => Self::Statement("continue"),
            Step::Return => Self::Statement("return"),
            Step::EnterRegion(_) => Self::Statement("region"),
            Step::Barrier => Self::Statement("barrier"),
            Step::Assert { .. } => Self::Statement("assert"),
            Step::Print(_) => Self::Statement("print"),
            _ => return None,
        })
    }

    fn group(self) -> &'static str {
        match self {
            Self::Operation(..) | Self::OnVectors(_) | Self::Regrouping(..) => "operations, by type",
            Self::Access { .. } => "accesses and atomics, by type",
            Self::Builtin(_) | Self::Parameter(_) => "built-in values and parameters",
            Self::For(_) | Self::Statement(_) => "statements",
            Self::Feature(_) => "features",
            Self::ChangedBy(_) => "passes, in a sample",
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Operation(Op::Convert(to), ty) => write!(f, "{to}({ty})"),
            Self::Operation(Op::Bitcast(to), ty) => write!(f, "bitcast<{to}>({ty})"),
            Self::Operation(Op::Neg, ty) => write!(f, "negation of {ty}"),
            Self::Operation(op, ty) => write!(f, "{} of {ty}", op.info().name),
            Self::OnVectors(Op::Convert(to)) => write!(f, "{to} of a vector"),
            Self::OnVectors(Op::Bitcast(to)) => write!(f, "bitcast<{to}> of a vector"),
            Self::Regrouping(from, to) => write!(f, "bitcast from {from} lanes to {to}"),
            Self::OnVectors(Op::Neg) => f.write_str("negation of a vector"),
            Self::OnVectors(op) => write!(f, "{} of a vector", op.info().name),
            Self::Access { verb, space, element } => write!(f, "{verb} of {space} {element}"),
            Self::Builtin(builtin) => write!(f, "{builtin}"),
            Self::Parameter(ty) => write!(f, "parameter of {ty}"),
            Self::For(ty) => write!(f, "for over {ty}"),
            Self::Statement(name) | Self::Feature(name) => f.write_str(name),
            Self::ChangedBy(pass) => write!(f, "changed by {}", pass.name()),
        }
    }
}

/// For each operation, statement and feature of the language, how many programs had it; and for each
/// pass, how many it changed.
#[derive(Clone, Debug, Default)]
pub struct Coverage(HashMap<Item, u64>);

impl Coverage {
    /// Finding the passes takes a compile for each, so a run does it for one program in so many.
    pub const PASS_SAMPLE: u64 = 32;

    /// The passes without which the PTX or the plan is another.
    pub fn passes_that_change(program: &Program) -> Vec<Pass> {
        let without = |passes: PassSet| {
            let mut options = Options::default();
            options.disabled_passes = passes;
            let compiled = twinlane::compile(program, Target::Ptx(Arch::default()), &options).ok()?;
            Some((compiled.text().to_owned(), format!("{:?}", compiled.plan())))
        };
        let usual = without(PassSet::default());
        Pass::ALL.iter().copied().filter(|&pass| without(PassSet::default().with(pass)) != usual).collect()
    }

    /// Counts one more program for each of `passes`.
    pub fn add_passes(&mut self, passes: &[Pass]) {
        passes.iter().for_each(|&pass| *self.0.entry(Item::ChangedBy(pass)).or_default() += 1);
    }

    /// How many programs of the sample `pass` changed.
    pub fn changed_by(&self, pass: Pass) -> u64 {
        self.0.get(&Item::ChangedBy(pass)).copied().unwrap_or(0)
    }

    /// Counts one more program.
    pub fn add(&mut self, source: &Program, program: &Verified, test: &Test) {
        let steps =
            program.steps.iter_enumerated().filter_map(|(at, &step)| Item::of_step(program, at, step));
        let points = program
            .grid_points
            .iter()
            .map(|point| point.collective.map_or("grid_barrier", |it| it.kind.name()));
        let features = FEATURES.iter().filter(|(_, has)| has(program, test)).map(|&(name, _)| name);
        let features = features.chain(constructs_in(source)).chain(shapes_in(program)).map(Item::Feature);
        for item in steps.chain(points.map(Item::Statement)).chain(features).collect::<HashSet<Item>>() {
            *self.0.entry(item).or_default() += 1;
        }
    }

    /// What no program had.
    pub fn missing(&self) -> Vec<String> {
        Item::all().iter().filter(|item| !self.0.contains_key(item)).map(Item::to_string).collect()
    }

    /// A line for each group, and what is missing; or with `in_full`, the count of each item too.
    pub fn to_text(&self, in_full: bool) -> String {
        const SHOWN: usize = 12;
        let count = |item: &Item| self.0.get(item).copied().unwrap_or(0);
        let mut text = String::new();
        for group in Item::all().chunk_by(|a, b| a.group() == b.group()) {
            // Only a run with PTX takes that sample.
            if group.iter().all(|item| matches!(item, Item::ChangedBy(_)) && count(item) == 0) {
                continue;
            }
            let missing: Vec<String> =
                group.iter().filter(|item| count(item) == 0).map(Item::to_string).collect();
            let _ = write!(
                text,
                "covered {} of {} {}",
                group.len() - missing.len(),
                group.len(),
                group[0].group()
            );
            let _ = match (missing.len(), group.iter().min_by_key(|item| count(item))) {
                (0, Some(rarest)) => writeln!(text, "; rarest: {rarest}, in {}", count(rarest)),
                (..=SHOWN, _) => writeln!(text, "; not covered: {}", missing.join(", ")),
                (all, _) => {
                    writeln!(text, "; not covered: {} and {} more", missing[..SHOWN].join(", "), all - SHOWN)
                }
            };
            for item in group.iter().filter(|_| in_full) {
                let _ = writeln!(text, "{:>10}  {item}", count(item));
            }
        }
        text
    }
}
