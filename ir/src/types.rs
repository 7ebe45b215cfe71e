//! The types of elements and of values.

use std::fmt;

use crate::float_format::{BF16, FloatFormat};
use crate::tile::TileType;

/// The type of a buffer's elements, a parameter or a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DataType {
    /// Takes 4 bytes in a buffer, reads as `!= 0`, and is written as 0 or 1.
    Bool,
    /// An unsigned 32-bit integer.
    U32,
    /// A signed 32-bit integer.
    I32,
    /// An IEEE 754 single.
    F32,
    /// An unsigned 64-bit integer.
    U64,
    /// A signed 64-bit integer.
    I64,
    /// An IEEE 754 half, where the target has it.
    F16,
    /// An IEEE 754 double, where the target has it.
    F64,
    /// A packed buffer element that loads as `u32`.
    U8,
    /// A packed buffer element that loads as `i32`.
    I8,
    /// A packed buffer element that loads as `u32`.
    U16,
    /// A packed buffer element that loads as `i32`.
    I16,
    /// A packed buffer element that loads as `f32`.
    BF16,
    /// Two `f32`s.
    F32x2,
    /// Four `f32`s.
    F32x4,
    /// Two `u32`s.
    U32x2,
    /// Four `u32`s.
    U32x4,
    /// Two `i32`s.
    I32x2,
    /// Four `i32`s.
    I32x4,
    /// Two `f16`s.
    F16x2,
    /// Four `f16`s.
    F16x4,
    /// Two `bool`s, from comparing vectors. No array holds these.
    Boolx2,
    /// Four `bool`s, from comparing vectors. No array holds these.
    Boolx4,
    /// Within a generic [`Function`](crate::Function), its type parameter at this position.
    Generic(u8),
    /// A matrix that a whole workgroup holds. No array holds these.
    Tile(TileType),
}

/// What the bits of a type mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum TypeKind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy)]
struct Row {
    element: DataType,
    name: &'static str,
    kind: TypeKind,
    width: u8,
    /// The size in a buffer.
    bytes: u8,
    loads_as: u8,
}

/// Makes the table of types, a constant of [`Type`] for each row, and the conversions from and to [`DataType`].
macro_rules! types {
    (
        $($constant:ident $element:ident $name:literal $kind:ident $width:literal $bytes:literal $loads_as:ident;)*
        @vectors: $($vector:ident $spelling:literal $lane:ident $lanes:literal;)*
    ) => {
        enum Position {
            $($element,)*
            Generic,
        }

        /// It has a row for each value of the four bits that index it, so that no lookup needs a check.
        const TYPES: &[Row; 16] = &{
            use DataType::*;
            let generic = Generic(0);
            let mut table = [Row { element: generic, name: "T", kind: TypeKind::Unsigned, width: 32, bytes: 4, loads_as: Position::Generic as u8 }; 16];
            $(table[Position::$element as usize] = Row {
                element: $element, name: $name, kind: TypeKind::$kind, width: $width, bytes: $bytes, loads_as: Position::$loads_as as u8,
            };)*
            table
        };

        impl DataType {
            /// Every type that has a name of its own.
            pub(crate) const ALL: &[Self] = &[$(Self::$element,)* $(Self::$vector),*];

            /// For a tile, that of its elements.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Self::$vector => $spelling,)*
                    _ => Type::from(self).name(),
                }
            }
        }

        impl Type {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Self = Self(Position::$element as u16);)*
        }

        impl From<DataType> for Type {
            #[inline]
            fn from(element: DataType) -> Self {
                match element {
                    $(DataType::$element => Self::$constant,)*
                    $(DataType::$vector => Self::$lane.vector($lanes),)*
                    DataType::Generic(_) => Self(Position::Generic as u16),
                    DataType::Tile(tile) => tile.ty(),
                }
            }
        }

        impl Type {
            /// Its name in the language, if that has such a vector.
            #[inline]
            pub fn data_type(self) -> Option<DataType> {
                match (self.lane(), self.lanes()) {
                    _ if self.is_tile() => Some(DataType::Tile(TileType::of(self))),
                    (_, 1) => Some(self.row().element),
                    $((Self::$lane, $lanes) => Some(DataType::$vector),)*
                    _ => None,
                }
            }
        }
    };
}

