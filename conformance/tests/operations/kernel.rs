//! Kernels that apply one row's operation in several forms, and the judging of their results.

use std::fmt::Write;

use twinlane::OptLevel;
use twinlane::prelude::*;
use twinlane_tools::SplitMix64;

use crate::row::{Arithmetic, Row};
use crate::types::Ty;

/// Operations of three operands take this many edge values for each where they are literals.
const EDGES_OF_THREE: usize = 11;
const RANDOM_INPUTS: usize = 2000;
const SAMPLED_CALLS: usize = 9;

/// For each operand: the literal in its place, or `None` where it comes from a buffer.
type Call = Vec<Option<u64>>;

/// Each invocation makes every call, on one entry of `inputs`.
pub struct Kernel<'a> {
    row: &'a Row,
    calls: Vec<Call>,
    inputs: Vec<Vec<u64>>,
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

/// Spread over all magnitudes, with floats often where the functions' domains are.
fn random_value(ty: Ty, random: &mut SplitMix64) -> u64 {
    let (bits, kind) = (random.draw(), random.draw());
    let unit = (bits >> 11) as f64 / (1u64 << 52) as f64 - 1.0;
    match kind % 4 {
        scale @ 0..3 if ty.is_float() => ty.nearest(unit * [1.0, 4.0, 100.0][scale as usize]),
        _ if ty.is_float() && ty.float(ty.wrap(bits)).is_nan() => ty.nearest(f64::NAN),
        0 | 1 => ty.wrap(((bits as i64) >> (kind >> 58)) as u64),
        _ => ty.wrap(bits),
    }
}

impl<'a> Kernel<'a> {
    fn from_buffers(row: &'a Row) -> Self {
        let mut random = SplitMix64::new(1);
        let mut inputs = combinations(row.operands.iter().map(|ty| ty.edges()));
        inputs.extend(
            (0..RANDOM_INPUTS)
                .map(|_| row.operands.iter().map(|&ty| random_value(ty, &mut random)).collect()),
        );
        Self { row, calls: vec![vec![None; row.operands.len()]], inputs }
    }

    /// From buffers; with each operand in turn a literal; and from literals alone.
    pub fn all_forms(row: &'a Row) -> Vec<Self> {
        let (edges, arity) = (literal_edges(row), row.operands.len());
        let with_literal_at = |position: usize| {
            let call = |&bits: &u64| (0..arity).map(|index| (index == position).then_some(bits)).collect();
            let others = edges
                .iter()
                .enumerate()
                .map(|(index, values)| if index == position { vec![0] } else { values.clone() });
            Self { row, calls: edges[position].iter().map(call).collect(), inputs: combinations(others) }
        };
        let calls = combinations(edges.clone())
            .into_iter()
            .map(|values| values.into_iter().map(Some).collect())
            .collect();
        let literals = Self { row, calls, inputs: vec![vec![0; arity]] };
        [Self::from_buffers(row), literals].into_iter().chain((0..arity).map(with_literal_at)).collect()
    }

    /// From buffers, and a few calls with literals. The most telling edge values come up most.
    pub fn sample(row: &'a Row) -> Self {
        let (mut kernel, edges) = (Self::from_buffers(row), literal_edges(row));
        let mut random = SplitMix64::new(row.to_string().bytes().map(u64::from).sum());
        if edges.len() == 3 {
            kernel.inputs = combinations(edges.clone());
        }
        for number in 0..SAMPLED_CALLS {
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

    pub fn program(&self) -> Program {
        let (count, operands) = (self.inputs.len(), self.row.operands.iter().enumerate());
        let buffers: String = operands.map(|(index, ty)| format!("in{index}: read {ty}[], ")).collect();
        let mut text = format!(
            "kernel table({buffers}out: output {}[{}]) workgroup({}) threads({count}) {{\nif gid.x < {count} {{\n",
            self.row.result,
            count * self.calls.len(),
            count.min(64),
        );
        (0..self.row.operands.len())
            .for_each(|index| writeln!(text, "let x{index} = in{index}[gid.x];").unwrap());
        for (number, call) in self.calls.iter().enumerate() {
            let value =
                self.expression(|index, ty| call[index].map_or(format!("x{index}"), |bits| ty.literal(bits)));
            writeln!(text, "out[{} + gid.x] = {value};", number * count).unwrap();
        }
        (text + "}\n}").parse().unwrap()
    }

    pub fn faults(&self, backend: &dyn Backend, level: OptLevel, arithmetic: Arithmetic) -> Vec<String> {
        let row = self.row;
        let column = |(index, ty): (usize, &Ty)| {
            self.inputs
                .iter()
                .flat_map(|input| input[index].to_le_bytes().into_iter().take(ty.bytes()))
                .collect()
        };
        let buffers: Vec<Vec<u8>> = row.operands.iter().enumerate().map(column).collect();
        let outputs = match backend.dispatch(
            &self.program(),
            &buffers,
            &DispatchConfig::default().with_opt_level(level),
        ) {
            Ok(outputs) => outputs,
            Err(error) => return vec![error.to_string()],
        };
        assert_eq!(outputs[0].len(), self.calls.len() * self.inputs.len() * row.result.bytes());
        let cases = self.calls.iter().flat_map(|call| self.inputs.iter().map(move |input| (call, input)));
        let judge = |((call, input), bytes): ((&Call, &Vec<u64>), &[u8])| {
            let operands: Vec<u64> =
                call.iter().zip(input).map(|(literal, &loaded)| literal.unwrap_or(loaded)).collect();
            let result = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            let allowed = (row.judge)(&operands, arithmetic);
            (!allowed.admits(row.result, result)).then(|| {
                let source = |index: usize| if call[index].is_some() { "" } else { "loaded " };
                let shown =
                    self.expression(|index, ty| format!("{}{}", source(index), ty.literal(operands[index])));
                format!("{shown} gave {} ({result:#x}), not {allowed:x?}", row.result.literal(result))
            })
        };
        cases.zip(outputs[0].chunks(row.result.bytes())).filter_map(judge).take(3).collect()
    }
}
