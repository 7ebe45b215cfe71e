//! One row of the table: an operation at one type, and how to judge its results.

use std::fmt;

use crate::types::Ty;

/// What a backend promises of float arithmetic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    /// The default, on every backend.
    Exact,
    NativePtx,
    NativeWgsl,
}

/// What a result may be.
#[derive(Clone, Debug)]
pub enum Allowed {
    /// These bits; any NaN stands for any other.
    Bits(u64),
    /// A float within this distance of this number.
    Near(f64, f64),
    AnyOf(Vec<Allowed>),
    /// The language fixes no answer.
    Anything,
}

impl Allowed {
    pub fn admits(&self, ty: Ty, bits: u64) -> bool {
        match self {
            Self::Bits(wanted) => {
                *wanted == bits || (ty.is_float() && ty.float(*wanted).is_nan() && ty.float(bits).is_nan())
            }
            Self::Near(number, distance) => (ty.float(bits) - number).abs() <= *distance,
            Self::AnyOf(options) => options.iter().any(|option| option.admits(ty, bits)),
            Self::Anything => true,
        }
    }
}

type Judge = dyn Fn(&[u64], Arithmetic) -> Allowed;

pub struct Row {
    /// The expression, with `A`, `B` and `C` for the operands.
    pub text: String,
    pub operands: Vec<Ty>,
    pub result: Ty,
    /// If there are several, operands and result are vectors, and each lane is judged by itself.
    pub lanes: usize,
    /// Whether the math library works it out, so that each use is slow to compile.
    pub is_library: bool,
    pub judge: Box<Judge>,
}

impl Row {
    /// `types` has an entry for each operand that `text` may have; it has as many as it names.
    pub fn new(
        text: &str,
        types: [Ty; 3],
        result: Ty,
        judge: impl Fn(&[u64], Arithmetic) -> Allowed + 'static,
    ) -> Self {
        let operands = ['A', 'B', 'C'].into_iter().zip(types).filter(|(name, _)| text.contains(*name));
        Self {
            text: text.into(),
            operands: operands.map(|(_, ty)| ty).collect(),
            result,
            lanes: 1,
            is_library: false,
            judge: Box::new(judge),
        }
    }

    /// A row with one right answer on every backend. `answer` gets zeros for the operands not named.
    pub fn exact(text: &str, types: [Ty; 3], result: Ty, answer: impl Fn([u64; 3]) -> u64 + 'static) -> Self {
        Self::new(text, types, result, move |operands, _| {
            Allowed::Bits(result.wrap(answer(padded(operands))))
        })
    }

    pub fn has_floats(&self) -> bool {
        Ty::FLOATS.into_iter().any(|ty| self.has(ty))
    }

    pub fn has(&self, ty: Ty) -> bool {
        self.result == ty || self.operands.contains(&ty)
    }
}

pub fn padded<T: Copy + Default>(operands: &[T]) -> [T; 3] {
    std::array::from_fn(|index| operands.get(index).copied().unwrap_or_default())
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` on {:?}", self.text, self.operands)?;
        if self.lanes > 1 { write!(f, " x{}", self.lanes) } else { Ok(()) }
    }
}
