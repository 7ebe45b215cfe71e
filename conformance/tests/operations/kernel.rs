//! Kernels that apply one row's operation in several forms, and the judging of their results.

use std::fmt::Write;

use twinlane::OptLevel;
use twinlane::ir::Floats;
use twinlane::prelude::*;
use twinlane_tools::SplitMix64;

use crate::row::{Arithmetic, Row};
use crate::types::Ty;

/// Operations of three operands take this many edge values for each where they are literals.
const EDGES_OF_THREE: usize = 11;
const RANDOM_INPUTS: usize = 2000;
const SAMPLED_CALLS: usize = 9;
/// Of those, the ones that a library function gets: with a literal on the right, and with literals alone.
const LIBRARY_CALLS: [usize; 2] = [7, 8];

/// For each operand: the literal in its place, or `None` where it comes from a buffer.
type Call = Vec<Option<u64>>;

/// How invocations share the inputs. The CPU has other instructions for each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// One input for each invocation of a wide workgroup.
    Wide,
    /// One input for each workgroup of one.
    Single,
    /// One input for each workgroup of four, in which the last operand is the same for all.
    UniformLast,
}

/// Each invocation makes every call, on one entry of `inputs` for each lane.
pub struct Kernel<'a> {
    row: &'a Row,
    calls: Vec<Call>,
    inputs: Vec<Vec<u64>>,
    layout: Layout,
}

fn combinations(choices: impl IntoIterator<Item = Vec<u64>>) -> Vec<Vec<u64>> {
    choices.into_iter().fold(vec![Vec::new()], |heads, values| {
        heads
            .iter()
            .flat_map(|head| values.iter().map(move |&value| [&head[..], &[value]].concat()))
            .collect()
    })
}

fn literal_edges(row: &Row) -> Vec<Vec<u64>> {
    let most = if row.operands.len() == 3 { EDGES_OF_THREE } else { usize::MAX };
    row.operands.iter().map(|ty| ty.edges().into_iter().take(most).collect()).collect()
}

