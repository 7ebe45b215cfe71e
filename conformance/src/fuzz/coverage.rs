//! Counts what the programs of a run had in them, from what the verifier made of each, and which
//! passes changed them.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Write};

use twinlane::ir::internal::test_block::{Line, Test};
use twinlane::ir::internal::{ArrayId, AtomicOp, Builtin, Op, Space, Step, StepId, Type, Verified};
use twinlane::ir::{DataType, Program};
use twinlane::{Arch, Options, Pass, PassSet, Target};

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

type Detector = fn(&Verified, &Test) -> bool;

const FEATURES: [(&str, Detector); 14] = [
    ("threads", |program, _| program.signature.threads.is_some()),
    ("two dimensions", |program, _| program.signature.workgroup_size[1] > 1),
    ("three dimensions", |program, _| program.signature.workgroup_size[2] > 1),
    ("fixed length", |program, _| program.signature.buffers.iter().any(|buffer| buffer.count().is_some())),
    ("computed length", |program, _| {
        program.signature.buffers.iter().any(|buffer| buffer.length.is_some() && buffer.count().is_none())
    }),
    ("chosen binding", |program, _| {
        (0..).zip(&program.signature.buffers).any(|(position, buffer)| buffer.binding != position)
    }),
    ("replayed value", |program, _| program.phases.iter().any(|phase| !phase.replay.is_empty())),
    ("replayed block", |program, _| {
        program.phases.iter().flat_map(|phase| &phase.replay).any(|&at| program.steps[at].opens_block())
    }),
    ("effect behind && or ||", |program, _| {
        is_inside(
            program,
            |step| matches!(step, Step::Lazy { .. }),
            |step| matches!(step, Step::Atomic { .. }),
        )
    }),
    ("barrier in a loop", |program, _| {
        is_inside(
            program,
            |step| matches!(step, Step::For { .. } | Step::Loop),
            |step| *step == Step::Barrier,
        )
    }),
    ("overridden grid", |_, test| test.grid.is_some()),
    ("folded grid", |_, test| test.grid.iter().flatten().any(|&workgroups| workgroups > 65_535)),
    ("overridden workgroup size", |_, test| test.workgroup.is_some()),
    ("failing assert", |_, test| test.lines.iter().any(|line| matches!(line.item, Line::ExpectError(_)))),
];

fn is_inside(program: &Verified, outer: fn(&Step) -> bool, inner: fn(&Step) -> bool) -> bool {
    let mut open = Vec::new();
    program.steps.iter().any(|step| {
        open.pop_if(|_| *step == Step::End);
        open.extend(step.opens_block().then(|| outer(step)));
        inner(step) && open.contains(&true)
    })
}

/// Every operation, with every type that it takes.
pub(super) fn typed_operations() -> impl Iterator<Item = (Op, Type)> {
    let casts = Type::SCALARS.into_iter().flat_map(|to| [Op::Convert(to), Op::Bitcast(to)]);
    let pairs = Op::ALL.iter().copied().chain(casts).flat_map(|op| Type::SCALARS.map(|ty| (op, ty)));
    pairs.filter(|&(op, ty)| {
        op.info().class.contains(ty) && !matches!(op, Op::Bitcast(to) if to.width() != ty.width())
    })
}

/// Something that a program may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Item {
    Operation(Op, Type),
    Access { verb: &'static str, space: &'static str, element: DataType },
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
        Space::Table => todo!(),
    };
    Item::Access { verb, space, element: element.into() }
}

impl Item {
    fn all() -> Vec<Self> {
        use Builtin::*;
        let mut all: Vec<Self> = typed_operations().map(|(op, ty)| Self::Operation(op, ty)).collect();
        for space in [Space::ReadBuffer, Space::WriteBuffer, Space::Shared, Space::Private] {
            let packed = PACKED.into_iter().filter(|_| space.is_buffer());
            let elements: Vec<DataType> =
                Type::SCALARS.into_iter().map(DataType::from).chain(packed).collect();
            let verbs: &[&str] = match space {
                Space::ReadBuffer => &["load"],
                Space::Shared => &["load", "store", "uniform_load"],
                _ => &["load", "store"],
            };
            all.extend(verbs.iter().flat_map(|verb| elements.iter().map(move |&ty| access(verb, space, ty))));
        }
        for space in [Space::WriteBuffer, Space::Shared] {
            all.push(access(AtomicOp::Add.name(), space, Type::F32));
            all.extend(
                AtomicOp::ALL
                    .iter()
                    .flat_map(|op| [Type::U32, Type::I32].map(|ty| access(op.name(), space, ty))),
            );
        }
        let on_axes =
            [GlobalId, LocalId, WorkgroupId, NumWorkgroups, WorkgroupSize].map(|on| [0, 1, 2].map(on));
        all.extend(on_axes.into_iter().flatten().chain([SubgroupLane, SubgroupSize]).map(Self::Builtin));
        all.extend(Type::SCALARS.map(Self::Parameter));
        all.extend(Type::SCALARS.into_iter().filter(|ty| ty.is_integer()).map(Self::For));
        all.extend(STATEMENTS.map(Self::Statement));
        all.extend(FEATURES.map(|(name, _)| Self::Feature(name)));
        all.extend(Pass::ALL.iter().copied().map(Self::ChangedBy));
        all
    }

    fn of_step(program: &Verified, at: StepId, step: Step) -> Option<Self> {
        let on = |verb, array: ArrayId| {
            let array = &program.arrays[array];
            access(verb, array.space, array.element)
        };
        Some(match step {
            Step::Apply { op, ty, .. } => Self::Operation(op, ty),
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
            Self::Operation(..) => "operations, by type",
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

    /// Counts one more program.
    pub fn add(&mut self, program: &Verified, test: &Test) {
        let steps =
            program.steps.iter_enumerated().filter_map(|(at, &step)| Item::of_step(program, at, step));
        let points = program
            .grid_points
            .iter()
            .map(|point| point.collective.map_or("grid_barrier", |it| it.kind.name()));
        let features =
            FEATURES.iter().filter(|(_, has)| has(program, test)).map(|(name, _)| Item::Feature(name));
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
