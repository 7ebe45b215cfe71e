//! Expressions, from the table of operations.

use twinlane::ir::internal::{Op, Slot, Syntax, Type};

use super::literal::typed;
use super::local::{Span, Traits};
use super::state::Generator;
use super::vectors::from_parts;
use crate::fuzz::Feature;

/// What is asked of an expression.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub traits: Traits,
    /// Those who evaluate it together.
    pub together: Span,
    pub depth: u32,
}

impl Place {
    pub fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    pub fn shallow(self) -> Self {
        Self { depth: 0, ..self }
    }

    /// Within a condition that is the same in `span`.
    pub fn under(self, span: Span) -> Self {
        Self { together: self.together.min(span), ..self }
    }
}

pub(super) fn spell(op: Op, operands: &[String]) -> String {
    let name = op.info().name;
    match (op, op.info().syntax) {
        (Op::Bitcast(to), _) => format!("bitcast<{to}>({})", operands[0]),
        (Op::Convert(to), _) => format!("{to}({})", operands[0]),
        (_, Syntax::Prefix) => format!("{name}({})", operands[0]),
        (_, Syntax::Infix(_)) => format!("({} {name} {})", operands[0], operands[1]),
        (_, Syntax::Call) => format!("{name}({})", operands.join(", ")),
    }
}

/// The place of a group operation's operands, if it may stand at `place`.
fn meeting(op: Op, place: Place) -> Option<Place> {
    use Op::*;
    let group = if op.is_workgroup() { Span::Workgroup } else { Span::Subgroup };
    let is_reduction = matches!(op, WorkgroupAdd | WorkgroupMin | WorkgroupMax)
        || matches!(op, SubgroupAdd | SubgroupMin | SubgroupMax | SubgroupAnd | SubgroupOr | SubgroupXor)
        || matches!(op, SubgroupAny | SubgroupAll | SubgroupBallot);
    let result = Traits { same_in: if is_reduction { group } else { Span::Invocation }, replayable: false };
    (place.together >= group && result.includes(place.traits))
        .then_some(Place { traits: Traits::default(), ..place })
}

impl Generator {
    pub(super) fn place(&self, traits: Traits) -> Place {
        Place { traits, together: self.together(), depth: self.dice.between(1, self.expression_depth) }
    }

    pub(super) fn anywhere(&self) -> Place {
        self.place(Traits::default())
    }

    pub(super) fn some_type(&self) -> Type {
        self.dice.pick(&self.types)
    }

    pub(super) fn some_scalar_type(&self) -> Type {
        self.some_type().lane()
    }

    pub(super) fn some_integer_type(&self) -> Type {
        self.dice.among(self.types.iter().filter(|ty| ty.is_integer())).map_or(Type::U32, |ty| ty.lane())
    }

    /// An expression whose type does not rest on its place.
    pub(super) fn value(&self, ty: Type, place: Place) -> String {
        let inner = place.deeper();
        let operation = || self.operation(ty, inner);
        let made = match self.dice.below(12) {
            _ if place.depth == 0 => None,
            0 => None,
            1 => self.load(ty, inner),
            2 => self.load_run(ty, inner).or_else(|| self.load(ty, inner)),
            3 => self.effect(ty, inner).or_else(operation),
            4 => self.call(ty, inner).or_else(operation),
            5 => self.regrouped(ty, inner).or_else(operation),
            6 if self.has(Feature::IfExpressions) => Some(format!("({})", self.choice(ty, inner))),
            _ => operation(),
        };
        made.unwrap_or_else(|| self.leaf(ty, place))
    }

    /// An expression for a place that gives it its type.
    pub(super) fn placed(&self, ty: Type, place: Place) -> String {
        if !ty.is_vector() && self.dice.one_in(4) { self.untyped(ty) } else { self.value(ty, place) }
    }

    pub(super) fn word(&self, place: Place) -> String {
        self.value(Type::U32, place)
    }

