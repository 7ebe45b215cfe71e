//! Finds what a test must show for a check to pass wherever it runs.
//!
//! A check is a polynomial that must not be negative. One at a time, the latest first, each atom that the test
//! can't have is replaced by a bound: an upper one in negative terms, and a lower one in positive terms. Atoms are
//! never negative, so the polynomial only falls. What is left is a *margin* for the test.

use twinlane_ir::internal::{Builtin, Few, Op, Type};

use super::expansion::Expansions;
use super::polynomial::{Polynomial, Product};
use super::survey::{Check, Known, order};
use super::test::Need;
use super::values::{Extent, Values};
use crate::module::{Sharing, Value};

/// The replacements that one check may take.
const MOST_STEPS: u32 = 96;

/// That `below + gap <= above`, as `u32`s.
#[derive(Clone, Copy)]
struct Order {
    below: Value,
    above: Value,
    gap: i64,
}

/// A bound on a value, which holds if `proviso` is not negative.
pub(super) struct Bound {
    pub limit: Polynomial,
    pub proviso: Polynomial,
}

impl Bound {
    pub fn plus(self, number: i64) -> Self {
        Self { limit: self.limit.plus(number), ..self }
    }
}

impl From<Polynomial> for Bound {
    fn from(limit: Polynomial) -> Self {
        Self { limit, proviso: Polynomial::default() }
    }
}

/// The proof of one check.
pub(super) struct Prover<'p, 'a> {
    pub values: &'p mut Values<'a>,
    pub expansions: &'p mut Expansions<'a>,
    /// Those among whom the test may differ.
    extent: Extent,
    orders: Few<Order>,
    /// Whether the program's own conditions may give upper bounds, and whether one has.
    trusts_conditions: bool,
    has_trusted: bool,
    pub margins: Vec<Polynomial>,
    steps: u32,
    obstacle: Sharing,
}

/// What a test at the start of `expansions` must show, or why none will do.
pub(super) fn prove<'a>(
    values: &mut Values<'a>,
    expansions: &mut Expansions<'a>,
    check: &Check,
    extent: Extent,
) -> Result<Vec<Need>, Sharing> {
    let (survey, start) = (expansions.survey, expansions.start);
    let known: Few<Known> = survey.known_at(check).copied().collect();
    // An access that a parameter switches off may well be to an empty buffer.
    let is_switch = |it: &&Known| {
        it.by >= start && values.traits[it.part].extent <= Extent::Launch && values.is_ready(it.part, start)
    };
    let when = known.iter().find(is_switch).map(|it| (it.part, it.truth));
    let mut prover = Prover {
        orders: orders(values, &known),
        values,
        expansions,
        extent,
        trusts_conditions: true,
        has_trusted: false,
        margins: Vec::new(),
        steps: MOST_STEPS,
        obstacle: Sharing::Intricate,
    };
    prover.needs(check, when).ok_or(prover.obstacle)
}

fn orders(values: &mut Values<'_>, known: &[Known]) -> Few<Order> {
    let (function, mut all) = (values.function, Few::<([Value; 2], i64)>::new());
    for &Known { part, truth, .. } in known {
        match (function[part].as_apply(), truth) {
            (Some((Op::Eq, Type::U32, [a, b, _])), true) | (Some((Op::Ne, Type::U32, [a, b, _])), false) => {
                all.extend([([a, b], 0), ([b, a], 0)])
            }
            (Some((Op::Ne, Type::U32, [a, b, _])), true) | (Some((Op::Eq, Type::U32, [a, b, _])), false) => {
                all.extend((function.constant(b) == Some(0)).then_some(([b, a], 1)))
            }
            _ => all.extend(order(&function[part], truth)),
        }
    }
    // Signed numbers are in the order of their bits if the lesser is not negative.
    let least = |value: Value| values.traits[value].range.low;
    let is_natural = |value| {
        least(value) >= 0 || all.iter().any(|&([a, b], gap)| b == value && least(a) + i128::from(gap) >= 0)
    };
    let unsigned = all.iter().filter(|([below, _], _)| is_natural(*below));
    unsigned.map(|&([a, b], gap)| Order { below: values.plain(a), above: values.plain(b), gap }).collect()
}

