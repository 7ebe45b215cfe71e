//! What gives operations the edge cases of the language, on devices that leave them open.

use twinlane_ir::internal::{Builtin, Op, Type};

use crate::build::Term;
use crate::module::Opcode;

/// Dividing by one gives just what the language asks of both faults.
pub(super) fn sound_divisor<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    if y.ty.is_vector() {
        return y.builder.compose(y.ty.lanes(), |lane| sound_divisor(x.lane(lane), y.lane(lane)));
    }
    if !x.ty.is_signed() {
        return y.max(1);
    }
    let is_fault = y.eq(0) | (x.eq(x.ty.limits().0) & y.eq(-1));
    is_fault.select(y.like(1), y)
}

/// A count of bits, taken modulo the width of `ty`.
#[inline]
pub(super) fn masked_count(count: Term<'_>, ty: Type) -> Term<'_> {
    if count.ty.is_vector() {
        return count.builder.compose(count.ty.lanes(), |lane| count.lane(lane) & i128::from(ty.width() - 1));
    }
    let is_small = count.as_constant().is_some_and(|count| count < ty.width().into());
    if is_small { count } else { count & i128::from(ty.width() - 1) }
}

/// The lane wraps, and one that doesn't exist gives zero.
pub(super) fn shuffle<'a>(x: Term<'a>, lane: Term<'a>, subgroup_size: Term<'a>) -> Term<'a> {
    let lane = lane & (subgroup_size - 1);
    lane.lt(x.builder.lane_count()).select(x.binary(Op::SubgroupShuffle, lane), 0)
}

/// The same where subgroups are `size` consecutive invocations, so that only the last can lack lanes.
pub(super) fn shuffle_in_sized<'a>(x: Term<'a>, lane: Term<'a>, size: u32, workgroup: [u32; 3]) -> Term<'a> {
    let (lane, invocations) = (lane & i128::from(size - 1), workgroup.iter().product::<u32>());
    let shuffled = x.binary(Op::SubgroupShuffle, lane);
    if invocations.is_multiple_of(size) {
        return shuffled;
    }
    let source = x.builder.builtin(Builtin::SubgroupId) * i128::from(size) + lane;
    source.lt(i128::from(invocations)).select(shuffled, 0)
}

/// Opens a `for` that has no round if its step is not positive, and whose counter stops short of overflow.
pub(super) fn open_for<'a>([start, end, step]: [Term<'a>; 3]) -> Term<'a> {
    let (ty, builder, opcode) = (start.ty, start.builder, Opcode::For { is_minor: false });
    let (start, ceiling) = match step.as_constant().map(|bits| ty.to_i128(bits)) {
        Some(1) => return builder.define(opcode, ty, &[start.value, end.value, step.value]),
        Some(step @ 2..) => (start, start.like(ty.limits().1 - step)),
        _ => (step.gt(0).select(start, end), step.like(ty.limits().1) - step),
    };
    builder.define(opcode, ty, &[start.value, end.value, step.value, ceiling.value])
}

/// The bits of the nearest `bf16`, ties to even. The PTX printer knows this form, whose NaN is that of `cvt`.
pub(crate) fn round_to_bf16(x: Term<'_>) -> Term<'_> {
    let bits = x.bits();
    let rounded = (bits + ((bits >> 16) & 1) + 0x7fff) >> 16;
    (bits & 0x7fff_ffff).gt(0x7f80_0000).select(bits.like(0x7fff), rounded)
}
