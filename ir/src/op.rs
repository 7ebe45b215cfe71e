//! The table of operations: each one's spelling, typing rule and effects. `eval` says what they compute.

use crate::effects::Effects;
use crate::types::Type;

/// The types that an operation takes for its `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Every type of value.
    Any,
    /// `bool`.
    Bool,
    /// Integers and `bool`.
    Bits,
    /// Integers.
    Integer,
    /// Integers and floats.
    Number,
    /// Floats.
    Float,
    /// `f16` and `f32`.
    ShortFloat,
    /// `i32`.
    I32,
    /// `u32`.
    U32,
}

impl Class {
    /// Whether `ty` is one of them, or a vector of such.
    #[inline]
    pub fn contains(self, ty: Type) -> bool {
        match self {
            Self::Any => true,
            Self::Bool => ty.lane() == Type::BOOL,
            Self::Bits => !ty.is_float(),
            Self::Integer => ty.is_integer(),
            Self::Number => ty.lane() != Type::BOOL,
            Self::Float => ty.is_float(),
            Self::ShortFloat => matches!(ty.lane(), Type::F16 | Type::F32),
            Self::I32 => ty.lane() == Type::I32,
            Self::U32 => ty.lane() == Type::U32,
        }
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Any => "any value",
            Self::Bool => "`bool`",
            Self::Bits => "integers and `bool`",
            Self::Integer => "integers",
            Self::Number => "numbers",
            Self::Float => "floats",
            Self::ShortFloat => "`f16` and `f32`",
            Self::I32 => "a sum of type `i32`",
            Self::U32 => "a sum of type `u32`",
        }
    }
}

/// The type of an operand or a result, given the operation's `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// `T` itself.
    T,
    /// The unsigned type as wide as `T`.
    Unsigned,
    /// This type, with as many lanes as `T`.
    Fixed(Type),
    /// This type, whatever `T` is; but a tile keeps its shape.
    Whole(Type),
}

impl Slot {
    /// The type in this slot when `T` is `ty`.
    #[inline]
    pub fn resolve(self, ty: Type) -> Type {
        match self {
            Self::T => ty,
            Self::Unsigned => ty.unsigned().with_lanes_of(ty),
            Self::Fixed(fixed) => fixed.with_lanes_of(ty),
            Self::Whole(whole) if ty.is_tile() => whole.with_lanes_of(ty),
            Self::Whole(whole) => whole,
        }
    }
}

/// How an operation is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// Before its operand.
    Prefix,
    /// Between its operands, with this precedence; higher binds tighter.
    Infix(u8),
    /// As a function.
    Call,
}

/// The precedence of comparisons, which don't chain.
pub(crate) const COMPARISON: u8 = 3;

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    /// The symbol or the function's name.
    pub name: &'static str,
    /// How it is written.
    pub syntax: Syntax,
    /// What `T` may be.
    pub class: Class,
    /// The operands' types.
    pub operands: &'static [Slot],
    /// The result's type.
    pub result: Slot,
    /// What it does besides giving that result.
    pub effects: Effects,
}

