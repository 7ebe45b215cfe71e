//! Types tiles and their operations. Operands are repeated here, so that an operation's have one shape.

use super::state::Verifier;
use crate::error::{Error, ErrorKind};
use crate::expr::Expr;
use crate::ident::Ident;
use crate::index::{ArrayId, StepId};
use crate::limits::MAX_TILE_SHARE;
use crate::op::{Class, Op, Slot};
use crate::origin::{Origin, UNKNOWN};
use crate::step::Step;
use crate::tile::{TileOp, TileType};
use crate::types::{DataType, Type};
use crate::verified::Space;

/// What tells where a tile lies. The last two may be left out.
const PLACE: [&str; 6] = ["row", "column", "number of rows", "number of columns", "stride", "start"];

impl<'a> Verifier<'a> {
    /// Checks that the workgroup can hold a tile of this type.
    pub(super) fn admit_tile(&mut self, ty: Type, origin: &Origin) -> Result<(), Error> {
        self.note_tile(ty);
        let invocations = self.program.workgroup_size.into_iter().fold(1, u32::saturating_mul);
        let least = (ty.rows() * ty.columns()).div_ceil(MAX_TILE_SHARE);
        if !invocations.is_power_of_two() {
            let message =
                format!("a workgroup with tiles has a power of two of invocations, not {invocations}");
            return Err(Error::new(ErrorKind::Header, self.here(origin), message));
        }
        if invocations < least {
            let message = format!(
                "too many elements of `{ty}` for each of {invocations} invocations: the limit is {MAX_TILE_SHARE}"
            );
            let help = format!("make the tile smaller, or give the workgroup {least} invocations or more");
            return Err(Error::new(ErrorKind::Limit, self.here(origin), message).with_help(help));
        }
        Ok(())
    }

    pub(super) fn note_tile(&mut self, ty: Type) {
        (self.listing.uses_tiles, self.needs_uniformity) = (true, true);
        self.listing.types.insert(ty);
        self.listing.types.insert(ty.widened());
    }

    fn push_tile(&mut self, step: Step, ty: Type, origin: &'a Origin) -> Result<StepId, Error> {
        self.admit_tile(ty, origin).map(|()| self.push_value(step, ty, origin))
    }

    /// `value`, which is not flexible, in the shape of `like`.
    fn spread(&mut self, value: StepId, like: Type, origin: &'a Origin) -> Result<StepId, Error> {
        let from = self.facts[value].ty;
        let ty = from.with_lanes_of(like);
        let fits = |side, wanted| side == 1 || side == wanted;
        if from.is_vector() || !fits(from.rows(), ty.rows()) || !fits(from.columns(), ty.columns()) {
            let message = format!("`{from}` does not fit a tile of {} by {}", ty.rows(), ty.columns());
            let error = self.type_error(origin, message);
            return Err(
                error.with_help("only a scalar, or a side of 1, is repeated; `transpose` swaps the sides")
            );
        }
        if from == ty { Ok(value) } else { self.push_tile(Step::Repeat { ty, value }, ty, origin) }
    }

    /// A tile with its elements converted. Packed ones go through the type that they load as.
    pub(super) fn convert_tile(&mut self, mut tile: StepId, to: Type, origin: &'a Origin) -> StepId {
        let from = self.facts[tile].ty.lane();
        for next in
            [from.widened(), to.widened(), to].map(Type::lane).into_iter().filter(|_| from != to.lane())
        {
            let ty = self.facts[tile].ty;
            if ty.lane() != next {
                self.note_tile(next);
                let step = Step::Apply { op: Op::Convert(next), ty, operands: [tile; 3] };
                tile = self.push_value(step, next.with_lanes_of(ty), origin);
            }
        }
        tile
    }

    /// `to(value)`, where either is a tile.
    pub(super) fn construct_tile(
        &mut self,
        to: Type,
        value: StepId,
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let from = self.facts[value].ty;
        if from.is_vector() || to.is_vector() || to.width() > 32 {
            return Err(self.type_error(origin, format!("`{from}` does not convert to `{to}`")));
        }
        if !to.is_tile() || from.with_lanes_of(to) == from {
            return Ok(self.convert_tile(value, to, origin));
        }
        let wide = self.apply(Op::Convert(to.widened().lane()), [value; 3], origin)?;
        let whole = self.spread(wide, to, origin)?;
        Ok(self.convert_tile(whole, to, origin))
    }

    /// A literal with no suffix, in a tile's place.
    #[inline(never)]
    pub(super) fn fill_tile(&mut self, literal: StepId, ty: Type, place: &str) -> Result<StepId, Error> {
        self.require(literal, ty.widened().lane(), place)?;
        self.construct_tile(ty, literal, &UNKNOWN)
    }

