//! A kernel with one test, in a form that is easy to edit, and its text.

use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use twinlane::ir::internal::test_block::{Data, Line, Test, Tolerance};
use twinlane::ir::internal::{Constant, Quoted, Verified};
use twinlane::ir::{BufferDecl, DataType, Ident, Program};
use twinlane::{DispatchConfig, Value};
use twinlane_cli_support::cases::Case;

use crate::reduce::outline::Outline;
use crate::staging;
use crate::values::bytes_of;

/// No more elements than this are written out, where there is another way to give them.
pub(super) const MOST_LISTED: usize = 256;
const LINE_WIDTH: usize = 100;

/// What is being reduced. Arguments and checks that the kernel no longer declares have no effect.
#[derive(Clone)]
pub(super) struct Subject {
    pub outline: Outline,
    pub title: Ident,
    pub grid: Option<[u32; 3]>,
    pub workgroup: Option<[u32; 3]>,
    pub arguments: Vec<Argument>,
    /// The test's `expect` and `ignore` lines, without their values.
    pub checks: Vec<Check>,
    pub error_texts: Vec<Ident>,
    allows_subgroup_size: bool,
}

/// An input, or a parameter, which has one element.
#[derive(Clone)]
pub(super) struct Argument {
    pub name: Ident,
    /// For vectors, the type of a lane.
    pub element: DataType,
    pub lanes: usize,
    pub is_param: bool,
    /// As they load, with the lanes of vectors in a row.
    pub values: Rc<Vec<u64>>,
    /// The seed of `random`, for as long as that gives these values.
    pub seed: Option<u64>,
}

/// An `expect` or an `ignore`.
#[derive(Clone)]
pub(super) struct Check {
    pub name: Ident,
    pub range: Option<Range<u32>>,
    /// None for `ignore`.
    pub tolerance: Option<Tolerance>,
    /// The right side; none for `reference`.
    pub values: Option<String>,
}

impl Subject {
    pub fn new(program: &Program, test: &Test, case: &Case) -> Result<Self, String> {
        let mut subject = Self {
            outline: Outline::of(program),
            title: test.name.clone(),
            grid: test.grid,
            workgroup: test.workgroup,
            arguments: Vec::new(),
            checks: Vec::new(),
            error_texts: case.error_texts.clone(),
            allows_subgroup_size: case.allows_subgroup_size,
        };
        for line in &test.lines {
            let (name, range, tolerance) = match &line.item {
                Line::Set { name, data } => {
                    subject.arguments.extend(Argument::new(program, case, name, data)?);
                    continue;
                }
                Line::Expect { name, range, tolerance, .. } => (name, range, Some(*tolerance)),
                Line::Ignore { name, range } => (name, range, None),
                Line::ExpectError(_) | Line::AllowSubgroupSize => continue,
            };
            subject.checks.push(Check { name: name.clone(), range: range.clone(), tolerance, values: None });
        }
        Ok(subject)
    }

    /// The buffers' lengths, and the grid, which may be the default one.
    pub fn launch(&self, verified: &Verified) -> Option<(Vec<u32>, [u32; 3])> {
        let signature = &*verified.signature;
        let values = |name: &Ident| self.argument(name.as_str()).map(|argument| &argument.values);
        let params: Vec<u64> =
            signature.params.iter().map(|(name, _)| Some(values(name)?[0])).collect::<Option<_>>()?;
        let given: Vec<u32> = signature
            .buffers
            .iter()
            .map(|buffer| {
                values(&buffer.name).map_or(0, |values| (values.len() / buffer.element.lanes()) as u32)
            })
            .collect();
        staging::launch(verified, &params, &given, self.workgroup, self.grid)
    }

    /// Its elements and workgroups together, which is what a run costs but for its loops.
    pub fn size(&self, verified: &Verified) -> Option<u128> {
        let (lengths, grid) = self.launch(verified)?;
        Some(
            lengths.into_iter().map(u128::from).sum::<u128>()
                + grid.into_iter().map(u128::from).product::<u128>(),
        )
    }

    fn argument(&self, name: &str) -> Option<&Argument> {
        self.arguments.iter().find(|argument| argument.name.as_str() == name)
    }

    /// Forgets the arguments and checks that `program` has no use for.
    pub fn fit_to(&mut self, program: &Program) {
        let buffer = |name: &Ident| program.buffers.iter().any(|buffer| buffer.name() == name.as_str());
        let param = |name: &Ident| program.params().iter().any(|param| param.name() == name.as_str());
        self.arguments.retain(|argument| buffer(&argument.name) || param(&argument.name));
        self.checks.retain(|check| buffer(&check.name));
    }

    /// What a dispatch of `program` takes.
    pub fn bind(&self, program: &Program) -> (Vec<Vec<u8>>, DispatchConfig) {
        let inputs = program.buffers.iter().map(BufferDecl::name).filter_map(|name| self.argument(name));
        let mut config = self.grid.into_iter().fold(DispatchConfig::default(), DispatchConfig::with_grid);
        config = self.workgroup.into_iter().fold(config, DispatchConfig::with_workgroup_size);
        for param in self.arguments.iter().filter(|argument| argument.is_param) {
            let value = Value::from_le_bytes(param.element, &param.bytes());
            config = value.into_iter().fold(config, |config, value| config.with_param(&param.name, value));
        }
        (inputs.map(Argument::bytes).collect(), config)
    }

