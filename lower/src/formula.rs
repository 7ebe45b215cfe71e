//! What a host works out for each dispatch.

use twinlane_ir::internal::{LaunchExpr, LaunchFault, LaunchTerm, Op, Signature, Type};

/// A `u32` that depends on the parameters, the lengths and the grid, as terms in postfix order.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula(pub(crate) Vec<Term>);

/// A term with no operands. Parameters, buffers and axes go by their positions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leaf {
    Constant(u32),
    Param(usize),
    /// The `u32` that is nearest to a parameter of this type. A manifest has no such term.
    Nearest(usize, Type),
    Length(usize),
    Grid(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Term {
    Leaf(Leaf),
    Apply(&'static Operator),
    /// Leaves the last value as it is, and keeps it under this number.
    Keep(usize),
    Kept(usize),
}

/// Its name in a manifest; the same as `.lane` text, over `A` and `B`; and its result, unless it fails.
#[derive(Debug)]
pub struct Operator(pub &'static str, &'static str, fn(u32, u32) -> Result<u32, LaunchFault>);

impl PartialEq for Operator {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

pub const ADD: &Operator = &Operator("add", "(A + B)", |a, b| LaunchExpr::apply(Op::Add, a, b));
pub const SUB: &Operator = &Operator("sub", "(A - B)", |a, b| LaunchExpr::apply(Op::Sub, a, b));
pub const MUL: &Operator = &Operator("mul", "(A * B)", |a, b| LaunchExpr::apply(Op::Mul, a, b));
pub const DIV: &Operator = &Operator("div", "(A / B)", |a, b| LaunchExpr::apply(Op::Div, a, b));
pub const DIV_CEIL: &Operator =
    &Operator("div_ceil", "(A / B + u32(A % B != 0))", |a, b| Ok(a.div_ceil(b.max(1))));
pub const REM: &Operator = &Operator("rem", "(A % B)", |a, b| LaunchExpr::apply(Op::Rem, a, b));
pub const MIN: &Operator = &Operator("min", "min(A, B)", |a, b| Ok(a.min(b)));
pub const MAX: &Operator = &Operator("max", "max(A, B)", |a, b| Ok(a.max(b)));
pub const WRAPPING_ADD: &Operator = &Operator("wrapping_add", "(A + B)", |a, b| Ok(a.wrapping_add(b)));
pub const WRAPPING_SUB: &Operator = &Operator("wrapping_sub", "(A - B)", |a, b| Ok(a.wrapping_sub(b)));
pub const WRAPPING_MUL: &Operator = &Operator("wrapping_mul", "(A * B)", |a, b| Ok(a.wrapping_mul(b)));
pub const EQ: &Operator = &Operator("eq", "u32(A == B)", |a, b| Ok((a == b).into()));
pub const LE: &Operator = &Operator("le", "u32(A <= B)", |a, b| Ok((a <= b).into()));

/// What one dispatch gives to formulas.
#[derive(Clone, Copy, Debug, Default)]
pub struct Values<'a> {
    /// Each parameter's bits.
    pub params: &'a [u64],
    /// Each buffer's number of elements.
    pub lengths: &'a [u32],
    /// The workgroups on each axis, before folding.
    pub grid: [u32; 3],
}

impl Values<'_> {
    /// The value of each axis of a grid, unless one overflows or divides by zero.
    pub fn grid_of(self, axes: &[Formula; 3]) -> Result<[u32; 3], LaunchFault> {
        Ok([axes[0].try_evaluate(self)?, axes[1].try_evaluate(self)?, axes[2].try_evaluate(self)?])
    }
}

impl Formula {
    /// Its value; zero if it fails, which a kernel's formulas don't once the checks before them have passed.
    pub fn evaluate(&self, values: Values<'_>) -> u32 {
        self.try_evaluate(values).unwrap_or(0)
    }

    /// Its value, if no dispatch can change that.
    pub(crate) fn as_constant(&self) -> Option<u32> {
        let is_input = |term: &Term| matches!(term, Term::Leaf(leaf) if !matches!(leaf, Leaf::Constant(_)));
        (!self.0.iter().any(is_input)).then(|| self.evaluate(Values::default()))
    }

    fn try_evaluate(&self, values: Values<'_>) -> Result<u32, LaunchFault> {
        let leaf = |term| match term {
            Leaf::Constant(number) => number,
            Leaf::Param(param) => values.params[param] as u32,
            Leaf::Nearest(param, ty) => ty.to_i128(values.params[param]).clamp(0, u32::MAX.into()) as u32,
            Leaf::Length(buffer) => values.lengths[buffer],
            Leaf::Grid(axis) => values.grid[axis],
        };
        self.fold(leaf, |Operator(_, _, apply), &left, &right| apply(left, right))
    }

    /// One that depends on the grid alone, as `.lane` text over the variables `x`, `y` and `z`.
    pub fn to_lane(&self) -> String {
        let leaf = |term| match term {
            Leaf::Constant(number) => number.to_string(),
            Leaf::Grid(axis) => ["x", "y", "z"][axis].into(),
            Leaf::Param(_) | Leaf::Nearest(..) | Leaf::Length(_) => unreachable!("{term:?} is no grid"),
        };
        let apply = |it: &Operator, a: &String, b: &String| Ok(it.1.replace('A', a).replace('B', b));
        self.fold(leaf, apply).unwrap_or_default()
    }

    fn fold<T: Clone + Default>(
        &self,
        leaf: impl Fn(Leaf) -> T,
        apply: impl Fn(&Operator, &T, &T) -> Result<T, LaunchFault>,
    ) -> Result<T, LaunchFault> {
        if let [Term::Leaf(only)] = self.0[..] {
            return Ok(leaf(only));
        }
        // The rules are short, and are worked out at each launch, so they take no allocation.
        let (mut short, mut long, mut kept) = (<[T; 16]>::default(), Vec::new(), Vec::<T>::new());
        long.resize_with(if self.0.len() < short.len() { 0 } else { self.0.len() + 1 }, T::default);
        let (stack, mut top) = (if long.is_empty() { &mut short[..] } else { &mut long[..] }, 0);
        for &term in &self.0 {
            match term {
                Term::Leaf(it) => (stack[top + 1], top) = (leaf(it), top + 1),
                Term::Keep(_) => kept.push(stack[top].clone()),
                Term::Kept(number) => (stack[top + 1], top) = (kept[number].clone(), top + 1),
                Term::Apply(it) => {
                    (stack[top - 1], top) = (apply(it, &stack[top - 1], &stack[top])?, top - 1)
                }
            }
        }
        Ok(std::mem::take(&mut stack[top]))
    }

    /// One in which overflow and division by zero are errors.
    pub(crate) fn checked(expression: &LaunchExpr) -> Self {
        Self(expression.0.iter().map(|&term| translate(term, false)).collect())
    }

    /// An axis of the default grid, where a parameter counts as the nearest `u32`.
    pub(crate) fn of_threads(expression: &LaunchExpr, signature: &Signature) -> Self {
        let terms = expression.0.iter().map(|&term| {
            let plain = || Self(vec![translate(term, false)]);
            let LaunchTerm::Param(param) = term else { return plain() };
            match signature.params[param].1 {
                Type::U32 => plain(),
                Type::I32 => plain().then(MUL, plain().then(LE, i32::MAX as u32)),
                wide => Leaf::Nearest(param, wide).into(),
            }
        });
        Self(terms.flat_map(|formula| formula.0).collect())
    }

    /// One that gives what a kernel would, and never fails.
    pub(crate) fn wrapping(expression: &LaunchExpr) -> Self {
        let mut terms = Vec::new();
        for &term in &expression.0 {
            // In a kernel, `x / 0` and `x % 0` are what dividing by one gives.
            if matches!(term, LaunchTerm::Apply(Op::Div | Op::Rem)) {
                terms.extend([Term::Leaf(Leaf::Constant(1)), Term::Apply(MAX)]);
            }
            terms.push(translate(term, true));
        }
        Self(terms)
    }

    pub(crate) fn then(mut self, operator: &'static Operator, right: impl Into<Self>) -> Self {
        self.0.extend(right.into().0);
        self.0.push(Term::Apply(operator));
        self
    }

    /// Divides, rounding up.
    pub(crate) fn in_groups_of(self, size: u32) -> Self {
        if size == 1 { self } else { self.then(DIV_CEIL, size) }
    }
}

fn translate(term: LaunchTerm, wraps: bool) -> Term {
    match term {
        LaunchTerm::Constant(number) => Term::Leaf(Leaf::Constant(number)),
        LaunchTerm::Param(param) => Term::Leaf(Leaf::Param(param)),
        LaunchTerm::Len(buffer) => Term::Leaf(Leaf::Length(buffer)),
        LaunchTerm::Keep(number) => Term::Keep(number),
        LaunchTerm::Kept(number) => Term::Kept(number),
        LaunchTerm::Apply(op) => Term::Apply(match op {
            Op::Add if wraps => WRAPPING_ADD,
            Op::Sub if wraps => WRAPPING_SUB,
            Op::Mul if wraps => WRAPPING_MUL,
            Op::Add => ADD,
            Op::Sub => SUB,
            Op::Mul => MUL,
            Op::Div => DIV,
            Op::Rem => REM,
            Op::Min => MIN,
            Op::Max => MAX,
            _ => unreachable!("{op:?} is in no launch expression"),
        }),
    }
}

impl From<Leaf> for Formula {
    fn from(leaf: Leaf) -> Self {
        Self(vec![Term::Leaf(leaf)])
    }
}

impl From<u32> for Formula {
    fn from(number: u32) -> Self {
        Leaf::Constant(number).into()
    }
}
