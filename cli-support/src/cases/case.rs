//! A `test` block, checked against its kernel's header.

use std::collections::HashSet;
use std::ops::Range;

use twinlane::Value;
use twinlane::ir::internal::Verified;
use twinlane::ir::internal::test_block::{Data, Line, Spanned, Test, Tolerance};
use twinlane::ir::{BufferDecl, Error, ErrorKind, Ident, Program};
use twinlane_lower::host;

use super::values::Values;
use crate::terminal::ticked;

/// A well-formed test.
#[derive(Debug, Default)]
pub struct Case {
    /// The grid, in place of the default one.
    pub grid: Option<[u32; 3]>,
    /// The workgroup size, in place of the kernel's own.
    pub workgroup: Option<[u32; 3]>,
    /// For each buffer, what the test sets it to.
    pub inputs: Vec<Option<Values>>,
    /// The parameters that the test sets.
    pub params: Vec<(Ident, Value)>,
    /// In the order of their lines.
    pub expectations: Vec<Expectation>,
    /// If there are any, the dispatch must be refused with all of them in its message.
    pub error_texts: Vec<Ident>,
    /// Whether the outcome may depend on the subgroup size.
    pub allows_subgroup_size: bool,
    /// Whether an axis of the grid is past 65,535 workgroups.
    pub has_large_grid: bool,
}

/// An `expect` or an `ignore`.
#[derive(Debug)]
pub struct Expectation {
    /// The position among all the buffers.
    pub buffer: usize,
    range: Option<Range<u32>>,
    /// What the elements must be.
    pub expected: Expected,
    /// How far they may be from that.
    pub tolerance: Tolerance,
    /// The position among the test's lines.
    line: usize,
    /// The line and column in the file, if it comes from one.
    pub place: Option<(usize, usize)>,
}

/// The right side of an `expect`.
#[derive(Debug)]
pub enum Expected {
    /// These elements.
    Values(Values),
    /// What the reference gives.
    Reference,
    /// The elements are ignored.
    Anything,
}

impl Expectation {
    /// One for all of a buffer, that no file holds.
    pub fn whole(buffer: usize, expected: Expected, tolerance: Tolerance) -> Self {
        Self { buffer, range: None, expected, tolerance, line: 0, place: None }
    }

    /// The elements that this covers in a buffer of `length`.
    pub fn elements(&self, length: usize) -> Range<usize> {
        self.range.as_ref().map_or(0..length, |range| range.start as usize..range.end as usize)
    }
}

impl Case {
    /// Checks as much as the kernel allows: it has no `program` after a syntax error, and no
    /// `verified` if it was refused.
    pub(super) fn new(
        test: &Test,
        program: Option<&Program>,
        verified: Option<&Verified>,
    ) -> Result<Self, Error> {
        let mut case = Self {
            grid: test.grid,
            workgroup: test.workgroup,
            inputs: program.iter().flat_map(|program| &program.buffers).map(|_| None).collect(),
            params: Vec::new(),
            expectations: Vec::new(),
            error_texts: error_texts(test).cloned().collect(),
            allows_subgroup_size: false,
            has_large_grid: false,
        };
        let mut set = HashSet::new();
        for (index, line) in test.lines.iter().enumerate() {
            match (&line.item, program) {
                (Line::Set { name, .. }, _) if !set.insert(name) => {
                    Err(line.error(ErrorKind::Name, format!("{} is set twice", ticked(name))))?;
                }
                (Line::Expect { .. } | Line::Ignore { .. }, _) if !case.error_texts.is_empty() => {
                    Err(line.error(ErrorKind::Placement, "a test that expects an error has no results"))?;
                }
                (Line::Set { name, data }, Some(program)) => case.set(program, line, name, data)?,
                (Line::Expect { name, range, data, tolerance }, Some(program)) => {
                    let (buffer, declared) = result(program, line, name)?;
                    let expected = expected(declared, line, data.as_ref(), *tolerance)?;
                    let (range, tolerance) = (range.clone(), *tolerance);
                    case.expectations.push(Expectation {
                        buffer,
                        range,
                        expected,
                        tolerance,
                        line: index,
                        place: Some(position(line)),
                    });
                }
                (Line::Ignore { name, range }, Some(program)) => case.expectations.push(Expectation {
                    buffer: result(program, line, name)?.0,
                    range: range.clone(),
                    expected: Expected::Anything,
                    tolerance: Tolerance::Exact,
                    line: index,
                    place: None,
                }),
                (Line::AllowSubgroupSize, _) => case.allows_subgroup_size = true,
                (Line::ExpectError(_), _) | (_, None) => {}
            }
        }
        // A missing argument or a wrong size is the dispatch's to refuse, if the test expects an error.
        match verified.map(|verified| case.check_sizes(test, verified)) {
            Some(Err(fault)) if case.error_texts.is_empty() => Err(fault),
            _ => Ok(case),
        }
    }

