//! A function that builds each kind of expression.

use super::{Expr, Head};
use crate::function::Function;
use crate::ident::Ident;
use crate::literal::Literal;
use crate::op::{AtomicOp, Builtin, Op};
use crate::origin::Origin;
use crate::tile::TileOp;
use crate::types::{DataType, Type};

impl Expr {
    #[track_caller]
    fn built<const N: usize>(head: Head, operands: [Expr; N]) -> Self {
        match head {
            Head::Builtin(Builtin::GlobalId(axis)) => Self::InvocationId { axis },
            _ => Self::new(head, operands, Origin::caller()),
        }
    }

    #[track_caller]
    fn literal(literal: Literal) -> Self {
        Self::built(Head::Literal(literal), [])
    }

    /// A `bool` literal.
    #[track_caller]
    pub fn bool(value: bool) -> Self {
        Self::literal(Literal::typed(Type::BOOL, value.into()))
    }

    /// A `u32` literal.
    #[track_caller]
    pub fn u32(value: u32) -> Self {
        Self::literal(Literal::typed(Type::U32, value.into()))
    }

    /// An `i32` literal.
    #[track_caller]
    pub fn i32(value: i32) -> Self {
        Self::literal(Literal::typed(Type::I32, (value as u32).into()))
    }

    /// A `u64` literal.
    #[track_caller]
    pub fn u64(value: u64) -> Self {
        Self::literal(Literal::typed(Type::U64, value))
    }

    /// An `i64` literal.
    #[track_caller]
    pub fn i64(value: i64) -> Self {
        Self::literal(Literal::typed(Type::I64, value as u64))
    }

    /// The `f16` literal nearest to `value`. A NaN loses its sign and payload.
    #[track_caller]
    pub fn f16(value: f32) -> Self {
        Self::literal(Literal::float(Type::F16, value.into()))
    }

    /// An `f32` literal. A NaN loses its sign and payload.
    #[track_caller]
    pub fn f32(value: f32) -> Self {
        Self::literal(Literal::float(Type::F32, value.into()))
    }

    /// An `f64` literal. A NaN loses its sign and payload.
    #[track_caller]
    pub fn f64(value: f64) -> Self {
        Self::literal(Literal::float(Type::F64, value))
    }

    /// The value of a constant, a variable or a parameter.
    #[track_caller]
    pub fn var(name: impl Into<Ident>) -> Self {
        Self::built(Head::Name(Ident::here(name)), [])
    }

    /// `len(array)`: the number of elements.
    #[track_caller]
    pub fn len(array: impl Into<Ident>) -> Self {
        Self::built(Head::Len(Ident::here(array)), [])
    }

    /// `array[index]`, or zero out of bounds.
    #[track_caller]
    pub fn load(array: impl Into<Ident>, index: Expr) -> Self {
        Self::built(Head::Load(Ident::here(array)), [index])
    }

    /// `uniform_load(array[index])`: a load from a shared array, between two barriers.
    #[track_caller]
    pub fn uniform_load(array: impl Into<Ident>, index: Expr) -> Self {
        Self::built(Head::UniformLoad(Ident::here(array)), [index])
    }

    /// `T(value)`: converts to the type `to`.
    #[track_caller]
    pub fn cast(to: DataType, value: Expr) -> Self {
        Self::built(Head::convert(to), [value])
    }

    /// `bitcast<T>(value)`: the same bits, as the type `to`.
    #[track_caller]
    pub fn bitcast(to: DataType, value: Expr) -> Self {
        Self::built(Head::bitcast(to), [value])
    }

    /// `f32x4(a, b, c, d)` and the like. One scalar is repeated, and one vector is converted.
    #[track_caller]
    pub fn vector(ty: DataType, parts: Vec<Expr>) -> Self {
        Self::new(
            if parts.len() == 1 { Head::convert(ty) } else { Head::Construct(ty) },
            parts,
            Origin::caller(),
        )
    }

    /// `vector.x`, with the parts counted from 0.
    #[track_caller]
    pub fn part(vector: Expr, part: u8) -> Self {
        Self::built(Head::Part(part), [vector])
    }

    /// `load2(array, index)`: two neighbouring elements, as a vector.
    #[track_caller]
    pub fn load2(array: impl Into<Ident>, index: Expr) -> Self {
        Self::built(Head::LoadRun(Ident::here(array), 2), [index])
    }

    /// `load4(array, index)`: four neighbouring elements, as a vector.
    #[track_caller]
    pub fn load4(array: impl Into<Ident>, index: Expr) -> Self {
        Self::built(Head::LoadRun(Ident::here(array), 4), [index])
    }

    /// `load_tile<rows, columns>(array, place)`, where `place` is the row and the column of the tile's first
    /// element, the rows and the columns of the matrix, and perhaps its stride and its start.
    #[track_caller]
    pub fn load_tile(array: impl Into<Ident>, [rows, columns]: [u16; 2], place: Vec<Expr>) -> Self {
        Self::new(Head::LoadTile(Ident::here(array), [rows, columns]), place, Origin::caller())
    }

