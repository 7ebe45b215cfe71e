//! Passes tiles through shared memory, a slice at a time where they don't fit.

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Space, Type};

use super::access::Window;
use super::fragment::{Fragment, Variable, load};
use super::layout::{Bits, COLUMNS, Layout, Position, ROWS, count, highest};
use super::lowering::Lowering;
use super::spot::{Spot, Sum};
use crate::build::Term;
use crate::module::{Globals, Value};

/// Enough for one step of the largest product.
pub(super) const LEAST_WORDS: u32 = 512;

/// The shared arrays of one function: one for each type of element. Nothing is read before it is written.
pub(super) struct Scratch {
    /// How many words the one for plain code may have.
    pub words: u32,
    arrays: Vec<ArrayId>,
}

impl Scratch {
    /// It takes what the program and its group operations leave of so many bytes.
    pub fn new(globals: &Globals<'_>, bytes: u32) -> Self {
        let words = (u64::from(bytes).saturating_sub(bytes_taken(globals)) / 4) as u32;
        Self { words: words.max(LEAST_WORDS), arrays: Vec::new() }
    }

    /// The array of such elements, with at least so many.
    pub fn array(&mut self, globals: &mut Globals<'_>, element: DataType, count: u32) -> ArrayId {
        let known = self.arrays.iter().copied().find(|&it| globals.arrays[it].element == element);
        let array = known.unwrap_or_else(|| globals.add_shared("staged", element, count));
        self.arrays.extend(known.is_none().then_some(array));
        let size = &mut globals.arrays.to_mut()[array].count;
        *size = Some(count).max(*size);
        array
    }
}

/// At most how much shared memory all but tiles take.
pub(super) fn bytes_taken(globals: &Globals<'_>) -> u64 {
    let program = globals.program;
    let own = program.arrays.iter().filter(|array| array.space == Space::Shared);
    let own = own
        .map(|it| (u64::from(it.count.unwrap_or(0)) * it.element.size_bytes() as u64).next_multiple_of(16));
    let has_groups = program.uses_workgroup_operations || program.uses_subgroups;
    let each = if has_groups { 16 } else { 0 };
    own.sum::<u64>() + each * u64::from(globals.workgroup_size().iter().product::<u32>())
}

/// A slice of a tile in shared memory, by rows.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub array: ArrayId,
    pub first: u32,
    /// The bits in which its elements differ. The tile's others say which slice it is.
    pub shape: Position,
    pub pitch: u32,
}

impl Stage {
    /// The elements that one takes whose rows have so many to spare.
    pub fn size(shape: Position, padding: u32) -> u32 {
        count(shape & ROWS) * (count(shape & COLUMNS) + padding)
    }

    pub fn new(array: ArrayId, first: u32, shape: Position, padding: u32) -> Self {
        Self { array, first, shape, pitch: count(shape & COLUMNS) + padding }
    }

    /// How far an element is from the first. The offsets of a position's parts add up.
    pub fn offset<'a>(self, spot: &Spot<'a>) -> Sum<'a> {
        let [row, column] = [ROWS, COLUMNS].map(|side| spot.number(Bits::in_order(self.shape & side)));
        row * self.pitch + column
    }

    pub fn index<'a>(self, spot: &Spot<'a>) -> Sum<'a> {
        self.offset(spot) + self.first
    }
}

/// What an element is kept as in a stage.
pub(super) type Encode<'e, 'a> = &'e dyn Fn(Term<'a>) -> Term<'a>;

