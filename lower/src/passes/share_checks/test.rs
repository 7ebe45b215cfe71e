//! The test ahead of a hot arm. The host does all that it can of it, so most are `wid.x < limit`.
//!
//! The host has only `u32`s. It works out each *room* exactly up to [`MOST`], and stops there, so an index from
//! 2^31 on takes the cold path.

use twinlane_ir::internal::{Few, Op, Type};

use super::polynomial::{Polynomial, Product};
use super::values::Values;
use crate::build::{Rewriter, Term};
use crate::formula::{ADD, DIV, DIV_CEIL, Formula, LE, MAX, MIN, MUL, SUB};
use crate::module::Value;

const MOST: u32 = i32::MAX as u32;
/// What both sides of a comparison get where the device adds to the room, which may then start below zero.
const HEADROOM: u32 = 1 << 30;
/// A polynomial's products of such a factor and a `u32` add up to less than 2^64.
const GREATEST_FACTOR: u32 = 1 << 27;

/// That `margin` is not negative.
#[derive(Clone)]
pub(super) struct Need {
    pub margin: Polynomial,
    /// One that the host knows, and that serves as well.
    pub unless: Option<Polynomial>,
    /// A condition on parameters, without which nothing is needed.
    pub when: Option<(Value, bool)>,
}

impl Need {
    pub fn implies(&self, other: &Self) -> bool {
        let excuses = |own: &Polynomial| other.unless.as_ref().is_some_and(|it| it.is_at_least(own));
        self.when.is_none_or(|when| Some(when) == other.when)
            && other.margin.is_at_least(&self.margin)
            && self.unless.as_ref().is_none_or(excuses)
    }

    /// The atoms that the device must have.
    pub fn atoms<'a>(&'a self, values: &'a Values<'_>) -> impl Iterator<Item = Value> {
        self.margin.atoms().filter(|&atom| !values.is_host(atom))
    }

    /// If it says only that one atom is under a limit, that atom; `Some(None)` if it is all the host's.
    fn limited(&self, values: &Values<'_>) -> Option<Option<Value>> {
        let first = self.atoms(values).next();
        let is_limit = |term: &Product| match term.part(1, |atom| !values.is_host(atom)).atoms() {
            [] => true,
            atoms => term.number < 0 && atoms == first.as_slice(),
        };
        self.margin.terms().iter().all(is_limit).then_some(first)
    }

    /// Whether all workgroups up to some place on one axis meet it.
    pub fn is_limit_on_grid(&self, values: &Values<'_>) -> bool {
        self.limited(values).is_some_and(|atom| atom.is_none_or(|atom| values.axis_of(atom).is_some()))
    }
}

/// Writes tests ahead of one place.
pub(super) struct Tester<'t, 'a> {
    pub values: &'t Values<'t>,
    pub rewriter: &'t Rewriter<'a>,
    pub start: Value,
    /// Gives what stands for a formula on the device.
    pub pass: &'t mut dyn FnMut(Formula) -> Term<'a>,
}

/// Keeps the least formula for each key.
fn lower<K>(
    list: &mut Vec<(K, Option<Formula>)>,
    key: K,
    formula: Formula,
    is_same: impl Fn(&K, &K) -> bool,
) {
    match list.iter_mut().find(|(other, _)| is_same(other, &key)) {
        Some((_, least)) => *least = least.take().map(|least| least.then(MIN, formula)),
        None => list.push((key, Some(formula))),
    }
}