    fn leaf(&self, ty: Type, place: Place) -> String {
        let local = || {
            let fits = self.visible().filter(|local| local.ty == ty && local.traits.includes(place.traits));
            self.dice.among_latest(fits).map(|local| local.name.clone())
        };
        match self.dice.below(10) {
            0 => Some(self.literal(ty)),
            4.. if self.has(Feature::Literals) && !self.dice.one_in(4) => Some(self.literal(ty)),
            1 if ty == Type::U32 => Some(self.launch_value(place)),
            1 | 2 => self.spread_load(ty, place),
            3 => None,
            // Inputs have the edge values, which noise would take ages to hit.
            _ => local()
                .or_else(|| self.spread_load(ty, place))
                .or_else(|| Some(self.edge_or_noise(ty, place))),
        }
        .unwrap_or_else(|| self.noise(ty, place))
    }

    fn edge_or_noise(&self, ty: Type, place: Place) -> String {
        let other = if self.dice.one_in(2) { self.literal(ty) } else { self.noise(ty, place) };
        format!("select({}, {}, {other})", self.noise(Type::BOOL, place), self.literal(ty))
    }

    /// A value that differs between invocations, or at least between the groups in which it must be the same.
    pub(super) fn noise(&self, ty: Type, place: Place) -> String {
        let source = match place.traits.same_in {
            Span::Invocation => &self.ids.noise,
            Span::Subgroup => {
                &format!("({} + {} * 2246822519)", self.ids.group_noise, self.subgroup_number())
            }
            Span::Workgroup => &self.ids.group_noise,
        };
        let word = || format!("({source} * {})", self.dice.draw() as u32 | 1);
        match ty {
            _ if ty.is_vector() && ty.lane() == Type::BOOL => {
                format!("({} > 0x7fffffff)", self.noise(Type::U32.vector(ty.lanes()), place))
            }
            _ if ty.is_vector() => from_parts(ty, || self.noise(ty.lane(), place)),
            Type::BOOL => format!("({} > {})", word(), self.dice.between(1, 3) << 30),
            Type::U32 => word(),
            Type::I32 => format!("i32({})", word()),
            Type::U64 | Type::I64 => format!("({ty}({source}) * {})", typed(ty, self.dice.draw() | 1)),
            _ => self.float_noise(ty, place),
        }
    }

    fn launch_value(&self, place: Place) -> String {
        let own = usize::from(place.traits.varies());
        match self.dice.below(6) {
            0 => self.some_len(),
            1 if self.has(Feature::Subgroups) => {
                self.builtin(self.dice.pick(&["subgroup_size", "subgroup_lane"][..1 + own]))
            }
            2 if self.has(Feature::SubgroupIds) => {
                let count = 1 + usize::from(place.traits.same_in < Span::Workgroup);
                self.builtin(self.dice.pick(&["num_subgroups", "subgroup_id"][..count]))
            }
            _ => {
                let name =
                    self.dice.pick(&["wid", "num_workgroups", "workgroup_size", "gid", "lid"][..3 + 2 * own]);
                self.builtin(&format!("{name}.{}", self.dice.pick(&["x", "x", "x", "y", "z"])))
            }
        }
    }

    fn operation(&self, result: Type, place: Place) -> Option<String> {
        let (op, ty) = self.dice.among(self.operations_giving(result))?;
        self.applied(op, ty, place)
    }

    /// `op` in a form whose result is fixed, if it may stand at `place`.
    pub(super) fn applied(&self, op: Op, ty: Type, place: Place) -> Option<String> {
        let place = if op.is_group() { meeting(op, place)? } else { place };
        self.spend_on(op, ty)?;
        Some(match op {
            Op::LazyAnd | Op::LazyOr => self.lazy(op, place),
            _ => self.float_operation(op, ty, place).unwrap_or_else(|| self.apply(op, ty, place)),
        })
    }

