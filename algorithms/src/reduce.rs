//! Combines each tile, then the results, until one is left.

use twinlane_ir::{DataType, Number};
use twinlane_runtime::{Backend, Buffer, Step, Value};

use crate::Error;
use crate::lengths::{check_length, length};
use crate::tiling::Tiling;

/// How [`reduce`] combines elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum, which wraps for integers. That of no elements is 0.
    Sum,
    /// The least that is no NaN. If there is none, the type's greatest value, or infinity.
    Min,
    /// The greatest that is no NaN. If there is none, the type's least value, or minus infinity.
    Max,
}

impl Reduction {
    fn identity(self, element: DataType) -> Value {
        let [least, greatest]: [u64; 2] = match element {
            DataType::U32 | DataType::U64 => [0, u64::MAX],
            DataType::I32 => [i32::MIN as u64, i32::MAX as u64],
            DataType::I64 => [i64::MIN as u64, i64::MAX as u64],
            DataType::F16 => [0xfc00, 0x7c00],
            DataType::F32 => [f32::NEG_INFINITY, f32::INFINITY].map(|it| it.to_bits().into()),
            DataType::F64 => [f64::NEG_INFINITY, f64::INFINITY].map(f64::to_bits),
            _ => unreachable!("`Number` is sealed"),
        };
        let bits = match self {
            Self::Sum => 0,
            Self::Min => greatest,
            Self::Max => least,
        };
        Value::from_le_bytes(element, &bits.to_le_bytes()[..element.size_bytes()]).expect("it is one number")
    }
}

/// Steps that combine all of `input` into `result`, which is one element long.
///
/// The order in which floats are added depends only on their number.
///
/// # Errors
/// If a buffer's length does not fit, or there is no room for the scratch.
pub fn reduce<T: Number>(
    backend: &dyn Backend,
    input: &Buffer,
    result: &Buffer,
    reduction: Reduction,
) -> Result<Vec<Step>, Error> {
    let element = T::DATA_TYPE;
    let mut count = length("input", input, element.size_bytes())?;
    check_length("result", result, element.size_bytes(), 1)?;
    let (mut steps, mut level) = (Vec::new(), input.clone());
    loop {
        count = Tiling::SUMS.tiles(count).max(1);
        let next =
            if count == 1 { result.clone() } else { backend.allocate(count * element.size_bytes())? };
        steps.push(reduce_tiles(element, &level, &next, reduction));
        if count == 1 {
            return Ok(steps);
        }
        level = next;
    }
}

/// Gives each element of `results` its tile of `input`.
pub(crate) fn reduce_tiles(
    element: DataType,
    input: &Buffer,
    results: &Buffer,
    reduction: Reduction,
) -> Step {
    let (is_min, is_max) = (reduction == Reduction::Min, reduction == Reduction::Max);
    let settings = [("T", &element as _), ("IS_MIN", &is_min as _), ("IS_MAX", &is_max as _)];
    let [kernel] = Tiling::SUMS.kernels(include_str!("reduce.lane"), &settings, ["reduce"]);
    Step::launch(&kernel, [input, results]).with_param("identity", reduction.identity(element)).with_grid([
        (results.len() / element.size_bytes()) as u32,
        1,
        1,
    ])
}