// The constant, the public name, the spelling, the kind, bits, bytes in a buffer, and what a load gives.
types! {
    BOOL Bool "bool" Bool 1 4 Bool;
    U32 U32 "u32" Unsigned 32 4 U32;
    I32 I32 "i32" Signed 32 4 I32;
    F32 F32 "f32" Float 32 4 F32;
    U64 U64 "u64" Unsigned 64 8 U64;
    I64 I64 "i64" Signed 64 8 I64;
    F16 F16 "f16" Float 16 2 F16;
    F64 F64 "f64" Float 64 8 F64;
    U8 U8 "u8" Unsigned 8 1 U32;
    I8 I8 "i8" Signed 8 1 I32;
    U16 U16 "u16" Unsigned 16 2 U32;
    I16 I16 "i16" Signed 16 2 I32;
    BF16 BF16 "bf16" Float 16 2 F32;

    @vectors:
    F32x2 "f32x2" F32 2;
    F32x4 "f32x4" F32 4;
    U32x2 "u32x2" U32 2;
    U32x4 "u32x4" U32 4;
    I32x2 "i32x2" I32 2;
    I32x4 "i32x4" I32 4;
    F16x2 "f16x2" F16 2;
    F16x4 "f16x4" F16 4;
    Boolx2 "boolx2" BOOL 2;
    Boolx4 "boolx4" BOOL 4;
}

impl DataType {
    /// The bytes that one element takes in a buffer.
    #[inline]
    pub fn size_bytes(self) -> usize {
        let ty = Type::from(self);
        usize::from(ty.row().bytes) * ty.lanes()
    }

    /// A vector's number of parts, or else 1.
    #[inline]
    pub fn lanes(self) -> usize {
        Type::from(self).lanes()
    }

    /// The type of a vector's parts or of a tile's elements, or else this type.
    #[inline]
    pub fn lane(self) -> Self {
        match self {
            Self::Tile(tile) => tile.element(),
            _ if self.lanes() == 1 => self,
            _ => Type::from(self).row().element,
        }
    }

    /// The scalar at this [position](Type::position).
    pub(crate) fn at(position: u8) -> Self {
        Type(position.into()).row().element
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|ty| ty.name())
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.name() == name)
    }

    /// The type that an element loads as, and that a store takes.
    #[doc(hidden)]
    #[inline]
    pub fn value_type(self) -> Type {
        Type::from(self).widened()
    }

    /// Whether this is narrower than the type that it loads as.
    #[doc(hidden)]
    #[inline]
    pub fn is_packed(self) -> bool {
        Type::from(self).is_packed() && !matches!(self, Self::Tile(_))
    }

    /// The value that a load of this element gives. `bytes` is one scalar element, little-endian.
    #[doc(hidden)]
    #[inline]
    pub fn load(self, bytes: &[u8]) -> u64 {
        let raw = match *bytes {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            _ => bytes.iter().rev().fold(0, |raw, &byte| raw << 8 | u64::from(byte)),
        };
        match self {
            Self::Bool => (raw != 0).into(),
            Self::I8 => (raw as i8 as u32).into(),
            Self::I16 => (raw as i16 as u32).into(),
            Self::BF16 => raw << 16,
            _ => raw,
        }
    }

    /// Writes a value as a store to this element does. `bytes` is one scalar element.
    #[doc(hidden)]
    #[inline]
    pub fn store(self, value: u64, bytes: &mut [u8]) {
        let raw = if self == Self::BF16 { BF16.round(Type::F32.to_f64(value)) } else { value };
        match bytes {
            [_, _, _, _] => bytes.copy_from_slice(&(raw as u32).to_le_bytes()),
            _ => bytes.copy_from_slice(&raw.to_le_bytes()[..bytes.len()]),
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&Type::from(*self), f)
    }
}

/// The type of a value or an element: a row of the table of types, and a number of lanes or a tile's sides.
///
/// The methods describe one lane, or one element of a tile, whose bits are kept in a `u64`, extended with zeros.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u16);

impl Type {
    /// Every type that a value of one lane can have.
    pub const SCALARS: [Self; 8] =
        [Self::BOOL, Self::U32, Self::I32, Self::F32, Self::U64, Self::I64, Self::F16, Self::F64];

    /// The low bits are the row. Then come the logarithms of the lanes, the columns and the rows, and a flag.
    const ROW_BITS: u32 = 4;
    const COLUMNS_AT: u32 = 7;
    const ROWS_AT: u32 = 11;
    const TILE: u16 = 1 << 15;

