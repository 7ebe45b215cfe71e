//! Fits a dispatch's inputs, parameters and grid to a kernel. Every backend does it here, so that
//! all give the same errors.

use twinlane_ir::internal::{Buffer, LaunchExpr, NoDefaultGrid, Signature, Type, Verified};
use twinlane_ir::{Ident, Program};
use twinlane_lower::{CompileError, check_collective_lengths};

use crate::error::{count, names};
use crate::{Capabilities, DispatchConfig, Error, Site};

/// All that one dispatch gives to a kernel beside its data, checked.
#[derive(Clone, PartialEq, Eq)]
pub struct Binding {
    /// For each buffer, its number of elements.
    pub lengths: Vec<u32>,
    /// For each buffer, its size in bytes.
    pub sizes: Vec<usize>,
    /// Each parameter's bits.
    pub params: Vec<u64>,
    /// The workgroups on each axis; all zero if there are none.
    pub grid: [u32; 3],
}

impl Binding {
    /// Takes the inputs' sizes in bytes. The grid is left empty.
    pub fn new(
        program: &Verified,
        inputs: impl Iterator<Item = usize>,
        config: &DispatchConfig,
        device: &Capabilities,
    ) -> Result<Self, Error> {
        let signature = &program.signature;
        let inputs = place_inputs(signature, &inputs.collect::<Vec<_>>())?;
        let lengths = signature.buffers.iter().zip(&inputs);
        let lengths = lengths.map(|(buffer, input)| input.map_or(Ok(0), |input| input_length(buffer, input)));
        let lengths = lengths.collect::<Result<_, _>>()?;
        let params = params(signature, config)?;
        let mut binding = Self { lengths, sizes: Vec::new(), params, grid: [0; 3] };

        for (position, buffer) in signature.buffers.iter().enumerate() {
            if let (None, Some(length)) = (inputs[position], &buffer.length) {
                binding.lengths[position] =
                    binding.evaluate(length, || format!("the length of `{}`", buffer.name))?;
            }
        }
        for collective in program.grid_points.iter().filter_map(|point| point.collective) {
            check_collective_lengths(signature, collective, &binding.lengths)?;
        }
        let sizes = signature.buffers.iter().zip(&binding.lengths);
        binding.sizes =
            sizes.map(|(buffer, &length)| size(buffer, length, device)).collect::<Result<_, _>>()?;
        Ok(binding)
    }

    /// For one of the executor's own kernels, whose buffers have elements of one size.
    pub fn of_helper(
        buffers: &[crate::Buffer],
        element_bytes: usize,
        params: &[u32],
        workgroups: u32,
    ) -> Self {
        Self {
            lengths: buffers.iter().map(|buffer| (buffer.len() / element_bytes) as u32).collect(),
            sizes: buffers.iter().map(crate::Buffer::len).collect(),
            params: params.iter().map(|&param| param.into()).collect(),
            grid: [workgroups, 1, 1],
        }
    }

    pub fn has_invocations(&self) -> bool {
        !self.grid.contains(&0)
    }

    fn evaluate(&self, expr: &LaunchExpr, subject: impl FnOnce() -> String) -> Result<u32, Error> {
        expr.evaluate(&self.params, &self.lengths)
            .map_err(|fault| Error::LaunchExpression { subject: subject(), fault: fault.to_string() })
    }

    /// Sets the configuration's grid, or else the kernel's default one.
    pub fn with_grid(
        self,
        program: &Verified,
        source: &Program,
        config: &DispatchConfig,
    ) -> Result<Self, Error> {
        let size = program.signature.workgroup_size;
        let grid = config.grid().map_or_else(|| self.default_grid(program, source), Ok)?;
        check_axes(grid, size)?;
        Ok(Self { grid: if grid.contains(&0) { [0; 3] } else { grid }, ..self })
    }

    fn default_grid(&self, program: &Verified, source: &Program) -> Result<[u32; 3], Error> {
        match program.default_grid() {
            Ok(grid) => grid.workgroups(&program.signature, &self.params, &self.lengths).map_err(|fault| {
                Error::LaunchExpression { subject: "`threads`".into(), fault: fault.to_string() }
            }),
            Err(NoDefaultGrid::NoResults) => Err(Error::NoGrid),
            Err(NoDefaultGrid::NoExtent { axis, step }) => {
                let site = Box::new(Site::of_steps(source, program, &[step])?.remove(0));
                Err(Error::NoExtent { axis: char::from(b'x' + axis), site })
            }
        }
    }
}

