//! What an expression is.

use crate::expr::{Expr, Head};
use crate::function::Function;
use crate::literal::{Constant, Literal};
use crate::op::{AtomicKind, Builtin, Op, OpKind};
use crate::tile::TileOp;
use crate::types::{DataType, Type};

/// What an [`Expr`] is. The variants are named after its constructors; end each pattern with `..`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum ExprKind<'a> {
    /// `7`, `1.5f64` or `true`.
    #[non_exhaustive]
    Literal {
        /// The value. With no suffix, it is as it was written, to the precision of [`LiteralValue`].
        value: LiteralValue,
        /// `None` if it has no suffix, and so takes the type that its place needs.
        data_type: Option<DataType>,
    },
    /// The value of a constant, a variable or a parameter; or, as an argument of a call, an array.
    #[non_exhaustive]
    Var {
        /// Its name.
        name: &'a str,
    },
    /// `gid.x`, `subgroup_lane` and the like.
    #[non_exhaustive]
    Builtin {
        /// Which one.
        builtin: BuiltinKind,
        /// 0, 1 or 2 for x, y or z, if it has an axis.
        axis: Option<u8>,
    },
    /// `len(array)`
    #[non_exhaustive]
    Len {
        /// The array's name.
        array: &'a str,
    },
    /// An operator or a built-in function of values.
    #[non_exhaustive]
    Op {
        /// Which one.
        op: OpKind,
        /// From left to right.
        operands: &'a [Expr],
    },
    /// `T(value)`. If `T` is a vector or a tile and `value` a scalar, that is repeated.
    #[non_exhaustive]
    Cast {
        /// `T`
        to: DataType,
        /// What is converted.
        value: &'a Expr,
    },
    /// `bitcast<T>(value)`
    #[non_exhaustive]
    Bitcast {
        /// `T`
        to: DataType,
        /// What has the bits.
        value: &'a Expr,
    },
    /// `array[index]`
    #[non_exhaustive]
    Load {
        /// The array's name.
        array: &'a str,
        /// The element's position.
        index: &'a Expr,
    },
    /// `uniform_load(array[index])`
    #[non_exhaustive]
    UniformLoad {
        /// The array's name.
        array: &'a str,
        /// The element's position.
        index: &'a Expr,
    },
    /// `atomic_add(array[index], value)` and the like.
    #[non_exhaustive]
    Atomic {
        /// Which one.
        op: AtomicKind,
        /// The array's name.
        array: &'a str,
        /// The element's position.
        index: &'a Expr,
        /// The value; for `atomic_cas`, the expected one and the new one.
        values: &'a [Expr],
    },
    /// `f32x4(a, b, c, d)` and the like.
    #[non_exhaustive]
    Vector {
        /// The vector's type.
        data_type: DataType,
        /// From `x` on.
        parts: &'a [Expr],
    },
    /// `vector.x` and the like.
    #[non_exhaustive]
    Part {
        /// What has the part.
        vector: &'a Expr,
        /// 0 to 3, for `x` to `w`.
        part: u8,
    },
    /// `load2(array, index)` or `load4(array, index)`
    #[non_exhaustive]
    LoadRun {
        /// The array's name.
        array: &'a str,
        /// The first element's position.
        index: &'a Expr,
        /// 2 or 4.
        lanes: u8,
    },
    /// `load_tile<rows, columns>(array, place)`
    #[non_exhaustive]
    LoadTile {
        /// The array's name.
        array: &'a str,
        /// The tile's rows and columns.
        sides: [u16; 2],
        /// The row, the column, the rows and the columns of the matrix, and if written, its stride and its start.
        place: &'a [Expr],
    },
    /// A function that only tiles have.
    #[non_exhaustive]
    TileOp {
        /// Which one.
        op: TileOp,
        /// From left to right.
        operands: &'a [Expr],
    },
    /// What stands in an index's place for an array of several dimensions: the `[y][x]` of `t[y][x]`.
    /// It is no value.
    #[non_exhaustive]
    Indices {
        /// The outermost first.
        indices: &'a [Expr],
    },
    /// `if condition { then } else { otherwise }`
    #[non_exhaustive]
    If {
        /// What decides.
        condition: &'a Expr,
        /// What is worked out only if it is true.
        then: &'a Expr,
        /// What is worked out only if it is false.
        otherwise: &'a Expr,
    },
    /// `function<types>(arguments)`
    #[non_exhaustive]
    Call {
        /// What is called.
        function: &'a Function,
        /// The type arguments, if they are written.
        types: &'a [DataType],
        /// From left to right. That of a `var` parameter is written to as well.
        arguments: &'a [Expr],
    },
}

/// The value of a literal.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum LiteralValue {
    /// `true` or `false`.
    Bool(bool),
    /// An integer. One with no suffix may stand in a float's place.
    Integer(i128),
    /// A float.
    Float(f64),
}

/// A built-in value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuiltinKind {
    /// `gid`
    Gid,
    /// `lid`
    Lid,
    /// `wid`
    Wid,
    /// `num_workgroups`
    NumWorkgroups,
    /// `workgroup_size`
    WorkgroupSize,
    /// `subgroup_lane`
    SubgroupLane,
    /// `subgroup_size`
    SubgroupSize,
    /// `subgroup_id`
    SubgroupId,
    /// `num_subgroups`
    NumSubgroups,
}