    fn set(
        &mut self,
        program: &Program,
        line: &Spanned<Line>,
        name: &Ident,
        data: &Data,
    ) -> Result<(), Error> {
        if let Some(param) = program.params().iter().find(|param| param.name() == name.as_str()) {
            let Data::Scalar(value) = data else {
                let message = format!("{} is a parameter, and takes one value", ticked(name));
                return Err(line.error(ErrorKind::Type, message));
            };
            let (element, mut bytes) = (param.data_type(), Vec::new());
            value.item.append_as(element, &mut bytes).map_err(|why| value.error(ErrorKind::Type, why))?;
            self.params.extend(Value::from_le_bytes(element, &bytes).map(|value| (name.clone(), value)));
            return Ok(());
        }
        let (index, buffer) = buffer(program, line, name)?;
        if !buffer.access().is_input() {
            let message = format!("{} is an output, and takes no input", ticked(name));
            return Err(line
                .error(ErrorKind::Access, message)
                .with_help("to check it, write `expect` first"));
        }
        self.inputs[index] = Some(Values::new(line, data, buffer.element())?);
        Ok(())
    }

    fn check_sizes(&mut self, test: &Test, verified: &Verified) -> Result<(), Error> {
        let signature = &*verified.signature;
        let unset =
            |name: &Ident| test.error(ErrorKind::Header, format!("the test does not set {}", ticked(name)));
        let bits = |name: &Ident| {
            let (_, value) = self.params.iter().find(|(set, _)| set == name).ok_or_else(|| unset(name))?;
            Ok(value.data_type().load(&value.to_le_bytes()))
        };
        let params: Vec<u64> =
            signature.params.iter().map(|(name, _)| bits(name)).collect::<Result<_, Error>>()?;
        let mut lengths: Vec<u32> =
            self.inputs.iter().map(|set| set.as_ref().map_or(0, |v| v.length)).collect();
        for (buffer, input) in signature.buffers.iter().zip(&self.inputs) {
            match (input, buffer.count()) {
                (None, _) if buffer.access.is_input() => return Err(unset(&buffer.name)),
                (Some(Values { length: given, .. }), Some(count)) if *given != count => {
                    let sets_it = |line: &&Spanned<Line>| matches!(&line.item, Line::Set { name, .. } if *name == buffer.name);
                    let message =
                        format!("{} has {count} elements, but {given} are given", ticked(&buffer.name));
                    test.lines
                        .iter()
                        .find(sets_it)
                        .map_or(Ok(()), |line| Err(line.error(ErrorKind::Type, message)))?;
                }
                _ => {}
            }
        }
        for (index, buffer) in signature.buffers.iter().enumerate() {
            if let Some(length) = &buffer.length {
                lengths[index] = length.evaluate(&params, &lengths).map_err(|fault| {
                    test.error(
                        ErrorKind::Header,
                        format!("in the length of {}, {fault}", ticked(&buffer.name)),
                    )
                })?;
            }
        }
        // A size of zero is the dispatch's to refuse.
        let workgroup_size = self.workgroup.unwrap_or(signature.workgroup_size);
        let values = host::Values { params: &params, lengths: &lengths, ..Default::default() };
        let grid =
            self.grid.or_else(|| values.grid_of(&host::default_grid(verified, workgroup_size).ok()?).ok());
        self.has_large_grid = grid.iter().flatten().any(|&size| size > 65_535);
        for expectation in &self.expectations {
            let name = &signature.buffers[expectation.buffer].name;
            check_count(expectation, name, lengths[expectation.buffer] as usize)
                .map_err(|message| test.lines[expectation.line].error(ErrorKind::Type, message))?;
        }
        Ok(())
    }
}

