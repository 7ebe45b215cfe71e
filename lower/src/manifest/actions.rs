//! Actions, arguments and formulas, as JSON.

use twinlane_ir::internal::{Collective, CollectiveKind};

use super::json::{Json, object};
use crate::host::{Check, EntryLaunch, Formula, HostAction, KernelAction, Leaf, Term};
use crate::plan::{Argument, Plan};

pub(super) fn action((when, action): &(Option<Formula>, KernelAction), plan: &Plan) -> Json {
    let with_when = |json: Json| when.iter().fold(json, |json, when| json.with("when", when));
    match *action {
        HostAction::Check(Check { ref holds, code, ref message }) => {
            with_when(object! { "kind": "check", "holds": holds, "code": code, "message": message.as_str() })
        }
        HostAction::Zero(buffer) => with_when(object! { "kind": "zero", "buffer": buffer }),
        HostAction::Launch(EntryLaunch { entry, ref workgroups }) => {
            // It has a kind of its own, since a host must not ignore the bytes.
            let launch = match plan.entry_points[entry].dynamic_shared_bytes {
                0 => object! { "kind": "launch" },
                bytes => object! { "kind": "launch_shared", "shared_bytes": bytes },
            };
            with_when(launch).with("entry_point", entry).with("workgroups", Json::list(workgroups))
        }
        HostAction::Collective(it) => with_when(collective(it)),
        HostAction::Copy { .. } | HostAction::Repeat(..) => unreachable!("only a sequence copies or repeats"),
    }
}

fn collective(Collective { kind, input, output, group }: Collective) -> Json {
    let action = object! {
        "kind": "collective", "name": kind.name(), "input": input, "output": output, "group": group.0,
    };
    match kind {
        CollectiveKind::AllGather => action,
        CollectiveKind::ReduceScatter(op) | CollectiveKind::AllReduce(op) => action.with("op", op.name()),
        CollectiveKind::Broadcast { root } => action.with("root", root),
    }
}

pub(super) fn field((Argument { offset, size, .. }, value): &(Argument, Formula)) -> Json {
    let field = |kind: &str| object! { "kind": kind, "offset": *offset, "bytes": *size };
    match value.0[..] {
        [Term::Leaf(Leaf::Param(param))] => field("param").with("param", param),
        _ => field("computed").with("value", value),
    }
}

/// The field that holds the tables, if the block has any.
pub(super) fn tables(plan: &Plan) -> Option<Json> {
    let words = plan.tables.as_chunks().0.iter().copied().map(u32::from_le_bytes);
    (!plan.tables.is_empty()).then(|| {
        object! {
            "kind": "constant",
            "offset": plan.tables_offset(),
            "bytes": plan.tables.len(),
            "words": Json::list(words).on_one_line(),
        }
    })
}

impl From<&Formula> for Json {
    fn from(formula: &Formula) -> Self {
        let terms = formula.0.iter().map(|&term| match term {
            Term::Leaf(Leaf::Constant(number)) => Self::from(number),
            Term::Leaf(Leaf::Param(param)) => object! { "param": param },
            Term::Leaf(Leaf::Nearest(..)) => unreachable!("such a default grid is left out"),
            Term::Leaf(Leaf::Length(buffer)) => object! { "length": buffer },
            Term::Leaf(Leaf::Grid(axis)) => object! { "grid": axis },
            Term::Apply(operator) => operator.0.into(),
            Term::Keep(number) => object! { "keep": number },
            Term::Kept(number) => object! { "kept": number },
        });
        Self::list(terms).on_one_line()
    }
}