impl Prover<'_, '_> {
    fn needs(&mut self, check: &Check, when: Option<(Value, bool)>) -> Option<Vec<Need>> {
        let index = self.in_terms_of_conditions(check.sides[0], Value::from_raw_unchecked(u32::MAX));
        self.require(index.clone())?;
        let length = self.side(check.sides[1], false);
        let room = self.accept(length)?.plus(-check.gap).plus_times(-1, &index)?;
        self.has_trusted = false;
        let margin = self.least(room.clone(), true)?;
        let need = |margin, unless| Need { margin, unless, when };
        let mut needs: Vec<Need> = self.margins.drain(..).map(|margin| need(margin, None)).collect();
        // By the conditions, all workgroups pass or none does. If none does, most may still pass by their place.
        if self.has_trusted && !margin.is_natural() && margin.atoms().all(|atom| self.values.is_host(atom)) {
            (self.trusts_conditions, self.steps) = (false, MOST_STEPS);
            let by_place = self.require(room).map(|()| std::mem::take(&mut self.margins)).unwrap_or_default();
            let others: Vec<Need> = by_place.into_iter().map(|it| need(it, Some(margin.clone()))).collect();
            if !others.is_empty() && others.iter().all(|it| it.is_limit_on_grid(self.values)) {
                needs.extend(others);
                return Some(needs);
            }
            self.margins.clear();
        }
        self.add_margin(margin)?;
        needs.extend(self.margins.drain(..).map(|margin| need(margin, None)));
        Some(needs)
    }

    /// Sees to it that a polynomial is not negative.
    pub fn require(&mut self, polynomial: Polynomial) -> Option<()> {
        let margin = self.least(polynomial, true)?;
        self.add_margin(margin)
    }

    fn add_margin(&mut self, margin: Polynomial) -> Option<()> {
        if margin.is_natural() {
            return Some(());
        }
        let least = |term: &Product| {
            let factors = term.atoms().iter().map(|&atom| self.range_of(atom)[usize::from(term.number < 0)]);
            factors.fold(i128::from(term.number), i128::saturating_mul)
        };
        if margin.terms().iter().map(least).fold(0, i128::saturating_add) >= 0 {
            return Some(());
        }
        let is_hopeless = margin.terms().iter().all(|it| it.number < 0)
            && margin.terms().iter().any(|it| it.atoms().is_empty());
        if is_hopeless {
            self.obstacle = Sharing::MayFail;
            return None;
        }
        let margin = self.on_one_axis(margin);
        self.margins.push(margin);
        Some(())
    }

    /// The least and the greatest that an atom can be.
    pub fn range_of(&self, atom: Value) -> [i128; 2] {
        let range = self.values.traits[atom].range;
        let is_known = range.low >= 0 && self.values.inst(atom).ty != Type::BOOL;
        if is_known { [range.low, range.high] } else { [0, u32::MAX.into()] }
    }

    /// Of the axes of the grid and the loops around the test, takes all but the one with the longest stride to be
    /// at their ends. One limit is then left, which the host can work out.
    fn on_one_axis(&mut self, margin: Polynomial) -> Polynomial {
        let mut strides = Few::<_>::new();
        for term in margin.terms() {
            let size: u32 = term.atoms().iter().map(|&atom| u32::from(self.values.traits[atom].size)).sum();
            match *term.part(1, |atom| !self.values.is_host(atom)).atoms() {
                [] => {}
                [atom] if term.number < 0 => strides.push((size, -term.number, atom)),
                _ => return margin,
            }
        }
        let longest = strides.iter().max().map(|it| it.2);
        let mut others = strides.into_iter().map(|it| it.2).filter(|&atom| Some(atom) != longest);
        let shorter = others.try_fold(margin.clone(), |margin, atom| {
            let last = match self.values.axis_of(atom) {
                Some(axis) => Polynomial::atom(self.values.builtin(Builtin::NumWorkgroups(axis))).plus(-1),
                None => self.last_counter(&margin, atom)?,
            };
            let is_known = last.atoms().all(|it| self.values.is_host(it));
            margin.substituted(atom, true, &last).filter(|_| is_known)
        });
        shorter.unwrap_or(margin)
    }

    /// A lower bound in atoms that the test can have. With `may_stop`, it may be any that is surely not negative.
    pub fn least(&mut self, mut polynomial: Polynomial, may_stop: bool) -> Option<Polynomial> {
        let mut kept = Few::<(Value, bool)>::new();
        while !(may_stop && polynomial.is_natural()) {
            let places =
                polynomial.terms().iter().flat_map(|it| it.atoms().iter().map(|&a| (a, it.number < 0)));
            let open = places.filter(|it| self.values.is_given(it.0) && !self.values.is_host(it.0));
            let end = self.values.function.end();
            let next = open
                .filter(|it| !kept.contains(it))
                .max_by_key(|&(atom, is_upper)| (atom < end, atom, is_upper));
            let Some((atom, is_upper)) = next else { break };
            self.steps = self.steps.checked_sub(1)?;
            let bound = self.by_conditions(&polynomial, atom, is_upper);
            let limit = match bound.or_else(|| self.by_definition(&polynomial, atom, is_upper)) {
                Some(bound) => self.accept(bound)?,
                None if self.can_have(atom) => {
                    kept.push((atom, is_upper));
                    continue;
                }
                None if is_upper => {
                    self.obstacle = Sharing::Unbounded(self.values.inst(atom).step);
                    return None;
                }
                None => Polynomial::default(),
            };
            polynomial = polynomial.substituted(atom, is_upper, &limit)?;
        }
        Some(polynomial)
    }

