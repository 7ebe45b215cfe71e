//! Works out a `const`, by listing it as any expression is, and running its steps.

use super::state::Verifier;
use super::{checked, header};
use crate::error::{Error, ErrorKind};
use crate::expr::{Expr, Head};
use crate::index::{IndexVec, StepId};
use crate::node::{Kind, Node};
use crate::op::Op;
use crate::program::Program;
use crate::step::Step;
use crate::types::{DataType, Type};

/// The type and the lanes of an expression that is made of literals alone, worked out as at run time.
///
/// It has the type `place`, if that is given.
pub(crate) fn constant_value(expr: &Expr, place: Option<DataType>) -> Result<(Type, Vec<u64>), Error> {
    if let Some(part) = expr.walk().find(|part| !is_constant(&part.head())) {
        let error = Error::new(ErrorKind::Type, part.origin().or(expr.origin()), "this is not a constant");
        return Err(error
            .with_help("a constant is made of literals, other constants, and built-in operations on them"));
    }
    if let Some(packed) = place.filter(|ty| ty.is_packed()) {
        return Err(header::packed_value(expr.origin(), packed));
    }
    let kind = Kind::Declare { name: "constant".into(), mutable: true, ty: place };
    let body = vec![Node::new(kind, vec![expr.clone()], Vec::new(), expr.origin().clone())];
    checked(&Program::wrapped(Vec::new(), [1; 3], body), Some(Box::default()), |verifier| verifier.evaluate())
}

fn is_constant(head: &Head) -> bool {
    match head {
        Head::Apply(op) => !op.is_group(),
        Head::Construct(DataType::Tile(_)) | Head::Tile(_) | Head::LoadTile(..) => false,
        Head::Literal(_) | Head::Construct(_) | Head::Reinterpret(_) | Head::Part(_) | Head::If => true,
        Head::Name(_) | Head::Builtin(_) | Head::Len(_) | Head::Call(..) | Head::Indices => false,
        Head::Load(_) | Head::LoadRun(..) | Head::UniformLoad(_) | Head::Atomic(..) => false,
    }
}

impl Verifier<'_> {
    /// What the last step writes. Nothing has an effect, so `Lazy` blocks may as well run.
    fn evaluate(&self) -> (Type, Vec<u64>) {
        let mut values: IndexVec<StepId, [u64; 4]> = IndexVec::new();
        for step in &self.listing.steps {
            values.push(match *step {
                Step::Constant(constant) => [constant.bits; 4],
                Step::Vector { parts, .. } => parts.map(|part| values[part][0]),
                Step::Part { vector, part, .. } => [values[vector][usize::from(part)]; 4],
                Step::Apply { op: Op::Bitcast(to), ty, operands: [from, ..] } => {
                    let shifted = |lane: usize| u128::from(values[from][lane]) << (lane as u32 * ty.width());
                    let bits: u128 = (0..ty.lanes()).map(shifted).sum();
                    [0, 1, 2, 3]
                        .map(|lane| bits.checked_shr(lane * to.width()).unwrap_or(0) as u64 & to.mask())
                }
                Step::Apply { op, ty, operands } => {
                    let op = if let Op::Convert(to) = op { Op::Convert(to.lane()) } else { op };
                    let lane = |lane: usize| {
                        op.evaluate(ty.lane(), operands.map(|it| values[it][lane % ty.lanes()]))
                    };
                    [0, 1, 2, 3].map(lane)
                }
                Step::Write { value, .. } => values[value],
                _ => [0; 4],
            });
        }
        let ty = self.listing.variables.raw[0].1;
        (ty, values.last().map_or(Vec::new(), |lanes| lanes[..ty.lanes()].to_vec()))
    }
}