impl ExprKind<'_> {
    fn builtin(builtin: Builtin) -> Self {
        let kind = match builtin {
            Builtin::GlobalId(_) => BuiltinKind::Gid,
            Builtin::LocalId(_) => BuiltinKind::Lid,
            Builtin::WorkgroupId(_) => BuiltinKind::Wid,
            Builtin::NumWorkgroups(_) => BuiltinKind::NumWorkgroups,
            Builtin::WorkgroupSize(_) => BuiltinKind::WorkgroupSize,
            Builtin::SubgroupLane => BuiltinKind::SubgroupLane,
            Builtin::SubgroupSize => BuiltinKind::SubgroupSize,
            Builtin::SubgroupId => BuiltinKind::SubgroupId,
            Builtin::NumSubgroups => BuiltinKind::NumSubgroups,
        };
        Self::Builtin { builtin: kind, axis: builtin.parts().1 }
    }

    fn literal(literal: &Literal) -> Self {
        let value = match *literal {
            Literal::Typed(Constant { ty: Type::BOOL, bits }) => LiteralValue::Bool(bits != 0),
            Literal::Typed(Constant { ty, bits }) if ty.is_float() => LiteralValue::Float(ty.to_f64(bits)),
            Literal::Typed(Constant { ty, bits }) => LiteralValue::Integer(ty.to_i128(bits)),
            Literal::Integer { negative, magnitude } => {
                let magnitude = i128::try_from(magnitude.0).unwrap_or(i128::MAX);
                LiteralValue::Integer(if negative { -magnitude } else { magnitude })
            }
            Literal::Decimal(ref decimal) => LiteralValue::Float(f64::from_bits(decimal.round(Type::F64))),
        };
        let data_type = matches!(literal, Literal::Typed(_)).then(|| literal.default_type().into());
        Self::Literal { value, data_type }
    }
}

impl Expr {
    /// What this is.
    ///
    /// ```
    /// use twinlane_ir::{Expr, ExprKind, OpKind};
    ///
    /// let sum = Expr::load("a", Expr::gid_x()) + Expr::u32(1);
    /// let ExprKind::Op { op: OpKind::Add, operands: [left, _], .. } = sum.kind() else { panic!() };
    /// assert!(matches!(left.kind(), ExprKind::Load { array: "a", .. }));
    /// ```
    pub fn kind(&self) -> ExprKind<'_> {
        let (head, operands) = match self {
            Self::InvocationId { axis } => return ExprKind::builtin(Builtin::GlobalId(*axis)),
            Self::Name(name) => return ExprKind::Var { name: name.as_str() },
            Self::Count(count, _) => return ExprKind::literal(&Literal::count(*count)),
            &Self::Constant(ty, bits, _) => return ExprKind::literal(&Literal::Typed(Constant { ty, bits })),
            Self::Builtin(builtin, _) => return ExprKind::builtin(*builtin),
            Self::Term(term) => (&term.head, term.operands()),
        };
        match head {
            Head::Literal(literal) => ExprKind::literal(literal),
            Head::Name(name) => ExprKind::Var { name: name.as_str() },
            Head::Builtin(builtin) => ExprKind::builtin(*builtin),
            Head::Len(array) => ExprKind::Len { array: array.as_str() },
            Head::Apply(Op::Convert(to)) => ExprKind::Cast { to: (*to).into(), value: &operands[0] },
            Head::Apply(Op::Bitcast(to)) => ExprKind::Bitcast { to: (*to).into(), value: &operands[0] },
            Head::Apply(op) => ExprKind::Op { op: op.kind().expect("it names no type"), operands },
            Head::Construct(to) if operands.len() == 1 => ExprKind::Cast { to: *to, value: &operands[0] },
            Head::Construct(data_type) => ExprKind::Vector { data_type: *data_type, parts: operands },
            Head::Reinterpret(to) => ExprKind::Bitcast { to: *to, value: &operands[0] },
            Head::Part(part) => ExprKind::Part { vector: &operands[0], part: *part },
            Head::If => ExprKind::If { condition: &operands[0], then: &operands[1], otherwise: &operands[2] },
            Head::Call(function, types) => ExprKind::Call { function, types, arguments: operands },
            Head::Indices => ExprKind::Indices { indices: operands },
            Head::LoadRun(array, lanes) => {
                ExprKind::LoadRun { array: array.as_str(), index: &operands[0], lanes: *lanes }
            }
            Head::Tile(op) => ExprKind::TileOp { op: *op, operands },
            Head::LoadTile(array, sides) => {
                ExprKind::LoadTile { array: array.as_str(), sides: *sides, place: operands }
            }
            Head::Load(array) => ExprKind::Load { array: array.as_str(), index: &operands[0] },
            Head::UniformLoad(array) => ExprKind::UniformLoad { array: array.as_str(), index: &operands[0] },
            Head::Atomic(op, array) => {
                let (op, array) = (op.kind(), array.as_str());
                ExprKind::Atomic { op, array, index: &operands[0], values: &operands[1..] }
            }
        }
    }
}