    /// Whether the test can work a value out.
    pub fn can_have(&self, value: Value) -> bool {
        self.values.is_ready(value, self.expansions.start) && self.values.traits[value].extent <= self.extent
    }

    pub fn accept(&mut self, Bound { limit, proviso }: Bound) -> Option<Polynomial> {
        self.require(proviso).map(|()| limit)
    }

    /// A value's polynomial as a bound on it: wrapping only lowers a great one, and raises a negative one.
    pub fn side(&mut self, value: Value, is_upper: bool) -> Bound {
        self.side_before(value, value + 1, is_upper)
    }

    /// The same, in terms of only those conditions that are on values before `end`.
    pub fn side_before(&mut self, value: Value, end: Value, is_upper: bool) -> Bound {
        if let Some(bits) = self.values.constant(value) {
            return Polynomial::number(bits as i64).into();
        }
        let limit = self.in_terms_of_conditions(value, end);
        let proviso = match is_upper {
            _ if limit.as_atom().is_some() => Polynomial::default(),
            true => limit.clone(),
            false => limit.clone().negated().plus(u32::MAX.into()),
        };
        Bound { limit, proviso }
    }

    /// A value's polynomial, with an atom for each part that a condition is on, however the terms were grouped.
    fn in_terms_of_conditions(&mut self, value: Value, end: Value) -> Polynomial {
        let mut polynomial = self.expansions.of(self.values, value);
        let mut sides: Few<Value> = self.orders.iter().flat_map(|it| [it.below, it.above]).collect();
        sides.sort_unstable();
        sides.dedup();
        for side in sides.into_iter().rev().filter(|&side| side < end) {
            polynomial = self.factored(&polynomial, side).unwrap_or(polynomial);
        }
        polynomial
    }

    fn factored(&mut self, polynomial: &Polynomial, side: Value) -> Option<Polynomial> {
        let part = Some(self.expansions.of(self.values, side)).filter(|it| it.as_atom().is_none())?;
        let lead = part.terms().iter().filter(|it| self.varies(it)).max_by_key(|it| it.number.abs())?;
        let times: Few<Product> = polynomial.terms().iter().filter_map(|term| term.over(lead)).collect();
        let result =
            polynomial.clone().plus_product(&times, &Polynomial::atom(side).plus_times(-1, &part)?)?;
        let saved = times.len() * (self.unknowns(&part) - 1);
        (self.unknowns(&result) + saved == self.unknowns(polynomial)).then_some(result)
    }

    pub fn varies(&self, term: &Product) -> bool {
        term.atoms().iter().any(|&atom| !self.values.is_host(atom))
    }

    /// How many of its terms the host does not know.
    fn unknowns(&self, polynomial: &Polynomial) -> usize {
        polynomial.terms().iter().filter(|term| self.varies(term)).count()
    }

    /// The first of the bounds that leave the fewest unknown terms. A constant comes after others.
    pub fn best(
        &self,
        bounds: Few<Bound, 2>,
        polynomial: &Polynomial,
        atom: Value,
        is_upper: bool,
    ) -> Option<Bound> {
        let are_several = bounds.len() > 1;
        bounds.into_iter().min_by_key(|bound| {
            let result = are_several.then(|| polynomial.substituted(atom, is_upper, &bound.limit)).flatten();
            (result.map_or(usize::MAX, |it| self.unknowns(&it)), bound.limit.atoms().next().is_none())
        })
    }

    /// A condition serves if the test can have its other side, or if that cancels a term.
    fn by_conditions(&mut self, polynomial: &Polynomial, atom: Value, is_upper: bool) -> Option<Bound> {
        let mut bounds = Few::new();
        for Order { below, above, gap } in self.orders.clone() {
            let (own, other, gap) = if is_upper { (below, above, -gap) } else { (above, below, gap) };
            if own != atom || (is_upper && !self.trusts_conditions) {
                continue;
            }
            let bound = self.side(other, is_upper).plus(gap);
            let bound = if is_upper { self.rounded_down(bound, atom)? } else { bound };
            let result = polynomial.substituted(atom, is_upper, &bound.limit);
            let cancels = result.is_some_and(|it| self.unknowns(&it) < self.unknowns(polynomial));
            let is_steadier = self.values.traits[other].extent < Extent::Invocation
                && self.can_have(other)
                && (self.values.traits[other].extent < self.values.traits[atom].extent
                    || !self.can_have(atom));
            // `n <= i` says less of a lower bound than `i`'s own definition may.
            let says_something = is_upper || cancels;
            bounds.extend(((cancels || is_steadier) && says_something).then_some(bound));
        }
        self.has_trusted |= is_upper && !bounds.is_empty();
        self.best(bounds, polynomial, atom, is_upper)
    }
}
