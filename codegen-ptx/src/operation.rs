//! The instructions for each operation.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::ssa::{Inst, Kernel};

use crate::arch::Arch;
use crate::entry::Entry;
use crate::writer::{Class, Operand, Register, typed};

const ALL_LANES: Operand<'static> = Operand::Text("0xffffffff");

/// Whether PTX does this itself, of the operations that lowering could spell out.
pub(crate) fn prints(op: Op, ty: Type, arch: Arch, fast_math: bool) -> bool {
    use Op::*;
    match op {
        SubgroupExclusiveAdd => false,
        _ if op.is_subgroup() => arch.has_redux() && matches!(ty, Type::U32 | Type::I32),
        Add | Sub | Mul | Fma | Neg | Abs | Convert(Type::F32) => true,
        _ if ty == Type::F16 => false,
        MulHi => true,
        Rotl | Rotr => ty.width() == 32,
        // The `.approx` forms of these miss our bounds.
        Tanh | Rsqrt | Log2 | Log => fast_math && ty == Type::F32,
        _ => false,
    }
}

/// `tanh.approx` came with PTX 7.0, later than `sm_75`, which has it.
pub(crate) fn needs_version_7(kernel: &Kernel) -> bool {
    kernel.items.iter().any(|item| matches!(item.inst, Inst::Apply { op: Op::Tanh, .. }))
}

