//! Functions that are called at several types. They use only what is fixed at each of those.

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Slot, Type};

use super::state::Generator;
use super::value::{Place, spell};
use crate::fuzz::Feature;
use crate::fuzz::operations::scalar_operations;

#[derive(Clone)]
pub(super) struct Generic {
    name: String,
    shape: Shape,
    /// Whether `T` must be an integer type. If not, it is any number.
    needs_integers: bool,
    takes_vectors: bool,
    /// Whether its result comes through a private array, and so has no traits.
    has_array: bool,
}

/// What it takes before its last parameter, a `u32`.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Two `T`s.
    Pair,
    /// A `T`, and an integer of another type parameter.
    Mixed,
    /// A `T`, and an array of them.
    Lookup,
    /// Nothing, so a call names `T`.
    Bare,
}

impl Generator {
    pub(super) fn generic(&mut self) {
        let shape = self.dice.pick(&[Shape::Pair, Shape::Pair, Shape::Mixed, Shape::Lookup, Shape::Bare]);
        let takes_vectors = self.has(Feature::Vectors) && matches!(shape, Shape::Pair | Shape::Lookup);
        let has_array = self.has(Feature::PrivateArrays) && self.dice.one_in(4);
        let generic = Generic {
            name: self.function_name(),
            shape,
            needs_integers: self.dice.one_in(2),
            takes_vectors,
            has_array,
        };
        let (params, opening) = match shape {
            Shape::Pair => ("<T>(a: T, b: T, ", ""),
            Shape::Mixed => ("<T, U>(a: T, other: U, ", "let b = T(other & 127);"),
            Shape::Lookup => ("<T>(a: T, list: read T[], ", "let b = list[n % (len(list) + 1)];"),
            Shape::Bare => ("<T>(", "let a = T(n & 63); let b: T = 3;"),
        };
        let term = |depth| self.generic_term(&generic, depth);
        let condition = match takes_vectors {
            true => "n & 4 == 0".to_owned(),
            false => format!("{} {} {}", term(0), self.comparison(), term(1)),
        };
        let rest = match self.dice.below(4) {
            _ if has_array => format!("var pair: T[2]; pair[n % 3] = {}; c = pair[n & 1];", term(1)),
            0 if self.has(Feature::Returns) => format!("if {condition} {{ return {}; }}", term(1)),
            2 if self.has(Feature::IfExpressions) => {
                format!("c = if {condition} {{ {} }} else {{ c }};", term(1))
            }
            _ => format!("if {condition} {{ c = {}; }}", term(1)),
        };
        let (name, padding, first) = (&generic.name, self.padding(), term(2));
        self.items += &format!(
            "fn {name}{params}n: u32) -> T {{\n{padding}    {opening}\n    var c: T = {first};\n    {rest}\n    return c;\n}}\n"
        );
        self.generics.push(generic);
    }

    /// An expression of type `T`, from `a`, `b` and `n`.
    fn generic_term(&self, generic: &Generic, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.dice.pick(&["a", "b"]).to_owned() };
        let term = || self.generic_term(generic, depth);
        let suits = |other: &&Generic| {
            let takes_all = (generic.needs_integers || !other.needs_integers)
                && other.takes_vectors >= generic.takes_vectors;
            other.shape == Shape::Pair && takes_all && !other.has_array
        };
        if let Some(other) =
            self.dice.among(self.generics.iter().filter(suits)).filter(|_| self.dice.one_in(2))
        {
            return format!("{}({}, {}, n >> 1)", other.name, term(), term());
        }
        let keeps_type = |&(op, ty): &(Op, Type)| {
            let is_plain = op.info().result == Slot::T && op.info().operands[0] == Slot::T && !op.is_group();
            let suits_floats = matches!(op, Op::Min | Op::Max | Op::Clamp)
                || self.floats == Floats::Exact && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg);
            ty == Type::I64 && is_plain && (generic.needs_integers || suits_floats)
        };
        let (op, _) = self
            .dice
            .among(scalar_operations().iter().copied().filter(keeps_type))
            .unwrap_or((Op::Min, Type::I64));
        let operand = |(at, slot): (usize, &Slot)| match slot {
            Slot::T if at > 0 && self.dice.one_in(4) => self.dice.below(9).to_string(),
            Slot::T => term(),
            Slot::Unsigned | Slot::Fixed(_) | Slot::Whole(_) => "n".to_owned(),
        };
        spell(op, &op.info().operands.iter().enumerate().map(operand).collect::<Vec<_>>())
    }

    pub(super) fn generic_call(&self, ty: Type, place: Place) -> Option<String> {
        let takes_it = |generic: &&Generic| {
            let is_number = ty.is_integer() || ty.is_float() && !generic.needs_integers;
            is_number
                && (generic.takes_vectors || !ty.is_vector())
                && (!generic.has_array || place.traits.is_none())
        };
        let Generic { name, shape, .. } = self.dice.among(self.generics.iter().filter(takes_it))?;
        self.spend_call()?;
        let second = match shape {
            Shape::Bare => return Some(format!("{name}<{ty}>({})", self.word(place))),
            Shape::Pair => self.placed(ty, place),
            Shape::Mixed => self.value(self.some_integer_type(), place),
            Shape::Lookup => {
                let lists = self
                    .readable(ty, place)
                    .filter(|array| self.is_open(array) && !array.element.is_packed());
                self.dice.among(lists.filter(|array| array.other_dimensions.is_empty()))?.name.clone()
            }
        };
        Some(format!("{name}({}, {second}, {})", self.value(ty, place), self.noise(Type::U32, place)))
    }
}
