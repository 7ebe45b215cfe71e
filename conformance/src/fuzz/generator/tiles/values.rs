//! Expressions that give a tile.

use twinlane::ir::internal::{Op, Slot, Syntax, Type};

use super::Writer;
use super::arrays::converted;
use crate::fuzz::Feature;
use crate::fuzz::operations::{is_math_function, scalar_operations};

impl Writer {
    /// A side that makes a tile of a fair size with `other`.
    fn side(&self, other: u32) -> u32 {
        let most = (self.invocations * if self.is_small { 4 } else { 16 }).min(512) / other;
        1 << self.dice.between(0, most.clamp(1, if self.dice.one_in(8) { 256 } else { 32 }).ilog2())
    }

    pub(super) fn any_type(&self) -> Type {
        let (element, first) = (self.dice.pick(&self.elements), self.side(1));
        let second = self.side(first);
        if self.dice.one_in(2) { element.tile(first, second) } else { element.tile(second, first) }
    }

    pub(super) fn condition(&mut self) -> String {
        let (bound, counter) = (self.number(self.dice.below(3)), self.dice.pick(&self.counters));
        format!("{counter} {} {bound}", self.dice.pick(&["<", "==", "!=", ">="]))
    }

    fn scalar(&mut self, ty: Type) -> String {
        match self.dice.below(3) {
            _ if ty == Type::BOOL => format!("({})", self.condition()),
            0 => format!("{ty}({} + 1)", self.dice.pick(&self.counters)),
            1 if ty.is_float() => {
                format!("{ty}({})", self.dice.pick(&["0.3", "-1.5", "-0.0", "inf", "1000.0"]))
            }
            _ => format!("{ty}({})", self.number(self.dice.pick(&[0, 1, 2, 3, 7, 33, 255, u32::MAX]))),
        }
    }

    pub(super) fn value(&mut self, ty: Type, depth: u32) -> String {
        let (element, rows, columns) = (ty.lane(), ty.rows(), ty.columns());
        let Some(deeper) = depth.checked_sub(1) else { return self.leaf(ty) };
        let is_number = !ty.is_packed() && element != Type::BOOL;
        match self.dice.below(12) {
            0 | 1 => format!("transpose({})", self.value(ty.tile(columns, rows), deeper)),
            2..=4 if is_number && columns == 1 => {
                let whole = self.value(ty.tile(rows, self.side(rows)), deeper);
                format!("row_{}({whole})", self.dice.pick(&["add", "add", "min", "max"]))
            }
            2 | 3 if is_number && element != Type::F16 => {
                let is_factor = |it: &Type| {
                    let is_like = it.widened() == element || it.is_float() && element.is_float();
                    is_like && (it.width() != 16 || it.is_float())
                };
                let factor =
                    self.dice.among(self.elements.iter().copied().filter(is_factor)).unwrap_or(element);
                let inner = self.side(rows.max(columns));
                let [a, b, sum] = [factor.tile(rows, inner), factor.tile(inner, columns), ty]
                    .map(|it| self.value(it, deeper));
                format!("mma({a}, {b}, {sum})")
            }
            5 if self.may(Feature::IfExpressions) => {
                let (condition, [a, b]) = (self.condition(), [(); 2].map(|()| self.value(ty, deeper)));
                format!("(if {condition} {{ {a} }} else {{ {b} }})")
            }
            6 if self.may(Feature::Functions) => self.call(ty, deeper),
            7 => {
                let from = self.dice.pick(&self.elements);
                format!("{ty}({})", self.value(self.narrower(from.with_lanes_of(ty)), deeper))
            }
            _ if ty.is_packed() => format!("{element}({})", self.value(ty.widened(), deeper)),
            _ => self.operation(ty, deeper),
        }
    }

    /// The same type, perhaps with a side of 1.
    fn narrower(&self, ty: Type) -> Type {
        self.dice.pick(&[ty, ty, ty, ty.tile(ty.rows(), 1), ty.tile(ty.rows(), 1), ty.tile(1, ty.columns())])
    }

    fn leaf(&mut self, ty: Type) -> String {
        let alike = self.tiles.iter().filter(|it| it.1.with_lanes_of(ty) == it.1);
        match (self.dice.among(alike.cloned()), self.dice.below(8)) {
            (Some((name, own, _)), ..6) => converted(name, own.lane(), ty.lane()),
            (_, 7) => format!("{ty}({})", self.scalar(ty.widened().lane())),
            (_, 6) => {
                let like = format!("{ty}({})", self.scalar(Type::U32));
                format!("{}(row_index({like}) * 3 + column_index({like}))", ty.lane())
            }
            _ => self.load(ty),
        }
    }

    fn operation(&mut self, ty: Type, depth: u32) -> String {
        let is_on =
            |it: Type| it == Type::BOOL || self.elements.iter().any(|element| element.widened() == it);
        let fits = |&&(op, on): &&(Op, Type)| {
            let shows_nan = on.is_float() && matches!(op, Op::Bitcast(_) | Op::Copysign);
            let is_dot = matches!(op, Op::Dot4I8 | Op::Dot4U8);
            op.result(on) == ty.lane()
                && is_on(on)
                && !(op.is_group() || shows_nan || matches!(op, Op::LazyAnd | Op::LazyOr | Op::Dot))
                && (self.may_call_math || !is_math_function(op, on))
                && (self.may(Feature::Dots) || !is_dot)
        };
        let Some(&(op, on)) = self.dice.among(scalar_operations().iter().filter(fits)) else {
            return self.leaf(ty);
        };
        self.may_call_math &= !is_math_function(op, on);
        let (info, whole) = (op.info(), self.dice.below(op.arity() as u32));
        let operand = |(position, slot): (u32, &Slot)| {
            let own = slot.resolve(on.with_lanes_of(ty));
            match position == whole {
                true => self.value(own, depth),
                false if self.dice.one_in(4) => self.scalar(own.lane()),
                false => self.value(self.narrower(own), depth),
            }
        };
        let operands = Vec::from_iter((0..).zip(info.operands).map(operand));
        match (op, info.syntax) {
            (Op::Bitcast(to), _) => format!("bitcast<{to}>({})", operands[0]),
            (_, Syntax::Prefix) => format!("({}{})", info.name, operands[0]),
            (_, Syntax::Infix(_)) => format!("({})", operands.join(&format!(" {} ", info.name))),
            (_, Syntax::Call) => format!("{}({})", info.name, operands.join(", ")),
        }
    }

    /// A new function, that returns early or takes any element.
    fn call(&mut self, ty: Type, depth: u32) -> String {
        let (name, rows, columns) = (self.fresh_name("call"), ty.rows(), ty.columns());
        if self.may(Feature::Generics) && self.dice.one_in(2) {
            self.items += &format!(
                "fn {name}<T>(t: tile<T, {columns}, {rows}>) -> tile<T, {rows}, {columns}> {{\n    return transpose(t);\n}}\n\n"
            );
            return format!("{name}({})", self.value(ty.tile(columns, rows), depth));
        }
        self.items += &format!(
            "fn {name}(early: bool, a: {ty}, b: {ty}) -> {ty} {{\n    if early {{ return a; }}\n    return b;\n}}\n\n"
        );
        format!("{name}({}, {}, {})", self.condition(), self.value(ty, depth), self.leaf(ty))
    }
}
