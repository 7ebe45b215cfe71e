//! Expressions and their constructors.

use std::borrow::Cow;
use std::sync::Arc;

use crate::ident::Ident;
use crate::literal::{Constant, Literal, Magnitude};
use crate::op::{AtomicOp, Builtin, Op};
use crate::origin::{Origin, UNKNOWN};
use crate::types::{DataType, Type};

/// An expression. Build one with the functions here, or with Rust's operators. Clones are cheap.
///
/// [`Program::build`](crate::Program::build) is the typed, shorter way to write a kernel, and
/// [`kind`](Self::kind) tells what an expression is.
///
/// ```
/// use twinlane_ir::Expr;
///
/// let next = Expr::load("input", Expr::gid_x()) + Expr::u32(1);
/// assert_eq!(next.to_string(), "input[gid.x] + 1u32");
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub enum Expr {
    /// The invocation's place in the whole grid: `gid`.
    InvocationId {
        /// 0, 1 or 2, for x, y or z.
        axis: u8,
    },
    // Half of all terms are leaves, so the usual ones take no allocation.
    #[doc(hidden)]
    #[non_exhaustive]
    Name(Ident),
    #[doc(hidden)]
    #[non_exhaustive]
    Count(u32, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Constant(Type, u64, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Builtin(Builtin, Origin),
    #[doc(hidden)]
    #[non_exhaustive]
    Term(Arc<Term>),
}

/// Any other expression, as a head and its operands, so that one walk serves them all.
///
/// It is made with an array of operands and kept with a slice, so that it is one allocation.
pub struct Term<Operands: AsMut<[Expr]> + ?Sized = [Expr]> {
    pub(crate) head: Head,
    pub(crate) origin: Origin,
    /// How many terms it has when written out, up to `u16::MAX`.
    pub(crate) size: u16,
    /// Whether it holds an atomic or a `uniform_load`, which must run each time it appears.
    pub(crate) has_effect: bool,
    pub(crate) operands: Operands,
}

/// The most terms in a small expression.
///
/// Code may recurse on a small one, and handles it each time it appears. A large one may be of any depth,
/// and clones can double its size at each level, so it takes a stack, and is known again by its [`Address`].
pub(crate) const SMALL: u16 = 64;

/// What an expression has in common with its clones alone, for as long as one lives.
pub(crate) type Address = *const ();

/// All of an expression but its operands.
#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Head {
    Literal(Literal),
    Name(Ident),
    Builtin(Builtin),
    Len(Ident),
    Apply(Op),
    /// To a type that only buffers have, which the verifier refuses.
    ConvertToPacked(DataType),
    /// The first operand is the index, here and below.
    Load(Ident),
    UniformLoad(Ident),
    Atomic(AtomicOp, Ident),
}

impl Expr {
    /// A name's own origin is that of its use.
    #[inline(always)]
    pub(crate) fn leaf(head: Head, origin: Origin) -> Self {
        match head {
            Head::Name(name) => Self::Name(name),
            Head::Literal(Literal::Integer {
                negative: false,
                magnitude: Magnitude(count @ ..=0xffff_ffff),
            }) => Self::Count(count as u32, origin),
            Head::Literal(Literal::Typed(Constant { ty, bits })) => Self::Constant(ty, bits, origin),
            Head::Builtin(builtin) => Self::Builtin(builtin, origin),
            _ => Self::of(head, [], origin),
        }
    }

    #[inline(always)]
    pub(crate) fn of<const N: usize>(head: Head, operands: [Expr; N], origin: Origin) -> Self {
        let size = operands.iter().fold(1, |size: u16, operand| size.saturating_add(operand.size()));
        let has_effect = head.has_effect() || operands.iter().any(Self::has_effect);
        Self::Term(Arc::new(Term { head, origin, size, has_effect, operands }))
    }

    pub(crate) fn new(head: Head, operands: impl IntoIterator<Item = Expr>, origin: Origin) -> Self {
        let mut operands = operands.into_iter().fuse();
        match [(); 4].map(|()| operands.next()) {
            [None, ..] => Self::leaf(head, origin),
            [Some(a), None, ..] => Self::of(head, [a], origin),
            [Some(a), Some(b), None, _] => Self::of(head, [a, b], origin),
            [Some(a), Some(b), Some(c), None] => Self::of(head, [a, b, c], origin),
            _ => unreachable!("nothing takes more than three operands"),
        }
    }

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

    /// A size in the header, which has no origin but its owner's.
    pub(crate) fn count(count: u32) -> Self {
        Self::Count(count, Origin::default())
    }

    #[inline]
    pub(crate) fn head(&self) -> Cow<'_, Head> {
        Cow::Owned(match *self {
            Self::InvocationId { axis } => Head::Builtin(Builtin::GlobalId(axis)),
            Self::Name(ref name) => Head::Name(name.clone()),
            Self::Count(count, _) => Head::Literal(Literal::count(count)),
            Self::Constant(ty, bits, _) => Head::Literal(Literal::Typed(Constant { ty, bits })),
            Self::Builtin(builtin, _) => Head::Builtin(builtin),
            Self::Term(ref term) => return Cow::Borrowed(&term.head),
        })
    }

    #[inline]
    fn term(&self) -> Option<&Arc<Term>> {
        if let Self::Term(term) = self { Some(term) } else { None }
    }

    /// The expressions directly within this one, in the order in which they are evaluated.
    #[inline]
    pub fn operands(&self) -> &[Expr] {
        self.term().map_or(&[], |term| &term.operands)
    }

    #[inline]
    pub(crate) fn origin(&self) -> &Origin {
        match self {
            Self::InvocationId { .. } => &UNKNOWN,
            Self::Name(name) => &name.origin,
            Self::Count(_, origin) | Self::Constant(.., origin) | Self::Builtin(_, origin) => origin,
            Self::Term(term) => &term.origin,
        }
    }

    #[inline]
    pub(crate) fn size(&self) -> u16 {
        self.term().map_or(1, |term| term.size)
    }

    #[inline]
    pub(crate) fn is_large(&self) -> bool {
        self.size() > SMALL
    }

    #[inline]
    pub(crate) fn has_effect(&self) -> bool {
        self.term().is_some_and(|term| term.has_effect)
    }

    pub(crate) fn address(&self) -> Option<Address> {
        self.term().map(|term| Arc::as_ptr(term).cast())
    }

    /// Its address, if it is large and a walk may come to it again: it has a clone, or it is a statement's
    /// own operand, and that statement may have one.
    pub(crate) fn recurring(&self, is_root: bool) -> Option<Address> {
        let has_clone = self.term().is_some_and(|term| Arc::strong_count(term) > 1);
        self.address().filter(|_| self.is_large() && (is_root || has_clone))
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
        Self::built(Head::to_type(to, Op::Convert), [value])
    }

    /// `bitcast<T>(value)`: the same bits, as the type `to`.
    #[track_caller]
    pub fn bitcast(to: DataType, value: Expr) -> Self {
        Self::built(Head::to_type(to, Op::Bitcast), [value])
    }

    /// `atomic_cas(array[index], expected, new)`: stores `new` if the old value is `expected`.
    #[track_caller]
    pub fn atomic_cas(array: impl Into<Ident>, index: Expr, expected: Expr, new: Expr) -> Self {
        Self::built(Head::Atomic(AtomicOp::Cas, Ident::here(array)), [index, expected, new])
    }
}