/// The texts of a test's `expect error` lines.
pub(super) fn error_texts(test: &Test) -> impl Iterator<Item = &Ident> {
    test.lines
        .iter()
        .filter_map(|line| if let Line::ExpectError(text) = &line.item { Some(text) } else { None })
}

fn buffer<'a>(
    program: &'a Program,
    line: &Spanned<Line>,
    name: &Ident,
) -> Result<(usize, &'a BufferDecl), Error> {
    program.buffers.iter().enumerate().find(|(_, buffer)| buffer.name() == name.as_str()).ok_or_else(|| {
        let is_param = program.params().iter().any(|param| param.name() == name.as_str());
        let fault = if is_param { "is a parameter, and no result" } else { "is no argument of the kernel" };
        let params = program
            .params()
            .iter()
            .map(|param| param.name())
            .filter(|_| matches!(line.item, Line::Set { .. }));
        let names = program.buffers.iter().map(BufferDecl::name).chain(params).filter(|_| !is_param);
        line.error(ErrorKind::Name, format!("{} {fault}", ticked(name))).with_suggestion(name.as_str(), names)
    })
}

fn result<'a>(
    program: &'a Program,
    line: &Spanned<Line>,
    name: &Ident,
) -> Result<(usize, &'a BufferDecl), Error> {
    let found = buffer(program, line, name)?;
    if !found.1.access().is_writable() {
        return Err(
            line.error(ErrorKind::Access, format!("{} is a `read` buffer, and no result", ticked(name)))
        );
    }
    Ok(found)
}

fn expected(
    buffer: &BufferDecl,
    line: &Spanned<Line>,
    data: Option<&Data>,
    tolerance: Tolerance,
) -> Result<Expected, Error> {
    check_tolerance(buffer, tolerance).map_err(|message| line.error(ErrorKind::Type, message))?;
    let values = |data| Values::new(line, data, buffer.element()).map(Expected::Values);
    data.map_or(Ok(Expected::Reference), values)
}

/// Refuses a tolerance that makes no sense for the buffer's elements.
pub fn check_tolerance(buffer: &BufferDecl, tolerance: Tolerance) -> Result<(), String> {
    let (name, element) = (ticked(buffer.name()), buffer.element());
    match tolerance {
        Tolerance::Ulp(_) | Tolerance::Absolute(_) if !element.value_type().is_float() => {
            Err(format!("a tolerance is for floats, but {name} holds `{element}`"))
        }
        Tolerance::Absolute(distance) if distance.is_nan() || distance < 0.0 => {
            Err(format!("the tolerance of {name} must be zero or more, not {distance}"))
        }
        _ => Ok(()),
    }
}

fn check_count(expectation: &Expectation, name: &Ident, length: usize) -> Result<(), String> {
    let (name, Range { start, end }) = (ticked(name), expectation.elements(length));
    if start > end || end > length {
        return Err(format!("the slice {start}..{end} is out of range: {name} has {length} elements"));
    }
    match expectation.expected {
        Expected::Values(Values { length: count, .. }) if count as usize != end - start => {
            let part = if expectation.range.is_some() { "this slice of " } else { "" };
            Err(format!("{part}{name} has {} elements, but {count} are expected", end - start))
        }
        _ => Ok(()),
    }
}

/// The line and column at which a line of a test starts.
fn position(line: &Spanned<Line>) -> (usize, usize) {
    line.error(ErrorKind::Syntax, "").line_and_column().unwrap_or((1, 1))
}