/// Spread over all magnitudes. Floats are often in the functions' domains, or add or multiply to subnormals or ties.
fn random_value(ty: Ty, random: &mut SplitMix64) -> u64 {
    let (bits, kind) = (random.draw(), random.draw());
    let unit = (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
    let (least_normal, _, epsilon) = ty.float_limits();
    let scales = [1.0, 4.0, 100.0, 4.0 * least_normal, least_normal.sqrt()];
    match kind % if ty.is_float() { 8 } else { 4 } {
        scale @ 0..5 if ty.is_float() => ty.nearest(unit * scales[scale as usize]),
        5 => ty.nearest((unit * 2.0 / epsilon.sqrt()).round()),
        _ if ty.is_float() && ty.float(ty.wrap(bits)).is_nan() => ty.nearest(f64::NAN),
        0 | 1 => ty.wrap(((bits as i64) >> (kind >> 58)) as u64),
        _ => ty.wrap(bits),
    }
}

impl<'a> Kernel<'a> {
    pub fn from_buffers(row: &'a Row) -> Self {
        let mut random = SplitMix64::new(1);
        let mut inputs = combinations(row.operands.iter().map(|ty| ty.edges()));
        inputs.extend(
            (0..RANDOM_INPUTS)
                .map(|_| row.operands.iter().map(|&ty| random_value(ty, &mut random)).collect()),
        );
        Self { row, calls: vec![vec![None; row.operands.len()]], inputs, layout: Layout::Wide }
    }

    pub fn in_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// From buffers; with each operand in turn a literal; and from literals alone. Vectors get a sample.
    pub fn all_forms(row: &'a Row) -> Vec<Self> {
        if row.lanes > 1 {
            return vec![Self::sample(row)];
        }
        let (edges, arity) = (literal_edges(row), row.operands.len());
        let with_literal_at = |position: usize| {
            let call = |&bits: &u64| (0..arity).map(|index| (index == position).then_some(bits)).collect();
            let others = edges
                .iter()
                .enumerate()
                .map(|(index, values)| if index == position { vec![0] } else { values.clone() });
            Self {
                row,
                calls: edges[position].iter().map(call).collect(),
                inputs: combinations(others),
                layout: Layout::Wide,
            }
        };
        let calls = combinations(edges.clone())
            .into_iter()
            .map(|values| values.into_iter().map(Some).collect())
            .collect();
        let literals = Self { row, calls, inputs: vec![vec![0; arity]], layout: Layout::Wide };
        [Self::from_buffers(row), literals].into_iter().chain((0..arity).map(with_literal_at)).collect()
    }

    /// From buffers, and a few calls with literals. The most telling edge values come up most.
    pub fn sample(row: &'a Row) -> Self {
        let (mut kernel, edges) = (Self::from_buffers(row), literal_edges(row));
        let mut random = SplitMix64::new(row.to_string().bytes().map(u64::from).sum());
        if edges.len() == 3 {
            let random = kernel.inputs.split_off(kernel.inputs.len() - RANDOM_INPUTS);
            kernel.inputs = [combinations(edges.clone()), random].concat();
        }
        let whole_vectors = kernel.inputs.len().next_multiple_of(row.lanes);
        kernel.inputs.resize(whole_vectors, vec![0; edges.len()]);
        for number in (0..SAMPLED_CALLS).filter(|number| !row.is_library || LIBRARY_CALLS.contains(number)) {
            let operand = |(position, values): (usize, &Vec<u64>)| {
                let among = if number < 3 {
                    1
                } else if number < 6 {
                    values.len().min(7)
                } else {
                    values.len()
                };
                let bits = values[random.draw() as usize % among];
                (number % 3 == 2 || number % 3 == position % 2).then_some(bits)
            };
            kernel.calls.push(edges.iter().enumerate().map(operand).collect());
        }
        kernel
    }

    fn expression(&self, operand: impl Fn(usize, Ty) -> String) -> String {
        let names = ["A", "B", "C"].into_iter().zip(&self.row.operands).enumerate();
        names
            .fold(self.row.text.clone(), |text, (index, (name, &ty))| text.replace(name, &operand(index, ty)))
    }

    /// How a buffer holds `ty`. None holds vectors of `bool`.
    fn element(&self, ty: Ty) -> String {
        match (self.row.lanes, ty) {
            (1, _) => ty.to_string(),
            (lanes, Ty::Bool) => format!("u32x{lanes}"),
            (lanes, _) => format!("{ty}x{lanes}"),
        }
    }

    /// What a call stores. Beside a vector, a literal stays a scalar.
    fn value(&self, call: &Call) -> String {
        let (Row { lanes, result, .. }, is_scalar) = (self.row, self.row.lanes == 1);
        // `select` takes its lanes from its arms, and a shift from its left side.
        let anchor = usize::from(self.row.text.starts_with("select"));
        let value = self.expression(|index, ty| match call[index] {
            Some(bits) if !is_scalar && index == anchor => {
                format!("{ty}x{lanes}({})", ty.literal(bits))
            }
            Some(bits) => ty.literal(bits),
            None if !is_scalar && ty == Ty::Bool => format!("(x{index} != 0)"),
            None => format!("x{index}"),
        });
        if is_scalar {
            return value;
        }
        // A conversion names the vector.
        let [convert, bitcast] = [format!("{result}("), format!("bitcast<{result}>")];
        let value = match (value.strip_prefix(&convert), value.strip_prefix(&bitcast)) {
            (Some(rest), _) => format!("{result}x{lanes}({rest}"),
            (_, Some(rest)) => format!("bitcast<{result}x{lanes}>{rest}"),
            _ => value,
        };
        if *result == Ty::Bool { format!("u32x{lanes}({value})") } else { value }
    }

    pub fn program(&self) -> Program {
        let (count, operands) = (self.inputs.len() / self.row.lanes, self.row.operands.iter().enumerate());
        let buffers: String =
            operands.map(|(index, &ty)| format!("in{index}: read {}[], ", self.element(ty))).collect();
        let (size, threads, own, last, is_active) = match self.layout {
            Layout::Wide => (count.min(64), count, "gid.x", "i", format!("i < {count}")),
            Layout::Single => (1, count, "gid.x", "i", format!("i < {count}")),
            Layout::UniformLast => {
                (4, 4 * count, "wid.x ^ ((lid.x ^ (wid.x >> 2)) & 3)", "wid.x", "i == wid.x".into())
            }
        };
        let mut text = format!(
            "kernel table({buffers}out: output {}[{}]) workgroup({size}) threads({threads}) {{
            let i = {own};\nif {is_active} {{\n",
            self.element(self.row.result),
            count * self.calls.len(),
        );
        for index in 0..self.row.operands.len() {
            let at = if index + 1 == self.row.operands.len() { last } else { "i" };
            writeln!(text, "let x{index} = in{index}[{at}];").unwrap();
        }
        for (number, call) in self.calls.iter().enumerate() {
            writeln!(text, "out[{} + i] = {};", number * count, self.value(call)).unwrap();
        }
        (text + "}\n}").parse().unwrap()
    }

    pub fn faults(&self, backend: &dyn Backend, level: OptLevel, arithmetic: Arithmetic) -> Vec<String> {
        let row = self.row;
        let column = |(index, ty): (usize, &Ty)| {
            ty.buffer(&self.inputs.iter().map(|input| input[index]).collect::<Vec<_>>())
        };
        let buffers: Vec<Vec<u8>> = row.operands.iter().enumerate().map(column).collect();
        let floats = if arithmetic == Arithmetic::Exact { Floats::Exact } else { Floats::Native };
        let config = DispatchConfig::default().with_opt_level(level);
        let outputs = match backend.dispatch(&self.program().with_floats(floats), &buffers, &config) {
            Ok(outputs) => outputs,
            Err(error) => return vec![error.to_string()],
        };
        assert_eq!(outputs[0].len(), self.calls.len() * self.inputs.len() * row.result.bytes());
        let cases = self.calls.iter().flat_map(|call| self.inputs.iter().map(move |input| (call, input)));
        let judge = |((call, input), result): ((&Call, &Vec<u64>), u64)| {
            let operands: Vec<u64> =
                call.iter().zip(input).map(|(literal, &loaded)| literal.unwrap_or(loaded)).collect();
            let allowed = (row.judge)(&operands, arithmetic);
            (!allowed.admits(row.result, result)).then(|| {
                let source = |index: usize| if call[index].is_some() { "" } else { "loaded " };
                let shown =
                    self.expression(|index, ty| format!("{}{}", source(index), ty.literal(operands[index])));
                format!(
                    "{shown} gave {} ({result:#x}), not {allowed:x?} ({:?})",
                    row.result.literal(result),
                    self.layout
                )
            })
        };
        cases.zip(row.result.elements(&outputs[0])).filter_map(judge).take(3).collect()
    }
}
