//! The elements that a line of a test stands for.

use twinlane::ir::internal::Literal;
use twinlane::ir::internal::test_block::{Data, Line, Spanned};
use twinlane::ir::{DataType, Error, ErrorKind};

/// Numbers that are known to fit their type. Long runs take no room until they are used.
#[derive(Debug)]
pub struct Values {
    /// Their type, which for a buffer of vectors is that of a part.
    pub element: DataType,
    /// How many there are.
    pub count: u32,
    /// How many of the buffer's elements they make.
    pub length: u32,
    /// What they are.
    pub pattern: Pattern,
}

/// How elements follow one another.
#[derive(Debug)]
pub enum Pattern {
    /// These elements, over and over.
    Cycle(Vec<u8>),
    /// 0, 1, 2 and so on.
    Counting,
    /// One draw of SplitMix64 for each.
    Random {
        /// Its first state.
        seed: u64,
    },
}

impl Values {
    pub(super) fn new(line: &Spanned<Line>, data: &Data, whole: DataType) -> Result<Self, Error> {
        let (element, lanes) = (whole.lane(), whole.lanes() as u32);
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
        if count % lanes != 0 {
            let message =
                format!("each `{whole}` takes {lanes} numbers, and {count} leaves {} over", count % lanes);
            return Err(line
                .error(ErrorKind::Type, message)
                .with_help("write the parts of the vectors in a row"));
        }
        Ok(Self { element, count, length: count / lanes, pattern })
    }
}