/// An operator's row has its public name after `as`. A function has one name for both.
macro_rules! operations {
    (
        $($op:ident as $kind:ident $name:literal $syntax:expr, $class:ident $operands:expr => $result:expr $(, $effect:ident)?;)*
        @functions: $($function:ident $spelling:literal Call, $takes:ident $arguments:expr => $gives:expr $(, $does:ident)?;)*
    ) => {
        operations! {
            $($op as $kind $name $syntax, $class $operands => $result $(, $effect)?;)*
            $($function as $function $spelling Call, $takes $arguments => $gives $(, $does)?;)*
        }
    };
    ($($op:ident as $kind:ident $name:literal $syntax:expr, $class:ident $operands:expr => $result:expr $(, $effect:ident)?;)*) => {
        /// An operator or a function of the language, named as its constructor on [`Expr`](crate::Expr) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum OpKind {
            $(#[doc = concat!("`", $name, "`")] $kind,)*
        }

        /// An operation on values. None touches memory.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`")] $op,)*
            /// `T(x)`, to this type.
            Convert(Type),
            /// `bitcast<T>(x)`, to this type.
            Bitcast(Type),
        }

        /// The positions in `TABLE`.
        enum Row {
            $($op,)*
            Convert,
            Bitcast,
        }

        /// The last two rows lack what depends on the type that they name.
        const TABLE: &[OpInfo; Row::Bitcast as usize + 1] = &{
            use {Slot::*, Syntax::*};
            const NONE: Effects = Effects::empty();
            const BOOL: Slot = Fixed(Type::BOOL);
            const U32: Slot = Fixed(Type::U32);
            [
                $(OpInfo {
                    name: $name, syntax: $syntax, class: Class::$class, operands: &$operands, result: $result,
                    effects: NONE$(.union(Effects::$effect))?,
                },)*
                OpInfo { name: "", syntax: Call, class: Class::Any, operands: &[T], result: T, effects: NONE },
                OpInfo { name: "bitcast", syntax: Call, class: Class::Number, operands: &[T], result: T, effects: NONE },
            ]
        };

        impl Op {
            /// Every operation but the two that name a type.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// Its public name. The two that name a type have none.
            pub(crate) fn kind(self) -> Option<OpKind> {
                match self {
                    $(Self::$op => Some(OpKind::$kind),)*
                    Self::Convert(_) | Self::Bitcast(_) => None,
                }
            }

            pub(crate) fn of(kind: OpKind) -> Self {
                match kind {
                    $(OpKind::$kind => Self::$op,)*
                }
            }

            #[inline]
            fn row(self) -> &'static OpInfo {
                let row = match self {
                    $(Self::$op => Row::$op,)*
                    Self::Convert(_) => Row::Convert,
                    Self::Bitcast(_) => Row::Bitcast,
                };
                &TABLE[row as usize]
            }
        }
    };
}