    /// What stands in an index's place for an array of several dimensions: `t[y][x]` is
    /// `Expr::load("t", Expr::indices(vec![y, x]))`. One index stays as it is.
    #[track_caller]
    pub fn indices(mut indices: Vec<Expr>) -> Self {
        if indices.len() == 1 {
            indices.remove(0)
        } else {
            Self::new(Head::Indices, indices, Origin::caller())
        }
    }

    /// `if condition { then } else { otherwise }`, which evaluates only the arm that it chooses.
    #[track_caller]
    pub fn if_else(condition: Expr, then: Expr, otherwise: Expr) -> Self {
        Self::built(Head::If, [condition, then, otherwise])
    }

    /// `function(arguments)`. An array is passed as [`Expr::var`] of its name.
    #[track_caller]
    pub fn call(function: &Function, arguments: Vec<Expr>) -> Self {
        Self::call_with_types(function, &[], arguments)
    }

    /// `function<types>(arguments)`, for type parameters that the arguments don't tell.
    #[track_caller]
    pub fn call_with_types(function: &Function, types: &[DataType], arguments: Vec<Expr>) -> Self {
        Self::new(Head::Call(function.clone(), types.into()), arguments, Origin::caller())
    }

    /// `atomic_cas(array[index], expected, new)`: stores `new` if the old value is `expected`.
    #[track_caller]
    pub fn atomic_cas(array: impl Into<Ident>, index: Expr, expected: Expr, new: Expr) -> Self {
        Self::built(Head::Atomic(AtomicOp::Cas, Ident::here(array)), [index, expected, new])
    }
}

/// Calls a macro with each built-in value's method, text and meaning.
macro_rules! with_builtins {
    ($each:ident $($rule:ident)?) => { $each! { $($rule)?
        gid_x "gid.x" Builtin::GlobalId(0);
        gid_y "gid.y" Builtin::GlobalId(1);
        gid_z "gid.z" Builtin::GlobalId(2);
        lid_x "lid.x" Builtin::LocalId(0);
        lid_y "lid.y" Builtin::LocalId(1);
        lid_z "lid.z" Builtin::LocalId(2);
        wid_x "wid.x" Builtin::WorkgroupId(0);
        wid_y "wid.y" Builtin::WorkgroupId(1);
        wid_z "wid.z" Builtin::WorkgroupId(2);
        num_workgroups_x "num_workgroups.x" Builtin::NumWorkgroups(0);
        num_workgroups_y "num_workgroups.y" Builtin::NumWorkgroups(1);
        num_workgroups_z "num_workgroups.z" Builtin::NumWorkgroups(2);
        workgroup_size_x "workgroup_size.x" Builtin::WorkgroupSize(0);
        workgroup_size_y "workgroup_size.y" Builtin::WorkgroupSize(1);
        workgroup_size_z "workgroup_size.z" Builtin::WorkgroupSize(2);
        subgroup_lane "subgroup_lane" Builtin::SubgroupLane;
        subgroup_size "subgroup_size" Builtin::SubgroupSize;
        subgroup_id "subgroup_id" Builtin::SubgroupId;
        num_subgroups "num_subgroups" Builtin::NumSubgroups;
    } };
}
pub(crate) use with_builtins;

macro_rules! constructors {
    (builtins $($name:ident $text:literal $builtin:expr;)*) => {$(
        #[doc = concat!("`", $text, "`")]
        #[track_caller]
        pub fn $name() -> Self {
            Self::built(Head::Builtin($builtin), [])
        }
    )*};
    (atomics $($name:ident $op:ident;)*) => {$(
        #[doc = concat!("`", stringify!($name), "(array[index], value)`: gives the old value.")]
        #[track_caller]
        pub fn $name(array: impl Into<Ident>, index: Expr, value: Expr) -> Self {
            Self::built(Head::Atomic(AtomicOp::$op, Ident::here(array)), [index, value])
        }
    )*};
    (tiles $($name:ident($($operand:ident),*) $op:ident;)*) => {$(
        #[doc = concat!("The function `", stringify!($name), "` of tiles.")]
        #[track_caller]
        pub fn $name($($operand: Expr),*) -> Self {
            Self::built(Head::Tile(TileOp::$op), [$($operand),*])
        }
    )*};
    (operators $($name:ident($($operand:ident),*) $op:ident $text:literal;)*) => {$(
        #[doc = concat!("`", $text, "`")]
        #[track_caller]
        pub fn $name($($operand: Expr),*) -> Self {
            Self::built(Head::Apply(Op::$op), [$($operand),*])
        }
    )*};
    (functions $($name:ident($($operand:ident),*) $op:ident;)*) => {$(
        #[doc = concat!("The function `", stringify!($name), "` of the kernel language.")]
        #[track_caller]
        pub fn $name($($operand: Expr),*) -> Self {
            Self::built(Head::Apply(Op::$op), [$($operand),*])
        }
    )*};
}