impl Entry<'_> {
    pub(crate) fn operation(&mut self, op: Op, ty: Type, operands: [Operand<'static>; 3]) -> Register {
        let [a, b, c] = operands;
        let (class, typed, bits) = (Class::of(op.result(ty)), typed(ty), Class::of(ty).bits());
        let is_float = ty.is_float();
        // Naming the rounding is what keeps ptxas from fusing a product into a sum.
        let rounding = if is_float && !self.fast_math { ".rn" } else { "" };
        let is_approximate = self.fast_math && ty == Type::F32;
        let opcode: [&str; 3] = match op {
            Op::Eq | Op::Ne | Op::Select if ty == Type::BOOL => return self.on_predicates(op, operands),
            Op::Neg | Op::Abs if ty == Type::F16 => {
                let (name, mask) = if op == Op::Neg { ("xor", 0x8000) } else { ("and", 0x7fff) };
                return self.define(class, &[name, bits], &[a, Operand::u32(mask)]);
            }
            Op::Select => {
                return self.define(class, &["selp", if ty == Type::F16 { bits } else { typed }], &[b, c, a]);
            }
            Op::Rotl => return self.define(class, &["shf.l.wrap.b32"], &[a, a, b]),
            Op::Rotr => return self.define(class, &["shf.r.wrap.b32"], &[a, a, b]),
            Op::Convert(to) => return self.convert(ty, to, a),
            Op::Log => {
                let exponent = self.operation(Op::Log2, ty, operands);
                let ln_2 = Operand::Immediate(ty, ty.round(std::f64::consts::LN_2));
                return self.operation(Op::Mul, ty, [exponent.into(), ln_2, c]);
            }
            _ if op.is_subgroup() => return self.subgroup(op, typed, a, b),

            Op::Add => ["add", rounding, typed],
            Op::Sub => ["sub", rounding, typed],
            Op::Mul => ["mul", if is_float { rounding } else { ".lo" }, typed],
            Op::MulHi => ["mul", ".hi", typed],
            Op::Div if is_approximate => ["div", ".full", typed],
            Op::Div => ["div", if is_float { ".rn" } else { "" }, typed],
            Op::Rem => ["rem", "", typed],
            Op::Neg => ["neg", "", typed],
            Op::Abs => ["abs", "", typed],
            Op::Min => ["min", "", typed],
            Op::Max => ["max", "", typed],
            Op::Not => ["not", "", bits],
            Op::And => ["and", "", bits],
            Op::Or => ["or", "", bits],
            Op::Xor => ["xor", "", bits],
            Op::Shl => ["shl", "", bits],
            Op::Shr => ["shr", "", typed],
            Op::Popcount => ["popc", "", bits],
            Op::Clz => ["clz", "", bits],
            Op::ReverseBits => ["brev", "", bits],
            Op::Bitcast(_) => ["mov", "", bits],
            Op::Eq => ["setp", ".eq", typed],
            Op::Ne => ["setp", if is_float { ".neu" } else { ".ne" }, typed],
            Op::Lt => ["setp", ".lt", typed],
            Op::Le => ["setp", ".le", typed],
            Op::Gt => ["setp", ".gt", typed],
            Op::Ge => ["setp", ".ge", typed],
            Op::IsNan => ["testp", ".notanumber", typed],
            Op::IsInf => ["testp", ".infinite", typed],
            Op::IsFinite => ["testp", ".finite", typed],
            Op::Floor => ["cvt.rmi", typed, typed],
            Op::Ceil => ["cvt.rpi", typed, typed],
            Op::Trunc => ["cvt.rzi", typed, typed],
            Op::Round => ["cvt.rni", typed, typed],
            Op::Fma => ["fma", ".rn", typed],
            Op::Sqrt => ["sqrt", if is_approximate { ".approx" } else { ".rn" }, typed],
            Op::Rsqrt => ["rsqrt", ".approx", typed],
            Op::Exp2 => ["ex2", ".approx", typed],
            Op::Log2 => ["lg2", ".approx", typed],
            Op::Sin => ["sin", ".approx", typed],
            Op::Cos => ["cos", ".approx", typed],
            Op::Tanh => ["tanh", ".approx", typed],
            _ => unreachable!("lowering expands {op:?}"),
        };
        self.define(class, &opcode, &operands[..op.arity()])
    }

    /// `setp` and `selp` don't take predicates.
    fn on_predicates(&mut self, op: Op, [a, b, c]: [Operand<'static>; 3]) -> Register {
        let mut logic =
            |opcode, sources: &[Operand<'_>]| self.define(Class::Predicate, &[opcode, ".pred"], sources);
        if op == Op::Select {
            let differs = logic("xor", &[b, c]);
            let flips = logic("and", &[a, differs.into()]);
            return logic("xor", &[c, flips.into()]);
        }
        let differs = logic("xor", &[a, b]);
        if op == Op::Ne { differs } else { logic("not", &[differs.into()]) }
    }

    fn convert(&mut self, from: Type, to: Type, value: Operand<'static>) -> Register {
        let rounding = match (from.is_float(), to.is_float()) {
            (true, false) => ".rzi",
            (true, true) if to.width() > from.width() => "",
            (false, false) => "",
            (_, true) => ".rn",
        };
        let class = Class::of(to);
        let converted = self.define(class, &["cvt", rounding, typed(to), typed(from)], &[value]);
        // `cvt` saturates, but turns NaN into zero only where both types are at most 32 bits wide.
        if rounding == ".rzi" && from.width().max(to.width()) == 64 && !self.fast_math {
            let is_nan = self.operation(Op::IsNan, from, [value; 3]);
            return self.define(
                class,
                &["selp", typed(to)],
                &[Operand::u32(0), converted.into(), is_nan.into()],
            );
        }
        converted
    }

    /// Every lane that exists takes part, and `.sync` does not wait for those that don't exist.
    fn subgroup(&mut self, op: Op, typed: &str, value: Operand<'static>, lane: Operand<'static>) -> Register {
        let (class, opcode) = match op {
            Op::SubgroupShuffle => {
                return self.define(
                    Class::Word,
                    &["shfl.sync.idx.b32"],
                    &[value, lane, Operand::u32(31), ALL_LANES],
                );
            }
            Op::SubgroupBallot => {
                let votes = self.define(Class::Word, &["vote.sync.ballot.b32"], &[value, ALL_LANES]);
                return self.convert(Type::U32, Type::U64, votes.into());
            }
            Op::SubgroupAny => (Class::Predicate, ["vote.sync.any", typed]),
            Op::SubgroupAll => (Class::Predicate, ["vote.sync.all", typed]),
            Op::SubgroupAdd => (Class::Word, ["redux.sync.add", typed]),
            Op::SubgroupMin => (Class::Word, ["redux.sync.min", typed]),
            Op::SubgroupMax => (Class::Word, ["redux.sync.max", typed]),
            Op::SubgroupAnd => (Class::Word, ["redux.sync.and", ".b32"]),
            Op::SubgroupOr => (Class::Word, ["redux.sync.or", ".b32"]),
            _ => (Class::Word, ["redux.sync.xor", ".b32"]),
        };
        self.define(class, &opcode, &[value, ALL_LANES])
    }
}