impl<'a> Tester<'_, 'a> {
    pub fn write(&mut self, needs: &[Need]) -> Term<'a> {
        let mut switches = Few::<_>::new();
        for need in needs {
            switches.extend(Some(need.when).filter(|when| !switches.contains(when)));
        }
        let tests = switches.into_iter().map(|when| {
            let holds = self.write_all(needs.iter().filter(|need| need.when == when));
            let Some((switch, truth)) = when else { return holds };
            let switch = self.values.before(self.rewriter, self.start, switch);
            holds | if truth { !switch } else { switch }
        });
        let all = tests.reduce(|all, holds| all & holds);
        all.unwrap_or_else(|| self.rewriter.builder.constant(Type::BOOL, 1))
    }

    fn write_all<'n>(&mut self, needs: impl Iterator<Item = &'n Need>) -> Term<'a> {
        let values = self.values;
        // A flag is a limit too: zero or the greatest.
        let (mut limits, mut sums) = (Vec::new(), Vec::new());
        let flag = |room: Formula| room.then(MIN, 1).then(MUL, u32::MAX);
        for need in needs {
            let (varying, known) =
                need.margin.split(|it| it.atoms().iter().any(|&atom| !values.is_host(atom)));
            let Some(atom) = need.limited(values) else {
                let adds = varying.terms().iter().any(|term| term.number > 0);
                let room = self.room(known.plus(if adds { HEADROOM.into() } else { 0 }));
                lower(&mut sums, varying, room, |a, b| a.is_at_least(b) && b.is_at_least(a));
                continue;
            };
            let limit = match atom {
                Some(_) => self.room(known).then(DIV_CEIL, self.sum(varying.terms()).then(MAX, 1)),
                None => flag(self.room(known)),
            };
            let limit =
                need.unless.iter().fold(limit, |limit, it| limit.then(MAX, flag(self.room(it.clone()))));
            lower(&mut limits, atom, limit, PartialEq::eq);
        }
        let mut tests = Vec::new();
        for (varying, room) in sums.into_iter().filter_map(|(varying, room)| Some((varying, room?))) {
            let mut require = |holds| lower(&mut limits, None, flag(holds), PartialEq::eq);
            self.write_sum(&varying, room, &mut require, &mut tests);
        }
        // The flags ride on another limit, if there is one.
        let carrier = limits.iter().find_map(|(atom, _)| *atom);
        if let Some(at) = limits.iter().position(|(atom, _)| atom.is_none()).filter(|_| carrier.is_some()) {
            limits
                .remove(at)
                .1
                .into_iter()
                .for_each(|flags| lower(&mut limits, carrier, flags, PartialEq::eq));
        }
        for (atom, limit) in limits.into_iter().filter_map(|(atom, limit)| Some((atom, limit?))) {
            let limit = (self.pass)(limit);
            tests.push(atom.map_or_else(|| limit.ne(0), |atom| self.atom(atom).lt(limit)));
        }
        let all = tests.into_iter().reduce(|all, holds| all & holds);
        all.unwrap_or_else(|| self.rewriter.builder.constant(Type::BOOL, 1))
    }

    fn atom(&self, atom: Value) -> Term<'a> {
        self.values.before(self.rewriter, self.start, atom).bits()
    }

    /// Tests in 64 bits that the negative terms come to less than the positive ones and the room.
    fn write_sum(
        &mut self,
        varying: &Polynomial,
        room: Formula,
        require: &mut impl FnMut(Formula),
        tests: &mut Vec<Term<'a>>,
    ) {
        let adds = varying.terms().iter().any(|term| term.number > 0);
        if adds {
            require(room.clone());
        }
        let headroom = self.rewriter.builder.constant(Type::U64, if adds { HEADROOM.into() } else { 0 });
        let mut sides = [headroom, (self.pass)(room).convert(Type::U64)];
        for term in varying.terms() {
            let factor = self.product(term);
            require(factor.clone().then(LE, GREATEST_FACTOR));
            let unknown = term.part(1, |atom| !self.values.is_host(atom));
            let product = unknown.atoms().iter().map(|&atom| self.atom(atom)).reduce(|a, b| {
                tests.push(a.binary(Op::MulHi, b).eq(0));
                a * b
            });
            let (factor, side) = ((self.pass)(factor), &mut sides[usize::from(term.number > 0)]);
            *side = product.iter().fold(factor.convert(Type::U64), |a, b| a * b.convert(Type::U64)) + *side;
        }
        tests.push(sides[0].lt(sides[1]));
    }

    /// The size of a term's number, times the atoms that the host knows. It is exact, or from 2^31 up to that.
    fn product(&self, term: &Product) -> Formula {
        let number = u32::try_from(term.number.unsigned_abs()).unwrap_or(u32::MAX);
        let known = term.atoms().iter().filter(|&&atom| self.values.is_host(atom));
        let mut factors = known.map(|&atom| self.values.formula(atom));
        let Some(first) = factors.next() else { return number.into() };
        let scaled = if number == 1 { first } else { first.then(MIN, u32::MAX / number).then(MUL, number) };
        factors.fold(scaled, |product, factor| {
            let greatest = Formula::from(u32::MAX).then(DIV, factor.clone().then(MAX, 1));
            product.then(MIN, greatest).then(MUL, factor)
        })
    }

    /// The sum of such products, up to [`MOST`].
    fn sum<'p>(&self, terms: impl IntoIterator<Item = &'p Product>) -> Formula {
        let capped = terms.into_iter().map(|term| self.product(term).then(MIN, MOST));
        capped.reduce(|sum, term| sum.then(ADD, term).then(MIN, MOST)).unwrap_or(0.into())
    }

    /// No more than `margin + 1`, unless it is zero.
    fn room(&self, margin: Polynomial) -> Formula {
        let (gains, losses) = margin.plus(1).split(|term| term.number > 0);
        losses.terms().iter().fold(self.sum(gains.terms()), |room, term| {
            let loss = self.product(term);
            room.then(MAX, loss.clone()).then(SUB, loss)
        })
    }
}
