//! Sums of products of values, in exact arithmetic.

use twinlane_ir::internal::Few;

use crate::module::Value;

/// Past these, a sum or a product gives `None`.
const MOST_TERMS: usize = 24;
const MOST_FACTORS: usize = 4;
/// Of a product's number, so that the sums of one proof can't overflow.
const GREATEST: u64 = 1 << 40;

/// A number times some *atoms*: values that are not taken apart. An atom stands for its bits as a `u32`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Product {
    pub number: i64,
    /// In order, and then zeros.
    atoms: [Value; MOST_FACTORS],
    count: usize,
}

impl Product {
    pub fn of(number: i64, atoms: impl IntoIterator<Item = Value>) -> Option<Self> {
        let mut product = Self { number, atoms: Default::default(), count: 0 };
        for atom in atoms {
            *product.atoms.get_mut(product.count)? = atom;
            product.count += 1;
        }
        product.atoms[..product.count].sort_unstable();
        (number.unsigned_abs() <= GREATEST).then_some(product)
    }

    pub fn atoms(&self) -> &[Value] {
        &self.atoms[..self.count]
    }

    /// The same with only some of its atoms.
    pub fn part(&self, number: i64, mut is_kept: impl FnMut(Value) -> bool) -> Self {
        let mut part = Self { number, atoms: Default::default(), count: 0 };
        for &atom in self.atoms().iter().filter(|&&atom| is_kept(atom)) {
            part.atoms[part.count] = atom;
            part.count += 1;
        }
        part
    }

    /// The same less one factor `atom`, if it has one.
    fn without(&self, atom: Value) -> Option<Self> {
        let mut is_found = false;
        let rest = self.part(self.number, |other| other != atom || std::mem::replace(&mut is_found, true));
        is_found.then_some(rest)
    }

    /// The quotient, if nothing is left over.
    pub fn over(&self, divisor: &Self) -> Option<Self> {
        let rest = divisor.atoms().iter().try_fold(*self, |rest, &atom| rest.without(atom))?;
        (self.number % divisor.number == 0).then_some(Self { number: self.number / divisor.number, ..rest })
    }
}

/// No two terms have the same atoms, and none is zero.
#[derive(Clone, Default)]
pub(super) struct Polynomial(Few<Product, 6>);

impl Polynomial {
    pub fn number(number: i64) -> Self {
        Self::default().plus(number)
    }

    pub fn atom(atom: Value) -> Self {
        Self(Product::of(1, [atom]).into_iter().collect())
    }

    pub fn terms(&self) -> &[Product] {
        &self.0
    }

    pub fn atoms(&self) -> impl Iterator<Item = Value> {
        self.0.iter().flat_map(|term| term.atoms().iter().copied())
    }

    pub fn as_atom(&self) -> Option<Value> {
        if let [Product { number: 1, count: 1, atoms }] = self.0[..] { Some(atoms[0]) } else { None }
    }

    /// Whether it is surely not negative.
    pub fn is_natural(&self) -> bool {
        self.0.iter().all(|term| term.number > 0)
    }

    /// Whether it is surely no less than `other`.
    pub fn is_at_least(&self, other: &Self) -> bool {
        let number = |sum: &Self, like: &Product| {
            sum.0.iter().find(|term| term.atoms() == like.atoms()).map_or(0, |term| term.number)
        };
        self.0.iter().chain(&other.0).all(|term| number(self, term) >= number(other, term))
    }

    fn add_term(&mut self, term: Product) {
        match self.0.iter().position(|own| own.atoms() == term.atoms()) {
            Some(at) if self.0[at].number == -term.number => _ = self.0.remove(at),
            Some(at) => self.0[at].number += term.number,
            None => self.0.extend((term.number != 0).then_some(term)),
        }
    }

    pub fn plus(mut self, number: i64) -> Self {
        self.add_term(Product { number, atoms: Default::default(), count: 0 });
        self
    }

    pub fn negated(mut self) -> Self {
        self.0.iter_mut().for_each(|term| term.number = -term.number);
        self
    }

    /// `self + left * right`
    pub fn plus_product(mut self, left: &[Product], right: &Self) -> Option<Self> {
        for (a, b) in left.iter().flat_map(|a| right.0.iter().map(move |b| (a, b))) {
            let atoms = a.atoms().iter().chain(b.atoms()).copied();
            self.add_term(Product::of(a.number.checked_mul(b.number)?, atoms)?);
        }
        (self.0.len() <= MOST_TERMS).then_some(self)
    }

    /// `self + times * other`
    pub fn plus_times(self, times: i64, other: &Self) -> Option<Self> {
        self.plus_product(&[Product::of(times, [])?], other)
    }

    /// The terms that are such, and the others.
    pub fn split(&self, is_such: impl Fn(&Product) -> bool) -> (Self, Self) {
        let (such, others) = self.0.iter().copied().partition(is_such);
        (Self(such), Self(others))
    }

    /// Puts `by` for one factor `atom` in each negative term, or else in each positive one.
    pub fn substituted(&self, atom: Value, in_negative: bool, by: &Self) -> Option<Self> {
        let (with, rest) = self.split(|it| (it.number < 0) == in_negative && it.atoms().contains(&atom));
        let factors: Few<Product> = with.0.iter().filter_map(|term| term.without(atom)).collect();
        rest.plus_product(&factors, by)
    }

    /// The quotient, rounded down, if only the constant leaves anything over.
    pub fn over(mut self, divisor: i64) -> Option<Self> {
        for term in &mut self.0 {
            (term.count == 0 || term.number % divisor == 0).then_some(())?;
            term.number = term.number.div_euclid(divisor);
        }
        self.0.retain(|term| term.number != 0);
        Some(self)
    }
}
