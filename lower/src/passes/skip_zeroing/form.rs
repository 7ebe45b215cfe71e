//! A `u32` as a sum of digits, each times a product that the host can work out.

use twinlane_ir::internal::{Builtin, Effects, Few, Op, Type};

use crate::fill::{Factor, Product};
use crate::module::{Function, Opcode, Value};
use crate::passes::divisors::launch_expression;
use crate::passes::paths::are_same;

/// These bound the work: how deep one index is looked into, and the operations of all of them.
const DEPTH: u32 = 20;
const MOST_STEPS: u32 = 4096;
const MOST_TERMS: usize = 24;

/// A number that counts from zero, whatever the others are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Variable {
    Workgroup(u8),
    Invocation(u8),
    /// How many rounds the loop with this counter has had.
    Round(Value),
    /// Which of several stores.
    Part(u32),
    /// A tile's row, or its column.
    Side(u8),
}

/// `variable / from % count`. With no count, it is all the rest of a variable whose end is not constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Digit {
    pub variable: Variable,
    pub from: u32,
    pub count: Option<u32>,
}

/// A term with no digit is its product alone. No product is zero.
pub(super) type Term = (Option<Digit>, Product);
pub(super) type Form = Few<Term, 6>;

impl Digit {
    /// All of a variable, times `stride`, unless that is always zero.
    pub fn whole(variable: Variable, count: Option<u32>, stride: Product) -> Option<Term> {
        (count != Some(1)).then_some((Some(Self { variable, from: 1, count }), stride))
    }

    /// `self % by` and `self / by`.
    pub fn split(self, by: u32) -> Option<[Self; 2]> {
        let high =
            Self { from: self.from.checked_mul(by)?, count: self.count.map(|it| it / by.max(1)), ..self };
        (by > 0 && self.count.is_none_or(|it| it.is_multiple_of(by)))
            .then_some([Self { count: Some(by), ..self }, high])
    }
}

/// Adds a term, to a like one if there is one.
pub(super) fn add(form: &mut Form, (digit, product): Term) -> Option<()> {
    match form.iter_mut().find(|(other, own)| *other == digit && own.powers == product.powers) {
        Some((_, own)) => own.number = own.number.checked_add(product.number)?,
        None => form.extend((product.number != 0).then_some((digit, product))),
    }
    (form.len() <= MOST_TERMS).then_some(())
}

/// What a loop counts through.
pub(super) struct Rounds {
    pub start: Value,
    pub step: Product,
    /// How many there are, if that is constant.
    pub count: Option<u32>,
    /// The constant that gives its end when added to its start, which holds only if that sum does not wrap.
    pub run: Option<u32>,
}

pub(super) struct Forms<'a> {
    pub function: &'a Function,
    size: [u32; 3],
    /// What the powers of the products refer to.
    pub factors: Few<Factor, 4>,
    /// Whether any variable has been split into digits.
    pub has_divided: bool,
    steps: u32,
}

impl<'a> Forms<'a> {
    pub fn new(function: &'a Function, size: [u32; 3]) -> Self {
        Self { function, size, factors: Few::new(), has_divided: false, steps: 0 }
    }

    pub fn factor(&mut self, factor: Factor) -> Option<Product> {
        let known = self.factors.iter().position(|known| *known == factor);
        let product = Product::of_factor(known.unwrap_or(self.factors.len()))?;
        self.factors.extend(known.is_none().then_some(factor));
        Some(product)
    }

    pub fn of(&mut self, value: Value) -> Option<Form> {
        let mut form = Form::new();
        self.add(&mut form, value, Product::of(1), DEPTH).map(|()| form)
    }

    /// For a value that is the same in all invocations.
    pub fn product(&mut self, value: Value) -> Option<Product> {
        self.uniform(value, DEPTH)
    }

    fn uniform(&mut self, value: Value, depth: u32) -> Option<Product> {
        let (function, inst) = (self.function, &self.function[value]);
        self.steps += 1;
        let depth = depth.checked_sub(1).filter(|_| self.steps <= MOST_STEPS && inst.ty == Type::U32)?;
        let expression = || launch_expression(function, value).map(Factor::Value);
        match inst.opcode() {
            Opcode::Constant(bits) => Some(Product::of(bits.0 as u32)),
            Opcode::Builtin(Builtin::NumWorkgroups(axis)) => self.factor(Factor::Grid(axis)),
            Opcode::Argument(_) => self.factor(expression()?),
            Opcode::Apply(op, Type::U32) if op.arity() == 2 && !inst.has(!Effects::FAULTS) => {
                let (a, b) = (self.uniform(inst.operand(0), depth)?, self.uniform(inst.operand(1), depth)?);
                match (a.as_number(), b.as_number()) {
                    (Some(a), Some(b)) => {
                        Some(Product::of(op.evaluate(inst.ty, [a.into(), b.into(), 0]) as u32))
                    }
                    _ if op == Op::Mul => a.times(b),
                    _ => self.factor(expression()?),
                }
            }
            _ => None,
        }
    }