impl Head {
    #[inline]
    fn has_effect(&self) -> bool {
        match self {
            Self::UniformLoad(_) | Self::Atomic(..) => true,
            Self::Literal(_) | Self::Name(_) | Self::Builtin(_) | Self::Len(_) => false,
            Self::Apply(_) | Self::ConvertToPacked(_) | Self::Load(_) => false,
        }
    }

    /// The value or the array that this names.
    pub fn name_mut(&mut self) -> Option<&mut Ident> {
        match self {
            Self::Name(name) | Self::Len(name) | Self::Load(name) | Self::UniformLoad(name) => Some(name),
            Self::Atomic(_, name) => Some(name),
            Self::Literal(_) | Self::Builtin(_) | Self::Apply(_) | Self::ConvertToPacked(_) => None,
        }
    }

    pub(crate) fn to_type(to: DataType, op: fn(Type) -> Op) -> Self {
        if to.is_packed() { Self::ConvertToPacked(to) } else { Self::Apply(op(to.value_type())) }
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
        sign(x) Sign; floor(x) Floor; ceil(x) Ceil; trunc(x) Trunc; round(x) Round;
        fma(a, b, c) Fma; sqrt(x) Sqrt; rsqrt(x) Rsqrt;
        is_nan(x) IsNan; is_inf(x) IsInf; is_finite(x) IsFinite;
        exp(x) Exp; exp2(x) Exp2; log(x) Log; log2(x) Log2; pow(base, exponent) Pow;
        sin(x) Sin; cos(x) Cos; tan(x) Tan; asin(x) Asin; acos(x) Acos; atan(x) Atan;
        sinh(x) Sinh; cosh(x) Cosh; tanh(x) Tanh;
        subgroup_add(value) SubgroupAdd; subgroup_min(value) SubgroupMin; subgroup_max(value) SubgroupMax;
        subgroup_and(value) SubgroupAnd; subgroup_or(value) SubgroupOr; subgroup_xor(value) SubgroupXor;
        subgroup_exclusive_add(value) SubgroupExclusiveAdd;
        subgroup_any(condition) SubgroupAny; subgroup_all(condition) SubgroupAll;
        subgroup_ballot(condition) SubgroupBallot; subgroup_shuffle(value, lane) SubgroupShuffle;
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
