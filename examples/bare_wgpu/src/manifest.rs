//! Reads a twinlane manifest, and works out one dispatch from it. Nothing here depends on the device.

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A manifest of version 1.
pub struct Manifest(pub Value);

/// All that a device must do for one dispatch.
pub struct Dispatch<'a> {
    pub buffers: Vec<Buffer<'a>>,
    /// The block of arguments; empty if there are none.
    pub arguments: Vec<u8>,
    pub commands: Vec<Command>,
}

/// One of the kernel's buffers. An output has no `input`, and may start with any bytes.
pub struct Buffer<'a> {
    pub input: Option<&'a [u8]>,
    pub bytes: usize,
    pub padded_bytes: usize,
    pub is_result: bool,
}

/// Buffers and entry points are named by their positions.
pub enum Command {
    Zero(usize),
    Copy { from: usize, to: usize },
    Launch { entry_point: usize, workgroups: [u32; 3] },
}

/// What expressions refer to.
struct Scope<'a> {
    params: &'a [&'a [u8]],
    lengths: Vec<u32>,
    grid: [u32; 3],
}

impl Manifest {
    pub fn parse(json: &str, language: &str) -> Result<Self> {
        let manifest: Value = serde_json::from_str(json)?;
        if manifest["format"] != "twinlane-manifest" || manifest["version"] != 1 {
            return Err("this is no twinlane manifest of version 1".into());
        }
        if manifest["target"]["language"] != language {
            return Err(format!("this manifest is not for {language}").into());
        }
        Ok(Self(manifest))
    }

    /// Inputs and parameters are little-endian bytes, in declaration order.
    pub fn dispatch<'a>(
        &self,
        inputs: &[&'a [u8]],
        params: &[&[u8]],
        grid: Option<[u32; 3]>,
    ) -> Result<Dispatch<'a>> {
        let declared = list(&self.0["params"]);
        let fits = |(param, bytes): (&Value, &&[u8])| param_bytes(&param["type"]) == Some(bytes.len());
        if params.len() != declared.len() || !declared.iter().zip(params).all(fits) {
            return Err(format!("the kernel's parameters are {}", self.0["params"]).into());
        }
        let mut scope = Scope { params, lengths: Vec::new(), grid: [0; 3] };
        let buffers = self.buffers(inputs, &mut scope)?;
        scope.grid = match (grid, &self.0["default_grid"]) {
            (Some(grid), _) => grid,
            (None, Value::Null) => return Err("the kernel has no default grid, so it needs one".into()),
            (None, default) => scope.evaluate_axes(default)?,
        };
        Ok(Dispatch { buffers, commands: self.commands(&scope)?, arguments: self.arguments(&scope)? })
    }

    /// Gives the failed assertion that the status buffer reports, if any.
    pub fn check_status(&self, bytes: &[u8]) -> Result<()> {
        let word = |at: usize| bytes[4 * at..][..4].try_into().map(u32::from_le_bytes);
        let Some(failed) = word(0)?.checked_sub(1) else { return Ok(()) };
        let text = text(&self.0["status"]["assertions"][failed as usize])?;
        Err(format!("assertion failed at gid {:?}: {text}", (word(1)?, word(2)?, word(3)?)).into())
    }

    fn buffers<'a>(&self, inputs: &[&'a [u8]], scope: &mut Scope<'_>) -> Result<Vec<Buffer<'a>>> {
        let (declared, mut inputs) = (list(&self.0["buffers"]), inputs.iter().copied());
        let mut buffers = Vec::new();
        for buffer in declared {
            let name = text(&buffer["name"])?;
            let input = match text(&buffer["access"])? {
                "read" | "read_write" => Some(inputs.next().ok_or(format!("`{name}` has no input"))?),
                "output" => None,
                other => return Err(format!("unknown access {other}").into()),
            };
            let (bytes, each) = (input.map_or(0, <[u8]>::len), number(&buffer["element_bytes"])?);
            if !bytes.is_multiple_of(each) {
                return Err(format!("`{name}` is not a whole number of elements").into());
            }
            scope.lengths.push(u32::try_from(bytes / each)?);
            buffers.push(Buffer { input, bytes, padded_bytes: 0, is_result: buffer["access"] != "read" });
        }
        if inputs.next().is_some() {
            return Err("there are more inputs than the kernel takes".into());
        }
        // An output's length may depend on that of any input.
        let padding = &self.0["padding"];
        for (at, buffer) in buffers.iter_mut().enumerate() {
            if buffer.input.is_none() {
                let name = text(&declared[at]["name"])?;
                let length = scope.evaluate(&declared[at]["length"]);
                scope.lengths[at] = length.map_err(|fault| format!("the length of `{name}`: {fault}"))?;
                buffer.bytes = scope.lengths[at] as usize * number(&declared[at]["element_bytes"])?;
            }
            let whole = buffer.bytes.next_multiple_of(number(&padding["multiple"])?);
            buffer.padded_bytes = whole.max(number(&padding["minimum"])?);
        }
        Ok(buffers)
    }

    fn commands(&self, scope: &Scope<'_>) -> Result<Vec<Command>> {
        let mut commands = Vec::new();
        for action in list(&self.0["actions"]) {
            if !action["when"].is_null() && scope.evaluate(&action["when"])? == 0 {
                continue;
            }
            commands.push(match text(&action["kind"])? {
                "check" if scope.evaluate(&action["holds"])? != 0 => continue,
                "check" => return Err(text(&action["message"])?.into()),
                "zero" => Command::Zero(number(&action["buffer"])?),
                "launch" => Command::Launch {
                    entry_point: number(&action["entry_point"])?,
                    workgroups: scope.evaluate_axes(&action["workgroups"])?,
                },
                "collective" if action["input"] == action["output"] => continue,
                "collective" => {
                    Command::Copy { from: number(&action["input"])?, to: number(&action["output"])? }
                }
                other => return Err(format!("unknown action {other}").into()),
            });
        }
        Ok(commands)
    }

    fn arguments(&self, scope: &Scope<'_>) -> Result<Vec<u8>> {
        let arguments = &self.0["arguments"];
        let mut block = vec![0; if arguments.is_null() { 0 } else { number(&arguments["bytes"])? }];
        for field in list(&arguments["fields"]) {
            let bytes = match text(&field["kind"])? {
                "param" => scope.params[number(&field["param"])?],
                "computed" => &scope.evaluate(&field["value"])?.to_le_bytes(),
                other => return Err(format!("unknown argument {other}").into()),
            };
            block[number(&field["offset"])?..][..bytes.len()].copy_from_slice(bytes);
        }
        Ok(block)
    }
}