    /// An operation of scalars, of which some operand is a tile.
    pub(super) fn elementwise(
        &mut self,
        op: Op,
        mut operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let info = op.info();
        let types = Vec::from_iter(operands[..op.arity()].iter().map(|&it| self.facts[it].ty));
        let tile = types.iter().copied().find(|ty| ty.is_tile()).unwrap_or(types[0]);
        let refusal = match op {
            Op::Convert(to) => {
                return self.construct_tile(to, operands[0], origin).map(|it| self.note_value(origin, it));
            }
            Op::LazyAnd | Op::LazyOr => Some("`&` and `|` work element by element"),
            Op::Dot => Some("`mma` multiplies tiles"),
            _ => op.is_group().then_some("`row_add`, `row_min` and `row_max` reduce a tile"),
        };
        if let Some(help) = refusal {
            let message = format!("`{}` takes no tiles, and this is `{tile}`", info.name);
            return Err(self.type_error(origin, message).with_help(help));
        }
        types.iter().try_for_each(|&ty| self.check_unpacked(info.name, ty, origin))?;
        let longest = |side: fn(Type) -> u32| types.iter().copied().map(side).fold(1, u32::max);
        let has_t = info.operands.iter().zip(operands).filter(|(slot, _)| **slot == Slot::T);
        let (element, is_flexible) = self.common_type(&Vec::from_iter(has_t.map(|(_, operand)| operand)));
        let element = if is_flexible && info.class == Class::I32 { Type::I32 } else { element };
        let ty =
            self.tile_type(element.lane().into(), [longest(Type::rows), longest(Type::columns)], origin)?;
        let op = match op {
            Op::Bitcast(to)
                if to.is_vector() || to.is_packed() || to.is_tile() && to != to.with_lanes_of(ty) =>
            {
                return Err(self.type_error(origin, format!("`bitcast` does not go from `{ty}` to `{to}`")));
            }
            Op::Bitcast(to) => Op::Bitcast(to.lane()),
            _ => op,
        };
        for ((slot, operand), &own) in info.operands.iter().zip(&mut operands).zip(&types) {
            let wanted = slot.resolve(ty).with_lanes_of(own);
            self.require(*operand, wanted, &format!("an operand of `{}` on `{tile}`", info.name))?;
            *operand = self.spread(*operand, ty, origin)?;
        }
        self.checked_operation(op, ty, operands, origin)
    }

    fn check_unpacked(&self, name: &str, ty: Type, origin: &Origin) -> Result<(), Error> {
        if !ty.is_packed() {
            return Ok(());
        }
        let error = self.type_error(origin, format!("`{name}` takes no packed elements, and this is `{ty}`"));
        Err(error.with_help(format!("convert it first, with `{}(...)`", ty.widened().lane())))
    }

    fn tile_type(&self, element: DataType, sides: [u32; 2], origin: &Origin) -> Result<Type, Error> {
        TileType::new(element, sides).map(TileType::ty).map_err(|message| self.type_error(origin, message))
    }

    fn require_tile(&self, name: &str, value: StepId, origin: &Origin) -> Result<Type, Error> {
        let ty = self.facts[value].ty;
        if ty.is_tile() {
            Ok(ty)
        } else {
            Err(self.type_error(origin, format!("`{name}` takes a tile, not `{ty}`")))
        }
    }

    pub(super) fn tile_operation(
        &mut self,
        op: TileOp,
        operands: [StepId; 3],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        let tile = operands[0];
        let from = self.require_tile(op.name(), tile, origin)?;
        let (rows, columns) = (from.rows(), from.columns());
        let index = |ty| (Step::Index(ty), ty);
        let (step, ty) = match op {
            TileOp::Mma => return self.mma(operands, origin),
            TileOp::Transpose => {
                (Step::Transpose { ty: from.tile(columns, rows), tile }, from.tile(columns, rows))
            }
            TileOp::RowIndex => index(Type::U32.tile(rows, 1)),
            TileOp::ColumnIndex => index(Type::U32.tile(1, columns)),
            TileOp::RowAdd | TileOp::RowMin | TileOp::RowMax => {
                self.check_unpacked(op.name(), from, origin)?;
                if !Class::Number.contains(from) {
                    let error =
                        self.type_error(origin, format!("`{}` takes numbers, not `{from}`", op.name()));
                    return Err(error.with_help("convert it first, with `u32(...)`"));
                }
                let op = [Op::Add, Op::Min, Op::Max][op as usize - TileOp::RowAdd as usize];
                (Step::ReduceRows { op, ty: from.tile(rows, 1), tile }, from.tile(rows, 1))
            }
        };
        Ok(self.push_value(step, ty, origin))
    }