    pub fn rounds(&mut self, counter: Value) -> Option<Rounds> {
        let &[mut start, end, step, ..] = self.function[counter].operands() else { return None };
        // This is what skips the loop if the step is zero. The host tests that it is not.
        if let Some((Op::Select, _, [runs, first, _])) = self.function[start].as_apply()
            && self.function[runs]
                .operands_of(Op::Gt)
                .is_some_and(|[it, zero]| it == step && self.function.constant(zero) == Some(0))
        {
            start = first;
        }
        let step = self.product(step).filter(|step| step.number > 0)?;
        let past_start =
            self.function[end].operands_of(Op::Add).filter(|it| are_same(self.function, it[0], start));
        let mut number = |value| self.product(value)?.as_number();
        let run = past_start.and_then(|[_, length]| number(length));
        let span = run.or_else(|| Some(number(end)?.saturating_sub(number(start)?)));
        let count = span.zip(step.as_number()).map(|(span, step)| span.div_ceil(step));
        (count != Some(0)).then_some(Rounds { start, step, count, run })
    }

    /// Adds `value * scale` to `form`.
    fn add(&mut self, form: &mut Form, value: Value, scale: Product, depth: u32) -> Option<()> {
        let inst = &self.function[value];
        self.steps += 1;
        let depth = depth.checked_sub(1).filter(|_| self.steps <= MOST_STEPS && inst.ty == Type::U32)?;
        let mut digit = |variable, count, stride: Product| {
            Digit::whole(variable, count, stride.times(scale)?).map_or(Some(()), |term| add(form, term))
        };
        let [a, b, _] = inst.applied_to();
        match inst.opcode() {
            Opcode::Builtin(Builtin::WorkgroupId(axis)) => {
                digit(Variable::Workgroup(axis), None, Product::of(1))
            }
            Opcode::Builtin(id @ (Builtin::LocalId(axis) | Builtin::GlobalId(axis))) => {
                let size = self.size[usize::from(axis)];
                if id == Builtin::GlobalId(axis) {
                    digit(Variable::Workgroup(axis), None, Product::of(size))?;
                }
                digit(Variable::Invocation(axis), Some(size), Product::of(1))
            }
            Opcode::For { .. } => {
                let Rounds { start, step, count, .. } = self.rounds(value)?;
                digit(Variable::Round(value), count, step)?;
                self.add(form, start, scale, depth)
            }
            Opcode::Apply(Op::Add, _) => {
                self.add(form, a, scale, depth).and_then(|()| self.add(form, b, scale, depth))
            }
            Opcode::Apply(Op::Mul, _) => {
                let by_right = self.uniform(b, depth).map(|factor| (a, factor));
                let (rest, factor) = by_right.or_else(|| Some((b, self.uniform(a, depth)?)))?;
                self.add(form, rest, scale.times(factor)?, depth)
            }
            Opcode::Apply(op @ (Op::Shl | Op::Shr | Op::Div | Op::Rem | Op::And), _) => {
                if let Some(product) = self.uniform(value, depth) {
                    return add(form, (None, product.times(scale)?));
                }
                let number = self.uniform(b, depth)?.as_number()?;
                let by = match op {
                    Op::Shl | Op::Shr => 1u32.checked_shl(number)?,
                    Op::And => number.checked_add(1).filter(|it| it.is_power_of_two())?,
                    _ => Some(number).filter(|&it| it > 0)?,
                };
                if op == Op::Shl {
                    return self.add(form, a, scale.times(Product::of(by))?, depth);
                }
                self.has_divided = true;
                let mut whole = Form::new();
                self.add(&mut whole, a, Product::of(1), depth)?;
                let part = &self.divide(&whole, by)?[usize::from(matches!(op, Op::Shr | Op::Div))];
                part.iter().try_for_each(|&(digit, product)| add(form, (digit, product.times(scale)?)))
            }
            _ => add(form, (None, self.uniform(value, depth)?.times(scale)?)),
        }
    }

    /// The remainder and the quotient, if each digit goes to one of them, or can be split so that its parts do.
    fn divide(&self, form: &Form, by: u32) -> Option<[Form; 2]> {
        let (mut low, mut high) = (Form::new(), Form::new());
        for &(digit, product) in form {
            let stride = product.as_number()?;
            match digit {
                _ if stride.is_multiple_of(by) => high.push((digit, Product::of(stride / by))),
                Some(digit) if self.greatest(&[(Some(digit), product)])? >= by.into() => {
                    let [below, above] = digit.split(by / stride).filter(|_| by.is_multiple_of(stride))?;
                    low.push((Some(below), product));
                    high.push((Some(above), Product::of(1)));
                }
                _ => low.push((digit, product)),
            }
        }
        (self.greatest(&low)? < by.into() && self.greatest(form)? <= u32::MAX.into()).then_some([low, high])
    }

    fn greatest(&self, form: &[Term]) -> Option<u64> {
        form.iter().try_fold(0u64, |sum, &(digit, product)| {
            let most = match digit {
                None => 1,
                Some(Digit { count: Some(count), .. }) => u64::from(count) - 1,
                Some(Digit { variable: Variable::Workgroup(axis), from, .. }) => {
                    ((1 << 32) / u64::from(self.size[usize::from(axis)]) - 1) / u64::from(from)
                }
                Some(_) => return None,
            };
            sum.checked_add(most * u64::from(product.as_number()?))
        })
    }
}