    #[inline]
    fn row(self) -> &'static Row {
        &TYPES[usize::from(self.lane().0)]
    }

    /// The type of one lane.
    #[inline]
    pub const fn lane(self) -> Self {
        Self(self.position() as u16)
    }

    /// The number of lanes, which is 1 for a scalar or a tile.
    #[inline]
    pub fn lanes(self) -> usize {
        1 << (self.0 >> Self::ROW_BITS & 7)
    }

    /// A vector of such lanes. `lanes` is a power of two.
    #[inline]
    pub fn vector(self, lanes: usize) -> Self {
        Self(self.lane().0 | (lanes.ilog2() as u16) << Self::ROW_BITS)
    }

    /// Such lanes in the shape of `other`: a scalar, a vector or a tile.
    #[inline]
    pub fn with_lanes_of(self, other: Self) -> Self {
        Self(self.lane().0 | (other.0 - other.lane().0))
    }

    /// Whether it has several lanes.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.0 >> Self::ROW_BITS & 7 != 0
    }

    /// Whether it is neither a vector nor a tile.
    #[inline]
    pub fn is_scalar(self) -> bool {
        self == self.lane()
    }

    /// A tile of such elements. The sides are powers of two.
    pub const fn tile(self, rows: u32, columns: u32) -> Self {
        let sides = rows.ilog2() << Self::ROWS_AT | columns.ilog2() << Self::COLUMNS_AT;
        Self(self.lane().0 | sides as u16 | Self::TILE)
    }

    /// Whether a whole workgroup holds it.
    #[inline]
    pub fn is_tile(self) -> bool {
        self.0 & Self::TILE != 0
    }

    /// A tile's rows, or else 1.
    #[inline]
    pub const fn rows(self) -> u32 {
        1 << (self.0 >> Self::ROWS_AT & 15)
    }

    /// A tile's columns, or else 1.
    #[inline]
    pub const fn columns(self) -> u32 {
        1 << (self.0 >> Self::COLUMNS_AT & 15)
    }

    /// The same shape, of what such elements load as.
    #[inline]
    pub fn widened(self) -> Self {
        Self(self.row().loads_as.into()).with_lanes_of(self)
    }

    /// Whether its elements are narrower than what they load as. Among values, only a tile's can be.
    #[inline]
    pub fn is_packed(self) -> bool {
        self.widened() != self
    }

    /// The position of a lane's row in the table, which is under 16.
    #[inline]
    pub(crate) const fn position(self) -> u8 {
        (self.0 % (1 << Self::ROW_BITS)) as u8
    }

    /// The name of a lane in `.lane` text.
    #[inline]
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// What the bits mean.
    #[inline]
    pub fn kind(self) -> TypeKind {
        self.row().kind
    }

    /// The number of bits.
    #[inline]
    pub fn width(self) -> u32 {
        self.row().width.into()
    }

    /// All of the type's bits, set.
    #[inline]
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The top bit.
    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    /// Whether this is a float type.
    #[inline]
    pub fn is_float(self) -> bool {
        self.kind() == TypeKind::Float
    }

    /// Whether this is an integer type.
    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.kind(), TypeKind::Unsigned | TypeKind::Signed)
    }

    /// Whether this is a signed integer type.
    #[inline]
    pub fn is_signed(self) -> bool {
        self.kind() == TypeKind::Signed
    }

    /// The unsigned type that holds this one's bits.
    #[inline]
    pub fn unsigned(self) -> Self {
        if self.width() == 64 { Self::U64 } else { Self::U32 }
    }

    /// The signed type that holds this one's bits.
    pub fn signed(self) -> Self {
        if self.width() == 64 { Self::I64 } else { Self::I32 }
    }

    /// The least and the greatest value of an integer type or `bool`.
    #[inline]
    pub fn limits(self) -> (i128, i128) {
        let half = i128::from(self.sign_bit());
        if self.is_signed() { (-half, half - 1) } else { (0, self.mask().into()) }
    }

    /// The number that an integer's or a `bool`'s bits stand for.
    #[inline]
    pub fn to_i128(self, bits: u64) -> i128 {
        let spare = 64 - self.width();
        if self.is_signed() { ((bits as i64) << spare >> spare).into() } else { bits.into() }
    }

    /// The bits of an integer, wrapped to this type.
    #[inline]
    pub fn wrap(self, number: i128) -> u64 {
        number as u64 & self.mask()
    }

    /// The number that a float's bits stand for.
    #[inline]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self {
            Self::F16 => self.float_format().widen(bits),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bits of the float of this type that is nearest to `number`, ties to even.
    #[inline]
    pub fn round(self, number: f64) -> u64 {
        match self {
            Self::F16 => self.float_format().round(number),
            Self::F32 => (number as f32).to_bits().into(),
            _ => number.to_bits(),
        }
    }

    /// The layout of a float type's bits.
    pub fn float_format(self) -> FloatFormat {
        let (exponent_bits, fraction_bits) = match self {
            Self::F16 => (5, 10),
            Self::F32 => (8, 23),
            _ => (11, 52),
        };
        FloatFormat { exponent_bits, fraction_bits }
    }
}

/// A vector that the language lacks gives its lanes' type.
impl From<Type> for DataType {
    #[inline]
    fn from(ty: Type) -> Self {
        ty.data_type().unwrap_or(ty.row().element)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes() {
            _ if self.is_tile() => write!(f, "tile<{}, {}, {}>", self.name(), self.rows(), self.columns()),
            1 => f.pad(self.name()),
            lanes => f.pad(&format!("{}x{lanes}", self.name())),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