    fn mma(&mut self, [a, b, sum]: [StepId; 3], origin: &'a Origin) -> Result<StepId, Error> {
        let (left, right) = (self.facts[a].ty, self.require_tile("mma", b, origin)?);
        let unfit = |rule: &str| {
            self.type_error(origin, format!("`mma` {rule}, and these are `{left}` and `{right}`"))
        };
        let element = match left.lane() {
            own if own != right.lane() => {
                let help = super::typing::conversion_help(own);
                return Err(unfit("multiplies tiles of one element type").with_help(help));
            }
            Type::F16 | Type::BF16 | Type::F32 => Type::F32,
            Type::I8 | Type::I32 => Type::I32,
            Type::U8 | Type::U32 => Type::U32,
            _ => return Err(unfit("takes `f16`, `bf16`, `f32`, `i8`, `i32`, `u8` or `u32`")),
        };
        if left.columns() != right.rows() {
            let error = unfit("needs as many columns on its left as rows on its right");
            return Err(error.with_help("it multiplies M by K with K by N; `transpose` swaps the sides"));
        }
        let ty = element.tile(left.rows(), right.columns());
        let sum = self.coerce(sum, ty, "the sum of this `mma`")?;
        self.push_tile(Step::Mma { ty, operands: [a, b, sum] }, ty, origin)
    }

    /// Checks the array of `function`, and lists where in it the tile lies.
    fn window(
        &mut self,
        function: &str,
        name: &Ident,
        place: &[StepId],
        origin: &'a Origin,
    ) -> Result<(ArrayId, StepId), Error> {
        let (id, array) = self.array(name)?;
        if !matches!(array.space, Space::Shared | Space::ReadBuffer | Space::WriteBuffer) {
            let message = format!("`{function}` takes a buffer or a shared array, and `{name}` is neither");
            return Err(self.name_error(ErrorKind::Access, name, message));
        }
        if self.listing.shape(id).is_some() {
            let message = format!("`{function}` takes an array of one dimension, and `{name}` has several");
            let error = self.name_error(ErrorKind::Type, name, message);
            return Err(error.with_help("declare it with one length; the arguments give the matrix its rows"));
        }
        let ([row, column, rows, columns], rest) = ([0, 1, 2, 3].map(|at| place[at]), &place[4..]);
        for (&value, noun) in place.iter().zip(PLACE) {
            self.require(value, Type::U32, &format!("the {noun} of `{function}`"))?;
        }
        let stride = rest.first().copied().unwrap_or(columns);
        let mut apply = |op, a, b| self.apply(op, [a, b, StepId::default()], &UNKNOWN);
        let before = apply(Op::Mul, row, stride)?;
        let start =
            [&column].into_iter().chain(rest.get(1)).try_fold(before, |sum, &it| apply(Op::Add, sum, it))?;
        let window = [start, stride, apply(Op::SatSub, rows, row)?, apply(Op::SatSub, columns, column)?];
        Ok((id, self.push_value(Step::Window(window), Type::U32, origin)))
    }

    /// The verifier counts these, since a built program may have them wrong too.
    fn check_place(&self, function: &str, count: usize, last: &str, origin: &Origin) -> Result<(), Error> {
        if (4..=PLACE.len()).contains(&count) {
            return Ok(());
        }
        let error = self
            .type_error(origin, format!("`{function}` takes 4 to 6 numbers after its array, not {count}"));
        Err(error.with_help(format!(
            "its arguments are `(array, row, column, rows, columns [, stride [, start]]{last})`"
        )))
    }

    pub(super) fn load_tile(
        &mut self,
        name: &Ident,
        sides: [u16; 2],
        place: &[StepId],
        origin: &'a Origin,
    ) -> Result<StepId, Error> {
        self.check_place("load_tile", place.len(), "", origin)?;
        let (array, window) = self.window("load_tile", name, place, origin)?;
        let ty = self.tile_type(self.listing.arrays[array].element, sides.map(u32::from), origin)?;
        self.push_tile(Step::LoadTile { array, ty, window }, ty, origin)
    }

    pub(super) fn store_tile(&mut self, name: &Ident, operands: &'a [Expr]) -> Result<Step, Error> {
        self.writable_array(name)?;
        let mut values = operands.iter().map(|it| self.expression(it)).collect::<Result<Vec<_>, _>>()?;
        let (tile, origin) = (values.pop().unwrap_or_default(), operands[values.len()].origin());
        let own = self
            .require_tile("store_tile", tile, origin)
            .map_err(|it| it.with_help("the tile comes last"))?;
        self.check_place("store_tile", values.len(), ", tile", &UNKNOWN)?;
        let (array, window) = self.window("store_tile", name, &values, &UNKNOWN)?;
        let ty =
            self.tile_type(self.listing.arrays[array].element, [own.rows(), own.columns()], &name.origin)?;
        if own != ty.widened() {
            self.require(tile, ty, &format!("a tile that is stored to `{name}`"))?;
        }
        Ok(Step::StoreTile { array, window, tile: self.convert_tile(tile, ty, &UNKNOWN) })
    }

    pub(super) fn zero_tile(&mut self, ty: Type) -> StepId {
        self.note_tile(ty);
        let (value, wide) = (self.zero(ty.widened().lane()), ty.widened());
        let zeros = self.push_value(Step::Repeat { ty: wide, value }, wide, &UNKNOWN);
        self.convert_tile(zeros, ty, &UNKNOWN)
    }
}
