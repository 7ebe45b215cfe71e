//! Tiles, and the operations that only they have.

use std::ops::{Shl, Shr};

use super::tape::Call;
use super::types::Sealed;
use super::{
    AnyElement, AnyValue, Array, BF16, Element, F16, Integer, IntoVal, Number, Operand, Val, ValueType,
};
use crate::expr::Head;
use crate::limits::MAX_TILE_SIDE;
use crate::literal::Literal;
use crate::op::Op;
use crate::tile::{TileOp, TileType};
use crate::types::{DataType, Type};

/// The language's `tile<T, R, C>`. As an operand, `Tile(2.0)` has that literal in every element.
///
/// ```
/// use twinlane_ir::{F16, Program, Tile};
///
/// let program = Program::build("product", [32, 1, 1], |k| {
///     let (a, b) = (k.read::<F16>("a"), k.read::<F16>("b"));
///     let left = a.load_tile::<16, 32>((0, 0, 16, 32));
///     let sum = left.mma(b.load_tile::<32, 8>((0, 0, 32, 8)), Tile(0.0));
///     k.output::<f32>("c", 128).store_tile((0, 0, 16, 8), sum - sum.row_max().repeat());
/// });
/// program.verify()?;
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
///
/// A side that is no power of two up to 256 does not compile:
///
/// ```compile_fail,E0080
/// twinlane_ir::Program::build("k", [32, 1, 1], |k| _ = k.var(twinlane_ir::Tile::<f32, 16, 12>(0.0)));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Tile<T: TileElement, const R: u32, const C: u32>(pub T::Value);

/// An [`Element`] of up to 32 bits.
pub trait TileElement: Element {
    /// What `mma` adds its products to.
    type Sum: TileElement;

    #[doc(hidden)]
    const LANE: Type;
}

macro_rules! tile_elements {
    ($($ty:ty: $lane:ident into $sum:ty),*) => {$(
        impl TileElement for $ty {
            type Sum = $sum;
            const LANE: Type = Type::$lane;
        }
    )*};
}

tile_elements!(F16: F16 into f32, BF16: BF16 into f32, f32: F32 into f32, bool: BOOL into u32);
tile_elements!(i8: I8 into i32, i16: I16 into i32, i32: I32 into i32);
tile_elements!(u8: U8 into u32, u16: U16 into u32, u32: U32 into u32);

impl<T: TileElement, const R: u32, const C: u32> Sealed for Tile<T, R, C> {}

impl<T: TileElement, const R: u32, const C: u32> AnyElement for Tile<T, R, C> {
    type Loaded = Self;
    const TYPE: DataType = {
        let fits = R.is_power_of_two() && C.is_power_of_two() && R <= MAX_TILE_SIDE && C <= MAX_TILE_SIDE;
        assert!(fits, "a tile's side is a power of two up to 256");
        DataType::Tile(TileType::of(T::LANE.tile(R, C)))
    };
}

impl<T: TileElement, const R: u32, const C: u32> AnyValue for Tile<T, R, C> {
    type Lane = T::Value;
    type Bools = Tile<bool, R, C>;
    type Counts = Tile<u32, R, C>;
    type Distance = Tile<u32, R, C>;

    fn literals(self) -> Vec<Literal> {
        vec![self.0.literal()]
    }
}

/// Where a tile lies, as `u32`s: `(row, column, rows, columns)`, then perhaps the stride, and the start.
pub trait TilePlace<'k> {
    #[doc(hidden)]
    fn operands(self) -> Vec<Operand<'k>>;
}

macro_rules! places {
    ($($($number:ident $position:tt),*;)*) => {$(
        impl<'k, $($number: IntoVal<'k, u32>),*> TilePlace<'k> for ($($number),*) {
            fn operands(self) -> Vec<Operand<'k>> {
                vec![$(self.$position.operand()),*]
            }
        }
    )*};
}

places! { A 0, B 1, C 2, D 3; A 0, B 1, C 2, D 3, E 4; A 0, B 1, C 2, D 3, E 4, F 5; }