pub fn check_axes(grid: [u32; 3], workgroup_size: [u32; 3]) -> Result<(), Error> {
    for ((axis, workgroups), size) in ('x'..='z').zip(grid).zip(workgroup_size) {
        let invocations = u64::from(workgroups) * u64::from(size);
        if invocations > 1 << 32 {
            return Err(Error::GridTooLarge { axis, invocations });
        }
    }
    Ok(())
}

/// For each buffer, its input's size; `None` for an output.
fn place_inputs(signature: &Signature, inputs: &[usize]) -> Result<Vec<Option<usize>>, Error> {
    let declared = || signature.buffers.iter().filter(|buffer| buffer.access.is_input());
    if declared().count() != inputs.len() {
        let expected = declared().map(|buffer| buffer.name.to_string()).collect();
        return Err(Error::InputCount { expected, given: inputs.len() });
    }
    let mut given = inputs.iter().copied();
    let place = |buffer: &Buffer| if buffer.access.is_input() { given.next() } else { None };
    Ok(signature.buffers.iter().map(place).collect())
}

fn input_length(buffer: &Buffer, given_bytes: usize) -> Result<u32, Error> {
    let (element, expected_elements) = (buffer.element, buffer.count());
    let length = (given_bytes / element.size_bytes()) as u64;
    let is_whole = given_bytes.is_multiple_of(element.size_bytes());
    if !is_whole || expected_elements.is_some_and(|expected| u64::from(expected) != length) {
        let buffer = buffer.name.to_string();
        return Err(Error::InputSize { buffer, element, expected_elements, given_bytes });
    }
    check_buffer_limit("elements", buffer, length, u32::MAX.into())?;
    Ok(length as u32)
}

fn size(buffer: &Buffer, length: u32, device: &Capabilities) -> Result<usize, CompileError> {
    let bytes = u64::from(length) * buffer.element.size_bytes() as u64;
    check_buffer_limit("bytes", buffer, bytes, device.max_buffer_bytes.min(isize::MAX as u64))?;
    Ok(bytes as usize)
}

fn check_buffer_limit(unit: &str, buffer: &Buffer, asked: u64, limit: u64) -> Result<(), CompileError> {
    // The name is only worth building for an error.
    if asked <= limit {
        return Ok(());
    }
    CompileError::check_limit(&format!("{unit} in the buffer `{}`", buffer.name), asked, limit)
}

fn params(signature: &Signature, config: &DispatchConfig) -> Result<Vec<u64>, Error> {
    let is_declared = |name: &str| signature.params.iter().any(|(other, _)| other.as_str() == name);
    if let Some((name, _)) = config.params().find(|(name, _)| !is_declared(name)) {
        let declared: Vec<&Ident> = signature.params.iter().map(|(name, _)| name).collect();
        let (number, names) = (count(declared.len(), "parameter"), names(&declared));
        let problem = format!("is unknown: the kernel has {number}{names}");
        return Err(Error::Parameter { name: name.into(), problem });
    }
    let bits = |(name, ty): &(Ident, Type)| {
        let problem = match config.param(name.as_str()) {
            Some(value) if value.ty == *ty => return Ok(value.bits),
            Some(value) => format!("has the type `{ty}`, but was given the `{}` {value}", value.ty),
            None => format!("of type `{ty}` was given no value"),
        };
        let example = match *ty {
            Type::BOOL => "true".into(),
            Type::F16 => "value".into(),
            _ if ty.is_float() => format!("2.0{ty}"),
            _ => format!("3{ty}"),
        };
        let help = match *ty {
            Type::BOOL => "",
            Type::F16 => ", with a value from `Value::from_le_bytes`",
            _ => ", with the suffix, since a bare `3` is an `i32` and `2.0` an `f64`",
        };
        let problem = format!("{problem}; in Rust, set it as in `with_param({name:?}, {example})`{help}");
        Err(Error::Parameter { name: name.to_string(), problem })
    };
    signature.params.iter().map(bits).collect()
}