    /// `op` on any operands.
    pub(super) fn apply(&self, op: Op, ty: Type, place: Place) -> String {
        let slots = op.info().operands;
        // One operand must fix the type, and the others may take it from there.
        let anchor = self.dice.among((0..slots.len()).filter(|&at| slots[at] == Slot::T));
        let is_scalar = |slot: &Slot| op.is_group() && *slot != Slot::T;
        let operand = |(at, slot): (usize, &Slot)| match slot.resolve(ty) {
            ty if Some(at) == anchor => self.value(ty, place),
            // A scalar operand is repeated.
            ty if ty.is_vector() && !(is_scalar(slot) || op != Op::Dot && self.dice.one_in(4)) => {
                self.value(ty, place)
            }
            ty if ty.lane() == Type::BOOL => self.condition(place),
            ty => self.placed(ty.lane(), place),
        };
        let mut operands: Vec<String> = slots.iter().enumerate().map(operand).collect();
        // Some edge cases take an edge on each side at once, as `MIN / -1` does.
        if ty.is_integer() && slots == [Slot::T; 2] && !op.is_group() && op != Op::Dot && self.dice.one_in(6)
        {
            let (is_edge, (least, greatest)) = (self.noise(Type::BOOL, place), ty.limits());
            let edges = [self.dice.pick(&[least, least, greatest]), self.dice.pick(&[-1, -1, 0, least])];
            for (operand, edge) in operands.iter_mut().zip(edges) {
                *operand = format!("select({is_edge}, {}, {operand})", typed(ty.lane(), ty.wrap(edge)));
            }
        }
        if ty.is_float() && self.dice.one_in(if op.result(ty) == ty { 4 } else { 2 }) {
            let at = anchor.unwrap_or_default();
            operands[at] = self.or_special(&operands[at], ty.lane(), place);
        }
        if self.has(Feature::InBounds) && ty.is_integer() && matches!(op, Op::Div | Op::Rem) {
            operands[1] = format!("({} & 0x7fffffff | 1)", operands[1]);
        }
        spell(op, &operands)
    }

    /// A condition for an expression at `place`, and the place of what it guards.
    fn guard(&self, place: Place) -> (String, Place) {
        let same_in =
            place.traits.same_in.max(if self.dice.one_in(4) { place.together } else { Span::Invocation });
        (self.condition(Place { traits: Traits { same_in, ..place.traits }, ..place }), place.under(same_in))
    }

    /// An `if` expression, whose arms tend to have effects.
    fn choice(&self, ty: Type, place: Place) -> String {
        let (condition, place) = self.guard(place);
        let effect =
            || self.dice.one_in(2).then(|| self.effect(ty, place).or_else(|| self.call(ty, place))).flatten();
        let then = effect().unwrap_or_else(|| self.value(ty, place));
        let otherwise = match self.dice.one_in(5) {
            true => self.choice(ty, place.deeper()),
            false => format!("{{ {} }}", effect().unwrap_or_else(|| self.placed(ty, place))),
        };
        format!("if {condition} {{ {then} }} else {otherwise}")
    }

    fn lazy(&self, op: Op, place: Place) -> String {
        let (left, place) = self.guard(place);
        let ty = self.dice.pick(&[Type::U32, Type::I32]);
        let effect = self
            .effect(ty, place)
            .or_else(|| self.call(ty, place))
            .map(|effect| format!("({effect} & 1 == 0)"));
        if effect.is_some() && self.dice.one_in(3) {
            return spell(op, &[left, self.lazy(self.dice.pick(&[Op::LazyAnd, Op::LazyOr]), place)]);
        }
        spell(op, &[left, effect.unwrap_or_else(|| self.condition(place))])
    }

    pub(super) fn comparison(&self) -> &'static str {
        self.dice.pick(&["<", "<", "<=", "<=", ">", ">=", "==", "!="])
    }

    /// A `bool` that tends to go both ways.
    pub(super) fn condition(&self, place: Place) -> String {
        let inner = place.deeper();
        match self.dice.below(10) {
            0 | 1 if place.depth > 0 => self.lazy(self.dice.pick(&[Op::LazyAnd, Op::LazyOr]), inner),
            2 if place.depth > 0 => format!("!{}", self.condition(inner)),
            3 | 4 => self.value(Type::BOOL, place),
            5 if place.depth > 0 => self.at_the_edge(inner),
            6 => format!("({} % {} {} 1)", self.word(inner), self.dice.between(2, 5), self.comparison()),
            _ => {
                let ty = Some(self.some_scalar_type()).filter(|&ty| ty != Type::BOOL).unwrap_or(Type::U32);
                format!("({} {} {})", self.value(ty, inner), self.comparison(), self.placed(ty, inner))
            }
        }
    }
}