impl<'k, T: TileElement> Array<'k, T> {
    /// `load_tile<R, C>(array, place)`
    #[must_use]
    #[track_caller]
    pub fn load_tile<const R: u32, const C: u32>(self, place: impl TilePlace<'k>) -> Val<'k, Tile<T, R, C>> {
        let _ = Tile::<T, R, C>::TYPE;
        Val::new(
            self.handle
                .builder
                .record(Call::LoadTile(self.handle.used(), [R as u16, C as u16]), place.operands()),
        )
    }

    /// `store_tile(array, place, tile);`
    #[track_caller]
    pub fn store_tile<const R: u32, const C: u32>(
        self,
        place: impl TilePlace<'k>,
        tile: impl IntoVal<'k, Tile<T, R, C>>,
    ) {
        let operands = place.operands().into_iter().chain([tile.operand()]);
        self.handle.builder.record(Call::StoreTile(self.handle.used()), operands);
    }
}

impl<'k, T: ValueType + TileElement> Val<'k, T> {
    /// `tile<T, R, C>(self)`: a tile with this uniform value in every element.
    #[must_use]
    #[track_caller]
    pub fn tile<const R: u32, const C: u32>(self) -> Val<'k, Tile<T, R, C>> {
        self.handle.builder.term(Head::Construct(Tile::<T, R, C>::TYPE), [self.operand()])
    }
}

macro_rules! tile_methods {
    ($($name:ident $op:ident $result:ty;)*) => {$(
        #[doc = concat!("`", stringify!($name), "(self)`")]
        #[must_use]
        #[track_caller]
        pub fn $name(self) -> Val<'k, $result> {
            self.handle.builder.term(Head::Tile(TileOp::$op), [self.operand()])
        }
    )*};
}

impl<'k, T: TileElement, const R: u32, const C: u32> Val<'k, Tile<T, R, C>> {
    tile_methods! {
        transpose Transpose Tile<T, C, R>; row_index RowIndex Tile<u32, R, 1>; column_index ColumnIndex Tile<u32, 1, C>;
    }

    /// `mma(self, right, sum)`
    #[must_use]
    #[track_caller]
    pub fn mma<const N: u32>(
        self,
        right: Val<'k, Tile<T, C, N>>,
        sum: impl IntoVal<'k, Tile<T::Sum, R, N>>,
    ) -> Val<'k, Tile<T::Sum, R, N>> {
        self.handle.builder.term(Head::Tile(TileOp::Mma), [self.operand(), right.operand(), sum.operand()])
    }

    /// `tile<T, ROWS, COLUMNS>(self)`: repeats each side of 1.
    #[must_use]
    #[track_caller]
    pub fn repeat<const ROWS: u32, const COLUMNS: u32>(self) -> Val<'k, Tile<T, ROWS, COLUMNS>> {
        self.handle.builder.term(Head::Construct(Tile::<T, ROWS, COLUMNS>::TYPE), [self.operand()])
    }
}

impl<'k, T: TileElement + Number, const R: u32, const C: u32> Val<'k, Tile<T, R, C>> {
    tile_methods! { row_add RowAdd Tile<T, R, 1>; row_min RowMin Tile<T, R, 1>; row_max RowMax Tile<T, R, 1>; }
}

impl<'k, const R: u32, const C: u32> Val<'k, Tile<bool, R, C>> {
    /// `select(self, if_true, if_false)`, with a condition for each element.
    #[must_use]
    #[track_caller]
    pub fn select_elements<T: TileElement + ValueType>(
        self,
        if_true: impl IntoVal<'k, Tile<T, R, C>>,
        if_false: impl IntoVal<'k, Tile<T, R, C>>,
    ) -> Val<'k, Tile<T, R, C>> {
        self.apply(Op::Select, [self.operand(), if_true.operand(), if_false.operand()])
    }
}

macro_rules! shifts_by_elements {
    ($($operator:ident $method:ident),*) => {$(
        impl<'k, T: TileElement + Integer, const R: u32, const C: u32> $operator<Val<'k, Tile<u32, R, C>>> for Val<'k, Tile<T, R, C>> {
            type Output = Self;

            #[track_caller]
            fn $method(self, counts: Val<'k, Tile<u32, R, C>>) -> Self {
                self.apply(Op::$operator, [self.operand(), Operand::Made(counts.handle)])
            }
        }
    )*};
}

shifts_by_elements!(Shl shl, Shr shr);
