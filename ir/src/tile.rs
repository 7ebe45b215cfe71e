//! The types of tiles, and the operations that only tiles have.

use std::fmt;

use crate::error::{Error, ErrorKind};
use crate::limits::MAX_TILE_SIDE;
use crate::origin::Origin;
use crate::types::{DataType, Type};

/// `tile<element, rows, columns>`: a matrix that a whole workgroup holds. [`DataType::tile`] makes one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TileType {
    /// The element's position among the types, or from [`GENERIC`] on, among the type parameters. All is in two
    /// bytes, since a larger [`DataType`] would make every statement larger.
    element: u8,
    /// The logarithms of the rows and of the columns, in four bits each.
    sides: u8,
}

const GENERIC: u8 = 16;

impl DataType {
    /// `tile<element, rows, columns>`
    ///
    /// ```
    /// use twinlane_ir::DataType;
    ///
    /// assert_eq!(DataType::tile(DataType::F16, 64, 32)?.to_string(), "tile<f16, 64, 32>");
    /// assert!(DataType::tile(DataType::F16, 64, 48).is_err());
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the element is a scalar of up to 32 bits, and each side a power of two up to 256.
    #[track_caller]
    pub fn tile(element: Self, rows: u32, columns: u32) -> Result<Self, Error> {
        let origin = Origin::caller();
        let tile = TileType::new(element, [rows, columns]);
        tile.map(Self::Tile).map_err(|message| Error::new(ErrorKind::Type, &origin, message))
    }

    /// The position of the type parameter that this is, or that its elements are.
    #[doc(hidden)]
    pub fn generic(self) -> Option<usize> {
        if let Self::Generic(position) = self.lane() { Some(position.into()) } else { None }
    }

    /// This type, with `types` in the place of type parameters.
    ///
    /// # Errors
    /// Why there is no such type.
    #[doc(hidden)]
    pub fn filled_in(self, types: &[Self]) -> Result<Self, String> {
        let Some(position) = self.generic() else { return Ok(self) };
        let unknown = || format!("there is no type parameter at position {position} here");
        let given = *types.get(position).ok_or_else(unknown)?;
        let Self::Tile(tile) = self else { return Ok(given) };
        TileType::new(given, [tile.rows(), tile.columns()]).map(Self::Tile)
    }
}

impl TileType {
    pub(crate) fn new(element: DataType, sides @ [rows, columns]: [u32; 2]) -> Result<Self, String> {
        let ty = Type::from(element);
        if !ty.is_scalar() || ty.width() > 32 {
            return Err(format!("no tile holds `{element}`: its elements are scalars of up to 32 bits"));
        }
        check_sides(sides)?;
        let tile = Self::of(ty.tile(rows, columns));
        Ok(element.generic().map_or(tile, |at| Self { element: GENERIC.saturating_add(at as u8), ..tile }))
    }

    pub(crate) const fn of(ty: Type) -> Self {
        Self { element: ty.position(), sides: (ty.rows().ilog2() << 4 | ty.columns().ilog2()) as u8 }
    }

    /// Conversions of other types stay small without it.
    #[inline(never)]
    pub(crate) fn ty(self) -> Type {
        Type::from(self.element()).tile(self.rows(), self.columns())
    }

    /// The type of its elements.
    pub fn element(self) -> DataType {
        self.element.checked_sub(GENERIC).map_or_else(|| DataType::at(self.element), DataType::Generic)
    }

    /// How many rows it has.
    pub fn rows(self) -> u32 {
        1 << (self.sides >> 4)
    }

    /// How many columns it has.
    pub fn columns(self) -> u32 {
        1 << (self.sides & 15)
    }
}

impl fmt::Debug for TileType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TileType").field(&self.element()).field(&self.rows()).field(&self.columns()).finish()
    }
}

pub(crate) fn check_sides(sides: [u32; 2]) -> Result<(), String> {
    match sides.into_iter().find(|&side| !side.is_power_of_two() || side > MAX_TILE_SIDE) {
        Some(side) => Err(format!("a tile's side is a power of two up to {MAX_TILE_SIDE}, not {side}")),
        None => Ok(()),
    }
}

/// A function that only tiles have, named as its constructor on [`Expr`](crate::Expr) is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TileOp {
    /// `mma(a, b, sum)`
    Mma,
    /// `transpose(tile)`
    Transpose,
    /// `row_add(tile)`
    RowAdd,
    /// `row_min(tile)`
    RowMin,
    /// `row_max(tile)`
    RowMax,
    /// `row_index(tile)`
    RowIndex,
    /// `column_index(tile)`
    ColumnIndex,
}

impl TileOp {
    pub(crate) const ALL: [Self; 7] = {
        use TileOp::*;
        [Mma, Transpose, RowAdd, RowMin, RowMax, RowIndex, ColumnIndex]
    };

    pub(crate) fn name(self) -> &'static str {
        ["mma", "transpose", "row_add", "row_min", "row_max", "row_index", "column_index"][self as usize]
    }

    /// How many operands it takes.
    pub fn arity(self) -> usize {
        if self == Self::Mma { 3 } else { 1 }
    }
}
