//! What a dispatch must have for a kernel to overwrite all of an output.

use twinlane_ir::internal::LaunchExpr;

/// When a kernel whose grid is not empty overwrites a buffer.
#[derive(Clone, Debug)]
pub enum Fill {
    /// Where the grid covers it on x, since each invocation writes the element at its `gid.x`.
    AtOwnElements,
    /// Where all of this holds.
    Where(Box<Conditions>),
}

/// What the digits of an index need to reach every element.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    /// What the powers of the products refer to.
    pub(crate) factors: Vec<Factor>,
    /// None of these is zero or overflows.
    pub(crate) relied_on: Vec<Product>,
    pub(crate) needs: Vec<Need>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Factor {
    /// The workgroups on this axis.
    Grid(u8),
    /// It is worked out as a kernel would: it wraps.
    Value(LaunchExpr),
}

/// A number, times each factor to a power.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Product {
    pub number: u32,
    pub powers: [u8; 8],
}

/// That `total / step`, rounded up, is at most `count / per`, rounded down.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Need {
    pub total: Product,
    pub step: Product,
    pub count: Product,
    pub per: u32,
}

impl Product {
    const MOST_FACTORS: u8 = 4;

    pub fn of(number: u32) -> Self {
        Self { number, powers: [0; 8] }
    }

    pub fn of_factor(position: usize) -> Option<Self> {
        let mut product = Self::of(1);
        *product.powers.get_mut(position)? = 1;
        Some(product)
    }

    pub fn as_number(self) -> Option<u32> {
        (self.powers == [0; 8]).then_some(self.number)
    }

    pub fn degree(self) -> u8 {
        (u64::from_le_bytes(self.powers).wrapping_mul(u64::MAX / 255) >> 56) as u8
    }

    pub fn times(self, other: Self) -> Option<Self> {
        let powers = (u64::from_le_bytes(self.powers) + u64::from_le_bytes(other.powers)).to_le_bytes();
        Some(Self { number: self.number.checked_mul(other.number)?, powers })
            .filter(|product| product.degree() <= Self::MOST_FACTORS)
    }

    /// The quotient, if it is exact.
    pub fn over(self, other: Self) -> Option<Self> {
        let number = self.number.checked_div(other.number)?;
        Some(Self { number, ..self.without(other) }).filter(|quotient| quotient.times(other) == Some(self))
    }

    /// Less the factors that `other` has too.
    fn without(self, other: Self) -> Self {
        if self.as_number().or(other.as_number()).is_some() {
            return self;
        }
        Self { powers: std::array::from_fn(|at| self.powers[at].saturating_sub(other.powers[at])), ..self }
    }
}

impl Need {
    pub fn new(total: Product, step: Product, count: Product, per: u32) -> Self {
        Self { total: total.without(step), step: step.without(total), count, per }
    }
}

impl Conditions {
    pub(crate) fn rely_on(&mut self, product: Product) {
        match self.relied_on.iter_mut().find(|known| known.powers == product.powers) {
            Some(known) => known.number = known.number.max(product.number),
            None => self.relied_on.extend(Some(product).filter(|it| it.as_number().is_none())),
        }
    }

    /// Asks that `count` steps make up `total`, unless they always do. `None` if they never do.
    pub(crate) fn need(&mut self, total: Product, step: Product, count: Product) -> Option<()> {
        let need @ Need { total, step, .. } = Need::new(total, step, count, 1);
        match step.as_number().filter(|_| total.powers == count.powers) {
            Some(step) if total.number.div_ceil(step) <= count.number => {}
            Some(_) if total.as_number().is_some() => return None,
            _ => self.needs.push(need),
        }
        Some(())
    }
}
