//! The elements that a line of a test stands for.

use twinlane::ir::internal::test_block::{Data, Line, Spanned};
use twinlane::ir::internal::{Literal, Type};
use twinlane::ir::{DataType, Error, ErrorKind};

use crate::random::SplitMix64;

/// Elements that are known to fit their type. Long runs take no room until they are used.
#[derive(Debug)]
pub(crate) struct Values {
    element: DataType,
    pub count: u32,
    pattern: Pattern,
}

#[derive(Debug)]
enum Pattern {
    /// These elements, over and over.
    Cycle(Vec<u8>),
    Counting,
    Random {
        seed: u64,
    },
}

impl Values {
    pub fn new(line: &Spanned<Line>, data: &Data, element: DataType) -> Result<Self, Error> {
        let cycle = |literals: &[Spanned<Literal>]| {
            let mut bytes = Vec::new();
            for literal in literals {
                let appended = literal.item.append_as(element, &mut bytes);
                appended.map_err(|message| literal.error(ErrorKind::Type, message))?;
            }
            Ok::<_, Error>(Pattern::Cycle(bytes))
        };
        let (count, pattern) = match data {
            Data::Scalar(value) => {
                let message = format!("a buffer takes a list, such as `[{}]`", value.item);
                return Err(value.error(ErrorKind::Type, message));
            }
            Data::List(literals) => (literals.len() as u32, cycle(literals)?),
            Data::Repeat { value, count } => (*count, cycle(std::slice::from_ref(value))?),
            Data::Range { count } => {
                let last = Literal::Integer { negative: false, magnitude: count.saturating_sub(1).into() };
                last.append_as(element, &mut Vec::new()).map_err(|message| {
                    line.error(ErrorKind::Type, format!("`range({count})` counts too far: {message}"))
                })?;
                (*count, Pattern::Counting)
            }
            Data::Random { count, seed } => (*count, Pattern::Random { seed: *seed }),
        };
        Ok(Self { element, count, pattern })
    }

    /// The elements as a buffer holds them, if there is memory for that.
    pub fn bytes(&self) -> Result<Vec<u8>, String> {
        let (ty, size) = (self.element.value_type(), self.element.size_bytes());
        let total = (self.count as usize).saturating_mul(size);
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(total).map_err(|_| format!("no memory for {total} bytes of test data"))?;
        let mut fill = |next: &mut dyn FnMut(u32) -> u64| {
            bytes.resize(total, 0);
            for (index, stored) in (0..self.count).zip(bytes.chunks_exact_mut(size)) {
                self.element.store(next(index), stored);
            }
        };
        match self.pattern {
            Pattern::Cycle(ref cycle) => bytes.extend(cycle.iter().cycle().take(total)),
            Pattern::Counting if ty.is_float() => fill(&mut |index| ty.round(index.into())),
            Pattern::Counting => fill(&mut u64::from),
            Pattern::Random { seed } => {
                let mut generator = SplitMix64::new(seed);
                fill(&mut |_| from_draw(ty, generator.draw()));
            }
        }
        Ok(bytes)
    }
}

fn from_draw(ty: Type, draw: u64) -> u64 {
    if ty.is_float() { ty.round((draw >> 40) as f64 / f64::from(1 << 23) - 1.0) } else { draw & ty.mask() }
}