operations! {
    Neg as Neg "-" Prefix, Number [T] => T;
    Not as Not "!" Prefix, Bits [T] => T;
    Mul as Mul "*" Infix(9), Number [T, T] => T;
    Div as Div "/" Infix(9), Number [T, T] => T, FAULTS;
    Rem as Rem "%" Infix(9), Number [T, T] => T, FAULTS;
    Add as Add "+" Infix(8), Number [T, T] => T;
    Sub as Sub "-" Infix(8), Number [T, T] => T;
    Shl as Shl "<<" Infix(7), Integer [T, U32] => T;
    Shr as Shr ">>" Infix(7), Integer [T, U32] => T;
    And as BitAnd "&" Infix(6), Bits [T, T] => T;
    Xor as BitXor "^" Infix(5), Bits [T, T] => T;
    Or as BitOr "|" Infix(4), Bits [T, T] => T;
    Eq as Eq "==" Infix(COMPARISON), Any [T, T] => BOOL;
    Ne as Ne "!=" Infix(COMPARISON), Any [T, T] => BOOL;
    Lt as Lt "<" Infix(COMPARISON), Number [T, T] => BOOL;
    Le as Le "<=" Infix(COMPARISON), Number [T, T] => BOOL;
    Gt as Gt ">" Infix(COMPARISON), Number [T, T] => BOOL;
    Ge as Ge ">=" Infix(COMPARISON), Number [T, T] => BOOL;
    LazyAnd as And "&&" Infix(2), Bool [T, T] => T;
    LazyOr as Or "||" Infix(1), Bool [T, T] => T;

    @functions:
    Select "select" Call, Any [BOOL, T, T] => T;
    Min "min" Call, Number [T, T] => T;
    Max "max" Call, Number [T, T] => T;
    Clamp "clamp" Call, Number [T, T, T] => T;
    Abs "abs" Call, Number [T] => T;

    AbsDiff "abs_diff" Call, Integer [T, T] => Unsigned;
    SatAdd "sat_add" Call, Integer [T, T] => T;
    SatSub "sat_sub" Call, Integer [T, T] => T;
    MulHi "mul_hi" Call, Integer [T, T] => T;
    Popcount "popcount" Call, Integer [T] => U32;
    Clz "clz" Call, Integer [T] => U32;
    Ctz "ctz" Call, Integer [T] => U32;
    ReverseBits "reverse_bits" Call, Integer [T] => T;
    Rotl "rotl" Call, Integer [T, U32] => T;
    Rotr "rotr" Call, Integer [T, U32] => T;
    Dot4I8 "dot4_i8" Call, I32 [U32, U32, T] => T;
    Dot4U8 "dot4_u8" Call, U32 [U32, U32, T] => T;
    Dot "dot" Call, Number [T, T] => T;

    Sign "sign" Call, Float [T] => T;
    Copysign "copysign" Call, Float [T, T] => T;
    Floor "floor" Call, Float [T] => T;
    Ceil "ceil" Call, Float [T] => T;
    Trunc "trunc" Call, Float [T] => T;
    Round "round" Call, Float [T] => T;
    Fma "fma" Call, Float [T, T, T] => T;
    Sqrt "sqrt" Call, Float [T] => T;
    Rsqrt "rsqrt" Call, Float [T] => T;
    IsNan "is_nan" Call, Float [T] => BOOL;
    IsInf "is_inf" Call, Float [T] => BOOL;
    IsFinite "is_finite" Call, Float [T] => BOOL;

    Exp "exp" Call, Float [T] => T;
    Exp2 "exp2" Call, Float [T] => T;
    Log "log" Call, Float [T] => T;
    Log2 "log2" Call, Float [T] => T;
    Pow "pow" Call, Float [T, T] => T;
    Sin "sin" Call, Float [T] => T;
    Cos "cos" Call, Float [T] => T;
    Tan "tan" Call, ShortFloat [T] => T;
    Asin "asin" Call, ShortFloat [T] => T;
    Acos "acos" Call, ShortFloat [T] => T;
    Atan "atan" Call, ShortFloat [T] => T;
    Sinh "sinh" Call, ShortFloat [T] => T;
    Cosh "cosh" Call, ShortFloat [T] => T;
    Tanh "tanh" Call, Float [T] => T;
    Log1p "log1p" Call, ShortFloat [T] => T;
    Expm1 "expm1" Call, ShortFloat [T] => T;
    Erf "erf" Call, Float [T] => T;
    Atan2 "atan2" Call, ShortFloat [T, T] => T;
    Hypot "hypot" Call, ShortFloat [T, T] => T;
    Cbrt "cbrt" Call, ShortFloat [T] => T;

    SubgroupAdd "subgroup_add" Call, Number [T] => T, CONVERGES;
    SubgroupMin "subgroup_min" Call, Number [T] => T, CONVERGES;
    SubgroupMax "subgroup_max" Call, Number [T] => T, CONVERGES;
    SubgroupAnd "subgroup_and" Call, Integer [T] => T, CONVERGES;
    SubgroupOr "subgroup_or" Call, Integer [T] => T, CONVERGES;
    SubgroupXor "subgroup_xor" Call, Integer [T] => T, CONVERGES;
    SubgroupExclusiveAdd "subgroup_exclusive_add" Call, Number [T] => T, CONVERGES;
    SubgroupAny "subgroup_any" Call, Bool [T] => T, CONVERGES;
    SubgroupAll "subgroup_all" Call, Bool [T] => T, CONVERGES;
    SubgroupBallot "subgroup_ballot" Call, Bool [T] => Fixed(Type::U64), CONVERGES;
    SubgroupShuffle "subgroup_shuffle" Call, Any [T, U32] => T, CONVERGES;
    SubgroupShuffleXor "subgroup_shuffle_xor" Call, Any [T, U32] => T, CONVERGES;
    SubgroupShuffleUp "subgroup_shuffle_up" Call, Any [T, U32] => T, CONVERGES;
    SubgroupShuffleDown "subgroup_shuffle_down" Call, Any [T, U32] => T, CONVERGES;
    SubgroupInclusiveAdd "subgroup_inclusive_add" Call, Number [T] => T, CONVERGES;

    WorkgroupAdd "workgroup_add" Call, Number [T] => T, CONVERGES;
    WorkgroupMin "workgroup_min" Call, Number [T] => T, CONVERGES;
    WorkgroupMax "workgroup_max" Call, Number [T] => T, CONVERGES;
    WorkgroupExclusiveAdd "workgroup_exclusive_add" Call, Number [T] => T, CONVERGES;
}