fn to_word(element: Term<'_>) -> Term<'_> {
    match element.ty {
        Type::BOOL => element.convert(Type::U32),
        Type::F16 => element.builder.compose(2, |_| element).bitcast(Type::U32),
        _ => element.bits(),
    }
}

fn from_word(word: Term<'_>, ty: Type) -> Term<'_> {
    match ty {
        Type::BOOL => word.ne(0),
        Type::F16 => word.bitcast(ty.vector(2)).lane(0),
        _ => word.bitcast(ty),
    }
}

impl<'a> Lowering<'a, '_> {
    /// The same tile, of elements of type `ty`, with this spread.
    pub fn convert(&mut self, from: Fragment<'a>, ty: Type, spread: Bits) -> Fragment<'a> {
        let to = Layout::new(from.layout.shape, spread);
        if to == from.layout {
            return from;
        }
        // An odd pitch keeps a column out of one bank. A slice costs least where all invocations have a part in it.
        let padding = |shape: Position| u32::from(shape & COLUMNS != 0);
        let (mut shape, common) = (to.shape, to.registers() & from.layout.registers());
        while Stage::size(shape, padding(shape)) > self.scratch.words {
            shape -= highest(if shape & common == 0 { shape } else { shape & common }, 1);
        }
        let array = self.scratch.array(self.globals, DataType::U32, Stage::size(shape, padding(shape)));
        let (stage, converted) = (Stage::new(array, 0, shape, padding(shape)), self.blank(to, ty));
        self.each(to.shape - shape, |this, slice| {
            this.barriers.before_writing(this.builder, shape != to.shape);
            this.publish(&from, from.layout, stage, slice, &to_word);
            this.barriers.before_reading(this.builder);
            this.collect(&converted, stage, slice, &|word| from_word(word, ty));
        });
        converted.read()
    }

    /// Whether the invocation has any element of a slice, unless it surely has.
    fn has_part(&self, layout: Layout, stage: Stage, slice: &Spot<'a>) -> Option<Term<'a>> {
        let order = Bits::in_order(layout.spread.mask() & !stage.shape);
        (order.mask() != 0).then(|| self.own_spot(layout).number(order).term().eq(slice.number(order).term()))
    }

    /// Writes a slice of a tile, which `layout` has whole.
    pub fn publish(
        &mut self,
        tile: &Fragment<'a>,
        layout: Layout,
        stage: Stage,
        slice: &Spot<'a>,
        encode: Encode<'_, 'a>,
    ) {
        let guard = self
            .has_part(layout, stage, slice)
            .into_iter()
            .chain(self.is_first_copy(layout))
            .reduce(|a, b| a & b);
        let own = stage.index(&self.own_spot(layout));
        self.only_if(guard, |this| {
            this.each(layout.registers() & stage.shape, |this, spot| {
                let element = encode(tile.get(&spot.and(slice)));
                this.builder.store(stage.array, (own + stage.offset(spot)).term(), element, None);
            });
        });
    }

    /// Reads a slice of a tile.
    pub fn collect(&mut self, tile: &Variable<'a>, stage: Stage, slice: &Spot<'a>, decode: Encode<'_, 'a>) {
        let own = stage.index(&self.own_spot(tile.layout));
        let ty = self.globals.arrays[stage.array].element.value_type();
        self.only_if(self.has_part(tile.layout, stage, slice), |this| {
            this.each(tile.layout.registers() & stage.shape, |_, spot| {
                tile.set(&spot.and(slice), decode(load(stage.array, ty, (own + stage.offset(spot)).term())));
            });
        });
    }

    /// A factor of a product: where it is in memory, or else the tile and its layout.
    pub fn factor(&mut self, value: Value) -> Factor<'a> {
        let layout = self.layout_of(value);
        self.window(value)
            .map_or_else(|| Factor::Held(self.fragment(value, layout), layout), Factor::Deferred)
    }

    /// Writes a slice of a factor.
    pub fn stage(&mut self, factor: &Factor<'a>, stage: Stage, slice: &Spot<'a>, encode: Encode<'_, 'a>) {
        let window = match factor {
            Factor::Held(tile, layout) => return self.publish(tile, *layout, stage, slice, encode),
            Factor::Deferred(window) => *window,
        };
        let turned = |spot: &Spot<'a>| if window.is_transposed { spot.transposed() } else { spot.clone() };
        let shape = if window.is_transposed { stage.shape.swap_bytes() } else { stage.shape };
        let layout = Layout::by_rows(shape, self.invocations, self.run());
        let (own, is_first) = (self.own_spot(layout), self.is_first_copy(layout));
        let first = stage.index(&turned(&own));
        self.each_element(window, &own.and(&turned(slice)), layout.registers(), |this, spot, element| {
            let (element, index) =
                (encode(window.read(this.globals, element)), first + stage.offset(&turned(spot)));
            this.builder.store(stage.array, index.term(), element, is_first);
        });
    }
}

pub(super) enum Factor<'a> {
    Deferred(Window<'a>),
    Held(Fragment<'a>, Layout),
}