// The traits are implemented too; these spellings work without importing them.
#[allow(clippy::should_implement_trait)]
impl Expr {
    with_builtins!(constructors builtins);

    constructors! { atomics
        atomic_add Add; atomic_sub Sub; atomic_min Min; atomic_max Max;
        atomic_and And; atomic_or Or; atomic_xor Xor; atomic_exchange Exchange;
    }

    constructors! { tiles
        mma(a, b, sum) Mma; transpose(tile) Transpose;
        row_add(tile) RowAdd; row_min(tile) RowMin; row_max(tile) RowMax;
        row_index(tile) RowIndex; column_index(tile) ColumnIndex;
    }

    constructors! { operators
        neg(a) Neg "-a"; not(a) Not "!a";
        add(a, b) Add "a + b"; sub(a, b) Sub "a - b"; mul(a, b) Mul "a * b";
        div(a, b) Div "a / b"; rem(a, b) Rem "a % b";
        shl(a, count) Shl "a << count"; shr(a, count) Shr "a >> count";
        bitand(a, b) And "a & b"; bitor(a, b) Or "a | b"; bitxor(a, b) Xor "a ^ b";
        eq(a, b) Eq "a == b"; ne(a, b) Ne "a != b";
        lt(a, b) Lt "a < b"; le(a, b) Le "a <= b"; gt(a, b) Gt "a > b"; ge(a, b) Ge "a >= b";
        and(a, b) LazyAnd "a && b"; or(a, b) LazyOr "a || b";
    }

    constructors! { functions
        select(condition, if_true, if_false) Select;
        min(a, b) Min; max(a, b) Max; clamp(x, low, high) Clamp; abs(x) Abs;
        abs_diff(a, b) AbsDiff; sat_add(a, b) SatAdd; sat_sub(a, b) SatSub; mul_hi(a, b) MulHi;
        popcount(x) Popcount; clz(x) Clz; ctz(x) Ctz; reverse_bits(x) ReverseBits;
        rotl(x, count) Rotl; rotr(x, count) Rotr;
        sign(x) Sign; copysign(magnitude, sign) Copysign;
        floor(x) Floor; ceil(x) Ceil; trunc(x) Trunc; round(x) Round;
        fma(a, b, c) Fma; sqrt(x) Sqrt; rsqrt(x) Rsqrt;
        is_nan(x) IsNan; is_inf(x) IsInf; is_finite(x) IsFinite;
        exp(x) Exp; exp2(x) Exp2; log(x) Log; log2(x) Log2; pow(base, exponent) Pow;
        sin(x) Sin; cos(x) Cos; tan(x) Tan; asin(x) Asin; acos(x) Acos; atan(x) Atan;
        sinh(x) Sinh; cosh(x) Cosh; tanh(x) Tanh;
        log1p(x) Log1p; expm1(x) Expm1; erf(x) Erf; atan2(y, x) Atan2; hypot(x, y) Hypot; cbrt(x) Cbrt;
        subgroup_add(value) SubgroupAdd; subgroup_min(value) SubgroupMin; subgroup_max(value) SubgroupMax;
        subgroup_and(value) SubgroupAnd; subgroup_or(value) SubgroupOr; subgroup_xor(value) SubgroupXor;
        subgroup_exclusive_add(value) SubgroupExclusiveAdd;
        subgroup_any(condition) SubgroupAny; subgroup_all(condition) SubgroupAll;
        subgroup_ballot(condition) SubgroupBallot; subgroup_shuffle(value, lane) SubgroupShuffle;
        subgroup_shuffle_xor(value, mask) SubgroupShuffleXor; subgroup_inclusive_add(value) SubgroupInclusiveAdd;
        subgroup_shuffle_up(value, distance) SubgroupShuffleUp;
        subgroup_shuffle_down(value, distance) SubgroupShuffleDown;
        workgroup_add(value) WorkgroupAdd; workgroup_min(value) WorkgroupMin; workgroup_max(value) WorkgroupMax;
        workgroup_exclusive_add(value) WorkgroupExclusiveAdd;
        dot(a, b) Dot; dot4_i8(a, b, sum) Dot4I8; dot4_u8(a, b, sum) Dot4U8;
    }
}

macro_rules! rust_operators {
    ($($operator:ident $method:ident($($other:ident)?);)*) => {$(
        impl std::ops::$operator for Expr {
            type Output = Expr;

            #[track_caller]
            fn $method(self $(, $other: Expr)?) -> Expr {
                Expr::$method(self $(, $other)?)
            }
        }
    )*};
}

rust_operators! {
    Neg neg(); Not not();
    Add add(other); Sub sub(other); Mul mul(other); Div div(other); Rem rem(other);
    Shl shl(other); Shr shr(other); BitAnd bitand(other); BitOr bitor(other); BitXor bitxor(other);
}
