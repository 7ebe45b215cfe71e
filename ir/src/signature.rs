//! What a host must know to launch a verified kernel: its arguments, and how its sizes are worked out.

use std::fmt;

use crate::argument::BufferAccess;
use crate::floats::Floats;
use crate::ident::Ident;
use crate::index::{Few, StepId};
use crate::op::Op;
use crate::text::Quoted;
use crate::types::{DataType, Type};

/// A verified kernel's header.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// The kernel's name.
    pub name: Ident,
    /// In declaration order.
    pub buffers: Vec<Buffer>,
    /// In declaration order.
    pub params: Vec<(Ident, Type)>,
    /// The invocations of a workgroup on each axis; none is zero.
    pub workgroup_size: [u32; 3],
    /// The size that `subgroup(N)` asks for: a power of two from 4 to 64.
    pub subgroup_size: Option<u32>,
    /// What the header asks of floats.
    pub floats: Floats,
    /// What the default grid covers, if the header says.
    pub threads: Option<[LaunchExpr; 3]>,
}

/// A verified buffer argument.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    /// Its name.
    pub name: Ident,
    /// Its binding, which no other buffer has.
    pub binding: u32,
    /// How it is used.
    pub access: BufferAccess,
    /// The type of its elements.
    pub element: DataType,
    /// Its length. An output always has one, and an input's is a constant.
    pub length: Option<LaunchExpr>,
}

impl Buffer {
    /// The length, if it is the same at every dispatch.
    pub fn count(&self) -> Option<u32> {
        match self.length.as_ref()?.0[..] {
            [LaunchTerm::Constant(count)] => Some(count),
            _ => None,
        }
    }
}

/// A `u32` that the host works out before a launch, as terms in postfix order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchExpr(pub Few<LaunchTerm, 3>);

/// One term of a [`LaunchExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaunchTerm {
    /// This number.
    Constant(u32),
    /// The `u32` parameter at this position.
    Param(usize),
    /// The length of the input at this position among all the buffers.
    Len(usize),
    /// `+ - * / %`, `min` or `max` of the last two values.
    Apply(Op),
    /// Leaves the last value as it is, and keeps it under this number. An expression's numbers count from 0.
    Keep(usize),
    /// The value that was kept under this number.
    Kept(usize),
}

/// The invocations that a kernel's default grid covers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefaultGrid {
    /// On each axis. Unlike `threads`, these may name an output's length, and a parameter of any integer
    /// type, which then counts as the nearest `u32`.
    pub threads: [LaunchExpr; 3],
    /// Whether the kernel's body had a say, and not just its header.
    pub is_inferred: bool,
}

/// Why a kernel has no default grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoDefaultGrid {
    /// It has no `threads` and no writable buffer.
    NoResults,
    /// What `step` writes depends on the position on `axis`, and nothing tells where that ends.
    #[allow(missing_docs)]
    NoExtent { axis: u8, step: StepId },
}

/// The step at which a launch expression overflowed or divided by zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchFault {
    op: Op,
    left: u32,
    right: u32,
}

impl fmt::Display for LaunchFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fault = if self.right == 0 { "is a division by zero" } else { "overflows `u32`" };
        write!(f, "{} {} {} {fault}", self.left, self.op.info().name, self.right)
    }
}

impl LaunchExpr {
    /// The operations that a launch expression may use.
    pub const OPS: [Op; 7] = [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Min, Op::Max];

    /// Works it out from the parameters' bits and the buffers' lengths; outputs' entries are not read.
    ///
    /// # Errors
    /// On overflow or division by zero.
    pub fn evaluate(&self, params: &[u64], lengths: &[u32]) -> Result<u32, LaunchFault> {
        // Most are one of these, and each dispatch works out several.
        match self.0[..] {
            [LaunchTerm::Constant(number)] => return Ok(number),
            [LaunchTerm::Len(buffer)] => return Ok(lengths[buffer]),
            _ => {}
        }
        let (mut values, mut kept) = (Vec::new(), Vec::new());
        for term in &self.0 {
            let value = match *term {
                LaunchTerm::Constant(number) => number,
                LaunchTerm::Param(index) => params[index] as u32,
                LaunchTerm::Len(index) => lengths[index],
                LaunchTerm::Apply(op) => {
                    let (right, left): (u32, u32) = values.pop().zip(values.pop()).unwrap_or_default();
                    Self::apply(op, left, right)?
                }
                LaunchTerm::Keep(_) => {
                    kept.extend(values.last());
                    continue;
                }
                LaunchTerm::Kept(number) => kept[number],
            };
            values.push(value);
        }
        Ok(values.pop().unwrap_or_default())
    }

    /// Works out one of [`OPS`](Self::OPS), with the errors of [`evaluate`](Self::evaluate).
    pub fn apply(op: Op, left: u32, right: u32) -> Result<u32, LaunchFault> {
        let result = match op {
            Op::Add => left.checked_add(right),
            Op::Sub => left.checked_sub(right),
            Op::Mul => left.checked_mul(right),
            Op::Div => left.checked_div(right),
            Op::Rem => left.checked_rem(right),
            Op::Min => Some(left.min(right)),
            _ => Some(left.max(right)),
        };
        result.ok_or(LaunchFault { op, left, right })
    }
}

impl Signature {
    /// The position of the first buffer that is declared to be as long as `buffer`.
    pub fn length_owner(&self, buffer: usize) -> usize {
        match self.buffers[buffer].length.as_ref() {
            None => buffer,
            Some(length) => match length.0[..] {
                [LaunchTerm::Len(input)] => input,
                _ => self
                    .buffers
                    .iter()
                    .position(|other| other.length.as_ref() == Some(length))
                    .unwrap_or(buffer),
            },
        }
    }

    /// The bindings that no buffer has, ascending.
    pub fn free_bindings(&self) -> impl Iterator<Item = u32> {
        (0..).filter(|binding| self.buffers.iter().all(|buffer| buffer.binding != *binding))
    }

    /// A buffer's name as `.lane` text has it.
    pub fn buffer_name(&self, buffer: usize) -> Quoted<'_> {
        Quoted(self.buffers[buffer].name.as_str())
    }
}
