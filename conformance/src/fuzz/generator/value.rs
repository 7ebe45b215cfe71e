//! Expressions, from the table of operations.

use twinlane::ir::internal::{Op, Slot, Syntax, Type};

use super::features::Feature;
use super::literal::typed;
use super::local::Traits;
use super::state::Generator;

/// What is asked of an expression.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub traits: Traits,
    /// Whether all of the workgroup evaluates it together.
    pub is_converged: bool,
    pub depth: u32,
}

impl Place {
    pub fn deeper(self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self }
    }

    pub fn shallow(self) -> Self {
        Self { depth: 0, ..self }
    }
}

pub(super) fn spell(op: Op, operands: &[String]) -> String {
    let name = op.info().name;
    match (op, op.info().syntax) {
        (Op::Bitcast(to), _) => format!("bitcast<{to}>({})", operands[0]),
        (_, Syntax::Prefix) => format!("{name}({})", operands[0]),
        (_, Syntax::Infix(_)) => format!("({} {name} {})", operands[0], operands[1]),
        (_, Syntax::Call) => format!("{name}({})", operands.join(", ")),
    }
}

impl Generator {
    pub(super) fn place(&self, traits: Traits) -> Place {
        Place {
            traits,
            is_converged: self.is_converged(),
            depth: self.dice.between(1, self.expression_depth),
        }
    }

    pub(super) fn anywhere(&self) -> Place {
        self.place(Traits::default())
    }

    pub(super) fn some_type(&self) -> Type {
        self.dice.pick(&self.types)
    }

    pub(super) fn some_integer_type(&self) -> Type {
        self.dice.among(self.types.iter().copied().filter(|ty| ty.is_integer())).unwrap_or(Type::U32)
    }

    /// An expression whose type does not rest on its place.
    pub(super) fn value(&self, ty: Type, place: Place) -> String {
        let made = match self.dice.below(12) {
            _ if place.depth == 0 => None,
            0 => None,
            1 | 2 => self.load(ty, place.deeper()),
            3 => self.effect(ty, place.deeper()).or_else(|| self.operation(ty, place.deeper())),
            _ => self.operation(ty, place.deeper()),
        };
        made.unwrap_or_else(|| self.leaf(ty, place))
    }

    /// An expression for a place that gives it its type.
    pub(super) fn placed(&self, ty: Type, place: Place) -> String {
        if self.dice.one_in(4) { self.untyped(ty) } else { self.value(ty, place) }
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
            4.. if self.has(Feature::Constants) && !self.dice.one_in(4) => Some(self.literal(ty)),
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

    /// A value that differs between invocations, or if it must be uniform, between workgroups.
    pub(super) fn noise(&self, ty: Type, place: Place) -> String {
        let source = if place.traits.uniform { &self.ids.group_noise } else { &self.ids.noise };
        let word = || format!("({source} * {})", self.dice.draw() as u32 | 1);
        match ty {
            Type::BOOL => format!("({} > {})", word(), self.dice.between(1, 3) << 30),
            Type::U32 => word(),
            Type::I32 => format!("i32({})", word()),
            Type::U64 | Type::I64 => format!("({ty}({source}) * {})", typed(ty, self.dice.draw() | 1)),
            Type::F32 | Type::F64 if self.dice.one_in(3) => {
                format!("bitcast<{ty}>({})", self.noise(ty.unsigned(), place))
            }
            _ => format!("({ty}(i32({}) >> 22 | 1) * 0.25)", word()),
        }
    }

    fn launch_value(&self, place: Place) -> String {
        let own = usize::from(!place.traits.uniform);
        match self.dice.below(6) {
            0 => format!("len({})", self.dice.pick(&self.arrays).name),
            1 if self.has(Feature::Subgroups) => {
                self.builtin(self.dice.pick(&["subgroup_size", "subgroup_lane"][..1 + own]))
            }
            _ => {
                let name =
                    self.dice.pick(&["wid", "num_workgroups", "workgroup_size", "gid", "lid"][..3 + 2 * own]);
                self.builtin(&format!("{name}.{}", self.dice.pick(&["x", "x", "x", "y", "z"])))
            }
        }
    }

    fn operation(&self, result: Type, place: Place) -> Option<String> {
        let may_meet = place.is_converged && place.traits.is_none();
        let (op, ty) = self.dice.among(self.operations[&result].iter().copied())?;
        Some(match op {
            _ if op.is_subgroup() && !may_meet => return None,
            Op::LazyAnd | Op::LazyOr => self.lazy(op, place),
            _ => self.float_operation(op, ty, place).unwrap_or_else(|| self.apply(op, ty, place)),
        })
    }

    /// `op` on any operands.
    pub(super) fn apply(&self, op: Op, ty: Type, place: Place) -> String {
        let slots = op.info().operands;
        // One operand must fix the type, and the others may take it from there.
        let anchor = self.dice.among((0..slots.len()).filter(|&at| slots[at] == Slot::T));
        let operand = |(at, slot): (usize, &Slot)| match slot.resolve(ty) {
            ty if Some(at) == anchor => self.value(ty, place),
            Type::BOOL => self.condition(place),
            ty => self.placed(ty, place),
        };
        let mut operands: Vec<String> = slots.iter().enumerate().map(operand).collect();
        // Some edge cases take an edge on each side at once, as `MIN / -1` does.
        if ty.is_integer() && slots == [Slot::T; 2] && !op.is_subgroup() && self.dice.one_in(6) {
            let (is_edge, (least, greatest)) = (self.noise(Type::BOOL, place), ty.limits());
            let edges = [self.dice.pick(&[least, least, greatest]), self.dice.pick(&[-1, -1, 0, least])];
            for (operand, edge) in operands.iter_mut().zip(edges) {
                *operand = format!("select({is_edge}, {}, {operand})", typed(ty, ty.wrap(edge)));
            }
        }
        spell(op, &operands)
    }

    fn lazy(&self, op: Op, place: Place) -> String {
        let uniform = place.traits.uniform || place.is_converged && self.dice.one_in(4);
        let left = self.condition(Place { traits: Traits { uniform, ..place.traits }, ..place });
        let place = Place { is_converged: place.is_converged && uniform, ..place };
        let ty = self.dice.pick(&[Type::U32, Type::I32]);
        let effect = self.effect(ty, place).map(|effect| format!("({effect} & 1 == 0)"));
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
                let ty = Some(self.some_type()).filter(|&ty| ty != Type::BOOL).unwrap_or(Type::U32);
                format!("({} {} {})", self.value(ty, inner), self.comparison(), self.placed(ty, inner))
            }
        }
    }
}