impl Op {
    /// This operation's row of the table.
    #[inline(always)]
    pub fn info(self) -> OpInfo {
        match self {
            Self::Convert(to) => OpInfo { name: to.name(), result: Slot::Fixed(to), ..*self.row() },
            Self::Bitcast(to) => OpInfo { result: Slot::Whole(to), ..*self.row() },
            _ => *self.row(),
        }
    }

    /// Whether the result depends on the other lanes of the subgroup.
    #[inline]
    pub fn is_subgroup(self) -> bool {
        self.is_group() && !self.is_workgroup()
    }

    /// Whether the result depends on the other invocations of the workgroup.
    #[inline]
    pub fn is_workgroup(self) -> bool {
        use Op::*;
        matches!(self, WorkgroupAdd | WorkgroupMin | WorkgroupMax | WorkgroupExclusiveAdd)
    }

    /// Whether it is either.
    #[inline]
    pub fn is_group(self) -> bool {
        self.row().effects.contains(Effects::CONVERGES)
    }

    /// The number of operands.
    #[inline]
    pub fn arity(self) -> usize {
        self.row().operands.len()
    }

    /// The result's type when `T` is `ty`.
    #[inline]
    pub fn result(self, ty: Type) -> Type {
        self.info().result.resolve(ty)
    }
}

macro_rules! atomics {
    ($($op:ident $name:literal;)*) => {
        /// An atomic operation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum AtomicKind {
            $(#[doc = concat!("`", $name, "`")] $op,)*
        }

        /// A read-modify-write of one element, which gives the old value.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum AtomicOp {
            $(#[doc = concat!("`", $name, "`")] $op,)*
        }

        impl AtomicOp {
            /// Every atomic operation.
            pub const ALL: [Self; 9] = [$(Self::$op),*];

            /// The function's name.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub(crate) fn kind(self) -> AtomicKind {
                [$(AtomicKind::$op),*][self as usize]
            }
        }
    };
}

atomics! {
    Add "atomic_add"; Sub "atomic_sub"; Min "atomic_min"; Max "atomic_max";
    And "atomic_and"; Or "atomic_or"; Xor "atomic_xor"; Exchange "atomic_exchange"; Cas "atomic_cas";
}

impl AtomicOp {
    /// The number of operands after the element.
    pub fn arity(self) -> usize {
        if self == Self::Cas { 2 } else { 1 }
    }
}

/// A `u32` that the launch gives to each invocation. Axes count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Builtin {
    GlobalId(u8),
    LocalId(u8),
    WorkgroupId(u8),
    NumWorkgroups(u8),
    WorkgroupSize(u8),
    SubgroupLane,
    SubgroupSize,
    SubgroupId,
    NumSubgroups,
}

impl Builtin {
    /// Every built-in value on `axis`, and those that have no axis.
    pub(crate) fn all(axis: u8) -> [Self; 9] {
        use Builtin::*;
        let (a, lane, size, id, count) = (axis, SubgroupLane, SubgroupSize, SubgroupId, NumSubgroups);
        [GlobalId(a), LocalId(a), WorkgroupId(a), NumWorkgroups(a), WorkgroupSize(a), lane, size, id, count]
    }

    /// The name, and the axis if it has one.
    pub fn parts(self) -> (&'static str, Option<u8>) {
        match self {
            Self::GlobalId(axis) => ("gid", Some(axis)),
            Self::LocalId(axis) => ("lid", Some(axis)),
            Self::WorkgroupId(axis) => ("wid", Some(axis)),
            Self::NumWorkgroups(axis) => ("num_workgroups", Some(axis)),
            Self::WorkgroupSize(axis) => ("workgroup_size", Some(axis)),
            Self::SubgroupLane => ("subgroup_lane", None),
            Self::SubgroupSize => ("subgroup_size", None),
            Self::SubgroupId => ("subgroup_id", None),
            Self::NumSubgroups => ("num_subgroups", None),
        }
    }
}

impl std::fmt::Display for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.parts() {
            (name, None) => f.write_str(name),
            (name, Some(axis @ 0..3)) => write!(f, "{name}.{}", char::from(b'x' + axis)),
            (name, Some(axis)) => write!(f, "{name}.{axis}"),
        }
    }
}
