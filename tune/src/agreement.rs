//! Whether two forms of a kernel do the same.

use twinlane_ir::internal::{Constant, Quoted};
use twinlane_ir::{BufferDecl, DataType, Program};

/// How the second's arguments differ from the first's, so that one set of inputs can't serve both.
pub(crate) fn arguments_differ(first: &Program, second: &Program) -> Option<String> {
    // Vectors are their parts in a row on the host, so their width may be tuned.
    let arguments = |program: &Program| {
        let buffers = program.buffers.iter().map(|it| (it.name(), Some(it.access()), it.element().lane()));
        let params = program.params().iter().map(|it| (it.name(), None, it.data_type()));
        Vec::from_iter(buffers.chain(params).map(|(name, access, ty)| (name.to_owned(), access, ty)))
    };
    let (first, second) = (arguments(first), arguments(second));
    let Some((was, is)) = first.iter().zip(&second).find(|(was, is)| was != is) else {
        return (first.len() != second.len()).then(|| "it has another number of arguments".into());
    };
    let help = "one set of inputs must serve all, so time each by itself";
    Some(format!("it takes `{}` of `{}` in place of `{}` of `{}`; {help}", is.0, is.2, was.0, was.2))
}

/// The first place where the second results differ from the first.
pub(crate) fn results_differ(
    program: &Program,
    [first, second]: [&[Vec<u8>]; 2],
    tolerance: Option<f64>,
) -> Option<String> {
    let written = program.buffers.iter().filter(|buffer| buffer.access().is_writable());
    written.zip(first.iter().zip(second)).find_map(|(buffer, (a, b))| differs(buffer, a, b, tolerance))
}

fn differs(buffer: &BufferDecl, first: &[u8], second: &[u8], tolerance: Option<f64>) -> Option<String> {
    let (name, element) = (Quoted(buffer.name()), buffer.element().lane());
    let (ty, size) = (element.value_type(), element.size_bytes());
    if first == second {
        return None;
    } else if first.len() != second.len() {
        return Some(format!("{name} has {} numbers, not {}", second.len() / size, first.len() / size));
    }
    let numbers = |bytes| <[u8]>::chunks_exact(bytes, size).map(|bytes| element.load(bytes));
    // A sum that nearly cancels is off by the rounding of its terms, for whose size the mean stands.
    let finite = numbers(first).map(|bits| ty.to_f64(bits).abs()).filter(|size| size.is_finite());
    let mean: f64 = finite.map(|magnitude| magnitude / (first.len() / size) as f64).sum();
    let tolerance = tolerance.unwrap_or_else(|| usual_tolerance(element));
    let are_close = |a: f64, b: f64| match a.is_finite() && b.is_finite() {
        true => (a - b).abs() <= tolerance * a.abs().max(mean),
        false => a.is_nan() && b.is_nan(),
    };
    let agree = |a, b| a == b || (ty.is_float() && are_close(ty.to_f64(a), ty.to_f64(b)));
    let (at, (a, b)) = numbers(first).zip(numbers(second)).enumerate().find(|&(_, (a, b))| !agree(a, b))?;
    let [was, is] = [a, b].map(|bits| Constant { ty, bits });
    let past =
        if ty.is_float() { format!(", which is past the tolerance of {tolerance:e}") } else { "".into() };
    let place = match buffer.element().lanes() {
        1 => format!("[{at}]"),
        lanes => format!("[{}].{}", at / lanes, ["x", "y", "z", "w"][at % lanes]),
    };
    Some(format!("{name}{place} is {is}, not {was}{past}"))
}

/// Room for a sum of many terms in another order.
fn usual_tolerance(element: DataType) -> f64 {
    match element {
        DataType::F64 => 1e-12,
        DataType::F32 => 1e-4,
        _ => 1e-2,
    }
}
