//! Every operation, with every type that it takes.

use std::sync::LazyLock;

use twinlane::ir::internal::{Op, Type, math};

/// Every vector that an array can hold.
pub(super) fn vector_types() -> impl Iterator<Item = Type> + Clone {
    [Type::U32, Type::I32, Type::F32, Type::F16].into_iter().flat_map(|lane| [lane.vector(2), lane.vector(4)])
}

fn bits(ty: Type) -> usize {
    ty.width() as usize * ty.lanes()
}

/// Whether the math library works it out.
pub(super) fn is_math_function(op: Op, ty: Type) -> bool {
    let lane = if ty.lane() == Type::F16 { Type::F32 } else { ty.lane() };
    ty.is_float() && math::file(op, lane).is_some()
}

pub(super) fn scalar_operations() -> &'static [(Op, Type)] {
    static ALL: LazyLock<Vec<(Op, Type)>> = LazyLock::new(|| {
        let casts = Type::SCALARS.into_iter().flat_map(|to| [Op::Convert(to), Op::Bitcast(to)]);
        let pairs = Op::ALL.iter().copied().chain(casts).flat_map(|op| Type::SCALARS.map(|ty| (op, ty)));
        let is_valid = |&(op, ty): &(Op, Type)| match op {
            Op::Dot => false,
            Op::Bitcast(to) if bits(to) != bits(ty) => false,
            _ => op.info().class.contains(ty),
        };
        pairs.filter(is_valid).collect()
    });
    &ALL
}

/// Those that take or give a vector. A conversion names its whole result.
pub(super) fn vector_operations() -> &'static [(Op, Type)] {
    static ALL: LazyLock<Vec<(Op, Type)>> = LazyLock::new(|| {
        use Op::*;
        let vectors = vector_types().chain([2, 4].map(|lanes| Type::BOOL.vector(lanes)));
        let casts = vector_types().chain(Type::SCALARS).flat_map(|to| [Convert(to), Bitcast(to)]);
        let takes = vectors.chain(Type::SCALARS);
        let pairs = Op::ALL.iter().copied().chain(casts).flat_map(|op| takes.clone().map(move |ty| (op, ty)));
        let is_valid = |&(op, ty): &(Op, Type)| match op {
            _ if !op.info().class.contains(ty) => false,
            Bitcast(to) => bits(to) == bits(ty) && (to.is_vector() || ty.is_vector()),
            Convert(to) => to.is_vector() && to.lanes() == ty.lanes(),
            LazyAnd | LazyOr | SubgroupAny | SubgroupAll | SubgroupBallot | Dot4I8 | Dot4U8 => false,
            _ => ty.is_vector(),
        };
        pairs.filter(is_valid).collect()
    });
    &ALL
}