impl Scope<'_> {
    fn evaluate_axes(&self, axes: &Value) -> Result<[u32; 3]> {
        Ok([self.evaluate(&axes[0])?, self.evaluate(&axes[1])?, self.evaluate(&axes[2])?])
    }

    /// The terms are in postfix order.
    fn evaluate(&self, expression: &Value) -> Result<u32> {
        let mut stack = Vec::new();
        for term in list(expression) {
            let value = if let Some(operator) = term.as_str() {
                let (right, left) = stack.pop().zip(stack.pop()).ok_or("an operand is missing")?;
                apply(operator, left, right)?
            } else if let Some(param) = term.get("param") {
                u32::from_le_bytes(self.params[number(param)?].try_into()?)
            } else if let Some(buffer) = term.get("length") {
                self.lengths[number(buffer)?]
            } else if let Some(axis) = term.get("grid") {
                self.grid[number(axis)?]
            } else {
                u32::try_from(number(term)?)?
            };
            stack.push(value);
        }
        Ok(stack.pop().ok_or("an expression is empty")?)
    }
}

fn apply(operator: &str, left: u32, right: u32) -> Result<u32> {
    let value = match operator {
        "add" => left.checked_add(right),
        "sub" => left.checked_sub(right),
        "mul" => left.checked_mul(right),
        "div" => left.checked_div(right),
        "div_ceil" => (right != 0).then(|| left.div_ceil(right)),
        "rem" => left.checked_rem(right),
        "min" => Some(left.min(right)),
        "max" => Some(left.max(right)),
        "eq" => Some((left == right).into()),
        "le" => Some((left <= right).into()),
        "wrapping_add" => Some(left.wrapping_add(right)),
        "wrapping_sub" => Some(left.wrapping_sub(right)),
        "wrapping_mul" => Some(left.wrapping_mul(right)),
        _ => return Err(format!("unknown operator {operator}").into()),
    };
    let fault = if right == 0 { "is a division by zero" } else { "overflows" };
    value.ok_or_else(|| format!("{left} {operator} {right} {fault}").into())
}

fn param_bytes(ty: &Value) -> Option<usize> {
    match ty.as_str()? {
        "f16" => Some(2),
        "bool" | "u32" | "i32" | "f32" => Some(4),
        "u64" | "i64" | "f64" => Some(8),
        _ => None,
    }
}

/// `null` is as an empty list.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn number(value: &Value) -> Result<usize> {
    Ok(value.as_u64().ok_or_else(|| format!("{value} is not a number"))?.try_into()?)
}

pub fn text(value: &Value) -> Result<&str> {
    Ok(value.as_str().ok_or_else(|| format!("{value} is not a string"))?)
}