    /// The file's text up to the test's first check.
    pub fn opening(&self, program: &Program, uses_subgroups: bool) -> String {
        let mut text = format!("{program}\ntest {:?}", self.title);
        for (keyword, sizes) in [("grid", self.grid), ("workgroup", self.workgroup)] {
            let Some(sizes) = sizes else { continue };
            let last = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
            let sizes: Vec<String> = sizes[..=last].iter().map(u32::to_string).collect();
            let _ = write!(text, " {keyword}({})", sizes.join(", "));
        }
        text.push_str(" {\n");
        for argument in &self.arguments {
            let _ = writeln!(text, "    {} = {};", Quoted(argument.name.as_str()), argument.text());
        }
        if self.allows_subgroup_size && uses_subgroups {
            text.push_str("    allow subgroup_size;\n");
        }
        text
    }

    /// The rest of the file's text.
    pub fn closing(&self, checks: &[Check]) -> String {
        let errors = self.error_texts.iter().map(|text| format!("    expect error {text:?};\n"));
        checks.iter().map(Check::line).chain(errors).chain(["}\n".to_owned()]).collect()
    }
}

impl Argument {
    fn new(program: &Program, case: &Case, name: &Ident, data: &Data) -> Result<Option<Self>, String> {
        let input =
            program.buffers.iter().zip(&case.inputs).find(|(buffer, _)| buffer.name() == name.as_str());
        let (element, bytes) = match (input, case.params.iter().find(|(param, _)| param == name)) {
            (Some((buffer, Some(values))), _) => (buffer.element(), bytes_of(values)?),
            (_, Some((_, value))) => (value.data_type(), value.to_le_bytes().to_vec()),
            _ => return Ok(None),
        };
        let seed = if let Data::Random { seed, .. } = data { Some(*seed) } else { None };
        let (element, lanes) = (element.lane(), element.lanes());
        let values = Rc::new(elements(element, &bytes));
        Ok(Some(Self { name: name.clone(), element, lanes, is_param: input.is_none(), values, seed }))
    }

    pub fn length(&self) -> usize {
        self.values.len() / self.lanes
    }

    /// Its elements, to change them.
    pub fn values_mut(&mut self) -> &mut Vec<u64> {
        self.seed = None;
        Rc::make_mut(&mut self.values)
    }

    fn bytes(&self) -> Vec<u8> {
        let size = self.element.size_bytes();
        let mut bytes = vec![0; self.values.len() * size];
        for (&value, stored) in self.values.iter().zip(bytes.chunks_exact_mut(size)) {
            self.element.store(value, stored);
        }
        bytes
    }

    fn text(&self) -> String {
        let (ty, count) = (self.element.value_type(), self.values.len());
        match self.seed {
            _ if self.is_param => Constant { ty, bits: self.values[0] }.to_string(),
            Some(seed) if count > MOST_LISTED => format!("random({count}, seed {seed})"),
            _ => pattern(self.element, &self.values).unwrap_or_else(|| list(self.element, &self.values)),
        }
    }
}

impl Check {
    fn line(&self) -> String {
        let range = self.range.as_ref().map(|range| format!("[{range:?}]")).unwrap_or_default();
        let place = format!("{}{range}", Quoted(self.name.as_str()));
        let tolerance = match self.tolerance {
            None => return format!("    ignore {place};\n"),
            Some(Tolerance::Exact) => String::new(),
            Some(Tolerance::Ulp(ulps)) => format!(" within {ulps} ulp"),
            Some(Tolerance::Absolute(distance)) => format!(" within {distance:?} abs"),
            Some(Tolerance::Unordered) => " unordered".to_owned(),
        };
        format!("    expect {place} = {}{tolerance};\n", self.values.as_deref().unwrap_or("reference"))
    }
}

/// What each element of a buffer loads as.
pub(super) fn elements(element: DataType, bytes: &[u8]) -> Vec<u64> {
    bytes.chunks_exact(element.size_bytes()).map(|stored| element.load(stored)).collect()
}

/// `[x; N]` or `range(N)`, if there are more than a few values and they are that.
pub(super) fn pattern(element: DataType, values: &[u64]) -> Option<String> {
    let (ty, count) = (element.value_type(), values.len());
    let nth = |index: u64| if ty.is_float() { ty.round(index as f64) } else { index };
    match values {
        _ if count <= 4 => None,
        [first, rest @ ..] if rest.iter().all(|value| value == first) => {
            Some(format!("[{}; {count}]", Constant { ty, bits: *first }))
        }
        _ => (0..).zip(values).all(|(index, &value)| value == nth(index)).then(|| format!("range({count})")),
    }
}

/// `[a, b, c]`, on several lines if it is long.
pub(super) fn list(element: DataType, values: &[u64]) -> String {
    let mut lines = vec![String::new()];
    for &bits in values {
        let item = format!("{}, ", Constant { ty: element.value_type(), bits });
        match lines.last_mut() {
            Some(line) if line.len() + item.len() <= LINE_WIDTH => line.push_str(&item),
            _ => lines.push(item),
        }
    }
    if let [only] = &lines[..] {
        return format!("[{}]", only.trim_end_matches(", "));
    }
    let lines: Vec<&str> = lines.iter().map(|line| line.trim_end()).collect();
    format!("[\n        {}\n    ]", lines.join("\n        "))
}
